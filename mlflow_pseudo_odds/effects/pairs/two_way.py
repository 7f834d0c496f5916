"""A pair's two-way curves, and Friedman's H."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data import grids
from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.effects.accumulate import chunk_size
from mlflow_pseudo_odds.effects.moments import Moments
from mlflow_pseudo_odds.effects.pairs.splits import Split
from mlflow_pseudo_odds.engines.interface import Engine, Picks, Sweep
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.prepare.plan import FeaturePlan, Plan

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
    supported: NDArray[np.bool_]
    h: float
    strength: float

    def interacts(self, least: float) -> bool:
        """In the rows as they are, or anywhere in the table, which also holds rare levels."""
        left_over = self.effects - self.effects[:1] - self.effects[:, :1] + self.effects[0, 0]
        return self.strength > least or abs(left_over).max() > 4 * least


class Crosser:
    def __init__(
        self, plan: Plan, predictor: Predictor, engine: Engine, rows: Rows, options: Options
    ) -> None:
        self._plan, self._predictor, self._engine = plan, predictor, engine
        self._rows, self._options = rows, options

    def two_ways(self, candidates: list[Candidate], effort: Effort) -> list[TwoWay]:
        rows = self._rows[: min(self._plan.pdp_rows, effort.pdp_rows or len(self._rows))]
        plans = [
            [self._plan.features[position] for position in each.positions] for each in candidates
        ]
        features = [[plan.feature for plan in pair] for pair in plans]
        points = [[self._points(plan, effort.points) for plan in pair] for pair in plans]
        tables = self._averages(list(map(_crossed, features, points)), rows)
        at_rows = self._at_own_values(features, rows[: effort.h_rows])

        results = []
        for candidate, pair, chosen, table, partial in zip(
            candidates, features, points, tables, at_rows, strict=True
        ):
            pdp, log_odds = table[:, candidate.output].reshape(2, *map(len, chosen))
            origin = tuple(
                own.index(feature.reference) for feature, own in zip(pair, chosen, strict=True)
            )
            h, strength = _friedman_h(partial[:, candidate.output], rows.weights[: effort.h_rows])
            nearby = _rows_near(pair, chosen, self._rows.frame.iloc[:100_000])
            supported = nearby >= self._options.min_rows
            results.append(
                TwoWay(
                    chosen,
                    len(rows),
                    pdp,
                    log_odds - log_odds[origin],
                    supported,
                    h,
                    strength,
                )
            )
        return results

    def _points(self, plan: FeaturePlan, most: int) -> list[int]:
        feature = plan.feature
        shown = np.arange(feature.shown.start, feature.shown.stop)
        if len(shown) <= (MOST_GIVEN_POINTS if feature.name in self._options.grids else most):
            return shown.tolist()
        if isinstance(feature, NumericFeature):
            # The outermost points are dropped where the tails are too thin to cross.
            shares = plan.shares[shown] + 1e-12
            chosen = shown[grids.grid(shares, most + 1)]
            chosen = chosen[(plan.shares[chosen] > 0.05) | ~np.isin(chosen, chosen[[0, -1]])]
        else:
            chosen = shown[np.argsort(-plan.shares[shown], kind="stable")[:most]]
        return sorted({*chosen.tolist(), feature.reference})

    def _at_own_values(self, pairs: list[list[Feature]], rows: Rows) -> Floats:
        """(pair, 3, class, row): mean log-odds at each row's own first, second and both."""
        sets = [tuple(c) for a, b in pairs for c in (a.columns, b.columns, a.columns + b.columns)]
        distinct = {columns: _distinct(rows.frame[list(columns)]) for columns in sets}
        averages = self._averages([values for values, _ in distinct.values()], rows)
        at_rows = {
            c: table[1][:, distinct[c][1]] for c, table in zip(distinct, averages, strict=True)
        }
        return np.array([at_rows[columns] for columns in sets]).reshape(
            len(pairs), 3, -1, len(rows)
        )

    def _averages(self, values: list[pd.DataFrame], rows: Rows) -> list[Floats]:
        """For each table of values, the mean response and the mean log-odds: (2, class, value)."""
        link, scorer = (
            self._predictor.link,
            self._engine.prepare([Sweep(v, len(v)) for v in values]),
        )
        size = chunk_size(sum(map(len, values)), self._predictor, self._engine.width)
        totals: dict[int, Moments] = {}
        for start in range(0, len(rows), size):
            chunk = rows[start : start + size]
            scores = scorer(chunk.frame, [Picks.none(len(chunk))] * len(values))
            for position in range(len(values)):
                swept = scores.swept(position)
                new = Moments.of(
                    np.concatenate([link.response(swept), link.log_odds(swept)]), chunk.weights
                )
                totals[position] = totals[position] + new if start else new
        return [each.mean.reshape(2, -1, each.mean.shape[1]) for each in totals.values()]


def _friedman_h(partial: Floats, weights: Floats) -> tuple[float, float]:
    """H, and its numerator: the root mean square of what the two one-way curves leave over."""
    first, second, both = partial
    left_over, whole = (
        np.cov(each, aweights=weights, ddof=0) for each in (both - first - second, both)
    )
    return float(np.sqrt(left_over / whole)) if whole > 0 else 0.0, float(np.sqrt(left_over))


def _crossed(features: list[Feature], points: list[list[int]]) -> pd.DataFrame:
    positions = np.meshgrid(*points, indexing="ij")
    parts = [
        f.values.take(p.ravel()).reset_index(drop=True)
        for f, p in zip(features, positions, strict=True)
    ]
    return pd.concat(parts, axis=1)


def _distinct(frame: pd.DataFrame) -> tuple[pd.DataFrame, NDArray[np.intp]]:
    """The distinct rows, and each row's position among them."""
    codes = np.column_stack([pd.factorize(column)[0] for _, column in frame.items()])
    _, first, inverse = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    return frame.take(first), inverse.ravel()


def _rows_near(
    features: list[Feature], points: list[list[int]], frame: pd.DataFrame
) -> NDArray[np.intp]:
    """How many rows lie nearest each crossing."""
    nearest = []
    for feature, chosen in zip(features, points, strict=True):
        gaps = abs(np.arange(feature.points)[:, None] - chosen)
        reach = feature.points if isinstance(feature, NumericFeature) else 0
        of_point = np.where(gaps.min(axis=1) <= reach, gaps.argmin(axis=1), len(chosen))
        nearest.append(np.append(of_point, len(chosen))[feature.locate(frame)])
    counts = np.zeros([len(chosen) + 1 for chosen in points], np.intp)
    np.add.at(counts, tuple(nearest), 1)
    return counts[:-1, :-1]
