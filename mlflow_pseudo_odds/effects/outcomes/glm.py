"""A small generalised linear model of the outcomes, on the link of the model's scale."""

from dataclasses import dataclass

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Mask
from mlflow_pseudo_odds.effects.outcomes.sample import Sample

MOST_STEPS = 30
RIDGE = 1e-10  # so that terms which repeat each other get a huge error, not an exception
ABSURD = 3  # times the scale's widest error, for an effect and its error alike
RESTRAINT = 3.0  # the prior's standard deviation for an effect that would otherwise be infinite


@dataclass(frozen=True)
class Estimates:
    """Coefficients. A *contrast* weighs them into one effect."""

    coefficients: Floats
    covariance: Floats
    plain: Floats
    """The covariance by the scale's own variance. Robust errors can hide that it is huge."""
    restrained: Mask
    """The terms that separate the outcomes. They have a direction, but no size."""
    vaguest: float
    """The variance that one average row would leave. Worse, and the rows tell nothing."""

    def effect(self, contrast: Floats) -> float:
        return float(contrast @ self.coefficients)

    def error(self, contrast: Floats) -> float:
        variance = float(contrast @ self.covariance @ contrast)
        if not self.measures(contrast):
            variance = max(variance, abs(float(contrast @ self.plain @ contrast)))
        return float(np.sqrt(max(variance, 1e-300)))

    def measures(self, contrast: Floats) -> bool:
        """Whether the rows pin the effect down: it separates nothing, and repeats no other term."""
        if self.restrained[contrast != 0].any():
            return False
        return bool(abs(contrast @ self.plain @ contrast) < self.vaguest)

    def score(self, contrast: Floats, against: float = 0.0) -> float:
        """By how many standard errors the effect exceeds a value."""
        return (self.effect(contrast) - against) / self.error(contrast)

    def part(self, terms: slice) -> "Estimates":
        return Estimates(
            self.coefficients[terms],
            self.covariance[terms, terms].copy(),
            self.plain[terms, terms].copy(),
            self.restrained[terms],
            self.vaguest,
        )

    def term(self, position: int) -> Floats:
        """The contrast that is one coefficient."""
        return (np.arange(len(self.coefficients)) == position).astype(float)


@dataclass(frozen=True)
class Fit:
    estimates: Estimates
    linear: Floats
    """The fitted rows, without the offset."""


def fit(sample: Sample, terms: Floats, start: Floats, last_step: float = 0.1) -> Fit:
    """`terms` is (term, row), and holds any intercept. `start` is a guess at `Fit.linear`.

    It stops after a step of `last_step` standard errors, which leaves about that squared to go.
    """
    found = _newton(sample, terms, start, last_step, np.zeros(len(terms), bool))
    if (runs_away := _runaways(terms, found.estimates, ABSURD * sample.scale.widest_error)).any():
        return _newton(sample, terms, start, last_step, runs_away)
    return found


@np.errstate(over="ignore", invalid="ignore")  # in a step that overshoots, and is then halved
def _newton(
    sample: Sample, terms: Floats, start: Floats, last_step: float, restrained: Mask
) -> Fit:
    linear = start
    residuals, information = sample.residuals(linear)
    precision = np.zeros(len(terms))
    if restrained.any():
        precision[restrained] = (_sizes(terms[restrained]) / RESTRAINT) ** 2
        precision *= sample.dispersion(residuals, information, len(terms))
    for _ in range(MOST_STEPS):
        negligible = last_step**2 * sample.dispersion(residuals, information, len(terms))
        scaled = terms * np.sqrt(information)
        inverse = _inverse(scaled @ scaled.T + np.diag(precision))
        coefficients = inverse @ (terms @ (information * linear + residuals))
        change = coefficients @ terms - linear
        gain = change @ (information * change)
        before = information
        # Far from the best fit a whole step can overshoot it.
        for share in 0.5 ** np.arange(20):
            residuals, information = sample.residuals(linear + share * change)
            if residuals @ change > -gain / 2 or gain <= negligible:
                break
        linear = linear + share * change
        if gain <= negligible or (information == before).all():  # least squares needs one step
            break
    dispersion = sample.dispersion(residuals, information, len(terms))
    plain = inverse * dispersion
    covariance = _sandwich(terms, scaled, inverse, residuals) if sample.robust else plain
    vaguest = dispersion / information.mean()
    return Fit(Estimates(coefficients, covariance, plain, restrained, vaguest), linear)


def _runaways(terms: Floats, estimates: Estimates, absurd: float) -> Mask:
    """The terms whose effect is both absurd and unknown, as where they separate the outcomes."""
    errors = np.sqrt(abs(estimates.plain.diagonal()))
    extent = np.minimum(abs(estimates.coefficients), errors)
    runs_away = extent * np.maximum(terms.max(axis=1), -terms.min(axis=1)) > absurd  # a quick bound
    runs_away[runs_away] = extent[runs_away] * _sizes(terms[runs_away]) > absurd
    return runs_away


def _sizes(terms: Floats) -> Floats:
    """How large each term gets, but for a few outliers."""
    sizes = abs(terms)
    tenth = np.partition(sizes, -10, axis=1)[:, -10]
    return np.where(tenth > 0, tenth, sizes.max(axis=1))


def _inverse(gram: Floats) -> Floats:
    sizes = np.sqrt(np.maximum(gram.diagonal(), 1e-100))
    units = np.outer(sizes, sizes)
    return np.linalg.inv(gram / units + RIDGE * np.eye(len(gram))) / units


def _sandwich(terms: Floats, scaled: Floats, inverse: Floats, residuals: Floats) -> Floats:
    """HC3: a row that pulls the fit towards itself has a residual that is too small."""
    leverage = np.einsum("tr,tr->r", inverse @ scaled, scaled)
    pulls = terms * (residuals / np.maximum(1 - leverage, 0.05))
    return inverse @ (pulls @ pulls.T) @ inverse
