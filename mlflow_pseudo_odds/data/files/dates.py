"""Dates, in any spelling that can be read only one way."""

import pandas as pd
import pyarrow.compute as pc

from mlflow_pseudo_odds.data.files.cells import Column
from mlflow_pseudo_odds.errors import PseudoOddsError, gist

_DAYS = [
    *(mark.join(order) for mark in "/.-" for order in (["%d", "%m", "%Y"], ["%m", "%d", "%Y"])),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d%b%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"),
]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]
_ZONE = r":\d\d(?:\.\d+)? ?(Z|[-+]\d\d(?::?\d\d)?)$"


def read_dates(column: Column, date_format: str | None) -> pd.Series:
    distinct = pc.unique(column.cells).drop_null()
    cells = pd.Series(distinct.to_pylist(), dtype=object)
    dates = _one_reading(column, cells, date_format)
    rows = pc.index_in(column.cells, distinct).fill_null(-1).to_numpy()
    return pd.Series(dates.array.take(rows, allow_fill=True))


def has_format(column: Column, date_format: str) -> bool:
    """Whether the column's first cell is a date in this format."""
    first = pd.Series(column.cells.drop_null()[:1].to_pylist(), dtype=object)
    return bool(_parse(first, [date_format], utc=True).notna().any())


def _one_reading(column: Column, cells: pd.Series, date_format: str | None) -> pd.Series:
    zones = cells.str.extract(_ZONE, expand=False)
    if zones.notna().any() and zones.isna().any():
        raise column.refusal(
            cells[zones.isna()].iloc[0],
            "has no time zone, but other cells have one. Correct it, or list it in --na-values.",
        )
    utc = zones.nunique() > 1  # a column has one zone, and summer time brings two offsets
    if date_format:
        # A spreadsheet's stored dates arrive as ISO 8601, beside those typed as text.
        given = _parse(cells, [date_format], utc)
        stored = _parse(cells.where(cells.str.match(r"\d{4}-\d\d-\d\d")), ["ISO8601"], utc)
        readings = [given.fillna(stored) if column.holds_dates else given]
    else:
        readings = [_parse(cells, ["ISO8601"], utc)]
        if readings[0].isna().any():
            readings += [_parse(cells, formats, utc) for formats in _spellings(cells[:100])]
    complete = [dates for dates in readings if dates.notna().all()]
    if not complete:
        best = max(readings, key=lambda dates: dates.count())
        raise column.refusal(
            cells[best.isna()].iloc[0],
            f"is not a date in {f'the format {date_format!r}' if date_format else 'a known format'}"
            " that fits the whole column. Give the format, such as --date-format '%d/%m/%y', "
            "or list the cell in --na-values if it means missing.",
        )
    for other in complete[1:]:
        if (differs := other != complete[0]).any():
            cell = cells[differs].iloc[0]
            day, month = "%d{0}%m{0}%Y", "%m{0}%d{0}%Y"
            mark = cell.lstrip("0123456789")[0]
            raise column.refusal(
                cell,
                f"could be day first or month first. Give --date-format '{day.format(mark)}' or "
                f"'{month.format(mark)}', followed by the format of the time if there is one.",
            )
    return complete[0]


def _spellings(sample: pd.Series) -> list[list[str]]:
    """For each way to spell the day that the sample shows, its formats with every time."""
    spellings = [[day + time for time in _TIMES] for day in _DAYS]
    return [formats for formats in spellings if _parse(sample, formats, False).notna().any()]


def _parse(cells: pd.Series, formats: list[str], utc: bool) -> pd.Series:
    """Each cell by the first format that reads it, or else NaT."""
    cells = cells.mask(cells.isin(["now", "today"]), "")  # pandas would read the clock
    try:
        dates = pd.to_datetime(cells, format=formats[0], errors="coerce", utc=utc)
    except ValueError as error:
        raise PseudoOddsError(
            f"Dates cannot be read as {formats[0]!r} ({gist(error)}). Check --date-format."
        ) from None
    if formats[1:] and dates.isna().any():
        rest = _parse(cells[dates.isna()], formats[1:], utc)
        return dates.astype("datetime64[us, UTC]" if utc else "datetime64[us]").fillna(rest)
    return dates
