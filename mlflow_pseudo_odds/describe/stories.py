"""A feature's curve, told in a few sentences."""

import math
from collections.abc import Iterator

import numpy as np

from mlflow_pseudo_odds.data.feature import FEW_ROWS
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.describe.outcomes import backing, evidence, whole
from mlflow_pseudo_odds.describe.topic import Topic
from mlflow_pseudo_odds.describe.voice import sentence
from mlflow_pseudo_odds.effects.profiles import Headline
from mlflow_pseudo_odds.effects.shapes import FLAT, Move, Turn
from mlflow_pseudo_odds.results.curve import Flag
from mlflow_pseudo_odds.wording import count, joined, number, percent

WORTH_A_WORD = 0.005  # of the rows
LARGE_STEP = 3
_OF_THE_HEADLINE = ("views_differ", "few_rows")
_DATE_STEPS = {365.25: "year", 30.4375: "month", 7: "week", 1: "day", 1 / 24: "hour"}


def story(topic: Topic, cautions: dict[Flag, str]) -> list[str]:
    """The main sentence first."""
    if not topic.numbers.profiles:
        return [_share_of_labels(topic), *_asides(topic)]
    cells = topic.feature.apart
    if shape := _shape(topic, cautions):
        return [*shape, *(apart(topic, c) for c in cells), *cautions.values(), *_asides(topic)]
    cautions = {flag: cautions[flag] for flag in cautions if flag not in _OF_THE_HEADLINE}
    told, first = [], []
    if "both_ways" in cautions:
        told.append(cautions.pop("both_ways"))
    else:
        first = [cell for cell in cells if _matters(topic, cell)]
        for cell in first:
            told += [apart(topic, cell), *evidence(topic, topic.feature.reference, cell)]
        told += [_directionless(topic)] if len(topic.feature.grid) > 1 else []
    told += whole(topic, seems_backed=None)
    told += [apart(topic, cell) for cell in cells if cell not in first]
    return [*told, *cautions.values(), *_asides(topic)]


def apart(topic: Topic, cell: int) -> str:
    """Of missing, or of a special value."""
    rows = topic.numbers.rows[cell]
    how_many = count(rows, "row") + (", too few to rely on" if rows < topic.enough_rows else "")
    at = f"{topic.name} missing"
    if cell in topic.feature.special_cells:
        at = f"{topic.name} at its special value {topic.text(cell)}"
    stands = topic.scale.stands(topic.scale.figure(topic.profile.effects[cell]))
    return (
        f"With {at} ({how_many}) instead of {topic.text(topic.feature.reference)}, "
        f"{topic.voice.subject} {stands}{topic.held}."
    )


def turning(topic: Topic, turn: Turn) -> list[str]:
    """Where the curve turns, and its two arms."""
    voice = topic.voice
    scale = topic.scale
    reach = scale.verb("peak") if turn.is_peak else f"{scale.verb('are')} lowest"
    place = topic.at(turn.cell)
    if turn.level_until - turn.cell > len(topic.feature.grid) / 10:
        place += f" to {topic.text(turn.level_until)}"
    then = scale.verb("fall" if turn.is_peak else "rise")
    first = scale.moves(topic.between(turn.left, turn.cell))
    second = scale.moves(topic.between(turn.cell, turn.right))
    return [
        sentence(f"{voice.subject} {reach} at {place}, then {then}{topic.held}"),
        sentence(
            f"{voice.noun} {first} from {topic.text(turn.left)} to {topic.text(turn.cell)}, and "
            f"{second} from there to {topic.text(turn.right)}"
        ),
    ]


def moving(topic: Topic, move: Move) -> str:
    start = topic.at(move.left)
    where = f"in one step between {start} and" if move.is_step else f"from {start} to"
    moves = topic.scale.moves(move.effect)
    return sentence(f"{topic.voice.subject} {moves} {where} {topic.text(move.right)}{topic.held}")


def _share_of_labels(topic: Topic) -> str:
    feature, shares = topic.feature, topic.response.pdp
    cells = [*range(feature.cells)[feature.shown], *feature.apart]
    low, high = (cells[place] for place in topic.scale.extremes(shares[cells]))
    if percent(shares[low]) == percent(shares[high]):
        return f"{topic.name} hardly moves the {topic.voice.quantity}."
    return (
        f"With {topic.instead(low, high)}, the {topic.voice.quantity} goes from "
        f"{percent(shares[low])} to {percent(shares[high])}."
    )


