"""Text with commas, semicolons or tabs between its cells becomes columns of text."""

import csv
import io
from collections import deque
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, InvalidRow, ParseOptions, ReadOptions, read_csv

from mlflow_pseudo_odds.data.expected import Expected
from mlflow_pseudo_odds.data.files import layout
from mlflow_pseudo_odds.data.files.cells import Column
from mlflow_pseudo_odds.errors import PseudoOddsError

_LONGEST_ROW = 1 << 22
_MOST_SKIPPED = 100_000  # lines of only spaces or too few separators: each is a call into Python


@dataclass(frozen=True)
class Delimited:
    """A *row* here is a position below the header, where empty rows count too."""

    body: bytearray
    separator: str
    header: list[str]
    header_row: int
    """Counted from 1, as a sheet does."""
    header_line: int
    """The line on which the header ends."""

    @classmethod
    def find(cls, text: bytearray, separators: str, expected: Expected) -> Self:
        """Takes `text` over, to spare a copy."""
        top = text[:_LONGEST_ROW].splitlines(keepends=True)[: layout.SEARCHED_LINES]
        readings = [[_row(top[at:], each)[0] for at in range(len(top))] for each in separators]
        layout.check_size(width=max((len(row) for rows in readings for row in rows), default=0))
        reading, line = layout.find_header(readings, expected)
        separator = separators[reading]
        header, height = _row(top[line:], separator)
        del text[: sum(map(len, top[: line + height]))]
        rows = max(text.count(b"\n"), text.count(b"\r") if b"\r" in text else 0)
        layout.check_size(rows=rows, width=len(header))
        # One empty row more: pyarrow is silent on an unclosed quote, which would swallow it.
        text += b"\n" if text.endswith(b"\n") else b"\n\n"
        return cls(_tight_quotes(text, separator), separator, header, line + 1, line + height)

    def columns(
        self,
        expected: Expected,
        place: Callable[[int], str],
        fractions: Container[int] = (),
        dates: Container[int] = (),
    ) -> list[Column]:
        """The needed columns, without the empty rows."""
        table, skipped = self._parse()
        filled = np.zeros(len(table), bool)
        for cells in table.columns:
            filled |= _has_text(cells).to_numpy()
            if filled[:-1].all():
                break
        kept = np.flatnonzero(filled)
        if not len(kept):
            raise PseudoOddsError(layout.NO_ROWS)
        table = table[: len(kept)] if kept[-1] < len(kept) else table.filter(filled)

        def place_of(row: int) -> str:
            return place(int(np.delete(np.arange(len(filled) + len(skipped)), skipped)[kept[row]]))

        layout.refuse_footer(table, place_of)
        columns = []
        for name, at in layout.choose_columns(layout.names(self.header), expected).items():
            cell = self.header[at]
            # A separator at the end of each line makes a column with neither name nor content.
            if name in expected.columns or cell.strip() or pc.any(_has_text(table[at])).as_py():
                decimal = "." if self.separator == "," or at in fractions else None
                padded = cell[:1] == " " and name[:1] != " "
                columns.append(Column(name, table[at], place_of, decimal, padded, at in dates))
        return columns

    def line(self, row: int) -> int:
        """Where a row, or else the last, starts: a quoted cell may hold line breaks."""
        lines = io.TextIOWrapper(io.BytesIO(self.body), "utf-8", newline="")
        reader = csv.reader(lines, delimiter=self.separator)
        starts = deque([0], maxlen=2)
        with suppress(csv.Error):  # a cell of over 128 kB, as an unclosed quote makes
            starts.extend(reader.line_num for _ in islice(reader, row + 1))
            starts.pop()
        return self.header_line + starts[-1] + 1

    def _parse(self) -> tuple[pa.Table, list[int]]:
        """The rows, and the positions of the empty ones that are left out for their width."""
        labels = [str(at) for at in range(len(self.header))]
        skipped: list[int] = []
        ragged: list[InvalidRow] = []

        def skip_if_empty(row: InvalidRow) -> str:
            if row.text.strip(self.separator + " \t") or len(skipped) == _MOST_SKIPPED:
                ragged.append(row)
                return "error"
            skipped.append(row.number - 1)
            return "skip"

        with suppress(pa.ArrowInvalid):
            table = read_csv(
                pa.py_buffer(self.body),
                # With threads, the rows would have no numbers.
                ReadOptions(use_threads=False, block_size=_LONGEST_ROW, column_names=labels),
                ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=skip_if_empty,
                ),
                ConvertOptions(check_utf8=False, column_types=dict.fromkeys(labels, pa.string())),
            )
            if not table[-1][-1].as_py():
                return table, skipped
        if ragged:
            raise PseudoOddsError(
                f"The header has {len(labels)} cells, but line {self.line(ragged[0].number - 1)} "
                f"has {ragged[0].actual_columns}. Correct or remove it, and check its quotes."
            )
        raise PseudoOddsError(
            f"Line {self.line(len(self.body))} opens a quotation mark and does not close it, or "
            "is over 4 MB long. Correct it."
        )


def _row(lines: list[bytearray], separator: str) -> tuple[list[str], int]:
    """The row that starts on the first of these lines, and how many lines it takes."""
    tidy = (_tight_quotes(line, separator).decode(errors="replace") for line in lines)
    reader = csv.reader(tidy, delimiter=separator)
    try:
        return next(reader), reader.line_num
    except csv.Error:  # under the wrong separator, a long line is one cell of over 128 kB
        return [], 1


def _tight_quotes(text: bytearray, separator: str) -> bytearray:
    """After a space, a parser takes a quotation mark for text, and splits the cell it guards."""
    if b'"' not in text or f'{separator} "'.encode() not in text:
        return text
    quoted = rf'(^|[\r\n{separator}]) *((?:"[^"]*")+)'
    tight = pc.replace_substring_regex(pa.array([text], pa.large_binary()), quoted, r"\1\2")
    return bytearray(tight[0].as_buffer())


def _has_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.not_equal(pc.utf8_trim_whitespace(cells), "")
