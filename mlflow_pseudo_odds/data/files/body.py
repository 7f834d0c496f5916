"""The rows below the header of a text file or a sheet."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from mlflow_pseudo_odds.data.expected import Expected
from mlflow_pseudo_odds.data.files.cells import NO_ROWS, Column, among
from mlflow_pseudo_odds.data.files.header import Row, choose_columns, names
from mlflow_pseudo_odds.errors import PseudoOddsError

_TOTALS = {"total", "totals", "grand total", "sum"}


def body_columns(
    header: Row, body: pa.Table, place: Callable[[int], str], expected: Expected
) -> list[Column]:
    """The needed columns, without the empty rows. `place` counts only the rows that stay."""
    body = _without_empty_rows(body)
    if not body.num_rows:
        raise PseudoOddsError(NO_ROWS)
    _refuse_totals(body, place)
    return [
        Column(name, body[at], place, padded=header[at][:1] == " " and name[:1] != " ")
        for name, at in choose_columns(names(header), expected).items()
        # A separator at the end of each line makes a column with neither name nor content.
        if name in expected.columns or header[at].strip() or pc.any(_has_text(body[at])).as_py()
    ]


def _without_empty_rows(body: pa.Table) -> pa.Table:
    keep = pa.scalar(False)
    for cells in body.columns:
        keep = pc.or_(keep, _has_text(cells))
        if pc.all(keep).as_py():
            return body
    return body.filter(keep)


def _has_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.not_equal(pc.utf8_trim_whitespace(cells), "")


def _refuse_totals(body: pa.Table, place: Callable[[int], str]) -> None:
    """Its label is often in a column that the model lacks, where nothing else would notice."""
    cells = next(cells for cells in body.columns if cells[-1].as_py().strip())
    label = cells[-1].as_py()
    if label.strip(" :").casefold() in _TOTALS and pc.sum(among(cells, {label})).as_py() == 1:
        raise PseudoOddsError(
            f"{place(body.num_rows - 1)} starts with {label!r}, so it looks like a row of "
            "totals. Remove it, or move it up if it is data."
        )
