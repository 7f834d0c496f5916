"""What the outcomes say, as stored figures, sentences, findings and a note for the heading."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import ndtri

from mlflow_pseudo_odds.describe.topic import Topic
from mlflow_pseudo_odds.effects.outcomes import Interval, Outcomes
from mlflow_pseudo_odds.effects.outcomes.numbers import Reason
from mlflow_pseudo_odds.effects.shapes import FLAT
from mlflow_pseudo_odds.results.curve import Line
from mlflow_pseudo_odds.results.summary import Finding, FindingKind, OutcomesCheck
from mlflow_pseudo_odds.wording import count

IMPORTANT = 0.2  # of the top importance
LARGE = 1.5  # a factor: a smaller effect, or gap from the outcomes, is not worth a finding
FALSE_ALARMS = 0.01  # the chance of a finding that a true model is off, over all its figures

_WHY_NOT: dict[Reason, str] = {
    "no_figures": "the model gives only labels",
    "no_targets": "no targets were given",
    "other_scale": "the model's output is not on the targets' scale",
    "stray_targets": "the targets do not match the model's output",
    "negative_targets": "some targets are negative, and a ratio needs amounts of 0 or more",
    "few_rows": "too few rows have a target",
    "few_events": "there are too few events, or too few rows without one",
    "not_held_out": "the model was trained on these rows (held_out=False)",
    "memorised": "the model fits these rows as if it had been trained on them. Use rows that it "
    "has not seen, or pass held_out=True if these are such rows",
    "perfect": "the model gets every row right, as if it had been trained on them or an input "
    "gave the outcome away",
}


def heading(outcomes: Outcomes) -> OutcomesCheck:
    if outcomes.reason:
        note = (
            f"Not checked against outcomes: {_WHY_NOT[outcomes.reason]}. The curves describe the "
            "model alone, and may include noise that it has learnt."
        )
        return OutcomesCheck(checked=False, note=note)
    events = f" ({count(outcomes.events, 'event')})" if outcomes.events else ""
    note = (
        f"Checked against the outcomes of {count(outcomes.rows, 'row')}{events}. The intervals "
        "show association given the model's other features, not cause. Unproven does not mean "
        "absent: few events prove little."
    )
    if outcomes.unchecked_classes:
        note += f" Too few events leave {outcomes.unchecked_classes} of the classes unchecked."
    return OutcomesCheck(checked=True, note=note)


def figures(topic: Topic) -> dict[str, Any]:
    """The fields of an `Output`."""
    reference, headline = topic.feature.reference, topic.profile.headline
    table = [
        Line(
            value=topic.feature.label(line.cell),
            rows=line.rows,
            events=line.events,
            odds_ratio=topic.scale.figure(topic.profile.effects[line.cell]),
            **_stored(topic, reference, line.cell),
        )
        for line in topic.counts
    ]
    return {
        "support": topic.outcomes and topic.outcomes.support,
        "table": table,
        **(_stored(topic, headline.start, headline.end) if headline else {}),
    }


def _stored(topic: Topic, start: int, end: int) -> dict[str, Any]:
    if not (interval := topic.outcomes and topic.outcomes.between(start, end)):
        return {}
    estimate, low, high = topic.scale.figure([interval.estimate, interval.low, interval.high])
    return {"outcomes_estimate": estimate, "outcomes_low": low, "outcomes_high": high}


def evidence(topic: Topic, start: int, end: int) -> list[str]:
    """To follow a sentence that gives the model's figure from one cell to another."""
    if not (outcomes := topic.outcomes):
        return []
    interval, effect = outcomes.between(start, end), topic.between(start, end)
    if interval is None and outcomes.backs(start, end):
        return ["The outcomes bear out the direction, but are too one-sided to give a size."]
    if interval is None:
        return ["These outcomes are too few at those values to check this."]
    told, is_backed = _told(topic, interval), outcomes.support == "backed"
    if interval.low <= 0 <= interval.high:
        whole = " They do back the curve as a whole." if is_backed else ""
        return [f"These outcomes cannot tell this from no effect: {told}.{whole}"]
    if abs(effect) < topic.scale.threshold(FLAT) and not interval.low <= effect <= interval.high:
        return [f"The outcomes show more: {told}."]
    if effect * interval.estimate < 0:
        return [f"The outcomes point the other way: {told}."]
    whole = "" if is_backed else " They do not back the curve as a whole."
    if interval.low <= effect <= interval.high:
        return [f"The outcomes bear this out: {told}.{whole}"]
    size = "smaller" if abs(interval.estimate) < abs(effect) else "larger"
    return [f"The outcomes bear out the direction, but with a {size} effect: {told}.{whole}"]


