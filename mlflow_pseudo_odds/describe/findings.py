"""What a careful reviewer would raise, most pressing first. No finding beats a trivial one."""

from collections.abc import Callable, Iterator
from typing import Any, get_args

import numpy as np

from mlflow_pseudo_odds.describe import stories
from mlflow_pseudo_odds.describe.flags import cautions
from mlflow_pseudo_odds.describe.topic import Topic
from mlflow_pseudo_odds.results.curve import Observed
from mlflow_pseudo_odds.results.review import Comparison, Verdict
from mlflow_pseudo_odds.results.summary import Finding, FindingKind, Pair, Provenance
from mlflow_pseudo_odds.scales import Scale
from mlflow_pseudo_odds.wording import count, value_text

RANKS = get_args(FindingKind)
MOST_OF_A_KIND = {
    "policy": None,
    "unseen_levels": None,
    "baseline": 3,
    "missing": 2,
    "turn": 2,
    "both_ways": 2,
    "groups_differ": 2,
}
MINOR = 0.2  # of the top importance: such a feature's quirks are not worth the reader's time


def ranked(findings: list[Finding]) -> list[Finding]:
    """A few of each kind, and a feature once in each, however many classes it has."""
    kept: list[Finding] = []
    for finding in sorted(findings, key=lambda each: RANKS.index(each.kind)):
        most = MOST_OF_A_KIND.get(finding.kind, 1)
        features = [each.feature for each in kept if each.kind == finding.kind]
        if most is None or (len(features) < most and finding.feature not in features):
            kept.append(finding)
    return kept


def of_the_review(
    comparison: Comparison | None, verdict: Verdict | None, scale: Scale
) -> Iterator[Finding]:
    breaches = verdict.breaches if verdict else []
    for breach in breaches:
        yield Finding(
            kind="policy",
            feature=breach.feature,
            target_class=verdict and verdict.target_class,
            message=breach.message,
        )
    told = {breach.feature for breach in breaches if breach.rule == "max_baseline_change"}
    for change in comparison.changes if comparison else []:
        gap = scale.effect(change.gap)
        large = gap > scale.threshold(1.25 if change.direction_changed else 1.5)
        if large and change.feature not in told:
            yield Finding(
                kind="baseline",
                feature=change.feature,
                target_class=change.target_class,
                message=change.message,
            )


def of_the_curves(
    topics: list[Topic], pairs: list[Pair], provenance: Provenance
) -> Iterator[Finding]:
    """`topics` are in order of importance."""
    if not topics[0].numbers.profiles:
        return
    scale, minor = topics[0].scale, MINOR * topics[0].profile.importance
    for pair in pairs:
        if pair.strength > max(scale.threshold(1.25), minor):
            yield Finding(
                kind="pair",
                feature=pair.features[0],
                target_class=pair.target_class,
                message=pair.story,
            )
    if not provenance.some_features:  # else the strongest may have been left out
        yield from _dominance(topics)
    paired = {name for pair in pairs for name in pair.features}
    for topic in topics:
        if topic.profile.importance >= max(minor, 0.05 * scale.unit):
            told = {kind: tell(topic) for kind, tell in _OF_A_CURVE.items()} | cautions(topic)
            # Near the clip, a single vote doubles the odds: ask for a partner that explains it.
            if provenance.clip is not None and topic.name not in paired:
                told.pop("both_ways", None)
            yield from (_finding(topic, kind, words) for kind, words in told.items() if words)
    yield from _miscalibration(topics)


def _finding(topic: Topic, kind: Any, message: str) -> Finding:
    label = topic.voice.target_class
    return Finding(kind=kind, feature=topic.name, target_class=label, message=message)


def _dominance(topics: list[Topic]) -> Iterator[Finding]:
    top, *others = (topic for topic in topics if topic.output == topics[0].output)
    lead, size = top.scale.dominance
    if len(others) < 2:
        return
    if top.profile.importance > max(lead * others[0].profile.importance, size * top.scale.unit):
        yield _finding(
            top,
            "leakage",
            f"{top.name} dominates: it moves {top.voice.subject} over {lead} times as far as any "
            "other feature. Check that it is known before the outcome, and does not leak it.",
        )


def _missing(topic: Topic) -> str | None:
    for cell in topic.feature.missing_cell:
        effect = abs(topic.profile.effects[cell])
        share = topic.numbers.weights[cell] / topic.numbers.weights.sum()
        spread = effect * np.sqrt(share * (1 - share))
        if effect > topic.scale.threshold(2) and spread > 0.5 * topic.profile.importance:
            return f"Missing values drive the score. {stories.apart(topic, cell)}"
    return None


def _turn(topic: Topic) -> str | None:
    turn = topic.profile.shape.turn
    if turn and turn.arm > topic.scale.threshold(2):
        return " ".join(stories.turning(topic, turn))
    return None


def _cliff(topic: Topic) -> str | None:
    cliff = topic.profile.shape.largest
    if cliff and cliff.fast and abs(cliff.effect) > topic.scale.threshold(10):
        return stories.moving(topic, cliff, is_step=False)
    return None


_OF_A_CURVE: dict[str, Callable[[Topic], str | None]] = {
    "missing": _missing,
    "turn": _turn,
    "step": _cliff,
}


def _miscalibration(subjects: list[Topic]) -> Iterator[Finding]:
    """The one bin whose observed rate lies furthest from the prediction, if far beyond chance."""

    def surprise(each: Observed) -> float:
        rates = np.clip([each.observed, each.predicted], 0.5 / each.rows, 1 - 0.5 / each.rows)
        gap = abs(rates[0] - rates[1])
        far = gap > 0.1 and np.ptp(np.log(rates / (1 - rates))) > np.log(2)
        return gap / np.sqrt((rates * (1 - rates)).max() / each.rows) if far else 0

    bins = [
        (surprise(each), subject, each)
        for subject in subjects
        if subject.scale.has_classes
        for each in subject.response.observed
        if each.rows >= 50 and abs(each.observed - each.predicted) > 0.1
    ]
    if bins and (worst := max(bins, key=lambda entry: entry[0]))[0] > 4:
        _, subject, each = worst
        curve, voice = subject.feature, subject.voice
        near = (
            "near "
            if each.value is not None and curve.kind != "categorical" and len(curve.grid) > 10
            else ""
        )
        yield _finding(
            subject,
            "miscalibrated",
            f"Where {curve.name} is {near}{value_text(each.value, curve.kind, curve.grid)} "
            f"({count(each.rows, 'row')}), the model predicts {voice.response(each.predicted)} for "
            f"{voice.event}, but {voice.response(each.observed)} is observed.",
        )