def _asides(topic: Topic) -> Iterator[str]:
    feature = topic.feature
    if followers := [each.name for each in (*feature.follows, *feature.derived)]:
        verb = "is" if len(followers) == 1 else "are"
        yield f"Wherever {topic.name} is changed, {joined(followers, 'and')} {verb} recomputed."
    for cell, other in feature.implied.items():
        yield f'"{topic.text(cell)}" goes with a level of {other}, and cannot occur alone.'
    if (share := topic.numbers.left_out_share) >= WORTH_A_WORD:
        yield f"Levels that are not shown hold {percent(share)} of the rows."


def _shape(topic: Topic, cautions: dict[Flag, str]) -> list[str]:
    """Nothing where the curve has no shape to tell. Each figure is followed by its evidence."""
    headline, shape = topic.profile.headline, topic.profile.shape
    if headline is None or shape.is_noisy:
        return []
    if shape.is_flat and abs(headline.effect) < topic.scale.threshold(FLAT):
        return []
    lead = None
    # A straight line's one move would only say how far the column's tail reaches.
    if abs(headline.effect) < shape.span / 4 and len(shape.stretches) > 1:
        lead = shape.lead
    cliff = shape.cliff
    if lead and cliff and _is_most_of(cliff, lead):
        lead = cliff
    of_headline = [_headline(topic, headline)]
    averages = [] if "views_differ" in cautions else _probabilities(topic, headline)
    if turn := shape.turn:
        cells = [turn.left, turn.cell, turn.right]
        told = [*turning(topic, turn), *backing(topic.backs(*cells))]
    elif lead:
        cells = [lead.left, lead.right]
        told = [moving(topic, lead), *evidence(topic, *cells)]
    else:
        cells = [headline.start, headline.end]
        told = [*of_headline, *evidence(topic, *cells)]
    told += whole(topic, seems_backed=topic.backs(*cells))
    of_cliff = _cliff(topic, cliff) if cliff and [cliff.left, cliff.right] != cells else []
    if turn or lead:
        return [*told, *of_cliff, *of_headline, *averages]
    if shape.stretches and not (cliff and cliff.is_step):
        averages += _per_step(topic, headline)
    return [*told, *averages, *of_cliff]


def _is_most_of(part: Move, move: Move) -> bool:
    return move.left <= part.left and part.right <= move.right and part.effect / move.effect > 0.8


def _cliff(topic: Topic, cliff: Move) -> list[str]:
    """Trees make a staircase of any slope, so a small step is told only if it is backed."""
    backed = topic.backs(cliff.left, cliff.right)
    least = min(topic.scale.threshold(LARGE_STEP), topic.profile.shape.span / 2)
    return [moving(topic, cliff), *backing(backed)] if backed or abs(cliff.effect) > least else []


def _headline(topic: Topic, headline: Headline) -> str:
    stands = topic.scale.stands(topic.scale.figure(headline.effect))
    if topic.rests_on_clipping and headline.less_clipped * headline.effect > headline.effect**2:
        bound = "least" if headline.effect > 0 else "most"
        stands = f"are at {bound} {topic.voice.effect(headline.effect)}"
    instead = topic.instead(headline.start, headline.end)
    return f"With {instead}, {topic.voice.subject} {stands}{topic.held}."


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
    first, last = profile.shape.firm
    if not profile.shape.is_flat:
        curve = profile.effects[first : last + 1]
        low, high = topic.voice.effect(curve.min()), topic.voice.effect(curve.max())
        return (
            f"{name} moves {subject} erratically ({low} to {high}), with no clear direction"
            f"{topic.held}."
        )
    if np.ptp(profile.effects[topic.feature.shown]) >= topic.scale.threshold(FLAT):
        where = (
            f"From {topic.at(first)} to {topic.text(last)}"
            if first < last
            else f"Near {topic.at(first)}"
        )
        return (
            f"{where}, {subject} hardly {topic.scale.verb('move')}. Any larger change lies further "
            f"out, among under {FEW_ROWS} rows."
        )
    if profile.heterogeneity > topic.scale.threshold(1.25) and not topic.feature.apart:
        return f"On average {name} hardly moves {subject}, though single rows move."
    opening = ""
    if topic.numbers.left_out_share >= WORTH_A_WORD:
        opening = "Among the levels shown, "
    elif any(_matters(topic, cell) for cell in topic.feature.apart):
        opening = "Otherwise, the value of "
    return f"{opening}{name} hardly moves {subject}{topic.held}."


def _matters(topic: Topic, cell: int) -> bool:
    """A cell beside the grid moves the odds more than the grid does, in enough rows."""
    least = max(topic.profile.shape.span / 2, topic.scale.threshold(FLAT))
    is_common = topic.numbers.rows[cell] >= topic.enough_rows
    return bool(is_common and abs(topic.profile.effects[cell]) > least)