def _told(topic: Topic, interval: Interval) -> str:
    """`x2.6 (1.9 to 3.6)`"""
    low, high = (topic.voice.effect(end).removeprefix("x") for end in (interval.low, interval.high))
    return f"{topic.voice.effect(interval.estimate)} ({low} to {high})"


def findings(topics: list[Topic]) -> Iterator[Finding]:
    """`topics` are in order of importance."""
    checked = [topic for topic in topics if topic.outcomes]
    if not checked:
        return
    least = IMPORTANT * topics[0].profile.importance
    comparisons = sum(len(topic.counts) for topic in checked)
    clear = max(3, -ndtri(FALSE_ALARMS / 2 / max(comparisons, 1)))
    for topic in checked:
        told: dict[FindingKind, str | None] = {"missed": _missed(topic, clear)}
        if topic.profile.importance >= least:
            told["contradicted"] = _contradicted(topic)
            told["overstated"] = _overstated(topic, clear)
            told["unproven"] = _unproven(topic)
        for kind, words in told.items():
            if words:
                label = topic.voice.target_class
                yield Finding(kind=kind, feature=topic.name, target_class=label, message=words)


def _contradicted(topic: Topic) -> str | None:
    if not topic.outcomes or topic.outcomes.support != "contradicted":
        return None
    words = (
        f"The outcomes contradict {topic.name}: where it raises {topic.voice.subject}, they are "
        "lower."
    )
    opposite = [each for each in _contrasts(topic) if each.effect * each.interval.estimate < 0]
    return f"{words} {opposite[0].told}" if opposite else words


def _unproven(topic: Topic) -> str | None:
    profile = topic.profile
    extremes = topic.between(profile.lowest, profile.highest)
    if not topic.outcomes or topic.outcomes.support != "unproven":
        return None
    if extremes < topic.scale.threshold(LARGE):
        return None
    words = (
        f"{topic.name} matters to {topic.voice.subject}, but these outcomes do not back its curve."
    )
    largest = max(_contrasts(topic)[:1], key=lambda each: abs(each.effect), default=None)
    if largest and largest.excess > 3 * largest.interval.error:
        return f"{words} {largest.told}"
    return f"{words} It may be noise that the model has learnt, or too little data to tell."


def _overstated(topic: Topic, clear: float) -> str | None:
    if not topic.outcomes or topic.outcomes.support != "backed":
        return None
    for each in _contrasts(topic):
        if each.excess > max(clear * each.interval.error, topic.scale.threshold(LARGE)):
            return f"{topic.voice.for_class}The model overstates {topic.name}. {each.told}"
    return None


def _missed(topic: Topic, clear: float) -> str | None:
    if not topic.outcomes or topic.outcomes.support == "contradicted":
        return None
    for each in _contrasts(topic):
        estimate = each.interval.estimate
        beyond = abs(estimate) - max(each.effect * np.sign(estimate), 0)
        if beyond > max(clear * each.interval.error, topic.scale.threshold(LARGE)):
            verb = "understates" if abs(each.effect) > abs(estimate) / 3 else "misses"
            verb = "misses" if each.effect * estimate < 0 else verb
            return f"{topic.voice.for_class}The model {verb} an effect of {topic.name}. {each.told}"
    return None


class _Contrast:
    """The model's effect between two cells, beside the outcomes'."""

    def __init__(self, topic: Topic, start: int, end: int, interval: Interval) -> None:
        self._topic = topic
        self._cells = (start, end)
        self.interval = interval
        self.effect = topic.between(start, end)

    @property
    def excess(self) -> float:
        """How much further than the outcomes the model goes, in its own direction."""
        along = self.interval.estimate * np.sign(self.effect)
        return float(abs(self.effect) - max(along, 0))

    @property
    def told(self) -> str:
        topic = self._topic
        return (
            f"With {topic.instead(*self._cells)}, the model gives "
            f"{topic.voice.effect(self.effect)} and the outcomes {_told(topic, self.interval)}."
        )


def _contrasts(topic: Topic) -> list[_Contrast]:
    """Those that have an interval: the headline, then the lines of the odds table."""
    assert topic.outcomes
    headline = topic.profile.headline
    cells = [(headline.start, headline.end)] if headline else []
    cells += [(topic.feature.reference, line.cell) for line in topic.counts]
    intervals = {pair: topic.outcomes.between(*pair) for pair in cells}
    return [_Contrast(topic, *pair, interval) for pair, interval in intervals.items() if interval]
