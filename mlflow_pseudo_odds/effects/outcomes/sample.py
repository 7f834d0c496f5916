"""The outcomes of one class, with their weights, and how they scatter."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.scales import Scale


@dataclass(frozen=True)
class Sample:
    """Arrays run along the rows."""

    scale: Scale
    targets: Floats
    weights: Floats
    """The exposures, times any sampling weights scaled to a mean of 1."""
    offset: Floats
    """It includes the outcomes' average, so that a fit with no terms is near 0."""
    robust: bool
    """Whether errors come from each row's own residual, not from the scale's variance."""

    @classmethod
    def of(cls, rows: Rows, targets: Floats, offset: Floats, scale: Scale) -> "Sample":
        """More exposure is more evidence. A greater sampling weight is not."""
        exposure = np.ones(len(rows)) if rows.exposure is None else rows.exposure
        sampling = rows.weights / exposure
        weights = exposure * sampling / sampling.mean()
        return cls(
            scale=scale,
            targets=targets,
            weights=weights,
            offset=offset - offset.mean() + scale.link(np.average(targets, weights=weights)),
            robust=bool(np.ptp(sampling) > 1e-9 * sampling.mean()) or scale.uneven_scatter == 1,
        )

    def residuals(self, linear: Floats) -> tuple[Floats, Floats]:
        """Each row's weighted residual, and the information that it carries."""
        expected = self.scale.inverse_link(linear + self.offset)
        information = self.weights * np.maximum(self.scale.variance(expected), 1e-200)
        return self.weights * (self.targets - expected), information

    def dispersion(self, residuals: Floats, information: Floats, terms: int) -> float:
        pearson = float(residuals @ (residuals / information)) / max(len(residuals) - terms, 1)
        return self.scale.dispersion(pearson)

    def scatters_unevenly(self, linear: Floats, terms: Floats) -> bool:
        """Glejser's test of whether the size of a residual depends on the terms."""
        if not self.scale.uneven_scatter:
            return False
        residuals, information = self.residuals(linear)
        sizes = abs(residuals) / np.sqrt(information)
        sizes -= sizes.mean()
        terms = np.vstack([terms, linear**2])
        terms /= np.maximum(abs(terms).max(axis=1, keepdims=True), 1e-300)
        told = np.linalg.lstsq(terms @ terms.T, terms @ sizes, rcond=None)[0] @ terms
        chance = chdtrc(len(terms) - 1, told @ told / max(sizes.var(), 1e-300))
        return bool(chance < self.scale.uneven_scatter)


def events_of(targets: Floats) -> int:
    """The rows with an event, or without one if those are fewer. For amounts, nearly all rows."""
    return int(min((targets > targets.min()).sum(), (targets < targets.max()).sum()))
