"""The data as it was given, in one shape."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    name: str | None = None
    drawn_from: int | None = None
    """Set when `frame` is already a shuffled draw from a larger table, to that table's length."""
