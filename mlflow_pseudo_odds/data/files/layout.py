"""Where the table is in a file: its header, the model's columns, its last row, and its size."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from statistics import multimode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.expected import Expected
from mlflow_pseudo_odds.data.files.cells import MISSING, as_numbers
from mlflow_pseudo_odds.errors import PseudoOddsError, listing

SEARCHED_LINES = 100
MOST_BYTES = 500_000_000
MOST_ROWS = 10_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 100_000_000
NO_ROWS = "It has no rows of data. Check the export that made it."
_FOOTER_ROWS = 10
_COMPARED_ROWS = 200
_MOST_AVERAGES = 20
_BY_CHANCE = 1e-5
_LARGEST = 1e150  # whose square is still a float

Row = Sequence[str]
_Others = Callable[[int], Floats]  # a column's numbers in the rows that a row may sum up


def fits(rows: int, width: int) -> bool:
    """Whether a table is small enough to be loaded whole."""
    return rows <= MOST_ROWS and width <= MOST_COLUMNS and rows * width <= MOST_CELLS


def check_size(size: int = 0, rows: int = 0, width: int = 0) -> None:
    if size > MOST_BYTES or not fits(rows, width):
        raise PseudoOddsError(
            f"It is too large. The limits for its format are {MOST_BYTES / 1e6:,.0f} MB once "
            f"decompressed, {MOST_ROWS:,} lines, {MOST_COLUMNS:,} columns and {MOST_CELLS:,} "
            "cells. Save it as Parquet, which is sampled without being loaded whole."
        )


def find_header(readings: Sequence[Sequence[Row]], expected: Expected) -> tuple[int, int]:
    """The header, as positions in `readings`: the top rows as each separator splits them."""
    wanted = {_folded(name) for name in expected.required}
    splits = [multimode(len(row) for row in top if _filled(row)) != [1] for top in readings]
    rows = {
        (reading, line): row
        for reading, top in enumerate(readings)
        for line, row in enumerate(top)
        if _filled(row) and (wanted or splits[reading] or not any(splits))
    }
    if not rows:
        raise PseudoOddsError("It is empty, or has no lines. Check the export that made it.")
    found = {at: len(wanted and wanted & {*map(_folded, names(rows[at]))}) for at in rows}
    most = max(found.values())
    best = {at: _filled(rows[at]) for at in rows if found[at] == most}
    # A title can repeat a name, as in "Target,churn", but it is narrow beside the header.
    wide = [at for at in best if all(2 * best[at] > best[o] for o in best if most or o[0] == at[0])]
    header = min(wide, key=lambda at: (at[1], -best[at]))
    if not (most if wanted else _names_all(rows[header], readings[header[0]])):
        raise PseudoOddsError(  # the row may be data, so it is not shown
            f"No header names {listing(expected.required) or 'every column'}. It must be in the "
            f"first {SEARCHED_LINES} lines, with commas, semicolons or tabs between its names."
        )
    choose_columns(names(rows[header]), expected)  # refuse before the rows are read
    return header


def _names_all(header: Row, top: Sequence[Row]) -> bool:
    """pandas leaves its index unnamed, and heads an array 0, 1, 2. Other numbers are data."""
    unnamed = [at for at, name in enumerate(header) if at and not name.strip()]
    numbers = [cell.strip() for cell in header if re.fullmatch(r"\s*[-+]?[\d.,]+\s*", cell)]
    is_array = len(numbers) != 1 and numbers == [str(at) for at in range(len(numbers))]
    return is_array and not any(_filled(row[at : at + 1]) for row in top for at in unnamed)


def choose_columns(header: Row, expected: Expected) -> dict[str, int]:
    """The position of each column to keep, under its expected name, in file order."""
    similar = {_folded(name): name for name in expected.columns if name not in header}
    trained_with_spaces = any(name != name.strip() for name in expected.columns)
    chosen: dict[str, int] = {}
    for at, cell in enumerate(header):
        name = cell if cell in expected.columns else similar.get(_folded(cell))
        if name is None and expected.keep_others:
            name = cell if trained_with_spaces else cell.strip()
        if name is not None and chosen.setdefault(name, at) != at:
            raise PseudoOddsError(
                f"Columns {chosen[name] + 1} and {at + 1} are both named {name!r}. Rename one."
            )
    if absent := [name for name in expected.required if name not in chosen]:
        others = [cell for cell in header if cell not in expected.columns]
        near = difflib.get_close_matches(absent[0], others, n=1)
        hint = f"Is {near[0]!r} meant for {absent[0]!r}?" if near else f"It has {listing(header)}."
        raise PseudoOddsError(f"It has no column {listing(absent)}. {hint} Add or rename it.")
    return chosen


def names(header: Row) -> list[str]:
    """A blank cell gets the name that pandas gives it, which a model may have been trained on."""
    return [cell if cell.strip() else f"Unnamed: {at}" for at, cell in enumerate(header)]


def refuse_footer(table: pa.Table, place: Callable[[int], str]) -> None:
    """A note or a total would pass for data wherever its label is in a column of text or IDs."""
    end = len(table) - min(_FOOTER_ROWS, len(table) // 4 or 1)
    if end < 2:
        return
    body = table[:end]
    near = [_contents(column[-_COMPARED_ROWS:]) for column in body[1:].columns]
    marks = set(re.findall(r"\d([.,])\d", " ".join(cell for cells in near for cell in cells[-20:])))
    numbers = cache(lambda at, mark: as_numbers(table[at], mark))

    def sums_up(cells: Row, rows: slice, mark: str) -> bool:
        def others(at: int) -> Floats:
            values = numbers(at, mark)[rows]
            return values[abs(values) < _LARGEST]

        return _has_total(cells, mark, others, near) or _are_averages(cells, mark, others)

    last = dict(enumerate(_rows(table[end:]), end))
    found = [
        row
        for row, cells in {0: _rows(table[:1])[0], **last}.items()
        if any(sums_up(cells, slice(row) if row else slice(1, None), mark) for mark in marks or ".")
    ]
    for row, cells in reversed(last.items()):
        if not _is_note(cells, near, body):
            break
        found.append(row)
    if found:
        raise PseudoOddsError(
            f"{place(min(found))} is unlike the other rows, as a note or a row of totals or "
            "averages is. Remove it and any like it, or move it among the others if it is data."
        )


def _is_note(cells: Row, above: list[list[str]], body: pa.Table) -> bool:
    filled = [at for at, cell in enumerate(cells) if cell]
    at = min(filled, default=0)
    widths = map(_filled, zip(*above, strict=True))
    if len(filled) == 1 and (min(widths) > 2 or not any(above[at])):
        return True
    if "a" not in _shape(cells[at]):
        return False
    if pc.index(pc.utf8_trim_whitespace(body[at]), cells[at]).as_py() >= 0:
        return False
    # It starts with new text, but so does each row of a table that starts with a name or an ID.
    shapes = [set(map(_shape, set(column))) for column in above]
    odd = [_shape(cell) not in seen for cell, seen in zip(cells, shapes, strict=True)]
    among_levels = 2 * len(set(above[at])) <= len(above[at])
    among_ids = not among_levels and len(above[at]) >= 20 and shapes[at] <= {"9", "a9", "a-9"}
    label_is_odd = odd[at] or among_levels
    if "9" in _shape(cells[at]) and not label_is_odd:  # an ID like those above
        return False
    rest_is_odd = sum(odd) > odd[at] or (odd[at] and among_ids)
    half_empty = 2 * len(filled) <= sum(seen != {""} for seen in shapes)
    return label_is_odd + rest_is_odd + half_empty >= 2


def _has_total(cells: Row, mark: str, others: _Others, near: list[list[str]]) -> bool:
    """Whether a number is the sum of its column's others, and larger than any of them."""
    for at, total, rounding in _numbers(cells, mark):
        # One of the rows nearby is nearly always as large, so a whole column is seldom read.
        if total and not any(abs(size) >= abs(total) for _, size, _ in _numbers(near[at], mark)):
            values = others(at)
            # In a column of rare counts, a 3 below three 1s is chance.
            are_many = np.count_nonzero(values) >= np.clip(len(values) / 2, 3, 20)
            is_sum = abs(values.sum() - total) <= rounding
            if are_many and is_sum and abs(total) > abs(values).max():
                return True
    return False


