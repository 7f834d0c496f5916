"""A pair's two-way curves, and Friedman's H."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats, Mask, Positions
from mlflow_pseudo_odds.data import grids
from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.effects.accumulate import chunk_size
from mlflow_pseudo_odds.effects.curves import Measured
from mlflow_pseudo_odds.effects.pairs.splits import Split
from mlflow_pseudo_odds.engines.interface import Engine, Picks, Sweep
from mlflow_pseudo_odds.prepare.plan import FeaturePlan
from mlflow_pseudo_odds.prepare.study import Study

MOST_GIVEN_POINTS = 53  # a grid that the user gave is not thinned, up to this


@dataclass(frozen=True)
class Effort:
    """Pairs that the user names get more points and rows than those found by the way."""

    points: int
    pdp_rows: int | None
    h_rows: int


NAMED, FOUND = Effort(13, None, 500), Effort(7, 400, 150)


@dataclass(frozen=True)
class Candidate:
    positions: tuple[int, int]
    output: int
    split: Split | None


@dataclass(frozen=True)
class TwoWay:
    """Tables have a row for each point of the first feature."""

    cells: list[list[int]]
    rows: int
    pdp: Floats
    effects: Floats
    supported: Mask
    h: float
    strength: float

    def interacts(self, least: float) -> bool:
        """In the rows as they are, or anywhere in the table, which also holds rare levels."""
        left_over = self.effects - self.effects[:1] - self.effects[:, :1] + self.effects[0, 0]
        return self.strength > least or abs(left_over).max() > 4 * least


class Crosser:
    def __init__(self, measured: Measured, study: Study, engine: Engine) -> None:
        self._measured = measured
        self._predictor = study.subject.predictor
        self._options = study.options
        self._engine = engine

    def two_ways(self, candidates: list[Candidate], effort: Effort) -> list[TwoWay]:
        measured = self._measured
        rows = measured.rows[: min(measured.plan.pdp_rows, effort.pdp_rows or len(measured.rows))]
        features = [list(map(measured.feature, each.positions)) for each in candidates]
        cells = [self._cells(each, effort.points) for each in candidates]
        tables = self._averages(list(map(_crossed, features, cells)), rows)
        at_rows = self._at_own_values(features, rows[: effort.h_rows])

        def two_way(index: int) -> TwoWay:
            candidate, (across, down) = candidates[index], cells[index]
            first, second = features[index]
            pdp, linear = tables[index][:, candidate.output].reshape(2, len(across), len(down))
            partial = at_rows[index][:, candidate.output]
            h, strength = _friedman_h(partial, rows.weights[: effort.h_rows])
            return TwoWay(
                cells=cells[index],
                rows=len(rows),
                pdp=pdp,
                effects=linear
                - linear[across.index(first.reference), down.index(second.reference)],
                supported=self._rows_near(candidate, cells[index]) >= self._options.min_rows,
                h=h,
                strength=strength,
            )

        return [two_way(index) for index in range(len(candidates))]

    def _cells(self, candidate: Candidate, most: int) -> list[list[int]]:
        """A few of each feature's, and those that the sentence will cite."""
        split = candidate.split
        cited = (split.move, split.side.cells[:MOST_GIVEN_POINTS]) if split else ([], [])
        plans = (self._measured.plan.features[position] for position in candidate.positions)
        return [
            sorted(
                {*self._thinned(plan, most), plan.feature.reference, *_common_codes(plan), *more}
            )
            for plan, more in zip(plans, cited, strict=True)
        ]

    def _thinned(self, plan: FeaturePlan, most: int) -> list[int]:
        feature = plan.feature
        shown = np.arange(feature.shown.start, feature.shown.stop)
        if len(shown) <= (MOST_GIVEN_POINTS if feature.name in self._options.grids else most):
            return shown.tolist()
        if not isinstance(feature, NumericFeature):
            return shown[np.argsort(-plan.shares[shown], kind="stable")[:most]].tolist()
        # The outermost points are dropped where the tails are too thin to cross.
        chosen = shown[grids.grid(plan.shares[shown] + 1e-12, most + 1)]
        return chosen[(plan.shares[chosen] > 0.05) | ~np.isin(chosen, chosen[[0, -1]])].tolist()

    def _at_own_values(self, pairs: list[list[Feature]], rows: Rows) -> list[Floats]:
        """For each pair, (3, class, row): the mean at each row's own first, second and both."""
        sets = [moved for a, b in pairs for moved in ([a], [b], [a, b])]
        keys = [tuple(feature.name for feature in moved) for moved in sets]
        sweeps, places = {}, {}
        for key, moved in dict(zip(keys, sets, strict=True)).items():
            values, places[key] = _distinct(rows.frame[[c for f in moved for c in f.columns]])
            sweeps[key] = _sweep(values, moved)
        averages = dict(zip(sweeps, self._averages(list(sweeps.values()), rows), strict=True))
        return np.split(np.array([averages[key][1][:, places[key]] for key in keys]), len(pairs))

    def _averages(self, sweeps: list[Sweep], rows: Rows) -> list[Floats]:
        """For each sweep, the mean response and the mean on the link's scale: (2, class, value).

        `rows` are the first few of those measured.
        """
        link, scorer = self._predictor.link, self._engine.prepare(sweeps)
        size = chunk_size(sum(each.shared for each in sweeps), self._predictor, self._engine.width)
        sums: list[Any] = [0.0] * len(sweeps)
        for start in range(0, len(rows), size):
            chunk = rows[part := slice(start, min(start + size, len(rows)))]
            scores = scorer(self._measured.rows.frame, [Picks.none(len(chunk))] * len(sweeps), part)
            for position in range(len(sweeps)):
                swept = scores.swept(position)
                both = link.response(swept, chunk.offset), link.linear(swept, chunk.offset)
                sums[position] += np.array([np.einsum("r,krc->kc", chunk.weights, b) for b in both])
        return [each / rows.weights.sum() for each in sums]

    def _rows_near(self, candidate: Candidate, cells: list[list[int]]) -> Positions:
        """How many rows lie nearest each crossing."""
        nearest = []
        for position, chosen in zip(candidate.positions, cells, strict=True):
            feature = self._measured.feature(position)
            every = np.arange(feature.cells)[:, None]
            on_axis = isinstance(feature, NumericFeature) & (
                np.maximum(every, chosen) < feature.points
            )
            gaps = np.where(on_axis | (every == chosen), abs(every - chosen), np.inf)
            of_cell = np.where(np.isfinite(gaps).any(axis=1), gaps.argmin(axis=1), len(chosen))
            nearest.append(np.append(of_cell, len(chosen))[self._measured.cells(position)])
        counts = np.zeros([len(chosen) + 1 for chosen in cells], np.intp)
        np.add.at(counts, tuple(nearest), 1)
        return counts[:-1, :-1]


