"""What a model takes, and how a table's rows are handed to it."""

import re
from collections.abc import Callable, Container, Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.data.table import Table
from mlflow_pseudo_odds.errors import PseudoOddsError, listing

Levels = dict[str, list[Any]]

# As `pandas.api.types.infer_dtype` names them.
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
_TEXT = ("string", "mixed", "mixed-integer")
_DEFAULT_NAME = re.compile(r"(x|feature_)\d+")  # ours and MLflow's, for an array's columns


@dataclass(frozen=True)
class Inputs:
    """What a model says about its input. It may say nothing."""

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
    numbers: Container[str] | None = ()
    """Columns whose categories the model would take for codes, not values. None means all."""
    spaces_as_underscores: bool = False
    """LightGBM respells the names that it was trained on."""
    known_levels: Levels = field(default_factory=dict)
    """What fitted encoders have seen, by column."""
    categories: Callable[[pd.DataFrame], Levels] | None = None
    """Gives the training levels, in order, of the columns that must arrive as categories."""

    def name_columns(self, table: Table) -> Table:
        """An array has no names of its own, so it takes the model's."""
        names = self.names or []
        unnamed = table.was_array and all(map(_DEFAULT_NAME.fullmatch, table.frame.columns))
        if (
            unnamed
            and len(names) == table.frame.shape[1]
            and set(names) != set(table.frame.columns)
        ):
            return replace(table, frame=table.frame.set_axis(names, axis=1), labels={})
        return table

    def columns(self, table: Table, spare: list[str], by: str | None) -> list[str]:
        """The table's columns that the model takes, in the model's order."""
        available = [name for name in table.frame.columns if name not in spare]
        if self.names is None:
            if self.width is not None and len(available) > self.width:
                available = [name for name in available if name != by]
            if self.width not in (None, len(available)):
                raise PseudoOddsError(
                    f"The model takes {self.width} columns without names, but the data has "
                    f"{len(available)}. Pass exactly its inputs, in order."
                )
            return available
        actual = {name: name for name in table.frame.columns}
        if self.spaces_as_underscores:
            actual = {name.replace(" ", "_"): name for name in actual} | actual
        lacking = [name for name in self.names if name not in actual and name not in self.optional]
        if lacking:
            raise PseudoOddsError(
                f"The model needs the column {listing(lacking)}, which the data lacks. "
                f"Add or rename it. The data has: {listing(table.frame.columns, most=20)}."
            )
        return [actual[name] for name in self.names if name in actual]

    def layout(self, table: Table, frame: pd.DataFrame) -> "Layout":
        """Fix the dtypes once, from the model's columns, so that every batch gets the same."""
        categories = self.categories(frame) if self.categories else {}
        dtypes = {}
        for name, column in frame.items():
            if name in categories:
                dtype = _with_training_levels(column, categories[name])
            elif name in self.types:
                dtype = _signature_dtype(column, self.types[name])
            elif np.dtype(self.array_dtype or float).kind in "iu":
                dtype = _signature_dtype(column, np.dtype(self.array_dtype).name)
            elif column.dtype == "category" and (self.numbers is None or name in self.numbers):
                dtype = np.dtype(object if column.dtype.categories.dtype.kind == "O" else float)
            else:
                continue
            if not _same_dtype(dtype, column.dtype):
                dtypes[name] = dtype
        as_array = self.as_array or (table.was_array and self.names is None)
        return Layout(
            columns=list(frame.columns),
            labels=[self.labels.get(name, table.labels.get(name, name)) for name in frame.columns],
            dtypes=dtypes,
            none_for_missing=[
                n for n, seen in self.known_levels.items() if n in frame and _knows_only_none(seen)
            ],
            as_array=as_array,
            array_dtype=self.array_dtype,
            known_levels=self.known_levels | categories,
        )


