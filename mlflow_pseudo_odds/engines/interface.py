"""The one question that every engine answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats, Mask, Positions

EngineName = Literal["trees", "linear", "encoded", "model"]
Selected = slice | Positions  # of a frame's rows
ALL = slice(None)


class Unsupported(Exception):
    """A fast engine cannot take this model. The message says why, and is stored."""


class Derived(Protocol):
    """A column that is computed from others."""

    @property
    def name(self) -> str: ...

    @property
    def inputs(self) -> Sequence[str]: ...

    def compute(self, frame: pd.DataFrame) -> pd.Series: ...


@dataclass(frozen=True)
class Sweep:
    """Values to try in some columns, with the rest of each row held as it is."""

    values: pd.DataFrame
    """A row for each value, and a column for each of the table's columns that it sets."""
    shared: int
    """The first so many values are tried in every row. Rows pick from the others."""
    picked: int = 0
    """How many values each row picks: none, or two."""
    derived: tuple[Derived, ...] = ()
    """Recomputed from each changed row, in order, after the values are set."""


@dataclass(frozen=True)
class Picks:
    """What the rows of one chunk ask of a sweep. A row's *slots* are the shared, then its picks."""

    positions: Positions
    """(row, pick): positions in the sweep's values."""
    wanted: Mask | None = None
    """(row, slot): an engine may leave any finite number in the others. None wants all."""

    @classmethod
    def none(cls, rows: int) -> "Picks":
        return cls(np.empty((rows, 0), np.intp))

    def slots(self, shared: int) -> Positions:
        """(row, slot): positions in the sweep's values."""
        every_row = np.broadcast_to(np.arange(shared), (len(self.positions), shared))
        return np.hstack([every_row, self.positions])


class Scores(NamedTuple):
    unchanged: Floats
    """(row, output)"""
    swept: Callable[[int], Floats]
    """For a sweep's position, (row, slot, output). Safe to call from any thread.

    It is best the transpose of a C array: the statistics run along the rows, twice as fast so.
    """

    def then(self, function: Callable[[Floats], Floats]) -> "Scores":
        return Scores(function(self.unchanged), lambda position: function(self.swept(position)))


class Scorer(Protocol):
    def __call__(
        self, frame: pd.DataFrame, picks: Sequence[Picks | None], part: Selected = ALL
    ) -> Scores:
        """Score some of a frame's rows. None in place of picks skips that sweep.

        Calls on parts of one frame share the work of encoding it.
        """


class Engine(Protocol):
    @property
    def name(self) -> EngineName: ...

    @property
    def width(self) -> int:
        """The numbers that it holds for each row, besides the scores."""

    def prepare(self, sweeps: Sequence[Sweep]) -> Scorer:
        """Do the work that all chunks of rows share."""