def _common_codes(plan: FeaturePlan) -> list[int]:
    """Without a special value that most rows hold, a chart would be nearly empty."""
    return [cell for cell in plan.feature.special_cells if plan.shares[cell] > 0.2]


def _friedman_h(partial: Floats, weights: Floats) -> tuple[float, float]:
    """H, and its numerator: the root mean square of what the two one-way curves leave over."""
    first, second, both = partial
    left_over, whole = (
        np.cov(each, aweights=weights, ddof=0) for each in (both - first - second, both)
    )
    return float(np.sqrt(left_over / whole)) if whole > 0 else 0.0, float(np.sqrt(left_over))


def _sweep(values: pd.DataFrame, moved: list[Feature]) -> Sweep:
    return Sweep(values, len(values), derived=tuple(d for each in moved for d in each.derived))


def _crossed(features: list[Feature], cells: list[list[int]]) -> Sweep:
    parts = [
        feature.values.take(places.ravel()).reset_index(drop=True)
        for feature, places in zip(features, np.meshgrid(*cells, indexing="ij"), strict=True)
    ]
    return _sweep(pd.concat(parts, axis=1), features)


def _distinct(frame: pd.DataFrame) -> tuple[pd.DataFrame, Positions]:
    """The distinct rows, and each row's position among them."""
    codes = np.column_stack([pd.factorize(column)[0] for _, column in frame.items()])
    _, first, inverse = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    return frame.take(first), inverse.ravel()
