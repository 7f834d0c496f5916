"""A feature's curve, told in a few sentences."""

import math
from collections.abc import Iterator

import numpy as np

from mlflow_pseudo_odds.data.feature import FEW_ROWS
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.describe.outcomes import evidence, whole
from mlflow_pseudo_odds.describe.topic import Topic
from mlflow_pseudo_odds.describe.voice import sentence
from mlflow_pseudo_odds.effects.profiles import Headline
from mlflow_pseudo_odds.effects.shapes import FLAT, Move, Turn
from mlflow_pseudo_odds.results.curve import Flag
from mlflow_pseudo_odds.wording import count, joined, number, percent

WORTH_A_WORD = 0.005  # of the rows
_OF_THE_HEADLINE = ("views_differ", "few_rows")
_DATE_STEPS = {365.25: "year", 30.4375: "month", 7: "week", 1: "day", 1 / 24: "hour"}


def story(topic: Topic, cautions: dict[Flag, str]) -> list[str]:
    """The main sentence first."""
    if not topic.numbers.profiles:
        return [_share_of_labels(topic), *_asides(topic)]
    shape, cells = _shape(topic, cautions), topic.feature.apart
    first: list[int] = []
    if not shape:
        cautions = {flag: cautions[flag] for flag in cautions if flag not in _OF_THE_HEADLINE}
        if "both_ways" in cautions:
            shape = [cautions.pop("both_ways")]
        else:
            first = [cell for cell in cells if _matters(topic, cell)]
            shape = [_directionless(topic)] if len(topic.feature.grid) > 1 else []
        shape += whole(topic)
    return [
        *(words for cell in first for words in _with_evidence(topic, cell)),
        *shape,
        *(apart(topic, cell) for cell in cells if cell not in first),
        *cautions.values(),
        *_asides(topic),
    ]


def _with_evidence(topic: Topic, cell: int) -> list[str]:
    return [apart(topic, cell), *evidence(topic, topic.feature.reference, cell)]


def apart(topic: Topic, cell: int) -> str:
    """Of missing, or of a special value."""
    rows = topic.numbers.rows[cell]
    how_many = count(rows, "row") + (", too few to rely on" if rows < FEW_ROWS else "")
    at = f"{topic.name} missing"
    if cell in topic.feature.special_cells:
        at = f"{topic.name} at its special value {topic.text(cell)}"
    stands = topic.scale.stands(topic.scale.figure(topic.profile.effects[cell]))
    return (
        f"With {at} ({how_many}) instead of {topic.text(topic.feature.reference)}, "
        f"{topic.voice.subject} {stands}{_held(topic)}."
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
        sentence(f"{voice.subject} {reach} at {place}, then {then}{_held(topic)}"),
        sentence(
            f"{voice.noun} {first} from {topic.text(turn.left)} to {topic.text(turn.cell)}, and "
            f"{second} from there to {topic.text(turn.right)}"
        ),
    ]


def moving(topic: Topic, move: Move) -> str:
    start = topic.at(move.left)
    where = f"in one step between {start} and" if move.is_step else f"from {start} to"
    moves = topic.scale.moves(move.effect)
    return sentence(f"{topic.voice.subject} {moves} {where} {topic.text(move.right)}{_held(topic)}")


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


def _held(topic: Topic) -> str:
    if not (held := topic.feature.held):
        return ""
    return f", with {joined(held, 'and')} held as {'it is' if len(held) == 1 else 'they are'}"


def _shape(topic: Topic, cautions: dict[Flag, str]) -> list[str]:
    """Nothing where the curve has no shape to tell."""
    headline, shape = topic.profile.headline, topic.profile.shape
    if headline is None or shape.is_noisy:
        return []
    if shape.is_flat and abs(headline.effect) < topic.scale.threshold(FLAT):
        return []
    lead = None
    # A straight line's one move would only say how far the column's tail reaches.
    if not shape.turn and abs(headline.effect) < shape.span / 4 and len(shape.stretches) > 1:
        lead = shape.lead
    told = [_headline(topic, headline)]
    if shape.turn:
        told = [*turning(topic, shape.turn), *_on_the_turn(topic, shape.turn), *told]
    elif lead:
        told = [moving(topic, lead), *evidence(topic, lead.left, lead.right), *told]
    else:
        told += evidence(topic, headline.start, headline.end)
    told += whole(topic)
    if "views_differ" not in cautions:
        told += _probabilities(topic, headline)
    is_plain = not (shape.turn or lead or (shape.cliff and shape.cliff.is_step))
    if is_plain and shape.stretches:
        told += _per_step(topic, headline)
    if shape.cliff and shape.cliff != lead:
        told += _cliff(
            topic, shape.cliff, lead or Move(headline.start, headline.end, headline.effect, False)
        )
    return told


def backs_turn(topic: Topic, turn: Turn) -> bool | None:
    if not (outcomes := topic.outcomes):
        return None
    return outcomes.backs(turn.left, turn.cell) and outcomes.backs(turn.cell, turn.right)


def _on_the_turn(topic: Topic, turn: Turn) -> list[str]:
    if (backed := backs_turn(topic, turn)) is None:
        return []
    return [f"The outcomes {'bear out both sides of' if backed else 'do not prove'} this turn."]


def _cliff(topic: Topic, cliff: Move, told: Move) -> list[str]:
    if (cliff.left, cliff.right) == (told.left, told.right):
        return []
    moves = f"{topic.voice.noun} {topic.scale.moves(cliff.effect)}"
    left, right = topic.text(cliff.left), topic.text(cliff.right)
    checked = []
    if outcomes := topic.outcomes:
        is_backed = outcomes.backs(cliff.left, cliff.right)
        checked = [f"The outcomes {'back' if is_backed else 'do not prove'} that."]
    if not cliff.is_step:
        return [sentence(f"{moves} from {left} to {right}"), *checked]
    is_inside = told.left <= cliff.left and cliff.right <= told.right
    most = is_inside and cliff.effect * told.effect > 0.6 * told.effect**2
    opening = "Most of that is one step" if most else "There is a step"
    return [f"{opening}: {moves} between {left} and {right}.", *checked]


def _headline(topic: Topic, headline: Headline) -> str:
    stands = topic.scale.stands(topic.scale.figure(headline.effect))
    if topic.rests_on_clipping and headline.less_clipped * headline.effect > headline.effect**2:
        bound = "least" if headline.effect > 0 else "most"
        stands = f"are at {bound} {topic.voice.effect(headline.effect)}"
    instead = topic.instead(headline.start, headline.end)
    return f"With {instead}, {topic.voice.subject} {stands}{_held(topic)}."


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
        return f"{name} moves {subject} erratically ({low} to {high}), with no clear direction."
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
    values = (
        "Otherwise, the value of " if any(_matters(topic, c) for c in topic.feature.apart) else ""
    )
    values = "Among the levels shown, " if topic.numbers.left_out_share >= WORTH_A_WORD else values
    return f"{values}{name} hardly moves {subject}{_held(topic)}."


def _matters(topic: Topic, cell: int) -> bool:
    """A cell beside the grid moves the odds more than the grid does, in enough rows."""
    least = max(topic.profile.shape.span / 2, topic.scale.threshold(FLAT))
    return bool(abs(topic.profile.effects[cell]) > least and topic.numbers.rows[cell] >= FEW_ROWS)
