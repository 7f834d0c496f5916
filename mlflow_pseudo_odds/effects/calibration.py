"""The rows as they are: predicted against observed overall, by subgroup, and along each feature."""

from dataclasses import dataclass

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Mask
from mlflow_pseudo_odds.effects.curves import Measured
from mlflow_pseudo_odds.effects.observed import bins_of, middle_of
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.scales import Scale

FEWEST_ROWS = 50


@dataclass(frozen=True)
class Mean:
    value: float
    error: float


@dataclass(frozen=True)
class Part:
    """Some rows' means, for one class. Those of the outcomes are None without targets."""

    rows: int
    predicted: Mean
    observed: Mean | None
    surplus: Mean | None
    """Observed less predicted, in the rows that have a target."""


@dataclass(frozen=True)
class Miss:
    """A bin of a feature whose outcomes are off, even once the overall level is put right."""

    position: int
    output: int
    cell: int
    rows: int
    predicted: float
    observed: float
    surprise: float
    """In standard errors."""


@dataclass(frozen=True)
class Calibration:
    overall: list[Part]
    groups: dict[Value | None, list[Part]]
    """Like `overall`, for each class."""
    worst_miss: Miss | None


def calibration(measured: Measured, observed: Floats | None, min_rows: int) -> Calibration:
    """`observed` is (class, row), with NaN where a row has no target."""
    rows, outputs = measured.kept_rows, range(len(measured.classes))

    def parts(among: Mask) -> list[Part]:
        return [
            _part(
                measured.predicted[output, among],
                None if observed is None else observed[output, among],
                rows.weights[among],
                measured.scale,
                min_rows,
            )
            for output in outputs
        ]

    groups = {}
    if by := measured.plan.groups:
        group_of = by.locate(rows.frame)
        members = {by.label(cell): group_of == cell for cell in range(by.cells)}
        groups = {label: parts(own) for label, own in members.items() if own.sum() >= min_rows}
    misses = []
    if observed is not None and measured.scale.has_figures:
        misses = [miss for each in outputs for miss in _misses(measured, observed[each], each)]
    worst = max(misses, key=lambda miss: miss.surprise, default=None)
    return Calibration(parts(np.ones(len(rows), bool)), groups, worst)


def _part(
    predicted: Floats, observed: Floats | None, weights: Floats, scale: Scale, min_rows: int
) -> Part:
    mean = _mean(predicted, weights)
    if observed is None or (known := ~np.isnan(observed)).sum() < min_rows:
        return Part(len(weights), mean, None, None)
    predicted, observed, known_weights = predicted[known], observed[known], weights[known]
    surplus = _mean(observed - predicted, known_weights, scale.least_variance(predicted))
    return Part(len(weights), mean, _mean(observed, known_weights), surplus)


def _mean(values: Floats, weights: Floats, least_variance: Floats | float = 0.0) -> Mean:
    """Uneven weights leave fewer rows' worth of evidence, which their squares account for."""
    shares = weights / weights.sum()
    mean = float(shares @ values)
    variance = max(shares**2 @ (values - mean) ** 2, np.sum(shares**2 * least_variance))
    return Mean(mean, float(np.sqrt(variance)))


def _misses(measured: Measured, observed: Floats, output: int) -> list[Miss]:
    scale, known = measured.scale, ~np.isnan(observed)
    if known.sum() < FEWEST_ROWS:
        return []
    observed, weights = observed[known], measured.kept_rows.weights[known]
    predicted = measured.predicted[output, known]
    expected = _levelled(predicted, observed, weights, scale)
    sums = [np.ones(len(weights)), weights, weights * observed, weights * predicted]
    sums += [weights * expected, (weights * (observed - expected)) ** 2]
    sums += [weights**2 * scale.least_variance(expected)]
    misses = []
    for position in range(measured.plan.own_features):
        feature, cells = measured.feature(position), measured.cells(position)[known] + 1
        by_cell = np.array([np.bincount(cells, each, feature.cells + 1)[1:] for each in sums])
        for group in bins_of(feature, by_cell[0].tolist(), FEWEST_ROWS):
            rows, weight, *totals, squares, least = by_cell[:, group].sum(axis=1).tolist()
            seen, said, levelled = (total / weight for total in totals)
            surprise = abs(seen - levelled) * weight / (np.sqrt(max(squares, least)) or np.inf)
            if surprise > 4 and abs(scale.link(seen) - scale.link(levelled)) > scale.threshold(2):
                cell = middle_of(group, by_cell[1])
                misses.append(Miss(position, output, cell, int(rows), said, seen, surprise))
    return misses


def _levelled(predicted: Floats, observed: Floats, weights: Floats, scale: Scale) -> Floats:
    """The predictions, all moved alike on the link's scale until they add up to the outcomes."""
    linear, reach = scale.link(predicted), 2 * scale.unit
    for _ in range(8):
        slope = max(weights @ scale.variance(predicted), 1e-300)
        linear = linear + np.clip(weights @ (observed - predicted) / slope, -reach, reach)
        predicted = scale.inverse_link(linear)
    return predicted
