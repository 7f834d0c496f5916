"""Columns that are computed from others."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Derived:
    name: str
    inputs: tuple[str, ...]
    words: str
    """What it is, as in "the square of age" or "debt / income"."""
    function: Callable[[pd.DataFrame], Any]
    dtype: Any

    def compute(self, frame: pd.DataFrame) -> pd.Series:
        """The column for these rows, in its own dtype and with their index."""
        return pd.Series(self.function(frame), frame.index, self.dtype, self.name)


@dataclass(frozen=True)
class Link:
    """Columns that fix one another, with no evident leader: bands, or a formula of two."""

    columns: tuple[str, ...]
    words: str
    """As in "dti is debt / income" or "age_band is bands of age"."""
    expression: str | None
    """What `derived` could give for the first column. None for bands."""
