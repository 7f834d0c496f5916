"""Which features account for a quantity that varies over the first rows.

Asked of a feature's own values, this finds extrapolation. Asked of the way that rows depart from
a feature's mean curve, it finds the partner in an interaction.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.effects.curves import Measured
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.prepare.plan import WATCHED_ROWS, FeaturePlan
from mlflow_pseudo_odds.results.curve import Dependence

NUMERIC_BINS = 4
LEVEL_BINS = 16
PARTNERS = 3
AT_ONCE = 200  # features
DETERMINED = 0.8
FEWEST_ROWS = 50


class _Encoding(NamedTuple):
    """A feature's centred columns, as (column, cell). The last cell is for rows left out."""

    own: Floats
    """It as something to account for."""
    basis: Floats
    """It as orthonormal columns to account with."""


class Association:
    def __init__(self, measured: Measured) -> None:
        plan = measured.plan
        self._measured = measured
        self.rows = measured.rows[: min(WATCHED_ROWS, plan.pdp_rows)]
        self._plans = plan.features[: plan.own_features]
        self.names = [each.feature.name for each in self._plans]
        self._shares = self.rows.weights / self.rows.weights.sum()
        self._roots = np.sqrt(self._shares)

    def centred(self, values: Floats) -> Floats:
        """(row, column), scaled so that a sum of squares is a weighted variance."""
        return (values - np.einsum("r,rc->c", self._shares, values)) * self._roots[:, None]

    def explained_by_each(self, values: Floats) -> Floats:
        """(feature, column): the variance of centred `values` that a feature accounts for, less
        what so many of its columns would by chance."""
        basis, starts = self._basis
        explained = np.add.reduceat((basis @ values.astype(basis.dtype)) ** 2, starts[:-1])
        explained[np.diff(starts) == 0] = 0
        chance = np.diff(starts) / len(self.rows)
        return explained - np.outer(chance, (values**2).sum(axis=0))

    def dependence(self, workers: Workers) -> dict[str, Dependence]:
        """The features that their closest few others largely determine."""
        if len(self.rows) < FEWEST_ROWS or len(self.names) < 2:
            return {}
        _ = self._basis  # before the threads ask for it
        parts = workers.map(self._dependences, workers.parts(len(self.names), AT_ONCE))
        found = zip(self.names, (each for part in parts for each in part), strict=True)
        return {name: dependence for name, dependence in found if dependence}

    def _dependences(self, part: slice) -> list[Dependence | None]:
        positions = range(len(self.names))[part]
        owns = [self._in_rows(position, self._encodings[position].own) for position in positions]
        starts = np.cumsum([0, *map(len, owns[:-1])])
        explained = np.add.reduceat(self.explained_by_each(np.vstack(owns).T), starts, axis=1)
        return list(map(self._dependence, positions, owns, explained.T))

    def _dependence(self, position: int, own: Floats, alone: Floats) -> Dependence | None:
        """`alone` is what each feature accounts for by itself."""
        total = (own**2).sum()
        alone[position] = -np.inf
        if total < 1e-12 or alone.max() < 0.2 * total:
            return None
        closest = np.argsort(-alone.round(5), kind="stable")[: min(PARTNERS, len(alone) - 1)]
        others = np.vstack([self._in_rows(each, self._encodings[each].basis) for each in closest])
        shared = others @ own.T
        fitted = (shared * (np.linalg.pinv(others @ others.T, 1e-9, hermitian=True) @ shared)).sum()
        freedom = max(len(self.rows) - 1 - len(others), 1)
        share = 1 - (1 - fitted / total) * (len(self.rows) - 1) / freedom
        if share < DETERMINED:
            return None
        return Dependence(partner=self.names[closest[0]], share=min(share, 1))

    def _cells(self, position: int) -> Positions:
        return self._measured.cells(position)[: len(self.rows)]

    def _in_rows(self, position: int, columns: Floats) -> Floats:
        """(column, row), scaled as by `centred`."""
        return columns.take(self._cells(position), axis=1) * self._roots

    @cached_property
    def _encodings(self) -> list[_Encoding]:
        return [self._encode(plan, self._cells(p)) for p, plan in enumerate(self._plans)]

    @cached_property
    def _basis(self) -> tuple[Floats, Positions]:
        """Every feature's orthonormal columns, as (column, row), and where each feature's start.

        Single precision is ample to rank partners, and twice as fast on a wide table.
        """
        starts = np.cumsum([0, *(len(each.basis) for each in self._encodings)])
        # With one more, so that a last feature with no columns has a start.
        basis: Any = np.zeros((starts[-1] + 1, len(self.rows)), np.float32)
        for position, each in enumerate(self._encodings):
            basis[starts[position] : starts[position + 1]] = self._in_rows(position, each.basis)
        return basis, starts

    def _encode(self, plan: FeaturePlan, cells: Positions) -> _Encoding:
        feature, every = plan.feature, np.append(np.arange(plan.feature.cells), -1)
        if isinstance(feature, NumericFeature):
            shares = plan.shares[: feature.points] / plan.shares[: feature.points].sum()
            ranks = np.append(np.cumsum(shares) - shares / 2, [0.5] * (len(feature.apart) + 1))
            if np.count_nonzero(plan.shares) <= LEVEL_BINS:  # they may be another's levels, coded
                bins = np.flatnonzero(plan.shares)[:, None] == every
            else:
                quarters = np.where(every >= feature.points, -1, ranks * NUMERIC_BINS).astype(int)
                bins = np.arange(-1, NUMERIC_BINS)[:, None] == quarters
            columns, own = np.vstack([ranks, bins]), slice(1)
        else:
            commonest = np.argsort(-plan.shares, kind="stable")[:LEVEL_BINS]
            columns, own = (commonest[:, None] == every).astype(float), slice(None)
        in_cells = np.bincount(cells % len(every), self._shares, len(every))
        columns -= (columns @ in_cells)[:, None]
        variances, directions = np.linalg.eigh(columns * in_cells @ columns.T)
        real = variances > 1e-10
        return _Encoding(columns[own], (directions[:, real] / np.sqrt(variances[real])).T @ columns)
