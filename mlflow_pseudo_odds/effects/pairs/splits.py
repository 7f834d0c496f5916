"""The one cut of a second feature that best sorts rows by how a first feature moves them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats, Mask
from mlflow_pseudo_odds.data.feature import FEW_ROWS, Feature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.effects.curves import Measured
from mlflow_pseudo_odds.effects.moments import Moments
from mlflow_pseudo_odds.effects.profiles import Headline

SMALLEST_SIDE = 0.03


@dataclass(frozen=True)
class Side:
    """The rows of a feature from `edge` up, or else those in `cells`."""

    cells: list[int]
    """With an edge, the cells on either side of it."""
    edge: float | None = None

    def holds(self, feature: Feature, frame: pd.DataFrame) -> Mask:
        if self.edge is not None and isinstance(feature, NumericFeature):
            return feature.positions(frame) >= self.edge
        return np.isin(feature.locate(frame), self.cells)


@dataclass(frozen=True)
class Split:
    move: list[int]
    """The two cells that the first feature moves between."""
    side: Side
    inside: float
    outside: float
    """The mean effect of that move in the rows of the side, and in the others."""
    share: float
    """Of the variance of the rows' effects, that the cut accounts for."""


def clearest_split(
    measured: Measured, moved: int, switch: int, output: int, headline: Headline | None
) -> Split | None:
    plan, partner = measured.plan.features[moved], measured.feature(switch)
    reference = plan.feature.reference
    # The headline's values may miss the interaction, as around a peak: then try the others.
    moves = [[headline.start, headline.end]] if headline else []
    moves += [[reference, cell] for cell in plan.watched[:12] if cell != reference]
    best = None
    for move in (each for each in moves if measured.rows_behind(moved, *each) >= FEW_ROWS):
        changes = measured.row_changes(moved, output, move)
        rows = measured.rows[: len(changes)]
        for side in _sides(measured, switch, changes, rows.frame, rows.weights):
            split = _split(move, side, side.holds(partner, rows.frame), changes, rows.weights)
            if split and (best is None or split.share > best.share):
                best = split
        if best and best.share > 0.3:
            break
    return best


def _sides(
    measured: Measured, switch: int, changes: Floats, frame: pd.DataFrame, weights: Floats
) -> Iterator[Side]:
    feature = measured.feature(switch)
    yield from (Side([cell]) for cell in feature.apart)
    if isinstance(feature, NumericFeature):
        positions = feature.positions(frame)
        order = np.argsort(positions)[: np.count_nonzero(~np.isnan(positions))]
        ranked = positions[order].clip(*feature.axis[feature.shown][[0, -1]])
        if cut := _best_cut(changes[order], weights[order], np.diff(ranked) > 0):
            edge = float(feature.rounded(ranked[[cut]])[0])
            above = int(feature.axis.searchsorted(edge))
            yield Side(
                [c for c in (above - 1, above) if c in range(feature.points)[feature.shown]], edge
            )
        return
    moments = Moments.by(
        measured.cells(switch)[: len(changes)], changes[None], weights, feature.cells
    )
    order = np.argsort(moments.mean[0])
    order = order[moments.rows[order] > 0]
    if cut := _best_cut(moments.mean[0, order], moments.weight[order], np.diff(order) != 0):
        yield Side(sorted((order[cut:] if 2 * cut >= len(order) else order[:cut]).tolist()))


def _best_cut(changes: Floats, weights: Floats, allowed: Mask) -> int | None:
    """How many of the ordered rows go below the cut."""
    if not len(allowed):
        return None
    shares = weights / weights.sum()
    below = np.cumsum(shares)[:-1]
    excess = np.cumsum(shares * (changes - shares @ changes))[:-1]
    allowed = allowed & (np.minimum(below, 1 - below) >= SMALLEST_SIDE)
    gains = np.where(allowed, excess**2 / np.maximum(below * (1 - below), 1e-12), -1)
    return int(gains.argmax()) + 1 if allowed.any() else None


def _split(
    move: list[int], side: Side, inside: Mask, changes: Floats, weights: Floats
) -> Split | None:
    sides = Moments.by(inside.astype(np.intp), changes[None], weights, 2)
    shares = sides.weight / sides.weight.sum()
    outer, inner = sides.mean[0]
    between = shares.prod() * (inner - outer) ** 2
    if shares.min() < SMALLEST_SIDE or sides.rows.min() < FEW_ROWS or between == 0:
        return None
    return Split(move, side, inner, outer, between / (between + shares @ sides.variance[0]))
