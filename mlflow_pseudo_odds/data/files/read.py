"""What a file holds, by its first bytes, and which reader it goes to."""

import codecs
import os
import pickle
import re
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from mlflow_pseudo_odds.data.expected import Expected
from mlflow_pseudo_odds.data.files import layout
from mlflow_pseudo_odds.data.files.cells import Column, Spelling, typed_frame
from mlflow_pseudo_odds.data.files.delimited import Delimited
from mlflow_pseudo_odds.data.files.parquet import read_parquet
from mlflow_pseudo_odds.data.shuffle import Draw
from mlflow_pseudo_odds.data.table import Table
from mlflow_pseudo_odds.errors import PseudoOddsError, gist, listing, unknown

_PARQUET = "a Parquet file"
_WORKBOOK = "a workbook"
_ZIP = "a zip archive"
_BINARY = "binary data, or text that needs a flag such as --encoding utf-16"
_CODECS = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh\d1AY", "zstd": rb"\(\xb5/\xfd", "lz4": rb'\x04"M'}
_STARTS = _CODECS | {
    _PARQUET: rb"PAR1[\0-\x08\x0e-\x1f]",
    _WORKBOOK: rb"\xd0\xcf\x11\xe0",
    _ZIP: rb"PK\x03\x04",
    "an xz archive": rb"\xfd7zXZ",
    "a 7z, rar or tar archive": rb"7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[\0 ]",
    "a Feather or Arrow file": rb"ARROW1\0|FEA1\0|\xff\xff\xff\xff",
    "JSON or JSON lines": rb'(?:\xef\xbb\xbf)?[\s[]*\{\s*"[^"]*"\s*:',
    "HTML or XML": rb"(?i:(?:\xef\xbb\xbf)?\s*<(?:\?xml|!doctype|html|table))",
    _BINARY: rb"%PDF-|(?:[^\0-\x08]*[\0-\x08]){8}",
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


def read_table(path: Path, expected: Expected, spelling: Spelling, draw: Draw) -> Table:
    """The expected columns of a file. Only Parquet is drawn from while it is read."""
    name = path.absolute().name
    try:
        if not (path.is_file() or path.is_dir()):
            raise PseudoOddsError(f"There is no file or folder {str(path)!r}. Check the path.")
        held = _PARQUET if path.is_dir() else _format(path)
        if held == _PARQUET:
            return replace(read_parquet(path, expected, spelling, draw), name=name)
        if held == _WORKBOOK:
            columns = _sheet_columns(path, expected, spelling)
        else:
            text = Delimited.find(_text(path, held, spelling.encoding), ",;\t", expected)
            columns = text.columns(expected, lambda row: f"Line {text.line(row)}")
        expected = expected.of([column.name for column in columns])
        return Table(typed_frame(columns, expected, spelling), name)
    except PseudoOddsError as error:
        raise PseudoOddsError(f"{name}: {error}") from None
    except MemoryError:
        remedy = "Give fewer rows, or a Parquet file with a lower --max-rows."
        raise PseudoOddsError(f"{name} does not fit in memory. {remedy}") from None
    except (OSError, pa.ArrowException, zipfile.BadZipFile) as error:
        raise PseudoOddsError(
            f"{name} cannot be read ({gist(error)}). Check that it is complete and open to you."
        ) from error


def _format(path: Path, codec: str | None = None) -> str | None:
    """None means text."""
    with pa.input_stream(path, compression=codec) as stream:
        start = stream.read(512)
    held = next((name for name, pattern in _STARTS.items() if re.match(pattern, start)), None)
    if held == _ZIP and not codec:
        with zipfile.ZipFile(path) as archive:
            if _WORKBOOK_PARTS.intersection(archive.namelist()):
                layout.check_size(size=sum(part.file_size for part in archive.infolist()))
                return _WORKBOOK
    return held


def _text(path: Path, held: str | None, encoding: str) -> bytearray:
    """Decompressed, and in UTF-8."""
    codec = held if held in _CODECS else None
    held = _format(path, codec)
    if held and (held != _BINARY or encoding == Spelling.encoding):
        raise PseudoOddsError(
            f"It holds {held}{f', compressed with {codec}' if codec else ''}. "
            "Unpack or convert it to a CSV, Excel or Parquet file."
        )
    text = bytearray()
    with pa.input_stream(path, compression=codec) as stream:
        try:
            "".encode(encoding)  # refuses a codec that makes no text, such as `hex`
            for block in codecs.iterdecode(iter(lambda: stream.read(1 << 20), b""), encoding):
                text += block.encode()
                layout.check_size(size=len(text))
        except LookupError:
            raise unknown("--encoding", encoding, ["utf-8", "cp1252", "utf-16"]) from None
        except UnicodeError as error:
            text += error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            line = max(text.count(b"\n"), text.count(b"\r")) + 1
            raise PseudoOddsError(
                f"Line {line} is not {encoding} text. Give the file's encoding, such as "
                "--encoding cp1252 or --encoding utf-16-le."
            ) from None
    del text[: 3 if text.startswith(codecs.BOM_UTF8) else 0]
    return text


def _sheet_columns(path: Path, expected: Expected, spelling: Spelling) -> list[Column]:
    """From the one sheet that holds the columns."""
    done = subprocess.run(
        [sys.executable, "-P", str(Path(__file__).with_name("workbook.py"))],
        input=pickle.dumps((str(path), spelling.sheet, spelling.decimal or ".")),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    if done.returncode:
        cause = re.findall(r"(?:Error: |memory).*", done.stderr.decode(errors="replace"))
        raise PseudoOddsError(
            f"The workbook cannot be opened ({''.join(cause[-1:])[:200]}). If it is too large, "
            "delete any stray cell far from the table, or save the table as CSV or Parquet."
        )
    sheets = pickle.loads(done.stdout)
    if spelling.sheet is not None and spelling.sheet not in sheets:
        raise unknown("sheet", spelling.sheet, sheets)
    found, refusals = {}, []
    for name in filter(sheets.get, sheets):
        try:
            found[name] = Delimited.find(sheets[name].pop("text"), "\t", expected)
        except PseudoOddsError as refusal:
            refusals.append(f"Sheet {name!r}: {refusal}")
    if not found:
        raise PseudoOddsError("\n".join(refusals) or "It shows no sheet. Name one with --sheet.")
    if len(found) > 1:
        raise PseudoOddsError(f"The sheets {listing(found)} all fit. Choose one with --sheet.")
    name, text = found.popitem()
    first = text.header_row + 1
    return text.columns(
        expected, lambda row: f"Row {first + row} of sheet {name!r}", **sheets[name]
    )
