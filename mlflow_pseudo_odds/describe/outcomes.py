"""What the outcomes say, as stored figures, sentences, findings and a note for the heading."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from mlflow_pseudo_odds.describe.topic import MINOR, Topic
from mlflow_pseudo_odds.effects.outcomes import Interval, Outcomes
from mlflow_pseudo_odds.effects.outcomes.numbers import Reason
from mlflow_pseudo_odds.effects.shapes import FLAT
from mlflow_pseudo_odds.results.curve import Line
from mlflow_pseudo_odds.results.summary import Finding, OutcomesCheck
from mlflow_pseudo_odds.wording import count

LARGE = 1.5  # a factor: a smaller effect, or gap from the outcomes, is not worth a finding
FALSE_ALARMS = 0.01  # the chance of a finding that a true model is off, over all its figures

_WHY_NOT: dict[Reason, str] = {
    "no_figures": "the model gives only labels",
    "no_targets": "no targets were given",
    "other_scale": "the model's output cannot be compared with the targets",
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
        f"Checked against the outcomes of {count(outcomes.rows, 'row')}{events}, assuming that "
        "the model has not learnt them by heart. The intervals show association given the model's "
        "other features, not cause. Unproven does not mean absent: few events prove little."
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
    names = ("outcomes_estimate", "outcomes_low", "outcomes_high")
    return dict(zip(names, _figures_of(topic, interval), strict=True))


def _figures_of(topic: Topic, interval: Interval) -> list[float]:
    return topic.scale.figure([interval.estimate, interval.low, interval.high])


def evidence(topic: Topic, start: int, end: int) -> list[str]:
    """To follow a sentence that gives the model's figure from one cell to another."""
    if not (outcomes := topic.outcomes):
        return []
    if each := _contrast(topic, start, end):
        return [f"{_verdict(each)}: {each.by_outcomes}."]
    if outcomes.backs(start, end):
        return ["The outcomes bear out the direction, but are too one-sided to give a size."]
    return [
        f"These outcomes say too little to check {topic.text(end)} against {topic.text(start)}."
    ]


def backing(backed: bool | None) -> list[str]:
    """To follow a shape that has no one figure."""
    if backed is None:
        return []
    return ["The outcomes back this." if backed else "These outcomes do not prove this."]


def whole(topic: Topic, seems_backed: bool | None) -> list[str]:
    """The support of the whole curve, unless the evidence told so far has said as much."""
    shape, outcomes = topic.profile.shape, topic.outcomes
    if not outcomes or _range(topic) < topic.scale.threshold(FLAT):
        return []
    if outcomes.support == "contradicted":
        return ["Taken as a whole, this curve is contradicted by the outcomes."]
    is_backed = outcomes.support == "backed"
    if shape.is_flat or is_backed == seems_backed:
        return []
    if not is_backed:
        return [
            "Taken as a whole, this curve is unproven: these outcomes cannot tell it from noise."
        ]
    if shape.is_noisy:
        return [
            "It seems more than noise: taken as a whole, the curve is backed by the outcomes, "
            "though any one bump may be chance."
        ]
    return ["Taken as a whole, this curve is backed by the outcomes."]


def findings(topics: list[Topic]) -> Iterator[Finding]:
    """`topics` are in order of importance."""
    checked = [(topic, topic.outcomes.support) for topic in topics if topic.outcomes]
    comparisons = sum(len(topic.counts) for topic, _ in checked)
    clear = max(3, -ndtri(FALSE_ALARMS / 2 / max(comparisons, 1)))
    for topic, support in checked:
        is_important = topic.profile.importance >= MINOR * topics[0].profile.importance
        contrasts = _contrasts(topic)
        overstated = next((each for each in contrasts if each.is_overstated(clear)), None)
        if is_important and support == "contradicted":
            yield topic.finding("contradicted", _contradicted(topic, contrasts))
            continue
        if is_important and support == "unproven" and _range(topic) > topic.scale.threshold(LARGE):
            yield topic.finding("unproven", _unproven(topic, overstated))
        if is_important and support == "backed" and overstated:
            opening = f"{topic.voice.for_class}The model overstates an effect of {topic.name}."
            yield topic.finding("overstated", f"{opening} {overstated.told}")
        if missed := next((each for each in contrasts if each.is_missed(clear)), None):
            shared = missed.effect * np.sign(missed.interval.estimate)
            verb = "understates" if shared > topic.scale.threshold(FLAT) else "misses"
            opening = f"{topic.voice.for_class}The model {verb} an effect of {topic.name}."
            yield topic.finding("missed", f"{opening} {missed.told}")


