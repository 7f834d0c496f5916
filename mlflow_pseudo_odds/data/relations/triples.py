"""Finding the columns that are a sum, difference, product or ratio of two others."""

from collections.abc import Callable, Iterator

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.data import grids
from mlflow_pseudo_odds.data.columns import Numbers, Precision
from mlflow_pseudo_odds.data.derived import Link
from mlflow_pseudo_odds.data.feature import FEW_ROWS
from mlflow_pseudo_odds.data.relations.expressions import quoted

PARTNERS = 32  # in a wider table, a column is tried against those that it is most correlated with
SCREENED_ROWS = 12
CORRELATED_ROWS = 500

_OPERATIONS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "{} / {}": np.divide,
    "100 * {} / {}": lambda a, b: 100 * a / b,
    "{} * {}": np.multiply,
    "{} + {}": np.add,
    "{} - {}": np.subtract,
}


def find_triples(columns: list[Numbers]) -> Iterator[Link]:
    """Each set of three once, told as a formula for the last column that has one."""
    columns = [c for c in columns if len(c.values) > 1 and c.ruler.measure == "number"]
    if len(columns) < 3:
        return
    rows = np.array([_telling_rows(column) for column in columns])
    needed, place = np.unique(rows, return_inverse=True)
    table, place = np.column_stack([c.at(needed) for c in columns]), place.reshape(rows.shape)
    seen = set()
    for position, partners in reversed(list(enumerate(_partners(columns)))):
        column, few = columns[position], table[place[position]]
        tolerance = column.precision.tolerance(few[:, position])
        for form, first, second in _screen(few[:, position], tolerance, few[:, partners]):
            a, b = columns[partners[first]], columns[partners[second]]
            names = (column.name, a.name, b.name)
            if frozenset(names) not in seen and _holds(form, column, a, b):
                seen.add(frozenset(names))
                words = f"{column.name} is {form.format(a.name, b.name)}"
                yield Link(names, words, form.format(quoted(a.name), quoted(b.name)))


def _telling_rows(column: Numbers) -> Positions:
    """Rows of various values, none of them 0, which too many formulas give."""
    rows = column.holders[column.values != 0]
    spread = rows[grids.thinned(len(rows), SCREENED_ROWS // 2)]
    first = np.flatnonzero(abs(column.at(slice(CORRELATED_ROWS))) > 0)
    return np.resize(np.append(first[: SCREENED_ROWS - len(spread)], spread), SCREENED_ROWS)


def _partners(columns: list[Numbers]) -> Iterator[Positions]:
    if len(columns) <= PARTNERS + 1:
        yield from map(np.flatnonzero, ~np.eye(len(columns), dtype=bool))
        return
    ranks = np.array([column.codes[:CORRELATED_ROWS] for column in columns], np.float32)
    ranks -= ranks.mean(axis=1, keepdims=True)
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True).clip(min=1e-9)
    blocks = np.array_split(ranks, len(ranks) // 500 + 1)  # all pairs at once may not fit
    for own, closeness in enumerate(row for block in blocks for row in abs(block @ ranks.T)):
        closeness[own] = -1
        yield np.sort(np.argpartition(-closeness, PARTNERS)[:PARTNERS])


def _screen(wanted: Floats, tolerance: Floats, inputs: Floats) -> Iterator[tuple[str, int, int]]:
    """`inputs` is (row, column). A row with a gap in an input cannot speak against a formula."""
    for rows in (2, SCREENED_ROWS):  # two rows are enough to clear most columns
        a, b = inputs[:rows, :, None], inputs[:rows, None, :]
        with np.errstate(all="ignore"):
            given = np.array([operation(a, b) for operation in _OPERATIONS.values()])
            errors = abs(given - wanted[:rows, None, None])
        fits = errors <= tolerance[:rows, None, None]
        likely = (fits == (errors < np.inf)).all(axis=1)
        if not likely.any():
            return
    for form, first, second in zip(
        *np.nonzero(likely & (3 * fits.sum(axis=1) > rows)), strict=True
    ):
        if first != second:
            yield list(_OPERATIONS)[form], first, second


def _holds(form: str, column: Numbers, first: Numbers, second: Numbers) -> bool:
    """In every row that has all three, and with each input making a difference in enough."""
    wanted, a, b = (each.at(slice(None)) for each in (column, first, second))
    with np.errstate(all="ignore"):
        given = _OPERATIONS[form](a, b)
    known = np.isfinite(given + wanted)
    wanted, given, a, b = (each[known] for each in (wanted, given, a, b))
    tolerance = Precision.of(column.values).tolerance(wanted)
    telling = [
        (a != 0) & (b != 0) & (wanted != 0),
        *(abs(wanted - x) > 2 * tolerance for x in (a, b)),
    ]
    return bool(
        (abs(given - wanted) <= tolerance).all()
        and min(map(np.count_nonzero, telling)) >= FEW_ROWS
        and all(np.ptp(each) > 0 for each in (wanted, a, b))
    )
