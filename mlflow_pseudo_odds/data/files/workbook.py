"""A script that spells out a workbook's sheets as text, so that the rules of text apply to them.

It has a process of its own because calamine ends the process when memory runs out, as a file of a
few kB can make it. It imports nothing of this package, to start quickly.
"""

import csv
import datetime
import io
import pickle
import sys
from contextlib import suppress
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

_MOST_MEMORY = 2_000_000_000
_MOST_SPANNED_CELLS = 50_000_000  # calamine holds the empty cells between the others too


def spell_out(path: str, wanted: str | None, decimal: str) -> dict[str, dict[str, Any]]:
    """Each sheet's cells between tabs, and which columns store fractions and dates."""
    book = CalamineWorkbook.from_filelike(io.FileIO(path))  # by content, not by extension
    sheets: dict[str, dict[str, Any]] = {name: {} for name in book.sheet_names}
    spanned = 0
    for each in book.sheets_metadata:
        shown = each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
        if shown if wanted is None else each.name == wanted:
            sheet = book.get_sheet_by_name(each.name, load_merged_cells=False)
            if (spanned := spanned + sheet.height * sheet.width) > _MOST_SPANNED_CELLS:
                raise MemoryError(f"its sheets span over {_MOST_SPANNED_CELLS:,} cells")
            sheets[each.name] = _as_text(sheet, decimal)
    return sheets


def _as_text(sheet: Any, decimal: str) -> dict[str, Any]:
    text, fractions, dates = io.StringIO(), set(), set()
    writer = csv.writer(text, delimiter="\t", quoting=csv.QUOTE_ALL)
    # By default calamine would turn #DIV/0! into an empty cell.
    for cells in sheet.iter_rows(preserve_errors=True) if sheet.start else ():
        row = [] if cells.count("") == len(cells) else [""] * sheet.start[1] + cells
        for at, cell in enumerate(row):
            if type(cell) is float and cell.is_integer():
                row[at] = int(cell)
            elif type(cell) is float:
                row[at] = repr(cell).replace(".", decimal)
                fractions.add(at)
            elif isinstance(cell, datetime.date):
                dates.add(at)
            elif isinstance(cell, CellError):
                row[at] = cell.value
        writer.writerow(row)
    return {"text": bytearray(text.getvalue(), "utf-8"), "fractions": fractions, "dates": dates}


if __name__ == "__main__":
    with suppress(ImportError, ValueError):  # Windows has no such limit, or a lower one is set
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, _MOST_MEMORY))
    pickle.dump(spell_out(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer, protocol=5)
