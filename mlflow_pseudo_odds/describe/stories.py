"""A feature's curve, told in a few sentences."""

import math

import numpy as np

from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.describe.topic import Topic
from mlflow_pseudo_odds.describe.voice import sentence
from mlflow_pseudo_odds.effects.profiles import Headline
from mlflow_pseudo_odds.effects.shapes import FLAT, Stretch, Turn
from mlflow_pseudo_odds.results.curve import Curve, Flag, Output
from mlflow_pseudo_odds.wording import count, number, percent

_DATE_STEPS = {365.25: "year", 30.4375: "month", 7: "week", 1: "day", 1 / 24: "hour"}


def story(topic: Topic, cautions: dict[Flag, str]) -> list[str]:
    """The main sentence first."""
    left_out = _left_out(topic)
    if not topic.numbers.profiles:
        return [_share_of_labels(topic), *left_out]
    missing = [apart(topic, cell) for cell in topic.feature.missing_cell]
    if shape := _shape(topic, cautions):
        return [*shape, *missing, *cautions.values(), *left_out]
    if "both_ways" in cautions:
        others = [words for flag, words in cautions.items() if flag != "both_ways"]
        return [cautions["both_ways"], *missing, *others, *left_out]
    if len(topic.feature.grid) == 1:
        return [*missing, *left_out]
    # One short line will do, after what missing does if that is more.
    lead = missing if missing and _matters(topic, topic.feature.cells - 1) else []
    return [*lead, _directionless(topic), *left_out]


def apart(topic: Topic, cell: int) -> str:
    """Of a cell that lies beside the axis."""
    rows = count(topic.numbers.rows[cell], "row")
    stands = topic.scale.stands(topic.scale.figure(topic.profile.effects[cell]))
    return (
        f"With {topic.name} {topic.text(cell)} ({rows}) instead of "
        f"{topic.text(topic.feature.reference)}, {topic.voice.subject} {stands}."
    )


def turning(topic: Topic, turn: Turn) -> list[str]:
    """Where the curve turns, and its two arms."""
    voice, scale, effect = topic.voice, topic.scale, topic.profile.effects[turn.cell]
    reach = scale.verb("peak") if turn.is_peak else f"{scale.verb('are')} lowest"
    place = topic.at(turn.cell)
    if turn.level_until - turn.cell > len(topic.feature.grid) / 10:
        place += f" to {topic.text(turn.level_until)}"
    if abs(effect) > scale.threshold(FLAT):
        place += f", {voice.effect(effect)} against {topic.text(topic.feature.reference)}"
    then = scale.verb("fall" if turn.is_peak else "rise")
    first = scale.moves(topic.between(turn.left, turn.cell))
    second = scale.moves(topic.between(turn.cell, turn.right))
    return [
        sentence(f"{voice.subject} {reach} at {place}, then {then}"),
        sentence(
            f"{voice.noun} {first} from {topic.text(turn.left)} to {topic.text(turn.cell)}, and "
            f"{second} from there to {topic.text(turn.right)}"
        ),
    ]


def moving(topic: Topic, stretch: Stretch, is_step: bool) -> str:
    start = topic.at(stretch.left)
    where = f"in one step between {start} and" if is_step else f"from {start} to"
    moves = topic.scale.moves(stretch.effect)
    return sentence(f"{topic.voice.subject} {moves} {where} {topic.text(stretch.right)}")


def share_extremes(curve: Curve, output: Output) -> tuple[int, int]:
    """A labels-only headline: its lowest and highest positions in the grid, then missing."""
    return _extremes([*output.pdp, *([output.missing.pdp] if output.missing else [])])


def _extremes(shares: list[float]) -> tuple[int, int]:
    return int(np.argmin(shares)), int(np.argmax(shares))


def _share_of_labels(topic: Topic) -> str:
    feature, shares = topic.feature, topic.response.pdp
    cells = [*range(feature.cells)[feature.shown], *feature.missing_cell]
    low, high = (cells[place] for place in _extremes(shares[cells].tolist()))
    if percent(shares[low]) == percent(shares[high]):
        return f"{topic.name} hardly moves the {topic.voice.quantity}."
    return (
        f"With {topic.instead(low, high)}, the {topic.voice.quantity} goes from "
        f"{percent(shares[low])} to {percent(shares[high])}."
    )


