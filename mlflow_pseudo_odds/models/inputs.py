"""What a model says about its input, and which of a table's columns it takes."""

import re
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.data.table import Table
from mlflow_pseudo_odds.errors import PseudoOddsError, listing
from mlflow_pseudo_odds.models.layout import (
    DATES,
    Layout,
    Levels,
    same_dtype,
    signature_dtype,
    with_training_levels,
)
from mlflow_pseudo_odds.models.pipelines import prepared

_DEFAULT_NAME = re.compile(r"(x|feature_)\d+")  # ours and MLflow's, for an array's columns


def by_position(width: int) -> list[str]:
    """What stands for the names of a model that has none."""
    return [f"x{position}" for position in range(width)]


@dataclass(frozen=True)
class Inputs:
    """What a model says about its input, through any wrapper. It may say nothing."""

    names: list[str] | None = None
    width: int | None = None
    as_array: bool = False
    array_dtype: Any = None
    types: dict[str, str] = field(default_factory=dict)
    """From the signature: "string", or a NumPy dtype's name."""
    optional: frozenset[str] = frozenset()
    unused: frozenset[str] = frozenset()
    """Named, but dropped by the model's pipeline."""
    labels: dict[str, Hashable] = field(default_factory=dict)
    """The signature's own labels, which may be integers, by their names as text."""
    spaces_as_underscores: bool = False
    """LightGBM respells the names that it was trained on."""
    is_rowwise: bool = False
    """Only its library's code runs, which answers each row by its values alone."""
    absent_is_missing: bool = False
    """XGBoost tells a sparse matrix's stored zeros from the cells that it leaves out."""

    numeric: frozenset[str] = frozenset()
    """Columns that must hold numbers."""
    categorical: frozenset[str] = frozenset()
    """Columns that the model treats as levels, whether or not it says which."""
    codes: frozenset[str] = frozenset()
    """The names that are levels behind code of the user's own, which mostly passes them on."""
    known_levels: Levels = field(default_factory=dict)
    """The levels that the model has seen, by column."""
    missing: dict[str, float] = field(default_factory=dict)
    """The number that the model takes for missing, by column."""
    categories: Callable[[pd.DataFrame], Levels] | None = None
    """Gives the training levels, in order, of the columns that must arrive as categories."""
    behind: "tuple[list[Any], Inputs] | None" = None
    """Steps that cannot be followed, and what the rest of the pipeline says of what they give."""

    @property
    def keys(self) -> list[str]:
        """What the fields above call the columns."""
        return self.names or by_position(self.width or 0)

    @property
    def coded(self) -> frozenset[str]:
        """Columns in which a file's 001 is not the number 1."""
        return self.categorical | self.codes

    def learning(self, other: "Inputs", names: Mapping[str, str]) -> "Inputs":
        """With what `other` knows of the columns that are `names`' keys there, and values here."""

        def renamed(known: Mapping[str, Any]) -> dict[str, Any]:
            return {names[key]: value for key, value in known.items() if key in names}

        levels = dict(self.known_levels)
        for name, seen in renamed(other.known_levels).items():
            levels[name] = list(dict.fromkeys([*levels.get(name, []), *seen]))
        return replace(
            self,
            numeric=self.numeric.union(renamed(dict.fromkeys(other.numeric))),
            categorical=self.categorical.union(renamed(dict.fromkeys(other.categorical))),
            codes=self.codes | other.codes,
            known_levels=levels,
            missing=renamed(other.missing) | self.missing,
            absent_is_missing=self.absent_is_missing or other.absent_is_missing,
        )

    def renamed(self, names: Mapping[str, str]) -> "Inputs":
        """With what it knows of its columns under other names."""
        blank = replace(
            self, numeric=frozenset(), categorical=frozenset(), known_levels={}, missing={}
        )
        return blank.learning(self, names)

    def conform(self, table: Table) -> Table:
        """An array takes the model's names, and text that the signature calls dates is parsed."""
        names, frame = self.names or [], table.frame
        unnamed = table.was_array and all(map(_DEFAULT_NAME.fullmatch, frame.columns))
        if unnamed and len(names) == frame.shape[1] and set(names) != set(frame.columns):
            table = replace(table, frame=frame.set_axis(names, axis=1), labels={})
        frame = table.frame.copy(deep=False)
        for name in (n for n, kind in self.types.items() if kind == "datetime64" and n in frame):
            if pd.api.types.infer_dtype(frame[name]) == "string":
                with suppress(ValueError, TypeError):  # the layout then says what does not fit
                    frame[name] = frame[name].astype(DATES)
        return replace(table, frame=frame)

    def columns(self, table: Table, spare: list[str], by: str | None) -> list[str]:
        """The table's columns that the model takes, in the model's order."""
        if self.names is None:
            available = [name for name in table.frame.columns if name not in spare]
            if self.width is not None and len(available) > self.width:
                available = [name for name in available if name != by]
            if self.width not in (None, len(available)):
                raise PseudoOddsError(
                    f"The model takes {self.width} columns without names, but the data has "
                    f"{len(available)}. Pass exactly its inputs, in order."
                )
            return available
        # XGBoost joins the levels of a column's label with spaces.
        joined = {
            " ".join(map(str, label)): name
            for name, label in table.labels.items()
            if isinstance(label, tuple)
        }
        actual = joined | {name: name for name in table.frame.columns}
        if self.spaces_as_underscores:
            actual = {key.replace(" ", "_"): name for key, name in actual.items()} | actual
        lacking = [name for name in self.names if name not in actual and name not in self.optional]
        if lacking:
            raise PseudoOddsError(
                f"The model needs the column {listing(lacking)}, which the data lacks. "
                f"Add or rename it. The data has: {listing(table.frame.columns, most=20)}."
            )
        return [actual[name] for name in self.names if name in actual]

    def level_columns(self, columns: list[str]) -> list[str]:
        """Those of its `columns` in a table that the model treats as levels, numbers or not."""
        own = self._of(columns)
        return [name for name in columns if name in own.categorical or name in own.known_levels]

    def missing_codes(self, columns: list[str]) -> dict[str, float]:
        """The number that the model takes for missing, for its `columns` in a table."""
        return self._of(columns).missing

    def _of(self, columns: list[str]) -> "Inputs":
        """Under a table's names for its columns, which come in the model's order."""
        present = set(columns)
        keys = [key for key in self.keys or columns if key in present or key not in self.optional]
        return self.renamed(dict(zip(keys, columns, strict=False)))

    def layout(self, table: Table, frame: pd.DataFrame) -> Layout:
        """Fix the dtypes once, from the model's columns, so that every batch gets the same."""
        if self.absent_is_missing and table.sparse is not None and not table.sparse.data.all():
            raise PseudoOddsError(
                "The sparse matrix stores some zeros, which XGBoost tells from the cells left out. "
                "Pass a dense array with NaN in the cells left out."
            )
        own = self._of(list(frame.columns))
        passed_on, still_text = self._passed_on(frame)
        categories = still_text | (self.categories(frame) if self.categories else {})
        dtypes = {}
        for name, column in frame.items():
            if name in categories:
                dtype = with_training_levels(column, categories[name])
            else:
                dtype = own._dtype(name, column)
            if not same_dtype(dtype, column.dtype):
                dtypes[name] = dtype
        as_array = self.as_array or (table.was_array and self.names is None)
        return Layout(
            columns=list(frame.columns),
            labels=[self.labels.get(name, table.labels.get(name, name)) for name in frame.columns],
            dtypes=dtypes,
            none_for_missing=[n for n, seen in own.known_levels.items() if _knows_only_none(seen)],
            as_array=as_array,
            array_dtype=self.array_dtype,
            sparse=table.sparse is not None and (as_array or self.absent_is_missing),
            known_levels=passed_on | own.known_levels | categories,
        )

    def _passed_on(self, frame: pd.DataFrame) -> tuple[Levels, Levels]:
        """The levels known behind unknown steps, for the columns that those leave as they are;
        and of these, the ones that a booster needs as categories and the steps do not make so."""
        steps, later = self.behind or ([], Inputs())
        levels = {name: seen for name, seen in later.known_levels.items() if name in frame}
        # A few rows, and in each column a few whose levels are not known there.
        strange = [frame[n].notna() & ~frame[n].isin(seen) for n, seen in levels.items()]
        positions = [np.flatnonzero(each)[:50] for each in strange]
        if not any(map(len, positions)) and later.categories is None:
            return levels, {}
        rows = frame.take(np.unique(np.concatenate([[0], *positions])))
        with suppress(Exception):  # the probe reports a model that fails
            after = prepared(steps, rows.copy())
            same = [n for n in levels if after[n].astype(object).equals(rows[n].astype(object))]
            text = [n for n in same if later.categories and after[n].dtype != "category"]
            return {n: levels[n] for n in same}, {
                n: levels[n] for n in text if n in later.categorical
            }
        return {}, {}

    def _dtype(self, name: str, column: pd.Series) -> Any:
        dtype = column.dtype
        if name in self.types:
            dtype = signature_dtype(column, self.types[name])
        elif np.dtype(self.array_dtype or float).kind in "iu":
            dtype = signature_dtype(column, np.dtype(self.array_dtype).name)
        if name not in self.numeric or name in self.known_levels or dtype.kind != "O":
            return dtype
        # A booster would take a category's codes for its values, and refuses objects.
        is_category = isinstance(column.dtype, pd.CategoricalDtype)
        content = pd.api.types.infer_dtype(column.dtype.categories if is_category else column)
        if content in ("boolean", "integer", "floating"):
            return np.dtype(float)
        return np.dtype(object) if is_category else dtype


def _knows_only_none(levels: list[Any]) -> bool:
    return [level is None for level in levels if pd.isna(level)] == [True]
