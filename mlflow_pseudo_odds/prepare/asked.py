"""The single rows that are asked about, made ready beside the data that gives the references."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.data.rows import Rows, weighted_rows
from mlflow_pseudo_odds.errors import PseudoOddsError, listing
from mlflow_pseudo_odds.models.loading import opened
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.prepare.sources import table_of
from mlflow_pseudo_odds.prepare.study import Study, prepare

_OF_MANY_ROWS = ("baseline", "policy", "by")


@contextmanager
def prepare_rows(
    model: Any, rows: Any, data: Any, y: Any, options: Options
) -> Iterator[tuple[Study, Rows, Predictor]]:
    """The study of the data, the asked rows, and a predictor that can take those rows."""
    for name in (name for name in _OF_MANY_ROWS if getattr(options, name) is not None):
        raise PseudoOddsError(f"{name} does not apply to single rows. Remove it, or use explain.")
    if not isinstance(options.offset, str | None):
        raise PseudoOddsError("offset must name a column that both the rows and the data have.")
    whole = {"max_rows": None, "sample_weights": None, "exposure": None}
    of_rows = options.model_copy(update=whole)
    with opened(model, options.env_manager) as own:
        table = table_of(_as_table(rows), None, [own.adapter(options.predict_params)], of_rows)
        if table.drawn_from is not None:
            raise PseudoOddsError("There are too many rows to bring here. Pass them in parts.")
        with prepare(own, data, y, options, among=set(table.frame.columns)) as study:
            predictor, drawn = study.subject.predictor, study.rows.frame
            if not predictor.scale.has_figures:
                raise PseudoOddsError(
                    "The model gives only labels, so a row has no odds. Log it with probabilities."
                )
            inputs = predictor.layout.columns
            if lacking := [name for name in inputs if name not in table.frame]:
                raise PseudoOddsError(f"The rows lack the column {listing(lacking)}. Add it.")
            columns = [name for name in drawn if name in table.frame]
            asked = weighted_rows(table, columns, None, of_rows)
            both = _in_common_types(drawn[columns], asked.frame)
            layout = study.subject.adapter.inputs.layout(study.table, both[inputs])
            asked = replace(asked, frame=both.iloc[len(drawn) :].set_axis(asked.frame.index))
            if study.rows.offset is not None and not study.rows.offset.any():
                asked = replace(asked, offset=np.zeros(len(asked)))  # it was the exposure
            yield study, asked, replace(predictor, layout=layout)


def _as_table(rows: Any) -> Any:
    """One row may come as a Series, a dict or a flat array, and several as a list of dicts."""
    if isinstance(rows, pd.Series):
        return pd.DataFrame([rows.to_dict()], index=[0 if rows.name is None else rows.name])
    if isinstance(rows, Mapping):
        return pd.DataFrame(rows if any(map(np.ndim, rows.values())) else [rows])
    if isinstance(rows, list) and rows and all(isinstance(row, Mapping) for row in rows):
        return pd.DataFrame(rows)
    return rows[None] if isinstance(rows, np.ndarray) and rows.ndim == 1 else rows


def _in_common_types(drawn: pd.DataFrame, asked: pd.DataFrame) -> pd.DataFrame:
    """A row may have a gap, or a level, that the data's types cannot hold."""
    columns = {}
    for name, own in drawn.items():
        other = asked[name]
        if other.isna().all() and own.dtype.kind != "b":  # a lone gap has no type of its own
            other = own.iloc[:0].reset_index(drop=True).reindex(range(len(other)))
        elif isinstance(own.dtype, pd.CategoricalDtype):
            unseen = pd.Index(other.dropna().unique().tolist()).difference(own.cat.categories)
            own = own.cat.add_categories(unseen)
            other = other.astype(object).astype(own.dtype)
        elif own.dtype.kind in "iuf" and pd.api.types.infer_dtype(other) in ("string", "mixed"):
            raise PseudoOddsError(f"{name!r} is text in the rows, and numbers in the data.")
        elif own.dtype.kind in "mM" and other.dtype.kind != own.dtype.kind:
            raise PseudoOddsError(f"{name!r} is {own.dtype} in the data. Give the rows that type.")
        columns[name] = pd.concat([own, other], ignore_index=True)
    return pd.DataFrame(columns)
