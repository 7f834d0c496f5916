"""The one shape that every model has from here on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.errors import PseudoOddsError, gist, listing
from mlflow_pseudo_odds.models.adapters.base import OutputScale
from mlflow_pseudo_odds.models.layout import Layout
from mlflow_pseudo_odds.models.link import Link
from mlflow_pseudo_odds.models.outputs.classes import class_codes
from mlflow_pseudo_odds.models.outputs.columns import Columns, Parts
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.summary import Task
from mlflow_pseudo_odds.scales import Scale

ROUNDING = 2e-5  # how far from 0 or 1 a single-precision sum of many votes may end


class ModelFailure(PseudoOddsError):
    """The model raised an error on some rows, or gave them no proper answer."""


@contextmanager
def running_the_model() -> Iterator[None]:
    try:
        yield
    except PseudoOddsError:
        raise
    except Exception as error:
        raise ModelFailure(
            f"The model failed on the data. Check that the columns and their types are those it "
            f"was trained on. {gist(error)}"
        ) from error


@contextmanager
def naming_gaps(
    predict: Callable[[Any], Any], layout: Layout, frame: pd.DataFrame
) -> Iterator[None]:
    """Where a model fails on these rows for their missing values, say in which columns."""

    def can_score(rows: pd.DataFrame) -> bool:
        try:
            answers = Columns().of(predict(layout.present(layout.cast(rows).copy())))
        except Exception:
            return False
        return all(len(c) == len(rows) and not np.any(pd.isna(c)) for c in answers.values())

    try:
        yield
    except ModelFailure as error:
        gaps = frame[layout.columns].isna().to_numpy()
        # For each column, a row with a gap in it, and one without.
        rows = frame.take(np.union1d(gaps.argmax(axis=0), gaps.argmin(axis=0)))
        rows = rows[layout.columns].reset_index(drop=True)
        filled = rows.ffill().bfill()
        names = rows.columns[gaps.any(axis=0)] if gaps.any() and can_score(filled) else []
        if names := [n for n in names if not can_score(filled.assign(**{n: rows[n]}))]:
            cause = gist(error.__cause__) if error.__cause__ else "It returned NaN for them."
            raise ModelFailure(
                f"The model failed on the data where {listing(names)} is missing. Fill those "
                f"cells as was done for training, or remove the rows. {cause}"
            ) from error
        raise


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
        if self.scale != "probability" or (scores.min() >= 0 and scores.max() <= 1):
            return scores
        if scores.min() < -ROUNDING or scores.max() > 1 + ROUNDING:
            raise PseudoOddsError(
                "The model's output is not always between 0 and 1, so it is no probability. Say "
                "what it is with output_scale, or with score if it is a scorecard's points."
            )
        return scores.clip(0, 1)


def check_length(columns: list[Any], rows: int) -> None:
    for column in columns:
        if np.shape(column)[:1] != (rows,):
            raise ModelFailure(
                f"The model returned {np.size(column):,} rows for {rows:,}. It must answer each "
                "row once, in order."
            )


def check_finite(scores: Floats) -> None:
    # Beyond that, squares overflow.
    if not -1e100 < scores.min(initial=0) <= scores.max(initial=0) < 1e100:
        raise ModelFailure(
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
    is_rowwise: bool
    """Only its library's code runs, which answers each row by its values alone."""
    reads_index: bool = False
    """Rows with the same values may get different answers, by their labels."""
    predicts_target: bool = True
    """False for a score, rank, hazard or other output that is not on the target's scale."""
    lacks_offset: bool = False
    """The fit is known to have had an offset or an exposure, and is given neither."""

    def scores(self, frame: pd.DataFrame) -> Floats:
        """Score rows that are already cast, and that nobody else holds."""
        with naming_gaps(self.predict, self.layout, frame):
            if self.layout.index != "distinct" or frame.index.is_unique:
                return self.reader.call(self.predict, self.layout.present(frame))
        labels = pd.factorize(frame.index)[0]
        turn = pd.Series(labels).groupby(labels).cumcount().to_numpy()
        order = np.argsort(turn, kind="stable")
        batches = np.split(order, np.cumsum(np.bincount(turn))[:-1])
        scores = np.concatenate([self.scores(frame.take(batch)) for batch in batches])
        return scores[np.argsort(order)]

    @property
    def task(self) -> Task:
        if not self.reader.classes:
            return "regression"
        return "multiclass" if len(self.reader.classes) > 2 else "binary"

    @property
    def explained(self) -> list[Value | None]:
        """The explained classes. A regression has one output, with no class."""
        if not self.reader.classes:
            return [None]
        return [self.reader.classes[position] for position in self.link.explained]
