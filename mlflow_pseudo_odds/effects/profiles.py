"""Each feature's numbers, read from the totals. Arrays run along its cells."""

from dataclasses import dataclass

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.data.feature import FEW_ROWS, Feature
from mlflow_pseudo_odds.effects.curves import Measured
from mlflow_pseudo_odds.effects.groups import GroupGap, Subgroup, group_gap, subgroups
from mlflow_pseudo_odds.effects.observed import observed_bins
from mlflow_pseudo_odds.effects.shapes import Shape, shape_of
from mlflow_pseudo_odds.effects.slopes import slopes_of
from mlflow_pseudo_odds.effects.totals import ALL_ROWS
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.results.curve import Dependence, Observed, Published, Slopes


@dataclass(frozen=True)
class Response:
    """The predictions for one class along a feature."""

    pdp: Floats
    spread: Floats
    centred_spread: Floats
    ice: Floats
    """(row, grid value)"""
    observed: list[Observed]


@dataclass(frozen=True)
class Headline:
    """The effect of going from one cell to another, seen in several ways."""

    start: int
    end: int
    effect: float
    over_all_rows: float
    less_clipped: float
    rows: int
    """The fewest behind either cell."""
    share_against: float
    share_both_ways: float
    """The lesser of the shares of rows whose odds double, and halve."""


@dataclass(frozen=True)
class Profile:
    """The effects on one class along a feature, and all that is read from them."""

    effects: Floats
    errors: Floats
    lowest: int
    highest: int
    importance: float
    heterogeneity: float
    headline: Headline | None
    shape: Shape
    slopes: Slopes | None
    published: Published | None
    groups: list[Subgroup]
    group_gap: GroupGap | None


@dataclass(frozen=True)
class FeatureNumbers:
    feature: Feature
    rows: Positions
    weights: Floats
    left_out_share: float
    dependence: Dependence | None
    responses: list[Response]
    profiles: list[Profile]
    """For each class, like `responses`. Empty where the scale has no figures."""


def feature_numbers(
    measured: Measured, position: int, dependence: Dependence | None, options: Options
) -> FeatureNumbers:
    counted = measured.totals[position, "rows"]
    shown_share = counted.weight.sum() / measured.totals.every_row[ALL_ROWS].weight
    return FeatureNumbers(
        feature=measured.feature(position),
        rows=counted.rows,
        weights=counted.weight,
        left_out_share=max(round(1 - shown_share, 9), 0),
        dependence=dependence,
        responses=_responses(measured, position, options.min_rows),
        profiles=_profiles(measured, position, options) if measured.scale.has_figures else [],
    )


def _responses(measured: Measured, position: int, min_rows: int) -> list[Response]:
    response = measured.totals[position, "response"]
    spread = np.sqrt(response.variance)
    centred_spread = np.sqrt(measured.totals[position, "centred_response"].variance)
    observed = observed_bins(measured, position, min_rows)
    return [
        Response(
            pdp=response.mean[output],
            spread=spread[output],
            centred_spread=centred_spread[output],
            ice=ice,
            observed=observed[output],
        )
        for output, ice in enumerate(measured.totals.kept(position, "ice"))
    ]


def _profiles(measured: Measured, position: int, options: Options) -> list[Profile]:
    feature, scale = measured.feature(position), measured.scale
    curves = measured.curves(position)
    less_clipped = measured.curves(position, variant="less_clipped_").mean
    candidates = np.array([*measured.prominent(position), *feature.apart])
    # Of a plateau, name the end that lies nearest the reference.
    distances = abs(candidates - feature.reference) + feature.cells * (candidates >= feature.points)
    nearest_first = candidates[np.argsort(distances, kind="stable")]
    groups = subgroups(measured, position, options.min_rows)
    importance, heterogeneity = _spreads(measured, position)
    slopes, in_full = slopes_of(measured, position, options.recipe == "published")

    def profile(output: int) -> Profile:
        effects, errors = curves.mean[output], curves.error[output]
        points = measured.headline(position, effects)
        shape = shape_of(measured.plan.features[position], effects, errors, scale)
        ends = [*shape.firm] if feature.kind != "categorical" else candidates.tolist()
        ends = [
            cell
            for cell in ends
            if measured.rows_behind(position, feature.reference, cell) >= FEW_ROWS
        ]
        lowest, highest = (int(nearest_first[p]) for p in scale.extremes(effects[nearest_first]))
        return Profile(
            effects=effects,
            errors=errors,
            lowest=lowest,
            highest=highest,
            importance=importance[output],
            heterogeneity=heterogeneity[output],
            headline=_headline(measured, position, output, points, effects, less_clipped[output]),
            shape=shape,
            slopes=slopes[output],
            published=in_full[output],
            groups=groups[output],
            group_gap=group_gap(feature, groups[output], points, ends, scale),
        )

    return [profile(output) for output in range(len(measured.classes))]


def _spreads(measured: Measured, position: int) -> tuple[Floats, Floats]:
    """The variance of a row's curve is the mean curve's, plus that of the row's departure."""
    shares = measured.plan.features[position].shares
    contrasts = measured.totals[position, "contrasts"]
    row_means = measured.totals[position, "row_means"]
    common = (contrasts.mean - (contrasts.mean @ shares)[:, None]) ** 2 @ shares
    unshared = np.maximum(contrasts.variance @ shares - row_means.variance[:, 0], 0)
    spreads = np.sqrt([common + unshared, unshared])
    spreads[spreads < measured.scale.rounding / 10] = 0  # what is left of rounding is no figure
    return spreads[0], spreads[1]


def _headline(
    measured: Measured,
    position: int,
    output: int,
    points: list[int],
    effects: Floats,
    less_clipped: Floats,
) -> Headline | None:
    if not points:
        return None
    start, end = points
    contrasts = measured.totals[position, "contrasts"].mean[output]
    overall = float(contrasts[end] - contrasts[start])
    changes = measured.row_changes(position, output, points)
    weights = measured.rows.weights[: len(changes)]
    against = changes * (1 if overall >= 0 else -1) < -measured.scale.rounding
    doubling = measured.scale.threshold(2)
    both_ways = min(weights[changes > doubling].sum(), weights[changes < -doubling].sum())
    return Headline(
        start=start,
        end=end,
        effect=float(effects[end] - effects[start]),
        over_all_rows=overall,
        less_clipped=float(less_clipped[end] - less_clipped[start]),
        rows=measured.rows_behind(position, start, end),
        share_against=float(weights[against].sum() / weights.sum()),
        share_both_ways=float(both_ways / weights.sum()),
    )
