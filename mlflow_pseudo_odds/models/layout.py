"""How a table's rows are handed to a model: in its dtypes, and in the form that it takes."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from mlflow_pseudo_odds.errors import PseudoOddsError

Levels = dict[str, list[Any]]

DATES = np.dtype("datetime64[ns]")  # what MLflow makes of any date under a signature
# As `pandas.api.types.infer_dtype` names them.
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
_TEXT = ("string", "mixed", "mixed-integer")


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
    sparse: bool
    """An array is then sparse again, and a frame has gaps where the matrix had no cell."""
    known_levels: Levels
    index: Literal["kept", "distinct", "fresh"] = "kept"
    """Rows keep their labels; or do, but no batch repeats one; or each batch counts from 0."""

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
            array = as_array(frame, self.array_dtype)
            return sparse.csr_matrix(array) if self.sparse else array
        frame = frame.mask(frame == 0) if self.sparse else frame.copy(deep=False)
        frame.columns = self._labels.copy(deep=True)
        if self.index == "fresh":
            frame.index = pd.RangeIndex(len(frame))
        return frame

    @cached_property
    def _labels(self) -> pd.Index:
        return pd.Index(self.labels)


def as_array(frame: pd.DataFrame, dtype: Any) -> Any:
    if dtype is None and len(set(frame.dtypes)) > 1 and all(d.kind in "biuf" for d in frame.dtypes):
        dtype = float  # not objects, as booleans or nullable types beside numbers would give
    if dtype is not None and np.dtype(dtype).kind == "f":
        return frame.to_numpy(dtype, copy=True, na_value=np.nan)
    return frame.to_numpy(dtype, copy=True)


def same_dtype(first: Any, second: Any) -> bool:
    if isinstance(first, pd.CategoricalDtype) and isinstance(second, pd.CategoricalDtype):
        return bool(first.categories.equals(second.categories))  # `==` ignores their order
    return bool(first == second)


def with_training_levels(column: pd.Series, levels: list[Any]) -> pd.CategoricalDtype:
    """Unseen levels come last, so that the model treats them as it would anywhere else."""
    known = set(levels)
    unseen = [level for level in column.dropna().unique().tolist() if level not in known]
    return pd.CategoricalDtype([*levels, *unseen], ordered=getattr(column.dtype, "ordered", False))


def signature_dtype(column: pd.Series, wanted: str) -> Any:
    """The dtype to give a column, if the signature's type holds its values unchanged."""
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    content = pd.api.types.infer_dtype(column.dtype.categories if is_category else column)
    present = column.dropna()
    if wanted == "string":
        fits = (
            present.empty or content in _TEXT or (content == "boolean" and column.dtype == object)
        )
        dtype = column.dtype if column.dtype.name == "str" else np.dtype(object)
    elif wanted == "datetime64":
        # MLflow refuses a time zone, which the library behind it may well take.
        dtype = column.dtype if isinstance(column.dtype, pd.DatetimeTZDtype) else DATES
        fits = content not in _NUMBERS and _converts(present, dtype)
    elif wanted.startswith("float"):
        fits = present.empty or content in _NUMBERS
        dtype = np.dtype(wanted)
    else:
        with np.errstate(invalid="ignore"):
            numbers = present.to_numpy(float) if content in _NUMBERS else np.array([np.nan])
            fits = bool((numbers == numbers.astype(wanted)).all())
        dtype = _with_gaps(column, wanted) if column.hasnans else np.dtype(wanted)
    if not fits:
        raise PseudoOddsError(
            f"The model's signature gives {column.name!r} the type {wanted}, which cannot hold the "
            f"data's values ({column.dtype}). Convert the column, or log a signature that fits."
        )
    return dtype


def _with_gaps(column: pd.Series, wanted: str) -> Any:
    if wanted != "bool":
        return np.dtype(float)
    return column.dtype if column.dtype == "boolean" else np.dtype(object)


def _converts(column: pd.Series, dtype: Any) -> bool:
    try:
        column.astype(dtype)
    except (ValueError, TypeError):
        return False
    return True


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
