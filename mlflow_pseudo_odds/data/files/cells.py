"""Text cells become typed columns: by the model's type, or else by what they all are."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.expected import Expected
from mlflow_pseudo_odds.errors import PseudoOddsError, gist

MISSING = {*ConvertOptions().null_values, "<NA>", "None"}  # as in `pandas.read_csv`
_OR_LIST_IT = "Correct it, or list it in --na-values if it means missing."
_TRUE, _FALSE = r"true|yes|1(?:\.0)?", r"false|no|0(?:\.0)?"
_MARKER = r"[^\pL\pN]+|#\pL.*|n\.?[ad]\.?|n/a|null|none|missing|unknown"
_DECORATED = r"[^\pL\pN]*\d[\d.,]*[^\pL\pN]*"  # (12.5), 12.5- or $12.5
_GROUPING = {".": "[,' \xa0\u202f\u2019]", ",": "[.' \xa0\u202f\u2019]"}
_NUMBER = {
    mark: rf"[-+\x{{2212}}]?(?:(?:(?:\d+|[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+)(?:[{mark}]\d*)?"
    rf"|[{mark}]\d+)(?:e[-+]?\d+)?|inf|infinity|nan)"
    for mark, grouping in _GROUPING.items()
}
_AS_PRINTED = r"-?(?:0|[1-9]\d{0,17})(?:\.0|\.\d*[1-9])?"  # not 007, +1 or 1.10
_MOST_CODES = 20  # so few values, as in 1, 2, 3+ or "1,2", may be levels
_MOST_STRAYS = 0.05
_DAYS = [
    *(mark.join(order) for mark in "/.-" for order in (["%d", "%m", "%Y"], ["%m", "%d", "%Y"])),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d%b%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"),
]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]
_ZONE = r":\d\d(?:\.\d+)? ?(Z|[-+]\d\d(?::?\d\d)?)$"
_swap = pc.replace_substring


@dataclass(frozen=True)
class Spelling:
    """What a file cannot say about itself. Each field is a flag of the command line."""

    encoding: str = "utf-8"
    na_values: tuple[str, ...] = ()
    date_format: str | None = None
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise PseudoOddsError(f"--decimal must be '.' or ',', not {self.decimal!r}.")


@dataclass(frozen=True)
class Column:
    name: str
    cells: pa.ChunkedArray
    place: Callable[[int], str]
    """Where a row is, such as "Line 12". May be slow: only errors ask."""
    decimal: str | None = None
    """The decimal mark, where the format fixes it."""
    padded: bool = False
    """The file has a space after each separator, which the model's name for the column lacks."""
    holds_dates: bool = False
    """The spreadsheet itself stores these cells as dates."""

    def refuse(self, cells: Any, problem: str) -> None:
        """Name the first of these cells, if there are any, by the first row that holds it."""
        for cell in map(str, cells[:1]):
            place = self.place(pc.index(self.cells, cell).as_py())
            raise PseudoOddsError(f"{place}, column {self.name!r}: {cell[:60]!r} {problem}")


def typed_frame(columns: list[Column], expected: Expected, spelling: Spelling) -> pd.DataFrame:
    shown = {mark for column in columns for mark in _shown_mark(column, expected, spelling)}
    files_mark = shown.pop() if len(shown) == 1 else None
    typed = {c.name: _read(c, expected, spelling, c.decimal or files_mark) for c in columns}
    return pd.DataFrame(typed, copy=False)


def with_nan(values: pd.Series) -> pd.Series:
    """pyarrow fills an object column with None, which scikit-learn does not take for NaN."""
    return values.where(values.notna(), np.nan) if values.dtype == object else values


def blanked(cells: Any, markers: Iterable[str], judged: Any = None) -> Any:
    """Missing wherever `judged`, by default the cell itself, is a marker."""
    trimmed = pa.array([marker.strip() for marker in markers], pa.string())
    where = pc.is_in(cells if judged is None else judged, trimmed)
    return pc.if_else(where, None, cells) if pc.any(where).as_py() else cells


def as_numbers(cells: Any, mark: str) -> Floats:
    """NaN where a cell is no number."""
    cells = pc.utf8_trim_whitespace(cells)
    numbers = _numbers(cells, mark)
    numbers = numbers or _numbers(pc.if_else(_matches(cells, _NUMBER[mark]), cells, None), mark)
    return numbers.to_numpy().astype(float)


