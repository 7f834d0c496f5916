"""Predicted against observed, and the subgroups side by side, as records and findings."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any

from mlflow_pseudo_odds.data.feature import FEW_ROWS
from mlflow_pseudo_odds.describe.topic import Topic
from mlflow_pseudo_odds.describe.voice import Voice
from mlflow_pseudo_odds.effects.calibration import Calibration, Mean, Part
from mlflow_pseudo_odds.results.summary import Finding, GroupOverall, Overall
from mlflow_pseudo_odds.scales import Scale
from mlflow_pseudo_odds.wording import count, value_text

WORTH_TELLING = 1.25
BEYOND_CHANCE = 3.5  # standard errors


def overall(found: Calibration, voices: list[Voice]) -> list[Overall]:
    return [Overall(**_fields(*each)) for each in zip(found.overall, voices, strict=True)]


def by_group(found: Calibration, voices: list[Voice]) -> list[GroupOverall]:
    return [
        GroupOverall(group=label, **_fields(*each))
        for label, parts in found.groups.items()
        for each in zip(parts, voices, strict=True)
    ]


def _fields(part: Part, voice: Voice) -> dict[str, Any]:
    return {
        "target_class": voice.target_class,
        "rows": part.rows,
        "predicted": part.predicted.value,
        "observed": part.observed and part.observed.value,
    }


def findings(found: Calibration, topics: list[list[Topic]]) -> Iterator[Finding]:
    """`topics` is by feature and class. What is off for everyone comes before any one stretch."""
    is_off = [False] * len(found.overall)
    for first, part in zip(topics[0], found.overall, strict=True):
        voice = first.voice
        if words := _off_overall(part, voice):
            is_off[first.output] = True
            yield voice.finding("miscalibrated", None, words)
        groups = {label: parts[first.output] for label, parts in found.groups.items()}
        if words := _groups_apart(groups, first.by, voice):
            yield voice.finding("group_outcomes", None, words)
    if miss := found.worst_miss:
        topic = topics[miss.position][miss.output]
        feature, voice = topic.feature, topic.voice
        is_bin = miss.cell < feature.points and feature.kind != "categorical"
        near = "near " if is_bin and len(feature.grid) > 10 else ""
        beyond = " Its overall level does not account for that." if is_off[miss.output] else ""
        yield topic.finding(
            "miscalibrated",
            f"Where {topic.name} is {near}{topic.text(miss.cell)} ({count(miss.rows, 'row')}), "
            f"{_against(miss.predicted, miss.observed, voice)}.{beyond}",
        )


def _against(predicted: float, observed: float, voice: Voice) -> str:
    subject = f" for {voice.event}" if voice.event else ""
    return (
        f"the model predicts {voice.response(predicted)}{subject} on average, but "
        f"{voice.response(observed)} is observed"
    )


def _off_overall(part: Part, voice: Voice) -> str | None:
    if not (part.observed and part.surplus and voice.scale.has_figures):
        return None
    observed, predicted = part.observed.value, part.observed.value - part.surplus.value
    if not _are_apart(Mean(observed, part.surplus.error), Mean(predicted, 0), voice.scale):
        return None
    side = "high" if predicted > observed else "low"
    return f"Predictions are too {side} overall: {_against(predicted, observed, voice)}."


def _groups_apart(groups: dict[Any, Part], by: str | None, voice: Voice) -> str | None:
    def differ(first: Part, second: Part) -> bool:
        means = (first.predicted, second.predicted), (first.observed, second.observed)
        return any(a and b and _are_apart(a, b, voice.scale) for a, b in means)

    large = [label for label, part in groups.items() if part.rows >= FEW_ROWS]
    large.sort(key=lambda label: -groups[label].predicted.value)
    apart = [(a, b) for a, b in combinations(large, 2) if differ(groups[a], groups[b])]
    if not apart:
        return None
    labels = max(apart, key=lambda p: groups[p[0]].predicted.value - groups[p[1]].predicted.value)
    first, second = (value_text(label, "categorical") for label in labels)
    high, low = (groups[label] for label in labels)
    seen = ""
    if high.observed and low.observed:
        rates = (voice.response(high.observed.value), voice.response(low.observed.value))
        seen = f" (observed: {' and '.join(rates)})"
    return (
        f"The model's average {voice.scale.response_noun(voice.event)} is "
        f"{voice.response(high.predicted.value)} where {by} is {first}, and "
        f"{voice.response(low.predicted.value)} where it is {second}{seen}. Equal curves are not "
        "equal outcomes: the groups' curves say only how each feature acts within them."
    )


def _are_apart(first: Mean, second: Mean, scale: Scale) -> bool:
    gap = abs(scale.link(first.value) - scale.link(second.value))
    chance = BEYOND_CHANCE * math.hypot(first.error, second.error)
    return bool(gap > scale.threshold(WORTH_TELLING) and abs(first.value - second.value) > chance)
