"""The one shape that every model has from here on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.errors import PseudoOddsError, gist
from mlflow_pseudo_odds.models.adapters.base import OutputScale
from mlflow_pseudo_odds.models.inputs import Layout
from mlflow_pseudo_odds.models.link import Floats, Link
from mlflow_pseudo_odds.models.outputs.classes import class_codes
from mlflow_pseudo_odds.models.outputs.columns import Parts
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.summary import Task
from mlflow_pseudo_odds.scales import Scale


@contextmanager
def running_the_model() -> Iterator[None]:
    try:
        yield
    except PseudoOddsError:
        raise
    except Exception as error:
        raise PseudoOddsError(
            f"The model failed on the data. Check that the columns and their types are those it "
            f"was trained on. {gist(error)}"
        ) from error


@dataclass(frozen=True)
class Reader:
    """Turns a model's answers into checked scores of the shape (row, output)."""

    select: Callable[[Any], Parts]
    scale: OutputScale
    classes: list[Value]

    def call(self, predict: Callable[[Any], Any], rows: Any) -> Floats:
        count = rows.shape[0]  # read first: the model may edit its input
        with running_the_model():
            return self.read(self.select(predict(rows)), count)

    def read(self, parts: Parts, rows: int) -> Floats:
        columns = [np.asarray(part) for part in parts.values()]
        check_length(columns, rows)
        if self.scale == "label":
            codes = class_codes(columns[0], self.classes)
            scores = np.where(
                codes[:, None] == -1, np.nan, codes[:, None] == range(len(self.classes))
            )
        else:
            scores = np.column_stack(columns).astype(float, copy=False)
        check_finite(scores)
        if self.scale == "probability" and (scores.min() < -1e-6 or scores.max() > 1 + 1e-6):
            raise PseudoOddsError(
                "The model's output is not always between 0 and 1, so it is no probability. Say "
                'what it is with output_scale="log_odds" or output_scale="value".'
            )
        return scores


def check_length(columns: list[Any], rows: int) -> None:
    for column in columns:
        if np.shape(column)[:1] != (rows,):
            raise PseudoOddsError(
                f"The model returned {np.size(column):,} rows for {rows:,}. It must answer each "
                "row once, in order."
            )


def check_finite(scores: Floats) -> None:
    if not abs(scores).max(initial=0) < 1e100:  # beyond that, squares overflow
        raise PseudoOddsError(
            "The model returned NaN or infinity for some rows. Make it handle every value in the "
            "data, missing ones included, or remove those rows."
        )


@dataclass(frozen=True)
class Predictor:
    predict: Callable[[Any], Any]
    reader: Reader
    layout: Layout
    link: Link
    scale: Scale
    source: str
    uses_margin: bool
    is_remote: bool
    tolerance: float
    """Scores this close are the same, given the precision that the model works in."""
    estimator: Any

    def scores(self, frame: pd.DataFrame) -> Floats:
        """Score rows that are already cast, and that nobody else holds."""
        return self.reader.call(self.predict, self.layout.present(frame))

    @property
    def has_odds(self) -> bool:
        return self.link.scale != "label"

    @property
    def task(self) -> Task:
        if self.scale.regression:
            return "regression"
        return "multiclass" if len(self.reader.classes) > 2 else "binary"

    @property
    def explained(self) -> list[Value | None]:
        """The explained classes. A regression has one output, with no class."""
        if self.scale.regression:
            return [None]
        return [self.reader.classes[position] for position in self.link.explained]
