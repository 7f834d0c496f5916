"""An interaction as a record, told in one sentence."""

import numpy as np

from mlflow_pseudo_odds.data.feature import FEW_ROWS, Feature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.describe.voice import Voice, if_thin
from mlflow_pseudo_odds.effects.pairs import Interaction
from mlflow_pseudo_odds.effects.pairs.splits import Side, Split
from mlflow_pseudo_odds.effects.shapes import FLAT
from mlflow_pseudo_odds.results.summary import Pair
from mlflow_pseudo_odds.wording import held, joined, named, value_text


def pair_of(
    found: Interaction,
    backed: bool | None,
    features: list[Feature],
    slug_of: dict[str, str],
    voice: Voice,
) -> Pair:
    first, second = (features[position] for position in found.candidate.positions)
    two_way = found.two_way
    if not two_way.interacts(0.01 * voice.scale.unit):
        story = f"{first.name} and {second.name} act apart: neither changes the other's effect."
    elif found.candidate.split is None:
        story = f"The effect of {first.name} depends on {second.name}."
    else:
        story = _story(first, second, found.candidate.split, voice) + if_thin(found.rows, FEW_ROWS)
    return Pair(
        features=(first.name, second.name),
        slug=f"{slug_of[first.name]}.{slug_of[second.name]}",
        target_class=voice.target_class,
        h=two_way.h,
        strength=two_way.strength,
        story=story,
        rows=two_way.rows,
        grids=(list(map(first.label, two_way.cells[0])), list(map(second.label, two_way.cells[1]))),
        pdp=two_way.pdp.tolist(),
        pseudo_odds=voice.scale.figure(two_way.effects),
        backed=backed,
        supported=two_way.supported.tolist(),
    )


def _story(moved: Feature, switch: Feature, split: Split, voice: Voice) -> str:
    start, end = (value_text(moved.label(cell), moved.kind, moved.grid) for cell in split.move)
    move = f"{named(moved.name, end)} instead of {start}"
    where = _condition(switch, split.side)
    others = [cell for cell in range(switch.cells) if cell not in split.side.cells]
    otherwise = "elsewhere"
    if switch.cells == 2 and split.side.edge is None:
        otherwise = f"where it is {value_text(switch.label(others[0]), switch.kind)}"
    inside = voice.effect(split.inside)
    outside = voice.effect(split.outside)
    least = min(abs(split.inside), abs(split.outside))
    if split.inside * split.outside < 0 and least > voice.scale.threshold(FLAT):
        verbs = ("raises", "lowers") if split.inside > 0 else ("lowers", "raises")
        return (
            f"{move} {verbs[0]} {voice.subject} where {where} ({inside}), and {verbs[1]} "
            f"{voice.scale.pronoun} {otherwise} ({outside}){held(moved.held)}."
        )
    return (
        f"With {move}, {voice.subject} {voice.scale.stands(voice.scale.figure(split.inside))} "
        f"where {where}, and {outside} {otherwise}{held(moved.held)}."
    )


def _condition(feature: Feature, side: Side) -> str:
    """`marker is 0 or more`, `job is Sales or Self`."""
    if side.edge is not None and isinstance(feature, NumericFeature):
        (edge,) = feature.stored(np.array([side.edge]))
        more = "later" if feature.kind == "datetime" else "more"
        return (
            f"{feature.name} is {value_text(edge, feature.kind, [edge, *feature.grid])} or {more}"
        )
    names = [value_text(feature.label(cell), feature.kind) for cell in side.cells]
    if len(names) > 3:
        names[2:] = [f"{len(names) - 2} other levels"]
    return f"{feature.name} is {joined(names, 'or')}"
