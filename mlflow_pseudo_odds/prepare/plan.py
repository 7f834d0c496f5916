"""All that must be the same in every chunk, partition and model."""

from dataclasses import dataclass, replace

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Mask, Positions
from mlflow_pseudo_odds.data import grids
from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.data.levels import LevelFeature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.engines.interface import Sweep
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.options import Options, limits

WINDOW_SHARE = 0.1
WATCHED_ROWS = 2_000
KEPT_ROWS = 200_000
KEPT_VALUES = 20_000_000
EVERYONE = -1  # in place of a group's cell


@dataclass(frozen=True)
class Windows:
    """For each step between neighbouring points, the values of the rows that measure it."""

    low: Floats
    high: Floats

    def hold(self, positions: Floats) -> Mask:
        """(row, step)"""
        held = np.zeros((len(positions), len(self.low)), bool)
        rows, sizes = self.members(positions, np.argsort(positions))
        held[rows, np.repeat(np.arange(len(sizes)), sizes)] = True
        return held

    def members(self, positions: Floats, among: Positions) -> tuple[Positions, Positions]:
        """The rows that measure each step, end to end, and how many. A row may measure several.

        `among` has the rows to choose from, in rising order of position.
        """
        ranked = positions[among]
        first = ranked.searchsorted(self.low)
        sizes = ranked.searchsorted(self.high, "right") - first
        places = np.arange(sizes.sum()) + np.repeat(first - (np.cumsum(sizes) - sizes), sizes)
        return among[places], sizes


@dataclass(frozen=True)
class FeaturePlan:
    feature: Feature
    shares: Floats
    """The share of the rows' weight in each cell."""
    windows: dict[int, Windows]
    """For everyone and for each group. Empty unless the feature has steps."""
    watched: list[int]
    """The cells at which the first rows' own log-odds are kept."""
    beyond: Positions
    """(2, point): on an axis, the rows at or below each point, and those at or above it."""


@dataclass(frozen=True)
class Plan:
    features: list[FeaturePlan]
    own_features: int
    """So many are the model's. Any that only the baseline takes come after them."""
    groups: LevelFeature | None
    pdp_rows: int
    ice_lines: int
    kept_rows: int
    """So many rows keep their own place on each curve, for the statistics that need them all."""

    @property
    def sweeps(self) -> list[Sweep]:
        return [
            Sweep(
                each.feature.values,
                each.feature.cells,
                2 if each.windows else 0,
                each.feature.derived,
            )
            for each in self.features
        ]

    def with_features(self, changed: dict[int, Feature], rows: Rows) -> "Plan":
        """With the features at those positions planned afresh."""
        members, plans = _members(self.groups, rows), list(self.features)
        for position, feature in changed.items():
            plans[position] = _plan_feature(feature, rows, members)
        return replace(self, features=plans)


def make_plan(
    features: list[Feature],
    groups: LevelFeature | None,
    rows: Rows,
    predictor: Predictor,
    options: Options,
) -> Plan:
    classes = len(predictor.explained)
    pdp_rows = min(len(rows), options.pdp_rows or len(rows))
    ice_lines = pdp_rows if options.ice_lines is None else min(pdp_rows, options.ice_lines)
    stored = ice_lines * classes * sum(len(feature.grid) for feature in features)
    if stored > limits.STORED_ICE_VALUES:
        raise PseudoOddsError(
            f"The ICE lines would hold {stored:,} values; the limit is "
            f"{limits.STORED_ICE_VALUES:,}. Lower ice_lines or grid_points, or choose features."
        )
    members = _members(groups, rows) if predictor.scale.has_figures else {}
    kept = min(len(rows), KEPT_ROWS, max(KEPT_VALUES // (len(features) * classes), WATCHED_ROWS))
    taken = set(predictor.layout.columns)
    own = [feature for feature in features if not taken.isdisjoint(feature.columns)]
    others = [feature for feature in features if taken.isdisjoint(feature.columns)]
    plans = [_plan_feature(each, rows, members) for each in own + others]
    return Plan(plans, len(own), groups, pdp_rows, ice_lines, kept)


def _members(groups: LevelFeature | None, rows: Rows) -> dict[int, Mask]:
    members = {EVERYONE: np.ones(len(rows), bool)}
    if groups is None:
        return members
    group_of = groups.locate(rows.frame)
    return members | {group: group_of == group for group in range(groups.cells)}


def _plan_feature(feature: Feature, rows: Rows, members: dict[int, Mask]) -> FeaturePlan:
    """Each group among `members` measures its own steps."""
    if not isinstance(feature, NumericFeature):
        watched = list(range(feature.cells)[feature.shown])
        weights = _cell_weights(feature, feature.locate(rows.frame), rows.weights)
        return FeaturePlan(feature, weights / weights.sum(), {}, watched, np.empty((2, 0), np.intp))
    positions, cells, order = feature.place(rows.frame)
    weights = _cell_weights(feature, cells, rows.weights)
    spread = feature.shown.start + grids.quantiles(weights[feature.shown], [0.05, 0.5, 0.95])
    watched = sorted({*feature.headline, feature.reference, *spread.tolist()})
    windows = {
        group: _windows(feature, positions[chosen], rows.weights[chosen])
        for group, member in members.items()
        if feature.points > 1 and len(chosen := order[member[order]])
    }
    ranked = positions[order]
    below = ranked.searchsorted(feature.axis, "right")
    above = len(ranked) - ranked.searchsorted(feature.axis)
    return FeaturePlan(feature, weights / weights.sum(), windows, watched, np.array([below, above]))


def _cell_weights(feature: Feature, cells: Positions, weights: Floats) -> Floats:
    return np.bincount(cells + 1, weights, feature.cells + 1)[1:].astype(float)


def _windows(feature: NumericFeature, positions: Floats, weights: Floats) -> Windows:
    """Steps on the grid get the same windows whether or not there are tail points beyond it."""
    low, high = _widened(feature.axis, positions, weights)
    if feature.points > len(feature.grid) > 1:
        steps = slice(feature.shown.start, feature.shown.stop - 1)
        low[steps], high[steps] = _widened(feature.axis[feature.shown], positions, weights)
    return Windows(low, high)


def _widened(axis: Floats, positions: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Widen each step by a point each way until it holds a tenth of the weight. Positions rise."""
    running = np.append(0, np.cumsum(weights))
    below, up_to = (running[positions.searchsorted(axis, side)] for side in ("left", "right"))
    steps, widening = np.arange(len(axis) - 1), np.arange(len(axis))[:, None]
    first, last = (steps - widening).clip(0), (steps + 1 + widening).clip(max=len(axis) - 1)
    enough = up_to[last] - below[first] >= WINDOW_SHARE * running[-1] * (1 - 1e-12)
    least, reached = enough.argmax(axis=0), enough.any(axis=0)
    # A grid that the user gave may miss nearly all the rows. Then all of them count.
    low = np.where(reached, axis[first[least, steps]], np.finfo(float).min)
    return low, np.where(reached, axis[last[least, steps]], np.finfo(float).max)
