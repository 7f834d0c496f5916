"""Arithmetic on columns, written as text. The text is parsed and walked, and never run."""

import ast
import keyword
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.data.columns import ruler_of
from mlflow_pseudo_odds.errors import PseudoOddsError

LONGEST = 500  # characters, which also bounds how deeply it nests

_OPERATORS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.BitAnd: np.logical_and,
    ast.BitOr: np.logical_or,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_OF_ONE = ("log", "log1p", "log2", "log10", "exp", "sqrt", "abs", "floor", "ceil", "round")
_FUNCTIONS: dict[tuple[str, int], Any] = {
    **{(name, 1): getattr(np, name) for name in _OF_ONE},
    ("round", 2): lambda values, decimals: np.round(values, int(decimals)),
    ("min", 2): np.minimum,
    ("max", 2): np.maximum,
    ("where", 3): np.where,
}


@dataclass(frozen=True)
class Expression:
    tree: ast.expr
    columns: dict[str, str]
    """By the names that stand for them in the tree."""

    @classmethod
    def parse(cls, text: str) -> "Expression":
        """A name that is not a plain word goes between backticks."""
        if len(text) > LONGEST:
            raise PseudoOddsError(
                f"A formula in derived has over {LONGEST} characters. Pass a function."
            )
        pieces = re.split(r"`([^`]*)`", text.strip())
        ticked = {f"_ticked_{n}_": name for n, name in enumerate(pieces[1::2])}
        pieces[1::2] = ticked
        try:
            tree = ast.parse("".join(pieces), mode="eval").body
            return cls(tree, {name: ticked.get(name, name) for name in _names(tree)})
        except (SyntaxError, KeyError, ValueError, RecursionError, MemoryError):
            functions = ", ".join(dict.fromkeys(name for name, _ in _FUNCTIONS))
            raise PseudoOddsError(
                f"derived cannot read {text!r}. Use columns (between backticks, unless a plain "
                f"word), numbers, + - * / **, comparisons and {functions}; or pass a function."
            ) from None

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.columns.values()))

    def __call__(self, frame: pd.DataFrame) -> Any:
        return _value(self.tree, {key: _read(frame[name]) for key, name in self.columns.items()})


def quoted(name: str) -> str:
    """A column's name as an expression takes it."""
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"`{name}`"


def _step(node: ast.expr) -> tuple[Any, list[ast.expr]]:
    """What a node does, and to what. Anything that is not listed here is refused."""
    match node:
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
            return _OPERATORS[type(op)], [left, right]
        case ast.UnaryOp(sign, operand):
            return _OPERATORS[type(sign)], [operand]
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("np"), name), arguments, []):
            return _FUNCTIONS[name, len(arguments)], arguments
        case ast.Constant(int() | float() as number):
            return lambda: np.float64(number), []
        case ast.Constant(str() as level):
            return lambda: np.array(level, object), []
    raise ValueError


def _names(node: ast.expr) -> list[str]:
    if isinstance(node, ast.Name):
        return [node.id]
    return [name for operand in _step(node)[1] for name in _names(operand)]


def _value(node: ast.expr, columns: dict[str, Any]) -> Any:
    if isinstance(node, ast.Name):
        return columns[node.id]
    function, operands = _step(node)
    value = np.asarray(function(*(_value(operand, columns) for operand in operands)))
    return value.astype(float) if value.dtype == bool else value


def _read(column: pd.Series) -> Any:
    """Numbers as floats, so that nothing overflows; dates and durations in days."""
    if column.dtype.kind == "b":
        return column.to_numpy(float, na_value=np.nan)
    ruler = ruler_of(column)
    return ruler.positions(column) if ruler else column.to_numpy(object, na_value=np.nan)
