"""Whatever is passed as data becomes a table: a frame, an array, a file or a Spark DataFrame."""

import os
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from mlflow_pseudo_odds.data.expected import ColumnType, Expected
from mlflow_pseudo_odds.data.relations.declared import formula_columns
from mlflow_pseudo_odds.data.rows import side_columns
from mlflow_pseudo_odds.data.shuffle import Draw
from mlflow_pseudo_odds.data.table import Table, as_table
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.models.adapters.base import Adapter
from mlflow_pseudo_odds.models.inputs import Inputs
from mlflow_pseudo_odds.models.pipelines import library
from mlflow_pseudo_odds.options import Options

_BESIDE = ("sample_weights", "exposure", "offset")
_TYPES: dict[str, ColumnType] = {
    "bool": "boolean",
    "datetime64": "datetime",
    "float32": "number",
    "float64": "number",
    "int32": "integer",
    "int64": "integer",
    "string": "text",
}


@dataclass(frozen=True)
class DataFile:
    path: Path
    spelling: dict[str, Any] = field(default_factory=dict)
    """The command line's flags for an ambiguous file."""
    index: str | None = None
    """The column that labels the rows. It stays a column only if the model names it."""


def table_of(data: Any, y: Any, adapters: list[Adapter], options: Options) -> Table:
    if isinstance(data, str | os.PathLike):
        data = DataFile(Path(data))
    beside = {"y": y} | {role: getattr(options, role) for role in _BESIDE}
    arrays = [role for role, given in beside.items() if not isinstance(given, str | None)]
    draw = Draw(
        max_rows=options.max_rows,
        seed=options.seed,
        weights=tuple(n for n in (options.sample_weights, options.exposure) if isinstance(n, str)),
        every_value=options.policy is not None or options.baseline is not None,
    )
    if isinstance(data, DataFile):
        from mlflow_pseudo_odds.data.files import Spelling, read_table

        index = data.index
        expected = _expected(adapters, y, options, index)
        draw = Draw() if arrays else draw  # an array has a value for each row of the file
        data = read_table(data.path, expected, Spelling(**data.spelling), draw)
        if index is not None:
            taken = any(index in (adapter.inputs.names or []) for adapter in adapters)
            data = replace(data, frame=data.frame.set_index(index, drop=not taken))
    elif library(data) == "pyspark":
        from mlflow_pseudo_odds.data.spark import sample

        if arrays:
            raise PseudoOddsError(f"With a Spark DataFrame, {arrays[0]} must be a column's name.")
        data = sample(data, _expected(adapters, y, options, None), draw, options.pdp_rows)
    return adapters[0].inputs.conform(as_table(data))


def _expected(
    adapters: list[Adapter],
    y: Any,
    options: Options,
    index: str | None,
    header: list[str] | None = None,
) -> Expected:
    """The models say which columns a file must have, and of what types."""
    spare = side_columns(y, options) + ([index] if index is not None else [])
    columns: dict[str, ColumnType | None] = {}
    levels: dict[str, list[object]] = {}
    needed = [*spare, *filter(None, [options.by])]
    for inputs in reversed([adapter.inputs for adapter in adapters]):
        names = keys = _names(inputs)
        if header is not None and not names:  # only the file tells which column is which
            names = inputs.columns(Table(pd.DataFrame(columns=header)), spare, options.by)
            keys = inputs.keys or names
        for name, key in zip(names, keys, strict=False):
            columns[name] = _type(inputs, key) or columns.get(name)
            levels[name] = inputs.known_levels.get(key) or levels.get(name, [])
        needed += [name for name in names if name not in inputs.optional]
    if isinstance(y, str) and adapters[0].classes:
        levels[y] = adapters[0].classes
    has_function = any(map(callable, (options.derived or {}).values()))  # it may read any column
    keep_others = has_function or not all(_names(adapter.inputs) for adapter in adapters)
    needed += formula_columns(options)
    for name in needed:
        columns.setdefault(name, "text" if name == index else None)
    for name in options.policy.forbidden if options.policy and not keep_others else []:
        columns.setdefault(name, "text")  # only to show that it is not misspelt
    refined = partial(_expected, adapters, y, options, index)
    return Expected(columns, frozenset(columns.keys() - needed), levels, keep_others, refined)


def _type(inputs: Inputs, key: str) -> ColumnType | None:
    if key in inputs.types:
        return _TYPES.get(inputs.types[key])
    if inputs.known_levels.get(key):
        return None  # the levels tell
    return "code" if key in inputs.coded else "number" if key in inputs.numeric else None


def _names(inputs: Inputs) -> list[str]:
    """Names that LightGBM may have respelt cannot be looked for in a header."""
    names = inputs.names or []
    return [] if inputs.spaces_as_underscores and any("_" in name for name in names) else names