def _are_averages(cells: Row, mark: str, others: _Others) -> bool:
    """Whether each number is its column's mean, as closely as no row of data would be."""
    chance = 1.0
    for at, mean, rounding in islice(_numbers(cells, mark), _MOST_AVERAGES):
        values = others(at)
        if len(values) and abs(values.mean() - mean) > rounding:
            return False
        if len(values) and mean not in values:  # a flag's usual value, or a gap that was filled
            chance *= rounding / (values.std() + rounding)
    return bool(chance < _BY_CHANCE)


def _numbers(cells: Row, mark: str) -> Iterator[tuple[int, float, float]]:
    """Each number's position and value, and what rounding may have moved it by."""
    for at, cell in enumerate(cells):
        with suppress(ValueError):
            number = float(re.sub(rf"[^-\w{mark}]", "", cell).replace(mark, "."))
            if abs(number) < _LARGEST:
                yield at, number, 0.5 * 0.1 ** len(cell.partition(mark)[2]) + 1e-9 * abs(number)


def _rows(table: pa.Table) -> list[Row]:
    return list(zip(*map(_contents, table.columns), strict=True))


def _contents(cells: pa.ChunkedArray) -> list[str]:
    return ["" if cell in MISSING else cell for cell in map(str.strip, cells.to_pylist())]


def _shape(cell: str) -> str:
    """`L-0042` is `a-9`, and `-12.5` is `9.9`."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell.lstrip("-")))


def _filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()