def _read(column: Column, expected: Expected, spelling: Spelling, mark: str | None) -> pd.Series:
    kind, levels = expected.type_of(column.name), expected.levels.get(column.name, [])
    if kind == "text":
        return _text(column, levels, spelling)
    present = replace(column, cells=_present(column.cells, spelling))
    first = "".join(present.cells.drop_null()[:1].to_pylist())
    # Like pandas, this leaves a date that is spelt as text alone until it is given a format.
    in_format = spelling.date_format and _parse(pd.Series([first]), [spelling.date_format]).count()
    if kind == "datetime" or (kind is None and (column.holds_dates or in_format)):
        return _dates(present, spelling.date_format)
    if kind == "boolean" or (first.isalpha() and _all(present.cells, "true|false")):
        return _booleans(present)
    marks = spelling.decimal or mark or ".,"
    readings = [each for mark in marks if (each := _numbers(present.cells, mark)) is not None]
    if kind == "code" and not (readings and _all(present.cells, _AS_PRINTED)):
        return _text(column, levels, spelling)
    is_open = kind is None and not levels and not spelling.decimal and column.decimal
    if is_open and readings and _are_few_with_commas(present.cells):
        return _text(column, levels, spelling)  # "101,102" may be a list, and is text to pandas
    if not readings:
        _refuse_strays(present, marks, is_certain=kind is not None, has_levels=bool(levels))
        return _text(column, levels, spelling)
    numbers = readings[0]
    if len(readings) == 2:
        two_ways = present.cells.filter(pc.greater(pc.abs(pc.subtract(*readings)), 0))
        present.refuse(two_ways, "could be a fraction or thousands. Give --decimal '.' or ','.")
    if kind == "integer" and pa.types.is_floating(numbers.type):
        fractions = present.cells.filter(pc.greater(numbers, pc.floor(numbers)))
        present.refuse(fractions, "is not a whole number. Correct it, or check --decimal.")
    return numbers.to_pandas()


def _present(cells: pa.ChunkedArray, spelling: Spelling) -> pa.ChunkedArray:
    return blanked(pc.utf8_trim_whitespace(cells), [*MISSING, *spelling.na_values])


def _shown_mark(column: Column, expected: Expected, spelling: Spelling) -> set[str]:
    """A column of a few values such as "1,2" may be text, and shows nothing about the others."""
    kind = expected.type_of(column.name)
    if column.decimal or kind not in (None, "number", "integer"):
        return set(column.decimal or "")
    distinct = pc.unique(_present(column.cells[:10_000], spelling))
    marks = {mark for mark in ".," if _all(distinct, _NUMBER[mark])}
    return marks if len(marks) == 1 and (kind or len(distinct) > _MOST_CODES) else set()


def _are_few_with_commas(cells: pa.ChunkedArray) -> bool:
    if len(pc.unique(cells[:1000])) > _MOST_CODES or len(few := pc.unique(cells)) > _MOST_CODES:
        return False
    return any("," in cell for cell in few.drop_null().to_pylist())


def _numbers(cells: Any, mark: str) -> Any:
    """As pandas reads them: integers if all are spelt as integers, or else floats. Or None."""
    with suppress(pa.ArrowInvalid):  # most have no thousands, and need no pattern
        return _cast(cells if mark == "." else _swap(_swap(cells, ".", "!"), ",", "."))
    if not _all(cells, _NUMBER[mark]):
        return None
    cells = pc.replace_substring_regex(cells, rf"^\+|{_GROUPING[mark]}", "")
    return _cast(_swap(_swap(cells, "\u2212", "-"), mark, "."))


def _cast(cells: Any) -> Any:
    cells[:100].cast(pa.float64())  # a cast that fails is slow, and still goes to the end
    floats = cells.cast(pa.float64())  # before integers, whose cast accepts 0x1F
    with suppress(pa.ArrowInvalid):
        cells[:100].cast(pa.int64())
        return cells.cast(pa.int64())
    return floats


def _refuse_strays(column: Column, marks: str, *, is_certain: bool, has_levels: bool) -> None:
    """A few cells that spoil a column of numbers must not make it pass for text."""
    distinct = pc.unique(column.cells).drop_null()
    masks = [_matches(distinct, _NUMBER[mark]) for mark in marks]
    is_number = max(masks, key=lambda mask: mask.true_count)
    strays = distinct.filter(pc.invert(is_number))
    either = f"{_NUMBER['.']}|{_NUMBER[',']}"
    is_spoilt = is_number.true_count and (has_levels or _all(strays, _MARKER))
    if is_number.true_count > _MOST_CODES:
        stray_rows = pc.sum(pc.is_in(column.cells, strays)).as_py()
        few = stray_rows <= _MOST_STRAYS * len(column.cells)
        is_spoilt = is_spoilt or few or _all(strays, _DECORATED)
    if len(distinct) > _MOST_CODES or len(marks) == 2:
        is_spoilt = is_spoilt or _all(strays, either)
    if is_certain or is_spoilt:
        other_mark = "has another decimal mark than expected. Use one, and give it as --decimal."
        problem = other_mark if _all(strays[:1], either) else f"is not a number. {_OR_LIST_IT}"
        or_text = " If the column is text, log the model with a signature that says so."
        column.refuse(strays, problem + ("" if is_certain else or_text))


