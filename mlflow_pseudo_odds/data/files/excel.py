"""A workbook's sheet, spelt out as text so that the rules of a text file apply to it."""

import datetime
import re
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from mlflow_pseudo_odds.data.expected import Expected
from mlflow_pseudo_odds.data.files import size
from mlflow_pseudo_odds.data.files.body import body_columns
from mlflow_pseudo_odds.data.files.cells import Column
from mlflow_pseudo_odds.data.files.columns import expected_type
from mlflow_pseudo_odds.data.files.header import (
    SEARCHED_LINES,
    choose_columns,
    find_header,
    names,
)
from mlflow_pseudo_odds.data.files.spelling import Spelling
from mlflow_pseudo_odds.errors import PseudoOddsError, listing, unknown


def read_excel(path: Path, expected: Expected, spelling: Spelling) -> list[Column]:
    size.check_size(path.stat().st_size, size.EXCEL_BYTES)
    with path.open("rb") as file:
        sheet, rows, line = _find_sheet(CalamineWorkbook.from_filelike(file), expected, spelling)
    header = [_text(cell) for cell in rows[line]]
    numbers = [at + 1 for at in range(line + 1, len(rows)) if any(map(_is_filled, rows[at]))]
    stored = [[rows[number - 1][at] for number in numbers] for at in range(len(header))]
    chosen = choose_columns(names(header), expected)
    as_text = {at for name, at in chosen.items() if expected_type(name, expected) == "text"}
    body = {}
    for at, cells in enumerate(stored):
        decimal = None if at in as_text else spelling.decimal or "."
        body[str(at)] = pa.array([_text(cell, decimal) for cell in cells], pa.string())
    columns = body_columns(
        header, pa.table(body), lambda row: f"Row {numbers[row]} of sheet {sheet!r}", expected
    )
    return [
        replace(column, holds_dates=_are_dates(stored[chosen[column.name]])) for column in columns
    ]


def _find_sheet(
    book: CalamineWorkbook, expected: Expected, spelling: Spelling
) -> tuple[str, list[list], int]:
    """The one sheet that holds the columns: its name, its rows and its header's position."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    candidates = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if spelling.sheet is not None:
        if spelling.sheet not in book.sheet_names:
            raise unknown("sheet", spelling.sheet, book.sheet_names)
        candidates = [spelling.sheet]
    found, refusals = [], []
    for name in candidates:
        # By default calamine would turn #DIV/0! into an empty cell, and shift the row numbers.
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        top = [[_text(cell) for cell in row] for row in rows[:SEARCHED_LINES]]
        try:
            found.append((name, rows, find_header([top], expected)[1]))
        except PseudoOddsError as refusal:
            refusals.append(f"Sheet {name!r}: {refusal}")
    if not found:
        raise PseudoOddsError("\n".join(refusals) or "It shows no sheet. Name one with --sheet.")
    if len(found) > 1:
        raise PseudoOddsError(
            f"The sheets {listing(name for name, _, _ in found)} could each be the data. "
            "Choose one with --sheet."
        )
    return found[0]


def _text(cell: object, decimal: str | None = None) -> str:
    """With `decimal`, a stored fraction is spelt so that it cannot be taken for thousands."""
    if isinstance(cell, CellError):
        return cell.value
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    if decimal is None:
        return text
    return (text + "0" if re.search(r"\.\d{3}$", text) else text).replace(".", decimal)


def _is_filled(cell: object) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _are_dates(cells: list[object]) -> bool:
    return any(isinstance(cell, datetime.date) for cell in cells)
