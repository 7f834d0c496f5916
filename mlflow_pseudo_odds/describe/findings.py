"""What a careful reviewer would raise, most pressing first. No finding beats a trivial one."""

from collections.abc import Callable, Iterator
from typing import get_args

import numpy as np

from mlflow_pseudo_odds.describe import stories
from mlflow_pseudo_odds.describe.flags import cautions
from mlflow_pseudo_odds.describe.outcomes import backing
from mlflow_pseudo_odds.describe.topic import MINOR, Topic
from mlflow_pseudo_odds.effects.shapes import CLIFF
from mlflow_pseudo_odds.results.summary import Finding, FindingKind, Pair, Provenance

RANKS = get_args(FindingKind)
MOST_OF_A_KIND = {
    "policy": None,
    "unseen_levels": None,
    "baseline": 3,
    "miscalibrated": 2,
    "linked": 2,
    "step": 2,
    "missing": 2,
    "turn": 2,
    "both_ways": 2,
    "groups_differ": 2,
}


def ranked(findings: list[Finding]) -> list[Finding]:
    """A few of each kind, and a feature once in each, however many classes it has."""
    kept: list[Finding] = []
    for finding in sorted(findings, key=lambda each: RANKS.index(each.kind)):
        most = MOST_OF_A_KIND.get(finding.kind, 1)
        features = [each.feature for each in kept if each.kind == finding.kind]
        if most is None or (len(features) < most and finding.feature not in features):
            kept.append(finding)
    return kept


def of_the_curves(
    topics: list[Topic], pairs: list[Pair], provenance: Provenance
) -> Iterator[Finding]:
    """`topics` are in order of importance."""
    if not topics[0].numbers.profiles:
        return
    scale, minor = topics[0].scale, MINOR * topics[0].profile.importance
    for pair in pairs:
        is_strong = pair.strength > max(scale.threshold(1.25), minor)
        if is_strong and (words := _if_backed(pair.story, pair.backed)):
            label = pair.target_class
            yield Finding(kind="pair", feature=pair.features[0], target_class=label, message=words)
    if not provenance.some_features:  # else the strongest may have been left out
        yield from _dominance(topics)
    paired = {name for pair in pairs for name in pair.features}
    for topic in topics:
        told: dict[FindingKind, str | None] = {"step": _cliff(topic)}  # it may pass few rows
        if topic.profile.importance >= max(minor, 0.05 * scale.unit):
            told.update(cautions(topic).items())
            told |= {kind: tell(topic) for kind, tell in _OF_A_NOTABLE_CURVE.items()}
        # Near the clip, a single vote doubles the odds: ask for a partner that explains it.
        if provenance.clip is not None and topic.name not in paired:
            told.pop("both_ways", None)
        yield from (topic.finding(kind, words) for kind, words in told.items() if words)


def _dominance(topics: list[Topic]) -> Iterator[Finding]:
    top, *others = (topic for topic in topics if topic.output == topics[0].output)
    lead, size = top.scale.dominance
    if len(others) < 2:
        return
    if top.profile.importance > max(lead * others[0].profile.importance, size * top.scale.unit):
        yield top.finding(
            "leakage",
            f"{top.name} dominates: it moves {top.voice.subject} over {lead} times as far as any "
            "other feature. Check that it is known before the outcome, and does not leak it.",
        )


def _missing(topic: Topic) -> str | None:
    return _driven_by(topic, topic.feature.missing_cell, "missing values")


def _special(topic: Topic) -> str | None:
    return _driven_by(topic, topic.feature.special_cells, "a special value")


def _driven_by(topic: Topic, cells: list[int], cause: str) -> str | None:
    for cell in cells:
        effect = abs(topic.profile.effects[cell])
        share = topic.numbers.weights[cell] / topic.numbers.weights.sum()
        matters = effect * np.sqrt(share * (1 - share)) > 0.5 * topic.profile.importance
        is_common = topic.numbers.rows[cell] >= topic.enough_rows
        if matters and is_common and effect > topic.scale.threshold(2):
            opening = f"Much of the effect of {topic.name} comes from {cause}."
            return f"{opening} {stories.apart(topic, cell)}"
    return None


def _turn(topic: Topic) -> str | None:
    turn = topic.profile.shape.turn
    if turn and turn.arm > topic.scale.threshold(2):
        backed = topic.backs(turn.left, turn.cell, turn.right)
        return _if_backed(" ".join(stories.turning(topic, turn)), backed)
    return None


def _cliff(topic: Topic) -> str | None:
    cliff = topic.profile.shape.cliff
    if cliff and abs(cliff.effect) > topic.scale.threshold(CLIFF):
        return _if_backed(stories.moving(topic, cliff), topic.backs(cliff.left, cliff.right))
    return None


def _groups(topic: Topic) -> str | None:
    if not (words := cautions(topic).get("groups_differ")):
        return None
    return _if_backed(words, bool(topic.outcomes.backs_groups) if topic.outcomes else None)


def _if_backed(words: str, backed: bool | None) -> str | None:
    """A shape that the outcomes do not back may be noise, and is no finding."""
    if backed is None:
        return f"{words} This is the model's alone: no outcomes checked it."
    return " ".join([words, *backing(backed)]) if backed else None


_OF_A_NOTABLE_CURVE: dict[FindingKind, Callable[[Topic], str | None]] = {
    "missing": _missing,
    "special": _special,
    "turn": _turn,
    "groups_differ": _groups,
}
