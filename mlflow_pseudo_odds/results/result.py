"""A whole result: the summary and each feature's curves."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from mlflow_pseudo_odds.results.curve import Curve, Kind
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.summary import Provenance, Summary
from mlflow_pseudo_odds.scales import SCALES, Scale


@dataclass(frozen=True)
class Result:
    summary: Summary
    curves: dict[str, Curve]
    """By feature name, most important first."""

    @property
    def scale(self) -> Scale:
        return scale_of(self.summary.provenance)

    @property
    def prefix(self) -> str:
        return self.summary.provenance.prefix


def scale_of(provenance: Provenance) -> Scale:
    return SCALES[provenance.scale](provenance.prediction_std or 1.0, provenance.family)


def positions(kind: Kind, values: list[Value]) -> NDArray[np.float64]:
    """Where stored values lie on an axis: numbers as they are, dates in days since 1970 (UTC)."""
    if kind == "categorical":
        return np.arange(len(values), dtype=float)
    if kind == "numeric":
        return np.array(values, dtype=float)
    moments = [datetime.fromisoformat(str(value)) for value in values]
    return np.array([m.replace(tzinfo=m.tzinfo or UTC).timestamp() for m in moments]) / 86_400
