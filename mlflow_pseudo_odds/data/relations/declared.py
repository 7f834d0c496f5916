"""The followers that the `derived` option gives, each checked against its column."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Mask
from mlflow_pseudo_odds.data.columns import Numbers, Precision, read_column
from mlflow_pseudo_odds.data.derived import Derived
from mlflow_pseudo_odds.data.relations.expressions import Expression
from mlflow_pseudo_odds.errors import PseudoOddsError, unknown
from mlflow_pseudo_odds.options import Options

Function = Callable[[pd.DataFrame], Any]


def formula_columns(options: Options) -> list[str]:
    """The columns that the expressions name. The model need not take them."""
    texts = [formula for formula in (options.derived or {}).values() if isinstance(formula, str)]
    return list(dict.fromkeys(name for text in texts for name in Expression.parse(text).inputs))


def declared_followers(frame: pd.DataFrame, options: Options) -> dict[str, Derived]:
    return {name: _declared(name, each, frame) for name, each in (options.derived or {}).items()}


def _declared(name: str, formula: str | Function, frame: pd.DataFrame) -> Derived:
    column = read_column(name, frame)
    whole = isinstance(column, Numbers) and column.ruler.measure == "number" and column.is_whole
    if isinstance(formula, str):
        expression = Expression.parse(formula)
        for absent in set(expression.inputs).difference(frame.columns):
            raise unknown(f"column in derived[{name!r}]", absent, frame.columns)
        derived = Derived(name, expression.inputs, formula, expression, frame[name].dtype, whole)
    else:
        others = tuple(other for other in frame.columns if other != name)
        given = Derived(name, others, "the function given", formula, frame[name].dtype, whole)
        derived = _narrowed(given, frame)
    if not derived.inputs:
        raise PseudoOddsError(f"derived computes {name!r} from no column. Correct its formula.")
    computed = derived.compute(frame)
    if wrong := np.count_nonzero(~_agree(computed, frame[name], column)):
        raise PseudoOddsError(
            f"derived gives {name!r} as {derived.words}, but that differs from the column in "
            f"{wrong:,} of {len(frame):,} rows. Correct the formula."
        )
    some = slice(len(frame) // 3, None, -1)
    if not _agree(derived.compute(frame.iloc[some]), computed.iloc[some], column).all():
        raise PseudoOddsError(
            f"derived gives {name!r} by a function that looks at other rows, as a mean or a rank "
            "does. Give one that needs only the row itself."
        )
    return derived


def _narrowed(given: Derived, frame: pd.DataFrame) -> Derived:
    """A function's inputs are the columns without which it fails, or gives something else."""

    def on(inputs: tuple[str, ...]) -> Derived:
        return replace(given, inputs=inputs, function=partial(_call, given.function, inputs))

    def needs(name: str) -> bool:
        without = on(tuple(other for other in given.inputs if other != name))
        with suppress(PseudoOddsError):
            return not without.compute(frame).equals(expected)
        return True

    expected = on(given.inputs).compute(frame)
    inputs = tuple(filter(needs, given.inputs))
    return replace(on(inputs), words=f"a function of {' and '.join(inputs)}")


def _call(function: Function, inputs: tuple[str, ...], frame: pd.DataFrame) -> Any:
    """The user's function gets a copy of its inputs, and nothing that may be out of date."""
    return function(frame[list(inputs)].reset_index(drop=True))


def _agree(computed: pd.Series, actual: pd.Series, column: object) -> Mask:
    if not isinstance(column, Numbers):
        codes = pd.factorize(pd.concat([computed, actual]))[0]
        return codes[: len(actual)] == codes[len(actual) :]
    given, wanted = column.ruler.positions(computed), column.ruler.positions(actual)
    is_measured = column.ruler.measure == "number" and len(column.values)
    with np.errstate(invalid="ignore"):
        tolerance = Precision.of(column.values).tolerance(wanted) if is_measured else 0
        close = np.isfinite(wanted) & (abs(given - wanted) <= tolerance)
    return close | (given == wanted) | (np.isnan(given) & np.isnan(wanted))