def _booleans(column: Column) -> pd.Series:
    distinct = pc.unique(column.cells).drop_null()
    strays = distinct.filter(pc.invert(_matches(distinct, f"{_TRUE}|{_FALSE}")))
    column.refuse(strays, f"is not true or false. {_OR_LIST_IT}")
    return with_nan(_matches(distinct, _TRUE).take(pc.index_in(column.cells, distinct)).to_pandas())


def _text(column: Column, levels: list[object], spelling: Spelling) -> pd.Series:
    # An encoder that saw missing values, and no level NA, was trained with NA read as missing.
    markers = MISSING if pd.Series(levels, dtype=object).isna().any() else {""}
    cells = pc.utf8_ltrim(column.cells, " ") if column.padded else column.cells
    trimmed = pc.utf8_trim_whitespace(cells)
    # Only its levels show that a model was not trained on a cell of spaces, which pandas keeps.
    cells = blanked(cells, markers, trimmed if levels else cells)
    if known := {level for level in levels if isinstance(level, str)}:
        counts = Counter(map(_bare, known))
        similar = {_bare(level): level for level in known if counts[_bare(level)] == 1}
        distinct = pc.unique(column.cells)
        spelt = [c if c in known else similar.get(_bare(c)) for c in distinct.to_pylist()]
        as_levels = pa.array(spelt, pa.string()).take(pc.index_in(column.cells, distinct))
        cells = pc.coalesce(as_levels, cells)
    values = blanked(cells, spelling.na_values, trimmed).to_pandas()
    return with_nan(values.astype(pd.Series([""]).dtype))  # object before pandas 3


def _bare(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _dates(column: Column, date_format: str | None) -> pd.Series:
    """In any spelling that can be read only one way."""
    distinct = pc.unique(column.cells).drop_null()
    cells = pd.Series(distinct.to_pylist(), dtype=object)
    zones = cells.str.extract(_ZONE, expand=False)
    zoneless = cells[zones.isna() & zones.notna().any()]
    column.refuse(zoneless, f"has no time zone, but other cells have one. {_OR_LIST_IT}")
    utc = zones.nunique() > 1  # a column has one zone, and summer time brings two offsets
    # A spreadsheet's stored dates arrive as ISO 8601, beside those typed as text.
    stored = ["ISO8601"] if column.holds_dates else []
    readings = [_parse(cells, [date_format, *stored] if date_format else ["ISO8601"], utc)]
    if not date_format and readings[0].isna().any():
        spellings = [[day + time for time in _TIMES] for day in _DAYS]
        seen = [each for each in spellings if _parse(cells[:100], each).notna().any()]
        readings += [_parse(cells, formats, utc) for formats in seen]
    best = max(readings, key=lambda dates: dates.count())
    give = "Give its format, such as --date-format '%d/%m/%Y' or '%m/%d/%y %H:%M'"
    column.refuse(cells[best.isna()], f"is not a date like the rest. {give}, or use --na-values.")
    for other in filter(lambda dates: dates.notna().all(), readings):
        column.refuse(cells[other != best], f"could be day first or month first. {give}.")
    rows = pc.index_in(column.cells, distinct).fill_null(-1).to_numpy()
    return pd.Series(best.array.take(rows, allow_fill=True))


def _parse(cells: pd.Series, formats: list[str], utc: bool = False) -> pd.Series:
    """Each cell by the first format that reads it, or else NaT."""
    cells = cells.mask(cells.isin(["now", "today"]), "")  # pandas would read the clock
    try:
        dates = pd.to_datetime(cells, format=formats[0], errors="coerce", utc=utc)
    except ValueError as error:
        raise PseudoOddsError(f"Check --date-format {formats[0]!r}: {gist(error)}") from None
    if formats[1:] and dates.isna().any():
        rest = _parse(cells[dates.isna()], formats[1:], utc)
        return dates.astype("datetime64[us, UTC]" if utc else "datetime64[us]").fillna(rest)
    return dates


def _all(cells: Any, pattern: str) -> bool:
    """Whether every cell that is not missing matches. Most that fail do so at once."""
    parts = filter(len, (cells[:100], cells[100:]))
    return all(pc.all(_matches(part, pattern), min_count=0).as_py() for part in parts)


def _matches(cells: Any, pattern: str) -> Any:
    return pc.match_substring_regex(cells, f"^(?i:{pattern})$")
