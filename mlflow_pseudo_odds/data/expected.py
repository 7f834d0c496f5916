"""What a model says about the table that it needs, which is how a file gets read."""

from dataclasses import dataclass, field
from typing import Literal

ColumnType = Literal["integer", "number", "boolean", "text", "datetime"]


@dataclass(frozen=True)
class Expected:
    columns: dict[str, ColumnType | None] = field(default_factory=dict)
    """Names to find in the header, with the model's type where it has one."""
    optional: frozenset[str] = frozenset()
    """Those of `columns` that the file may lack."""
    levels: dict[str, list[object]] = field(default_factory=dict)
    """The levels that a column's fitted encoder knows, or the classes of the target."""
    keep_others: bool = False
    """The model does not name its inputs, so every column of the file is needed."""
