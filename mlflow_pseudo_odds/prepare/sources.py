"""Whatever is passed as data becomes a table: a frame, an array, a file or a Spark DataFrame."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mlflow_pseudo_odds.data.expected import ColumnType, Expected
from mlflow_pseudo_odds.data.table import Table, as_table
from mlflow_pseudo_odds.models.adapters.base import Adapter
from mlflow_pseudo_odds.models.inputs import Inputs
from mlflow_pseudo_odds.models.pipelines import library
from mlflow_pseudo_odds.options import Options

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


def table_of(data: Any, y: Any, adapters: list[Adapter], options: Options) -> Table:
    if isinstance(data, str | os.PathLike):
        data = DataFile(Path(data))
    if isinstance(data, DataFile):
        from mlflow_pseudo_odds.data.files import Spelling, read_table

        expected = _expected(adapters, y, options)
        data = read_table(
            data.path, expected, Spelling(**data.spelling), options.max_rows, options.seed
        )
    elif library(data) == "pyspark":
        from mlflow_pseudo_odds.data.spark import sample

        data = sample(data, y, options)
    return adapters[0].inputs.name_columns(as_table(data))


def _expected(adapters: list[Adapter], y: Any, options: Options) -> Expected:
    """The models say which columns a file must have, and of what types."""
    columns: dict[str, ColumnType | None] = {}
    levels: dict[str, list[object]] = {}
    needed: set[str] = set()
    for inputs in reversed([adapter.inputs for adapter in adapters]):
        names = _names(inputs)
        columns |= {n: _TYPES.get(inputs.types.get(n, ""), columns.get(n)) for n in names}
        levels |= inputs.known_levels
        needed |= set(names) - inputs.optional
    for name in (y, options.sample_weights, options.by):
        if isinstance(name, str):
            columns.setdefault(name, None)
            needed.add(name)
    if isinstance(y, str) and adapters[0].classes:
        levels[y] = adapters[0].classes
    keep_others = not all(_names(adapter.inputs) for adapter in adapters)
    return Expected(columns, frozenset(columns.keys() - needed), levels, keep_others)


def _names(inputs: Inputs) -> list[str]:
    """Names that LightGBM may have respelt cannot be looked for in a header."""
    names = inputs.names or []
    return [] if inputs.spaces_as_underscores and any("_" in name for name in names) else names
