"""Where a feature's values are drawn: along an axis or in rows, with missing and codes aside."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlflow_pseudo_odds.report.drawing.axis import Axis, Tick, date_axis, number_axis, row_axis
from mlflow_pseudo_odds.report.drawing.marks import Mark, paths
from mlflow_pseudo_odds.report.drawing.style import PALE
from mlflow_pseudo_odds.results.curve import Curve, Kind
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.result import positions
from mlflow_pseudo_odds.wording import value_text

_SLOT = 0.19  # of the values' own length, for each that stands aside


def value_texts(values: Sequence[Value], kind: Kind) -> list[str]:
    """Each of the sorted values, with the digits that tell it from its neighbours."""
    return [value_text(v, kind, values[max(i - 1, 0) : i + 2]) for i, v in enumerate(values)]


def continuous_axis(curve: Curve, values: Sequence[Value]) -> Axis:
    grid = positions(curve.kind, list(values))
    if curve.kind == "datetime":
        return date_axis(grid, curve.feature, str(values[0]))
    return number_axis(grid, curve.feature + (f", in {curve.unit}s" if curve.unit else ""))


class FeatureAxis:
    def __init__(
        self, curve: Curve, values: Sequence[Value], aside: Sequence[Value | None]
    ) -> None:
        self.feature = curve.feature
        self.values = [*values, *aside]
        special = [value for value in aside if value is not None]
        self.texts = value_texts(values, curve.kind)
        self.texts += [value_text(value, curve.kind, special) for value in aside]
        self.ordinary = len(values)
        """How many of `values` lie on the axis itself. They come first."""
        self.names = [
            f"{text} (implied)" if value in curve.implied else text
            for value, text in zip(self.values, self.texts, strict=True)
        ]
        # A line between two values would suggest that the model was asked about those between.
        self.in_rows = curve.kind == "categorical" or len(values) <= 2
        if self.in_rows:
            self.axis = self.values_axis = row_axis(self.names, curve.feature)
            self.x = np.arange(len(self.values), dtype=float)
        else:
            own = self.values_axis = continuous_axis(curve, values)
            slots = own.at(1 + _SLOT * (np.arange(len(aside)) + 0.55))
            named = zip(slots, self.texts[len(values) :], strict=True)
            ticks = [*(Tick(x, text, apart=True) for x, text in named), *own.ticks]
            self.axis = replace(own, end=own.at(1 + _SLOT * len(aside)), ticks=ticks)
            self.x = np.append(positions(curve.kind, list(values)), slots)
        self.place = dict(zip(self.values, self.x.tolist(), strict=True))
        self.text = dict(zip(self.values, self.texts, strict=True))

    def divider(self, y: Axis) -> list[Mark]:
        """Between the axis and what stands aside."""
        if self.in_rows or self.ordinary == len(self.values):
            return []
        return [Mark("line", paths(self.values_axis.end, [y.start, y.end]), PALE, dashes=(3, 3))]
