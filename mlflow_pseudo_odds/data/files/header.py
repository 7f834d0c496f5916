"""Which line is the header, and which of its cells is which of the model's columns."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from mlflow_pseudo_odds.data.expected import Expected
from mlflow_pseudo_odds.errors import PseudoOddsError, listing

SEARCHED_LINES = 100

Row = Sequence[str]


def find_header(readings: Sequence[Sequence[Row]], expected: Expected) -> tuple[int, int]:
    """The header, as positions in `readings`: the top rows as each separator splits them."""
    rows = {
        (reading, line): row
        for reading, top in enumerate(readings)
        for line, row in enumerate(top)
        if filled(row)
    }
    if not rows:
        raise PseudoOddsError("It is empty. Check the export that made it.")
    wanted = {_folded(name) for name in _required(expected)}
    if not wanted:
        return _header_by_shape(readings)
    found = {at: len(wanted.intersection(map(_folded, names(row)))) for at, row in rows.items()}
    most = max(found.values())
    best = [at for at in rows if found[at] == most]
    # A title can repeat a name, as in "Target,churn", but it is narrow beside the header.
    widest = max(filled(rows[at]) for at in best)
    wide = [at for at in best if 2 * filled(rows[at]) > widest]
    header = min(wide, key=lambda at: (at[1], -filled(rows[at])))
    if not most:  # this row may be data, so it is not listed
        raise _missing(_required(expected), names(rows[header]), list_unused=False)
    choose_columns(names(rows[header]), expected)  # refuse before the rows are read
    return header


def choose_columns(header: Row, expected: Expected) -> dict[str, int]:
    """The position of each column to keep, under its expected name, in file order."""
    exact, similar = _positions(header), _positions([_folded(name) for name in header])
    taken = {at for name in expected.columns for at in exact.get(name, [])}
    chosen: dict[str, int] = {}
    for name in expected.columns:
        found = exact.get(name) or [at for at in similar.get(_folded(name), []) if at not in taken]
        if len(found) > 1:
            raise _repeated(name, found)
        if found:
            chosen[name] = found[0]
            taken.add(found[0])
    others = [at for at in range(len(header)) if at not in taken]
    if absent := [name for name in _required(expected) if name not in chosen]:
        raise _missing(absent, [header[at] for at in others], list_unused=True)
    if expected.keep_others:
        trained_with_spaces = any(name != name.strip() for name in expected.columns)
        for at in others:
            name = header[at] if trained_with_spaces else header[at].strip()
            if chosen.setdefault(name, at) != at:
                raise _repeated(name, [chosen[name], at])
    return dict(sorted(chosen.items(), key=lambda item: item[1]))


def names(header: Row) -> list[str]:
    """A blank cell gets the name that pandas gives it, which a model may have been trained on."""
    return [cell if cell.strip() else f"Unnamed: {at}" for at, cell in enumerate(header)]


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _header_by_shape(readings: Sequence[Sequence[Row]]) -> tuple[int, int]:
    """With no name to look for: the first row to span the table, if it reads as its names."""
    widths = [_commonest_width(top) for top in readings]
    headers = []
    for reading, (top, width) in enumerate(zip(readings, widths, strict=True)):
        if width == 1 < max(widths):
            continue  # this separator splits nothing, and another does
        used = {at for row in top if len(row) == width for at in range(width) if row[at].strip()}
        for line, row in enumerate(top):
            if 2 * filled(row) > len(used):
                if len(row) == width and _names_all(row, used):
                    headers.append((line, -width, reading))
                break
    if not headers:
        raise PseudoOddsError(
            "Its header cannot be found, and the model does not name its columns. Start the "
            "file with a line that names every column, or log the model with a signature."
        )
    line, _, reading = min(headers)
    return reading, line


def _commonest_width(top: Sequence[Row]) -> int:
    counts = Counter(len(row) for row in top if filled(row))
    return max(counts, key=lambda width: (counts[width], width), default=1)


def _names_all(row: Row, used: set[int]) -> bool:
    if any(not row[at].strip() for at in used if at):  # pandas leaves its index unnamed
        return False
    numbers = [cell.strip() for cell in row if re.fullmatch(r"\s*[-+]?[\d.,]+\s*", cell)]
    # pandas heads an array's columns 0, 1, 2... Other numbers make this a row of data.
    return len(numbers) != 1 and numbers == [str(at) for at in range(len(numbers))]


def _required(expected: Expected) -> list[str]:
    return [name for name in expected.columns if name not in expected.optional]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def _positions(header: Row) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for at, name in enumerate(header):
        positions.setdefault(name, []).append(at)
    return positions


def _repeated(name: str, positions: list[int]) -> PseudoOddsError:
    return PseudoOddsError(
        f"Columns {positions[0] + 1} and {positions[1] + 1} are both named {name!r}. "
        "Rename or remove one."
    )


def _missing(absent: list[str], unused: Row, *, list_unused: bool) -> PseudoOddsError:
    by_folded_name = {_folded(name): name.strip() for name in unused}
    hints = [
        f"Is {by_folded_name[near]!r} meant for {name!r}? "
        for name in absent[:8]
        for near in difflib.get_close_matches(_folded(name), by_folded_name, n=1)
    ]
    if unused and list_unused and not hints:
        hints = [f"Its other columns are {listing(by_folded_name.values(), most=25)}. "]
    remedy = "Add or rename the column, or correct the option that names it."
    if not list_unused:
        remedy += (
            f" The header must be within the first {SEARCHED_LINES} lines and, in a text file,"
            " be separated by commas, semicolons or tabs."
        )
    return PseudoOddsError(f"It has no column {listing(absent)}. {''.join(hints)}{remedy}")
