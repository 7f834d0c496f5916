"""What a model says about the table that it needs, which is how a file gets read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

ColumnType = Literal["integer", "number", "boolean", "text", "datetime", "code"]
"""A code is a level: a number if it is spelt as numbers are printed, or else text."""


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
    given_header: Callable[[list[str]], "Expected"] | None = None
    """Adds the types of a model that knows its columns by position, or by respelt names."""

    def of(self, header: list[str]) -> "Expected":
        return self.given_header(header) if self.given_header else self

    @property
    def required(self) -> list[str]:
        return [name for name in self.columns if name not in self.optional]

    def type_of(self, name: str) -> ColumnType | None:
        """The model's type, or else text where it knows the column's levels as text."""
        has_text_levels = any(isinstance(level, str) for level in self.levels.get(name, []))
        return self.columns.get(name) or ("text" if has_text_levels else None)
