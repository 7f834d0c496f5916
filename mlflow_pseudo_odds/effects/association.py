"""Which features account for a quantity that varies over the first rows.

Asked of a feature's own values, this finds extrapolation. Asked of the way that rows depart from
a feature's mean curve, it finds the partner in an interaction.
"""

from functools import cached_property

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.effects.curves import Measured
from mlflow_pseudo_odds.prepare.plan import WATCHED_ROWS, FeaturePlan
from mlflow_pseudo_odds.results.curve import Dependence

NUMERIC_BINS = 4
LEVEL_BINS = 16
PARTNERS = 3
AT_ONCE = 200  # features
DETERMINED = 0.8
FEWEST_ROWS = 50


class Association:
    def __init__(self, measured: Measured) -> None:
        plan = measured.plan
        self._measured = measured
        self.rows = measured.rows[: min(WATCHED_ROWS, plan.pdp_rows)]
        self._plans = plan.features[: plan.own_features]
        self.names = [each.feature.name for each in self._plans]
        self._roots = np.sqrt(self.rows.weights / self.rows.weights.sum())[:, None]

    def centred(self, values: Floats) -> Floats:
        """(row, column), scaled so that a sum of squares is a weighted variance."""
        return (values - np.einsum("r,rc->c", self._roots[:, 0] ** 2, values)) * self._roots

    def explained_by_each(self, values: Floats) -> Floats:
        """(feature, column): the variance of centred `values` that a feature accounts for, less
        what so many of its columns would by chance."""
        basis, starts = self._basis
        explained = np.add.reduceat((basis.T @ values.astype(basis.dtype)) ** 2, starts[:-1])
        explained[np.diff(starts) == 0] = 0
        chance = np.diff(starts) / len(self.rows)
        return explained - np.outer(chance, (values**2).sum(axis=0))

    def dependence(self) -> dict[str, Dependence]:
        """The features that their closest few others largely determine."""
        if len(self.rows) < FEWEST_ROWS or len(self.names) < 2:
            return {}
        found = {}
        for first in range(0, len(self.names), AT_ONCE):
            owns = [own for own, _ in self._encodings[first : first + AT_ONCE]]
            starts = np.cumsum([0, *(own.shape[1] for own in owns[:-1])])
            explained = np.add.reduceat(self.explained_by_each(np.hstack(owns)), starts, axis=1)
            for position, alone in enumerate(explained.T, first):
                if dependence := self._dependence(position, alone):
                    found[self.names[position]] = dependence
        return found

    def _dependence(self, position: int, alone: Floats) -> Dependence | None:
        """`alone` is what each feature accounts for by itself."""
        own = self._encodings[position][0]
        total = (own**2).sum()
        alone[position] = -np.inf
        if total < 1e-12 or alone.max() < 0.2 * total:
            return None
        closest = np.argsort(-alone.round(5), kind="stable")[: min(PARTNERS, len(alone) - 1)]
        others = np.hstack([self._encodings[each][1] for each in closest])
        shared = others.T @ own
        fitted = (shared * (np.linalg.pinv(others.T @ others, 1e-9, hermitian=True) @ shared)).sum()
        freedom = max(len(own) - 1 - others.shape[1], 1)
        share = 1 - (1 - fitted / total) * (len(own) - 1) / freedom
        if share < DETERMINED:
            return None
        return Dependence(partner=self.names[closest[0]], share=min(share, 1))

    @cached_property
    def _encodings(self) -> list[tuple[Floats, Floats]]:
        return [
            self._encode(plan, self._measured.cells(position)[: len(self.rows)])
            for position, plan in enumerate(self._plans)
        ]

    @cached_property
    def _basis(self) -> tuple[Floats, Positions]:
        """Each feature's orthonormal columns side by side, and where each feature's start.

        Single precision is ample to rank partners, and twice as fast on a wide table.
        """
        blocks = [block for _, block in self._encodings]
        end = np.zeros((len(self.rows), 1))  # so that a last feature with no columns has a start
        starts = np.cumsum([0, *(block.shape[1] for block in blocks)])
        return np.hstack([*blocks, end], dtype=np.float32), starts

    def _encode(self, plan: FeaturePlan, cells: Positions) -> tuple[Floats, Floats]:
        """A feature as something to account for, and as orthonormal columns to account with."""
        feature = plan.feature
        if isinstance(feature, NumericFeature):
            shares = plan.shares[: feature.points] / plan.shares[: feature.points].sum()
            ranks = np.append(np.cumsum(shares) - shares / 2, [0.5] * (len(feature.apart) + 1))[
                cells
            ]
            if np.count_nonzero(plan.shares) <= LEVEL_BINS:  # they may be another's levels, coded
                bins = cells[:, None] == np.flatnonzero(plan.shares)
            else:
                quarters = np.where(cells >= feature.points, -1, ranks * NUMERIC_BINS).astype(int)
                bins = quarters[:, None] == np.arange(-1, NUMERIC_BINS)
            columns = self.centred(np.column_stack([ranks, bins]))
            own = columns[:, :1]
        else:
            commonest = np.argsort(-plan.shares, kind="stable")[:LEVEL_BINS]
            own = columns = self.centred((cells[:, None] == commonest).astype(float))
        variances, directions = np.linalg.eigh(columns.T @ columns)
        real = variances > 1e-10
        return own, columns @ (directions[:, real] / np.sqrt(variances[real]))
