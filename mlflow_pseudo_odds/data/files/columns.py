"""Text cells become typed columns: by the model's type, or its levels, or what they all are."""

from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mlflow_pseudo_odds.data.expected import ColumnType, Expected
from mlflow_pseudo_odds.data.files import numbers
from mlflow_pseudo_odds.data.files.cells import Column, all_match, matches
from mlflow_pseudo_odds.data.files.dates import has_format, read_dates
from mlflow_pseudo_odds.data.files.spelling import Spelling
from mlflow_pseudo_odds.data.files.text import MISSING, read_text, with_nan

_TRUE, _FALSE = r"true|yes|1(?:\.0)?", r"false|no|0(?:\.0)?"
_MARKER = r"[^\pL\pN]+|#\pL.*|n\.?[ad]\.?|n/a|null|none|missing|unknown"
_DECORATED = r"[^\pL\pN]*\d[\d.,]*[^\pL\pN]*"  # (12.5), 12.5- or $12.5
_MOST_CODES = 20  # a few numbers and a word, as in 1, 2, 3+, are levels
_MOST_STRAYS = 0.05


@dataclass(frozen=True)
class _Numbers:
    """A column of numbers that waits for the others to show the file's decimal mark."""

    column: Column
    readings: numbers.Readings


def typed_frame(columns: list[Column], expected: Expected, spelling: Spelling) -> pd.DataFrame:
    read = {column.name: _read(column, expected, spelling) for column in columns}
    proven = numbers.proven_marks(
        each.readings for each in read.values() if isinstance(each, _Numbers)
    )
    for name, each in read.items():
        if isinstance(each, _Numbers):
            values = numbers.settle(each.column, each.readings, proven)
            if expected.columns.get(name) == "integer":
                _check_whole(each.column, values)
            read[name] = values.to_pandas()
    return pd.DataFrame(read, copy=False)


def expected_type(name: str, expected: Expected) -> ColumnType | None:
    """The signature's type, or else text where the model knows the column's levels as text."""
    has_text_levels = any(isinstance(level, str) for level in expected.levels.get(name, []))
    return expected.columns.get(name) or ("text" if has_text_levels else None)


def _read(column: Column, expected: Expected, spelling: Spelling) -> pd.Series | _Numbers:
    levels = expected.levels.get(column.name, [])
    na_values = {value.strip() for value in spelling.na_values}
    kind = expected_type(column.name, expected)
    if kind == "text":
        return read_text(column, levels, na_values)
    present = column.without(MISSING | na_values)
    kind = kind or _evident_type(present, spelling)
    if kind == "datetime":
        return read_dates(present, spelling.date_format)
    if kind == "boolean":
        return _read_booleans(present)
    if readings := numbers.read_numbers(present, spelling.decimal):
        return _Numbers(present, readings)
    if kind is not None:
        raise numbers.refuse_non_number(present, spelling.decimal)
    if _is_meant_as_numbers(present, levels, spelling.decimal):
        remedy = " If the column is text, log the model with a signature that says so."
        raise numbers.refuse_non_number(present, spelling.decimal, remedy)
    return read_text(column, levels, na_values)


def _evident_type(column: Column, spelling: Spelling) -> ColumnType | None:
    """Like pandas, this leaves a date that is spelt as text alone until it is given a format."""
    if column.cells.null_count == len(column.cells):
        return None
    if column.holds_dates or (spelling.date_format and has_format(column, spelling.date_format)):
        return "datetime"
    return "boolean" if all_match(column.cells, "true|false") else None


def _is_meant_as_numbers(column: Column, levels: list[object], decimal: str | None) -> bool:
    """Whether a few cells spoil a column of numbers, which must not then pass for text."""
    if not pc.any(numbers.are_numbers(pc.unique(column.cells), decimal)).as_py():
        return False
    is_number = numbers.are_numbers(column.cells, decimal)
    found, strays = column.cells.filter(is_number), column.cells.filter(pc.invert(is_number))
    if (
        levels
        or pc.all(pc.or_(matches(strays, _MARKER), numbers.are_numbers(strays, None))).as_py()
    ):
        return True
    return len(pc.unique(found)) > _MOST_CODES and (
        len(strays) <= _MOST_STRAYS * len(found) or all_match(strays, _DECORATED)
    )


def _read_booleans(column: Column) -> pd.Series:
    distinct = pc.unique(column.cells).drop_null()
    if strays := distinct.filter(pc.invert(matches(distinct, f"{_TRUE}|{_FALSE}"))).to_pylist():
        raise column.refusal(
            strays[0],
            "is not true or false. Correct it, or list it in --na-values if it means missing.",
        )
    return with_nan(matches(distinct, _TRUE).take(pc.index_in(column.cells, distinct)).to_pandas())


def _check_whole(column: Column, values: pa.ChunkedArray) -> None:
    if pa.types.is_floating(values.type):
        fractions = pc.greater(values, pc.floor(values))
        if pc.any(fractions).as_py():
            raise column.refusal(
                column.first(fractions),
                "is not a whole number, which the model's signature demands. Correct it, "
                "or give the decimal mark with --decimal if it means thousands.",
            )