@dataclass(frozen=True)
class Layout:
    """The model's columns in one table, and the casts that they need."""

    columns: list[str]
    labels: list[Hashable]
    dtypes: dict[str, Any]
    none_for_missing: list[str]
    """Their encoders saw None for missing, and would take NaN for an unknown level."""
    as_array: bool
    array_dtype: Any
    known_levels: Levels

    def cast(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The model's columns of `frame`, which may hold only some, in the model's dtypes."""
        present = set(frame.columns)
        own = [name for name in self.columns if name in present]
        if own != list(frame.columns):
            frame = frame[own]
        casts = {name: _cast(frame[name], to) for name, to in self.dtypes.items() if name in frame}
        for name in present.intersection(self.none_for_missing):
            casts[name] = frame[name].astype(object).where(frame[name].notna(), None)
        if casts:
            frame = frame.copy(deep=False)
            for name, column in casts.items():
                frame[name] = column
        return frame

    def present(self, frame: pd.DataFrame) -> Any:
        """Cast rows in the form that the model takes."""
        if self.as_array:
            return as_array(frame, self.array_dtype)
        frame = frame.copy(deep=False)
        frame.columns, frame.index = pd.Index(self.labels), pd.RangeIndex(len(frame))
        return frame


def as_array(frame: pd.DataFrame, dtype: Any) -> Any:
    if dtype is None and len(set(frame.dtypes)) > 1 and all(d.kind in "biuf" for d in frame.dtypes):
        dtype = float  # not objects, as booleans or nullable types beside numbers would give
    if dtype is not None and np.dtype(dtype).kind == "f":
        return frame.to_numpy(dtype, copy=True, na_value=np.nan)
    return frame.to_numpy(dtype, copy=True)


def _knows_only_none(levels: list[Any]) -> bool:
    return [level is None for level in levels if pd.isna(level)] == [True]


def _same_dtype(first: Any, second: Any) -> bool:
    if isinstance(first, pd.CategoricalDtype) and isinstance(second, pd.CategoricalDtype):
        return bool(first.categories.equals(second.categories))  # `==` ignores their order
    return bool(first == second)


def _with_training_levels(column: pd.Series, levels: list[Any]) -> pd.CategoricalDtype:
    """Unseen levels come last, so that the model treats them as it would anywhere else."""
    known = set(levels)
    unseen = [level for level in column.dropna().unique().tolist() if level not in known]
    return pd.CategoricalDtype([*levels, *unseen], ordered=getattr(column.dtype, "ordered", False))


def _signature_dtype(column: pd.Series, wanted: str) -> Any:
    """The dtype to give a column, if the signature's type holds its values unchanged."""
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    content = pd.api.types.infer_dtype(column.dtype.categories if is_category else column)
    present = column.dropna()
    if wanted == "string":
        fits = (
            present.empty or content in _TEXT or (content == "boolean" and column.dtype == object)
        )
        dtype = column.dtype if column.dtype.name == "str" else np.dtype(object)
    elif wanted.startswith("datetime"):
        fits = content in ("datetime64", "datetime", "date")
        dtype = column.dtype if column.dtype == object else _plain_dates(column)
    elif wanted.startswith("float"):
        fits, dtype = present.empty or content in _NUMBERS, np.dtype(wanted)
    else:
        with np.errstate(invalid="ignore"):
            numbers = present.to_numpy(float) if content in _NUMBERS else np.array([np.nan])
            fits = bool((numbers == numbers.astype(wanted)).all())
        with_gaps = object if wanted == "bool" else float
        dtype = np.dtype(with_gaps if column.hasnans else wanted)
    if not fits:
        raise PseudoOddsError(
            f"The model's signature gives {column.name!r} the type {wanted}, which cannot hold the "
            f"data's values ({column.dtype}). Convert the column, or log a signature that fits."
        )
    return dtype


def _plain_dates(column: pd.Series) -> Any:
    return column.dtype if isinstance(column.array, pd.arrays.DatetimeArray) else np.dtype("M8[us]")


def _cast(column: pd.Series, dtype: Any) -> pd.Series:
    if isinstance(dtype, pd.CategoricalDtype):
        codes = dtype.categories.get_indexer(column.astype(object))
        if ((codes < 0) & column.notna().to_numpy()).any():
            raise PseudoOddsError(f"{column.name!r} has a level that the model was not trained on.")
        return pd.Series(pd.Categorical.from_codes(codes, dtype=dtype), index=column.index)
    if dtype.kind in "fO":
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(object)
        return pd.Series(column.to_numpy(dtype, na_value=np.nan), column.index, dtype)
    cast = column.astype(dtype)
    if dtype.kind in "ib" and (cast.to_numpy() != column.to_numpy()).any():
        raise PseudoOddsError(f"{column.name!r} has a value that the model's {dtype} cannot hold.")
    return cast
