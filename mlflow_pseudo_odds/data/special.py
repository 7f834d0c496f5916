"""Codes such as 999 or -1, which stand for "never" or "unknown" and are no quantity."""

import re
from dataclasses import replace

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.columns import Column, Numbers
from mlflow_pseudo_odds.data.numeric import given_positions
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.options import Options

FAR = 10  # times the range of the other values
_NINES = re.compile(r"9+[6-9]|99+\.9+")
_SMALL_CODES = (-9, -8, -7)


def with_special(column: Column, missing_code: float | None, options: Options) -> Column:
    """The values given for a column replace those detected in it. `missing_code` is the model's."""
    name, given = column.name, (options.special_values or {}).get(column.name)
    if not isinstance(column, Numbers) and given:
        raise PseudoOddsError(
            f"special_values names {name!r}, whose levels each have their own odds. Remove it."
        )
    if not isinstance(column, Numbers) or options.special_values == {}:
        return column
    if given is not None:
        special = np.unique(given_positions(column, given, "special_values"))
    elif missing_code is not None:
        coded = column.values[np.isclose(column.values, missing_code, rtol=1e-7, atol=0)]
        special = np.union1d(coded, _detect(replace(column, special=coded), options.min_rows))
    else:
        special = _detect(column, options.min_rows)
    if not len(special):
        return column
    asked = {"grids": options.grids.get(name), "references": [options.references.get(name)]}
    for option, values in asked.items():
        if values and values[0] is not None:  # they stay as given, on the axis
            on_axis = np.isin(special, given_positions(column, values, option))
            if given and on_axis.any():
                raise PseudoOddsError(
                    f"{option} and special_values give {name!r} the same value. Keep it in one."
                )
            special = special[~on_axis]
    return replace(column, special=special)


def _detect(column: Numbers, min_rows: int) -> Floats:
    """Ascending. A code that too few rows share is left as a stray, which no grid reaches."""
    values, counts = column.values, column.counts[column.ordinary]
    are_numbers = column.ruler.measure == "number"
    start = _bottom_codes(values) if are_numbers else 0
    top = _top_codes(values[start:]) if are_numbers else 0
    stop = len(values) - (top or _is_far(values[start:-1], values[-1:]))
    coded = [*range(start), *range(stop, len(values))]
    return values[[at for at in coded if counts[at] >= min_rows]]


def _bottom_codes(values: Floats) -> int:
    """How many of the least values are codes."""
    negative = int(values.searchsorted(0))
    others = len(values) - negative

    def is_code(value: float) -> bool:
        return _is_nines(-value) or value in _SMALL_CODES or (value == -1 and others > 10)

    if others >= 2 and all(map(is_code, values[:negative])):
        return negative
    # Among other negative values, only a code far from them all is one.
    nines = _leading_nines(-values)
    return nines if _is_far(values[nines:], values[:nines]) else 0


def _top_codes(values: Floats) -> int:
    """How many of the greatest values are codes."""
    for size in range(min(_leading_nines(values[::-1]), len(values) - 2), 0, -1):
        least, greatest, code = values[0], values[-size - 1], values[-size]
        if code > 2 * greatest and code - greatest > greatest - least:
            return size
    return 0


def _is_far(others: Floats, group: Floats) -> bool:
    if len(others) < 5 or not len(group):
        return False
    gap = max(group[0] - others[-1], others[0] - group[-1])
    return bool(gap > FAR * (others[-1] - others[0]))


def _leading_nines(values: Floats) -> int:
    return next((n for n, value in enumerate(values) if not _is_nines(value)), len(values))


def _is_nines(value: float) -> bool:
    """Like 96 to 99, 996 to 999, 9999 or 999.9."""
    return bool(_NINES.fullmatch(f"{value:.{15 if value % 1 == 0 else 7}g}"))
