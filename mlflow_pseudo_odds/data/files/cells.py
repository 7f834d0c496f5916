"""Cells that are still text, and where in the file each came from."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from mlflow_pseudo_odds.errors import PseudoOddsError

NO_ROWS = "It has no rows of data. Check the export that made it."


@dataclass(frozen=True)
class Column:
    name: str
    cells: pa.ChunkedArray
    place: Callable[[int], str]
    """Where a row is, such as "Line 12". May be slow: only errors ask."""
    padded: bool = False
    """The file has a space after each separator, which the model's name for the column lacks."""
    holds_dates: bool = False
    """The spreadsheet itself stores these cells as dates."""
    point_is_decimal: bool = False
    """The file's format makes 1.234 a fraction, unless its other cells say otherwise."""

    def without(self, markers: set[str]) -> "Column":
        """Trimmed, with each marker made missing."""
        trimmed = pc.utf8_trim_whitespace(self.cells)
        return replace(self, cells=blanked(trimmed, among(trimmed, markers)))

    def refusal(self, cell: str, problem: str) -> PseudoOddsError:
        """The error for the first row that holds this cell."""
        place = self.place(pc.index(self.cells, cell).as_py())
        shown = cell if len(cell) <= 40 else cell[:40] + "..."
        return PseudoOddsError(f"{place}, column {self.name!r}: {shown!r} {problem}")

    def first(self, where: pa.ChunkedArray) -> str:
        return self.cells.filter(where)[0].as_py()


def among(cells: pa.ChunkedArray, values: set[str]) -> pa.ChunkedArray:
    return pc.is_in(cells, pa.array(values, pa.string()))


def blanked(cells: pa.ChunkedArray, where: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(where, None, cells) if pc.any(where).as_py() else cells


def all_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    """Whether every cell that is not missing matches. Stops at the first chunk that fails."""
    return all(pc.all(matches(chunk, pattern), min_count=0).as_py() for chunk in cells.chunks)


def matches(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, f"^(?i:{pattern})$")