@dataclass(frozen=True)
class _Contrast:
    """The model's effect between two cells, beside the outcomes'."""

    topic: Topic
    start: int
    end: int
    effect: float
    interval: Interval

    def is_overstated(self, errors: float) -> bool:
        return self._exceeds(self.effect, self.interval.estimate, errors)

    def is_missed(self, errors: float) -> bool:
        return self._exceeds(self.interval.estimate, self.effect, errors)

    def _exceeds(self, effect: float, other: float, errors: float) -> bool:
        """Whether an effect goes much further than the other does, and than none would."""
        excess = abs(effect) - max(other * np.sign(effect), 0)
        return bool(excess > max(errors * self.interval.error, self.topic.scale.threshold(LARGE)))

    @property
    def by_outcomes(self) -> str:
        """`x2.6 (1.9 to 3.6)`"""
        return self.topic.scale.with_interval(*_figures_of(self.topic, self.interval))

    @property
    def told(self) -> str:
        return (
            f"With {self.topic.instead(self.start, self.end)}, the model gives "
            f"{self.topic.voice.effect(self.effect)} and the outcomes {self.by_outcomes}."
        )


def _contrast(topic: Topic, start: int, end: int) -> _Contrast | None:
    interval = topic.outcomes.between(start, end) if topic.outcomes else None
    return _Contrast(topic, start, end, topic.between(start, end), interval) if interval else None


def _contrasts(topic: Topic) -> list[_Contrast]:
    """Those that have an interval: the headline, then the lines of the odds table."""
    headline = topic.profile.headline
    cells = [(headline.start, headline.end)] if headline else []
    cells += [(topic.feature.reference, line.cell) for line in topic.counts]
    return [each for pair in cells if (each := _contrast(topic, *pair))]


def _verdict(contrast: _Contrast) -> str:
    effect, interval = contrast.effect, contrast.interval
    if interval.low <= 0 <= interval.high:
        return "These outcomes cannot tell this from no effect"
    if interval.low <= effect <= interval.high:
        return "The outcomes bear this out"
    if abs(effect) < contrast.topic.scale.threshold(FLAT):
        return "The outcomes show a larger effect"
    if effect * interval.estimate < 0:
        return "The outcomes point the other way"
    size = "smaller" if abs(interval.estimate) < abs(effect) else "larger"
    return f"The outcomes bear out the direction, but with a {size} effect"


def _contradicted(topic: Topic, contrasts: list[_Contrast]) -> str:
    words = (
        f"The outcomes contradict the model on {topic.name}: they tend to be lower where it "
        f"raises {topic.voice.subject}."
    )
    opposite = [each for each in contrasts if each.effect * each.interval.estimate < 0]
    clear = [each for each in opposite if each.interval.low * each.interval.high > 0]
    return f"{words} {clear[0].told}" if clear else words


def _unproven(topic: Topic, overstated: _Contrast | None) -> str:
    words = f"{topic.name} matters to {topic.voice.subject}, but these outcomes do not back it."
    if overstated:
        return f"{words} {overstated.told}"
    if dependence := topic.numbers.dependence:
        return f"{words} Its effect is hard to tell from that of {dependence.partner}."
    return (
        f"{words} It may be noise that the model has learnt, or these rows may be too few to tell."
    )


def _range(topic: Topic) -> float:
    return topic.between(topic.profile.lowest, topic.profile.highest)
