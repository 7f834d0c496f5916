"""Numbers, with either decimal mark and any grouping of thousands."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from mlflow_pseudo_odds.data.files.cells import Column, all_match, matches

Readings = dict[str, pa.ChunkedArray]
"""A column's numbers under each decimal mark that makes sense of all its cells."""

_GROUPING = {".": "[,' \xa0\u202f\u2019]", ",": "[.' \xa0\u202f\u2019]"}


def read_numbers(column: Column, decimal: str | None) -> Readings:
    marks = decimal or ".,"
    plain = _cast(column.cells)
    if plain is not None and pa.types.is_integer(plain.type):
        return dict.fromkeys(marks, plain)
    readings = {}
    for mark in marks:
        if mark == "." and plain is not None:
            readings[mark] = plain
        elif all_match(column.cells, _pattern(mark)):
            bare = pc.replace_substring_regex(column.cells, rf"^\+|{_GROUPING[mark]}", "")
            signed = pc.replace_substring(bare, "\u2212", "-")
            readings[mark] = _cast(pc.replace_substring(signed, mark, "."))
    return readings


def proven_marks(columns: Iterable[Readings]) -> set[str]:
    """The decimal marks that some column of the file leaves no doubt about."""
    return {mark for readings in columns if len(readings) == 1 for mark in readings}


def settle(column: Column, readings: Readings, proven: set[str]) -> pa.ChunkedArray:
    """The one right reading. 1.234 has two, until another cell of the file shows the mark."""
    first, *others = readings.values()
    if all(other is first or other.equals(first) for other in others):
        return first
    if len(proven) == 1:
        return readings[next(iter(proven))]
    cell = column.first(pc.match_substring_regex(column.cells, "[.,]"))
    if column.point_is_decimal and "." in cell:
        return readings["."]
    raise column.refusal(
        cell,
        "could be a fraction or thousands. Give the decimal mark: --decimal '.' or --decimal ','.",
    )


def are_numbers(cells: pa.ChunkedArray, decimal: str | None) -> pa.ChunkedArray:
    """Which cells are numbers, under the mark that reads the most."""
    masks = [matches(cells, _pattern(mark)) for mark in decimal or ".,"]
    return max(masks, key=lambda mask: pc.sum(mask).as_py())


def refuse_non_number(column: Column, decimal: str | None, remedy: str = "") -> Exception:
    cell = column.first(pc.invert(are_numbers(column.cells, decimal)))
    if are_numbers(pa.array([cell]), None)[0].as_py():
        return column.refusal(
            cell,
            "has another decimal mark than the rest of the column, or than --decimal. "
            "Use one mark throughout, and give it with --decimal.",
        )
    return column.refusal(
        cell, f"is not a number. Correct it, or list it in --na-values if it means missing.{remedy}"
    )


def _pattern(mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:{_GROUPING[mark]}\d{{3}})+"
    digits = rf"(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+"
    return rf"[-+\x{{2212}}]?(?:(?:{digits})(?:e[-+]?\d+)?|inf|infinity|nan)"


def _cast(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """As pandas does: integers if all are spelt as integers, or else floats."""
    numbers = None
    try:
        numbers = cells.cast(pa.float64())  # first, because the integer cast accepts 0x1F
        return cells.cast(pa.int64())
    except pa.ArrowInvalid:
        return numbers
