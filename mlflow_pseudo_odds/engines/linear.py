"""The engine for linear models: a row's score moves by the change in the swept columns' terms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.engines.encoding import Encoder
from mlflow_pseudo_odds.engines.interface import EngineName, Floats, Picks, Scorer, Scores, Sweep
from mlflow_pseudo_odds.models.pipelines import library, sklearn_name
from mlflow_pseudo_odds.models.predictor import check_finite


def is_linear(model: Any) -> bool:
    if library(model) == "statsmodels":
        return not hasattr(model.model, "formula") and np.ndim(model.params) == 1
    in_linear_model = type(model).__module__.startswith("sklearn.linear_model")
    named = sklearn_name(model) in ("LinearSVC", "LinearSVR", "LinearDiscriminantAnalysis")
    return (in_linear_model or named) and hasattr(model, "coef_")


class LinearEngine:
    name: EngineName = "linear"

    def __init__(self, encoder: Encoder, model: Any) -> None:
        weights = model.params if library(model) == "statsmodels" else model.coef_
        self._weights = np.atleast_2d(np.asarray(weights, float)).T  # (column, output)
        self._intercept = getattr(model, "intercept_", 0.0)
        self._encoder = encoder
        self.width = encoder.width

    def prepare(self, sweeps: Sequence[Sweep]) -> Scorer:
        encoded = self._encoder.sweeps(sweeps)
        terms = [self._terms(sweep.values, sweep.columns) for sweep in encoded]

        def score(rows: pd.DataFrame, picks: Sequence[Picks]) -> Scores:
            matrix = self._encoder.rows(rows)
            unchanged = self._terms(matrix, slice(None)) + self._intercept

            def swept(position: int) -> Floats:
                sweep, term = encoded[position], terms[position]
                held = (unchanged - self._terms(matrix[:, sweep.columns], sweep.columns))[:, None]
                scores = np.empty((len(matrix), sweep.shared + sweep.picked, term.shape[1]))
                np.add(held, term[: sweep.shared], out=scores[:, : sweep.shared])
                np.add(held, term[picks[position].positions], out=scores[:, sweep.shared :])
                return scores

            return Scores(unchanged, swept)

        return score

    def _terms(self, values: Floats, columns: Any) -> Floats:
        # Not `@`: its BLAS threads would compete with ours.
        terms = np.einsum("rc,co->ro", values, self._weights[columns])
        check_finite(terms)
        return terms
