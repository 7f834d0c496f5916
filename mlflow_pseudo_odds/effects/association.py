"""Which features account for a quantity that varies over the first rows.

Asked of a feature's own values, this finds extrapolation. Asked of the way that rows depart from
a feature's mean curve, it finds the partner in an interaction.
"""

from functools import cached_property

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.effects.measured import Measured
from mlflow_pseudo_odds.prepare.plan import WATCHED_ROWS, FeaturePlan
from mlflow_pseudo_odds.results.curve import Dependence

NUMERIC_BINS = 4
LEVEL_BINS = 16
PARTNERS = 3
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
        basis, owners = self._basis
        explained = np.zeros((len(self.names), values.shape[1]))
        np.add.at(explained, owners, (basis.T @ values) ** 2)
        chance = np.bincount(owners, minlength=len(self.names)) / len(self.rows)
        return explained - np.outer(chance, (values**2).sum(axis=0))

    def dependence(self) -> dict[str, Dependence]:
        """The features that their closest few others largely determine."""
        if len(self.rows) < FEWEST_ROWS or len(self.names) < 2:
            return {}
        (basis, owners), found = self._basis, {}
        for position, (own, _) in enumerate(self._encodings):
            total = (own**2).sum()
            alone = self.explained_by_each(own).sum(axis=1)
            alone[position] = -np.inf
            closest = np.argsort(-alone)[: min(PARTNERS, len(alone) - 1)]
            if total < 1e-12 or alone[closest[0]] < 0.2 * total:
                continue
            others = basis[:, np.isin(owners, closest)]
            shared = others.T @ own
            fitted = (
                shared * (np.linalg.pinv(others.T @ others, 1e-9, hermitian=True) @ shared)
            ).sum()
            share = 1 - (1 - fitted / total) * (len(own) - 1) / max(
                len(own) - 1 - others.shape[1], 1
            )
            if share >= DETERMINED:
                found[self.names[position]] = Dependence(
                    partner=self.names[closest[0]], share=min(share, 1)
                )
        return found

    @cached_property
    def _encodings(self) -> list[tuple[Floats, Floats]]:
        return [
            self._encode(plan, self._measured.cells(position)[: len(self.rows)])
            for position, plan in enumerate(self._plans)
        ]

    @cached_property
    def _basis(self) -> tuple[Floats, Positions]:
        """Each feature's orthonormal columns side by side, and the feature of each column."""
        blocks = [block for _, block in self._encodings]
        return np.hstack(blocks), np.repeat(range(len(blocks)), [b.shape[1] for b in blocks])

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
