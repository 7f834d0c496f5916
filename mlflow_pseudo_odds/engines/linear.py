"""For linear models: a row's score moves by the change in the moved columns' terms."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.engines.blocks import Block
from mlflow_pseudo_odds.engines.formulas import Terms
from mlflow_pseudo_odds.engines.interface import Scores
from mlflow_pseudo_odds.engines.moves import Mark, Move, Moves, anywhere
from mlflow_pseudo_odds.engines.reading import Reading
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.models.pipelines import library, sklearn_name
from mlflow_pseudo_odds.models.predictor import check_finite


def is_linear(model: Any) -> bool:
    if isinstance(model, Terms):
        return True
    if library(model) == "statsmodels":
        return getattr(model.model, "formula", None) is None and np.ndim(model.params) == 1
    in_linear_model = type(model).__module__.startswith("sklearn.linear_model")
    named = sklearn_name(model) in ("LinearSVC", "LinearSVR", "LinearDiscriminantAnalysis")
    return (in_linear_model or named) and hasattr(model, "coef_")


class Linear:
    def __init__(self, model: Any, example: Block, workers: Workers) -> None:
        self._workers = workers
        weights = model.params if library(model) == "statsmodels" else model.coef_
        # A negative binomial's dispersion follows its coefficients.
        self._weights = np.atleast_2d(np.asarray(weights, float)).T[: example.width]
        self._intercept = getattr(model, "intercept_", 0.0)
        self._reading = Reading(model, example)
        self.width = example.width

    def score(self, rows: Block, moves: Moves) -> Scores:
        matrix, unchanged = rows.once(self, lambda: self._as_they_are(rows))
        # Values for each cell are summed at once, so that they need not be kept.
        given = {sweep: move.varied for sweep, move in moves.items() if move.varied}
        varied = dict(zip(given, self._workers.map(self._terms, given.values()), strict=True))
        held_by = {s: (Move(m.asked, m.alike, {}), m.columns) for s, m in moves.items()}

        def swept(sweep: int) -> Floats:
            move, columns = held_by[sweep]
            held = self._without(columns, matrix, unchanged)
            scores = np.empty((*move.asked.shape, held.shape[1]), order="F")
            if move.alike:
                terms = self._terms({column: each.column for column, each in move.alike.items()})
                shared = move.asked.shared
                np.add(held[:, None], terms[:shared], out=scores[:, :shared])
                np.add(held[:, None], terms[move.asked.picks.positions], out=scores[:, shared:])
            else:
                scores[:] = held[:, None]
            if sweep in varied:
                scores += move.asked.spread(varied[sweep], np.zeros_like(held))
            return scores

        return Scores(unchanged, swept)

    def marks(self, moves: Moves) -> Iterator[Mark]:
        return anywhere(moves)

    def _as_they_are(self, rows: Block) -> tuple[Floats, Floats]:
        matrix = self._reading.matrix(rows, range(rows.width))
        return matrix, _product(matrix, self._weights) + self._intercept

    def _without(self, columns: list[int], matrix: Floats, unchanged: Floats) -> Floats:
        """The rows' scores less some columns' terms."""
        terms = _product(matrix[:, columns], self._weights[columns])
        held = unchanged - terms
        if (swamped := (abs(terms) > 1e6 * abs(held)).any(axis=1)).any():  # their digits are lost
            others = matrix[swamped]
            others[:, columns] = 0
            held[swamped] = _product(others, self._weights) + self._intercept
        return held

    def _terms(self, columns: Any) -> Floats:
        """(value, output), summed over the columns."""
        values = [self._reading.column(c, each) for c, each in columns.items()]
        return _product(np.array(values).T, self._weights[list(columns)])


def _product(values: Floats, weights: Floats) -> Floats:
    # Not `@`: its BLAS threads would compete with ours.
    terms = np.einsum("rc,co->ro", values, weights)
    check_finite(terms)
    return terms
