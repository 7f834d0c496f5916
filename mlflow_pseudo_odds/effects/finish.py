"""The third phase: moments become curves."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlflow_pseudo_odds.data.feature import FEW_ROWS, Feature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.effects import odds
from mlflow_pseudo_odds.effects.moments import Floats
from mlflow_pseudo_odds.effects.observed import observed_bins
from mlflow_pseudo_odds.effects.plan import Plan
from mlflow_pseudo_odds.effects.published import published
from mlflow_pseudo_odds.effects.shapes import group_gap
from mlflow_pseudo_odds.effects.slopes import rectangles, stored_slopes
from mlflow_pseudo_odds.effects.totals import ALL_ROWS, GROUP_SIZES, Totals
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.results.curve import Curve, Flag, Group, Missing, Output
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.scales import Scale


@dataclass(frozen=True)
class Measured:
    """One model's totals under a plan, with what it takes to read them."""

    plan: Plan
    totals: Totals
    scale: Scale
    classes: list[Value | None]
    weights: Floats
    """Of the rows, in order."""

    def first(self, features: int) -> "Measured":
        return replace(self, plan=replace(self.plan, features=self.plan.features[:features]))

    def effects(self, position: int) -> Floats:
        """(class, cell)"""
        return odds.effects_of(self.plan, self.totals, position).mean

    def headline(self, position: int, effects: Floats) -> list[int]:
        feature, rows = self.plan.features[position].feature, self.totals[position, "rows"].rows
        return odds.headline(feature, effects, rows, self.scale)

    def row_changes(self, position: int, output: int, points: list[int]) -> Floats:
        """How each of the first rows' log-odds move between two watched points."""
        start, end = map(self.plan.features[position].watched.index, points)
        watched = self.totals.kept(position, "watched")[output]
        return watched[:, end] - watched[:, start]

    def missing(self, position: int, output: int) -> Missing | None:
        if not self.plan.features[position].feature.has_missing:
            return None
        response, contrasts = (
            self.totals[position, "response"],
            self.totals.get(position, "contrasts"),
        )
        return Missing(
            pseudo_odds=contrasts and self.scale.figure(contrasts.mean[output, -1]),
            pdp=response.mean[output, -1],
            pdp_std=np.sqrt(response.variance[output, -1]),
        )


def finish(measured: Measured, position: int, slug: str, options: Options) -> Curve:
    feature, totals = measured.plan.features[position].feature, measured.totals
    weights, rows = totals[position, "rows"].weight, totals[position, "rows"].rows.tolist()
    counts = rows if options.sample_weights is None else [float(f"{w:.12g}") for w in weights]
    finisher = _Finisher(measured, position, options)
    curve = Curve(
        feature=feature.name,
        slug=slug,
        kind=feature.kind,
        unit="day" if getattr(feature, "measure", "number") != "number" else None,
        columns=feature.columns,
        reference=feature.label(feature.reference),
        grid=feature.grid,
        counts=counts[feature.shown],
        missing_count=counts[-1] if feature.has_missing else 0,
        rows=rows[feature.shown],
        missing_rows=rows[-1] if feature.has_missing else 0,
        left_out_share=max(round(1 - weights.sum() / totals.every_row[ALL_ROWS].weight, 9), 0),
        outputs=[finisher.output(output) for output in range(len(measured.classes))],
    )
    for output in curve.outputs:
        if group_gap(curve, output, measured.scale):
            output.flags.append("groups_differ")
    return curve


