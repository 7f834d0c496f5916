"""A small generalised linear model of the outcomes, on the link of the model's scale."""

from dataclasses import dataclass

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Mask
from mlflow_pseudo_odds.effects.outcomes.sample import Sample

MOST_STEPS = 30
CLOSE_ENOUGH = 1e-4  # the squared length of the last step, in standard errors
RIDGE = 1e-10  # so that terms which repeat each other get a huge error, not an exception
RESTRAINT = 3.0  # the prior's standard deviation for an effect that would otherwise be infinite


@dataclass(frozen=True)
class Estimates:
    """Coefficients. A *contrast* weighs them into one effect."""

    coefficients: Floats
    covariance: Floats
    vagueness: Floats
    """The covariance that the rows' layout alone gives. Robust errors can hide that it is huge."""
    restrained: Mask
    """The terms that separate the outcomes. They have a direction, but no size."""

    def effect(self, contrast: Floats) -> float:
        return float(contrast @ self.coefficients)

    def error(self, contrast: Floats) -> float:
        covariance = self.covariance if self.measures(contrast) else self.vagueness
        return float(np.sqrt(max(contrast @ covariance @ contrast, 1e-300)))

    def measures(self, contrast: Floats) -> bool:
        """Whether the rows pin the effect down at all."""
        if self.restrained[contrast != 0].any():
            return False
        return bool(
            contrast @ self.vagueness @ contrast < 1e4 * (contrast @ self.covariance @ contrast)
        )

    def score(self, contrast: Floats, against: float = 0.0) -> float:
        """By how many standard errors the effect exceeds a value."""
        return (self.effect(contrast) - against) / self.error(contrast)

    def part(self, terms: slice) -> "Estimates":
        return Estimates(
            self.coefficients[terms],
            self.covariance[terms, terms].copy(),
            self.vagueness[terms, terms].copy(),
            self.restrained[terms],
        )

    def term(self, position: int) -> Floats:
        """The contrast that is one coefficient."""
        return (np.arange(len(self.coefficients)) == position).astype(float)


@dataclass(frozen=True)
class Fit:
    estimates: Estimates
    linear: Floats
    """The fitted rows, without the offset."""


def fit(sample: Sample, terms: Floats, start: Floats) -> Fit:
    """`terms` is (term, row), and holds any intercept. `start` is a guess at `Fit.linear`."""
    restrained = np.zeros(len(terms), bool)
    found, runs_away = _newton(sample, terms, start, restrained)
    return _newton(sample, terms, start, runs_away)[0] if runs_away.any() else found


def _newton(sample: Sample, terms: Floats, start: Floats, restrained: Mask) -> tuple[Fit, Mask]:
    """Also says which terms were still on their way to infinity when the fit stopped improving."""
    linear, coefficients = start, np.zeros(len(terms))
    residuals, information = sample.residuals(linear)
    precision = np.zeros(len(terms))
    precision[restrained] = (_ranges(terms[restrained]) / RESTRAINT) ** 2
    for steps in range(MOST_STEPS):
        dispersion = sample.dispersion(residuals, information, len(terms))
        scaled = terms * np.sqrt(information)
        gram = scaled @ scaled.T
        inverse = _inverse(gram + np.diag(precision * dispersion))
        target = inverse @ (terms @ (information * linear + residuals))
        change = target @ terms - linear
        gain = change @ (information * change)
        for share in 0.5 ** np.arange(20):
            residuals, information = sample.residuals(linear + share * change)
            # Far from the best fit a whole step can overshoot it.
            if residuals @ change > -gain / 2 or gain <= CLOSE_ENOUGH * dispersion:
                break
        step = share * (target - coefficients)
        linear = linear + share * change
        coefficients = target if share == 1 or not steps else coefficients + step
        if gain <= CLOSE_ENOUGH * dispersion or not sample.scale.multiplies:
            break
    dispersion = sample.dispersion(residuals, information, len(terms))
    vagueness = inverse * dispersion
    covariance = _sandwich(terms, scaled, inverse, residuals) if sample.robust else vagueness
    runs_away = np.zeros(len(terms), bool)
    if steps > 2:
        runs_away = abs(step) * _ranges(terms) > 0.3
    return Fit(Estimates(coefficients, covariance, vagueness, restrained), linear), runs_away


def _ranges(terms: Floats) -> Floats:
    return np.maximum(terms.max(axis=1), 0) - np.minimum(terms.min(axis=1), 0)


def _inverse(gram: Floats) -> Floats:
    sizes = np.sqrt(np.maximum(gram.diagonal(), 1e-100))
    units = np.outer(sizes, sizes)
    return np.linalg.inv(gram / units + RIDGE * np.eye(len(gram))) / units


def _sandwich(terms: Floats, scaled: Floats, inverse: Floats, residuals: Floats) -> Floats:
    """HC3: a row that pulls the fit towards itself has a residual that is too small."""
    leverage = np.einsum("tr,tr->r", inverse @ scaled, scaled)
    pulls = terms * (residuals / np.maximum(1 - leverage, 0.05))
    return inverse @ (pulls @ pulls.T) @ inverse
