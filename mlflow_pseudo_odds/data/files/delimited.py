"""Text with commas, semicolons or tabs between its cells."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from mlflow_pseudo_odds.data.expected import Expected
from mlflow_pseudo_odds.data.files import size
from mlflow_pseudo_odds.data.files.body import body_columns
from mlflow_pseudo_odds.data.files.cells import Column
from mlflow_pseudo_odds.data.files.header import SEARCHED_LINES, Row, find_header
from mlflow_pseudo_odds.data.files.spelling import Spelling
from mlflow_pseudo_odds.errors import PseudoOddsError

_SEPARATORS = ",;\t"
_BLOCK_BYTES = 1 << 23  # also the longest row that pyarrow is sure to take


def read_delimited(path: Path, expected: Expected, spelling: Spelling) -> list[Column]:
    text = _as_utf8(_content(path), spelling.encoding)
    top = list(islice(_lines(text), SEARCHED_LINES))
    readings = [[_row(top[at:], each)[0] for at in range(len(top))] for each in _SEPARATORS]
    reading, line = find_header(readings, expected)
    separator = _SEPARATORS[reading]
    header, height = _row(top[line:], separator)
    start = len("".join(top[: line + height]).encode())
    # pyarrow reads an unclosed quote to the end without a word. It would swallow this blank row.
    last_row = f"\n{separator * (len(header) - 1)} ".encode()
    text = _without_space_before_quotes(text[start:] + last_row, separator)
    body = _Body(text, separator, len(header), first_line=line + height + 1)
    columns = body_columns(header, body.parse(), body.place, expected)
    return [replace(column, point_is_decimal=separator == ",") for column in columns]


@dataclass(frozen=True)
class _Body:
    """pyarrow parses it. That counts rows and not lines, so `csv` finds the line of a fault."""

    text: bytes
    separator: str
    width: int
    first_line: int

    def parse(self) -> pa.Table:
        labels = [str(at) for at in range(self.width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(self.text),
                pyarrow.csv.ReadOptions(column_names=labels, block_size=_BLOCK_BYTES),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    invalid_row_handler=self._skip_if_empty,
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(labels, pa.string())),
            )
        except pa.ArrowInvalid:
            for line, row in self._rows():
                if len(row) != self.width:
                    raise PseudoOddsError(
                        f"The header has {self.width} cells, but line {line} has {len(row)}. "
                        "Correct or remove that line, and check its quotation marks."
                    ) from None
            raise
        if table[-1][-1].as_py() != " ":
            raise _unclosed_quote(max(line for line, _ in self._rows()))
        return table.slice(0, table.num_rows - 1)

    def place(self, row: int) -> str:
        line, _ = next(islice(self._rows(), row, None))
        return f"Line {line}"

    def _skip_if_empty(self, row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.replace(self.separator, "").strip() else "skip"

    def _rows(self) -> Iterator[tuple[int, Row]]:
        """Each row that is not empty, with the line on which it starts."""
        reader = csv.reader(_lines(self.text), delimiter=self.separator)
        line = self.first_line
        try:
            for row in reader:
                if any(map(str.strip, row)):
                    yield line, row
                line = self.first_line + reader.line_num
        except csv.Error:  # a cell of over 128 kB
            raise _unclosed_quote(line) from None


def _content(path: Path) -> bytes:
    size.check_size(path.stat().st_size, size.TEXT_BYTES)
    content = io.BytesIO()
    with pa.input_stream(path) as stream:  # decompresses, by the extension
        while block := stream.read(_BLOCK_BYTES):
            content.write(block)
            size.check_size(content.tell(), size.TEXT_BYTES)
    return content.getvalue()


def _as_utf8(content: bytes, encoding: str) -> bytes:
    try:
        return content.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise PseudoOddsError(
            f"Unknown --encoding {encoding!r}. Common ones are utf-8, cp1252 and utf-16."
        ) from None
    except UnicodeDecodeError as error:
        line = len(content[: error.start + 1].splitlines())
        raise PseudoOddsError(
            f"Line {line} is not {encoding} text (byte {content[error.start]:#04x}). Give the "
            "file's encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None


def _lines(text: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="")


def _row(lines: list[str], separator: str) -> tuple[Row, int]:
    """The row that starts on the first of these lines, and how many lines it takes."""
    tidy = (_without_space_before_quotes(line.encode(), separator).decode() for line in lines)
    reader = csv.reader(tidy, delimiter=separator)
    try:
        return next(reader), reader.line_num
    except csv.Error:  # under the wrong separator, a long line is one cell of over 128 kB
        return [], 1


def _without_space_before_quotes(text: bytes, separator: str) -> bytes:
    """After a space, a parser takes a quotation mark for text, and splits the cell it guards."""
    mark = separator.encode()
    if b'"' not in text or mark + b' "' not in text:
        return text
    return re.sub(rb'(^|[\r\n%b]) *("[^"]*(?:""[^"]*)*")' % mark, rb"\1\2", text)


def _unclosed_quote(line: int) -> PseudoOddsError:
    return PseudoOddsError(f"Line {line} opens a quotation mark and does not close it. Close it.")