class _Finisher:
    def __init__(self, measured: Measured, position: int, options: Options) -> None:
        self._measured, self._position, self._options = measured, position, options
        self._plan, self._totals, self._scale = measured.plan, measured.totals, measured.scale
        self._feature: Feature = self._plan.features[position].feature
        self._rows = self._totals[position, "rows"].rows
        self._effects = odds.effects_of(self._plan, self._totals, position)
        self._less_clipped = odds.effects_of(
            self._plan, self._totals, position, variant="less_clipped_"
        )
        self._ice = self._totals.kept(position, "ice")

    def output(self, output: int) -> Output:
        position, shown = self._position, self._feature.shown
        response, centred = (
            self._totals[position, name] for name in ("response", "centred_response")
        )
        observed = self._totals.get(position, "observed")
        return Output(
            target_class=self._measured.classes[output],
            pdp=response.mean[output, shown].tolist(),
            pdp_std=np.sqrt(response.variance[output, shown]).tolist(),
            pdp_centered_std=np.sqrt(centred.variance[output, shown]).tolist(),
            ice=self._ice[output].tolist(),
            missing=self._measured.missing(position, output),
            observed=observed_bins(self._feature, observed, output, self._options.min_rows)
            if observed
            else [],
            **(self._odds(output) if self._plan.has_odds else {}),
        )

    def _odds(self, output: int) -> dict[str, Any]:
        feature, scale, effects = self._feature, self._scale, self._effects.mean[output]
        cells = np.array([*odds.headline_points(feature, self._rows), *feature.missing_cell])
        lowest, highest = (
            int(cells[scale.first_highest(sign * effects[cells])]) for sign in (-1, 1)
        )
        points = self._measured.headline(self._position, effects)
        return {
            "pseudo_odds": scale.figure(effects[feature.shown]),
            "standard_errors": self._errors(self._effects.error[output]),
            "odds_min": scale.figure(effects[lowest]),
            "odds_min_at": feature.label(lowest),
            "odds_max": scale.figure(effects[highest]),
            "odds_max_at": feature.label(highest),
            "groups": self._groups(output, points),
            **self._spread(output),
            **self._shape(output),
            **(self._headline(output, points) if points else {}),
        }

    def _errors(self, errors: Floats) -> list[float]:
        """Along the grid, where no step leads to the first value."""
        first, *rest = errors[self._feature.shown].tolist()
        return [first if self._feature.kind == "categorical" else 0.0, *rest]

    def _spread(self, output: int) -> dict[str, float]:
        """The variance of a row's curve is the mean curve's, plus that of the row's departure."""
        contrasts, row_means = (self._totals[self._position, n] for n in ("contrasts", "row_means"))
        shares, mean = self._plan.features[self._position].shares, contrasts.mean[output]
        common = shares @ (mean - shares @ mean) ** 2
        unshared = max(shares @ contrasts.variance[output] - row_means.variance[output, 0], 0)
        return {"importance": np.sqrt(common + unshared), "heterogeneity": np.sqrt(unshared)}

    def _shape(self, output: int) -> dict[str, Any]:
        feature, slopes = self._feature, self._totals.get(self._position, "slopes")
        if not isinstance(feature, NumericFeature) or slopes is None:
            return {}
        values, raw = feature.distinct[slopes.rows > 0], slopes.mean[output, slopes.rows > 0]
        in_full = self._options.recipe == "published"
        return {
            "slopes": stored_slopes(feature, values, raw),
            "rectangles": rectangles(
                feature, self._effects.mean[output, feature.shown], self._scale
            ),
            "published": published(values, raw, feature.median) if in_full else None,
        }

    def _headline(self, output: int, points: list[int]) -> dict[str, Any]:
        feature, scale, (start, end) = self._feature, self._scale, points

        def between(effects: Floats) -> float:
            return float(effects[output, end] - effects[output, start])

        change = between(self._effects.mean)
        overall = between(self._totals[self._position, "contrasts"].mean)
        changes = self._measured.row_changes(self._position, output, points)
        weights = self._measured.weights[: len(changes)]

        def share(rows: Any) -> float:
            return float(weights[rows].sum() / weights.sum())

        doubling = scale.threshold(2)
        opposite = change * overall < 0 and min(abs(change), abs(overall)) > 0.05 * scale.unit
        on_an_axis = isinstance(feature, NumericFeature)
        support = self._rows[: feature.points]
        behind = (
            (support[: start + 1].sum(), support[end:].sum()) if on_an_axis else support[points]
        )
        flags: dict[Flag, Any] = {
            "views_differ": abs(change - overall) > scale.threshold(1.5) or opposite,
            "both_ways": min(share(changes > doubling), share(changes < -doubling)) >= 0.25,
            "clipped": abs(between(self._less_clipped.mean) - change) > max(0.4, abs(change) / 4),
            "few_rows": min(behind) < FEW_ROWS,
        }
        return {
            "odds_ratio": scale.figure(change),
            "from_value": feature.label(start),
            "to_value": feature.label(end),
            "odds_ratio_per_unit": odds.per_unit(feature, change, scale),
            "all_rows_odds_ratio": scale.figure(overall),
            "less_clipped_odds_ratio": scale.figure(between(self._less_clipped.mean))
            if flags["clipped"]
            else None,
            "share_against": share(changes * (1 if overall >= 0 else -1) < -scale.rounding),
            "flags": [flag for flag, raised in flags.items() if raised],
        }

    def _groups(self, output: int, points: list[int]) -> list[Group]:
        feature, scale, groups = self._feature, self._scale, self._plan.groups
        if groups is None or groups.name in feature.columns:
            return []
        curves = []
        for group, rows in enumerate(self._totals.every_row[GROUP_SIZES].rows):
            effects = odds.effects_of(self._plan, self._totals, self._position, group)
            mean, error = effects.mean[output], effects.error[output]
            if rows < self._options.min_rows or np.isnan(mean[feature.shown]).any():
                continue
            change = float(np.diff(mean[points])[0]) if points else None
            has_missing = feature.has_missing and not np.isnan(mean[-1])
            curves.append(
                Group(
                    group=groups.label(group),
                    rows=rows,
                    pseudo_odds=scale.figure(mean[feature.shown]),
                    standard_errors=self._errors(error),
                    missing_odds_ratio=scale.figure(mean[-1]) if has_missing else None,
                    odds_ratio=None if change is None else scale.figure(change),
                    odds_ratio_per_unit=None
                    if change is None
                    else odds.per_unit(feature, change, scale),
                )
            )
        return curves