def _left_out(topic: Topic) -> list[str]:
    share = topic.numbers.left_out_share
    if share < 0.005:
        return []
    return [f"Levels that are not shown hold {percent(share)} of the rows."]


def _shape(topic: Topic, cautions: dict[Flag, str]) -> list[str]:
    """Nothing where the curve has no shape to tell."""
    headline, shape = topic.profile.headline, topic.profile.shape
    if headline is None or shape.is_flat or shape.is_noisy:
        return []
    told = [_headline(topic, headline)]
    if "views_differ" not in cautions:
        told += _probabilities(topic, headline)
    if shape.turn:
        return [*turning(topic, shape.turn), *told]
    if (largest := shape.largest) is None:
        return told
    # A straight line's one rectangle would only say how far the column's tail reaches.
    if abs(headline.effect) < shape.span / 4 and len(shape.stretches) > 1:
        return [moving(topic, largest, largest.is_step), *told]
    if not largest.is_step:
        return told + _per_step(topic, headline)
    return [
        *told,
        f"Most of the change is one step: {topic.voice.noun} {topic.scale.moves(largest.effect)} "
        f"between {topic.text(largest.left)} and {topic.text(largest.right)}.",
    ]


def _headline(topic: Topic, headline: Headline) -> str:
    stands = topic.scale.stands(topic.scale.figure(headline.effect))
    if topic.rests_on_clipping and headline.less_clipped * headline.effect > headline.effect**2:
        bound = "least" if headline.effect > 0 else "most"
        stands = f"are at {bound} {topic.voice.effect(headline.effect)}"
    return f"With {topic.instead(headline.start, headline.end)}, {topic.voice.subject} {stands}."


def _probabilities(topic: Topic, headline: Headline) -> list[str]:
    start, end = topic.response.pdp[[headline.start, headline.end]]
    if topic.voice.target_class is None or (end - start) * headline.effect < 0:
        return []
    if percent(start) == percent(end):
        return []
    return [f"Average predicted probability goes from {percent(start)} to {percent(end)}."]


def _per_step(topic: Topic, headline: Headline) -> list[str]:
    """The figure over a round step that suits the feature."""
    assert isinstance(topic.feature, NumericFeature)
    distance = float(np.ptp(topic.feature.axis[[headline.start, headline.end]]))
    if topic.in_days:
        step = next((days for days in _DATE_STEPS if days <= distance), distance)
        words = _DATE_STEPS.get(step)
    else:
        step = 10.0 ** math.floor(math.log10(distance) + 1e-9)
        words = "unit" if step == 1 else f"{number(step)} units"
    if math.isclose(step, distance):
        return []
    size = topic.voice.effect(headline.effect * step / distance)
    return [
        f"Between those values {topic.voice.noun} {topic.scale.verb('move')} {size} per {words}, "
        "on average."
    ]


def _directionless(topic: Topic) -> str:
    name, subject, profile = topic.name, topic.voice.subject, topic.profile
    if not profile.shape.is_flat:
        curve = profile.effects[topic.feature.shown]
        low, high = topic.voice.effect(curve.min()), topic.voice.effect(curve.max())
        return f"{name} moves {subject} erratically ({low} to {high}), with no clear direction."
    if profile.heterogeneity > topic.scale.threshold(1.25) and not topic.feature.has_missing:
        return f"On average {name} hardly moves {subject}, though single rows move."
    values = "The value of " if topic.feature.has_missing else ""
    values = "Among the levels shown, " if _left_out(topic) else values
    return f"{values}{name} hardly moves {subject}."


def _matters(topic: Topic, cell: int) -> bool:
    least = max(topic.profile.shape.span / 2, topic.scale.threshold(FLAT))
    return bool(abs(topic.profile.effects[cell]) > least)
