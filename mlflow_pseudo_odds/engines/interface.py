"""The one question that every engine answers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mlflow_pseudo_odds.arrays import Floats

EngineName = Literal["trees", "linear", "encoded", "model"]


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

    positions: NDArray[np.intp]
    """(row, pick): positions in the sweep's values."""
    wanted: NDArray[np.bool_] | None = None
    """(row, slot): an engine may leave any finite number in the others. None wants all."""

    @classmethod
    def none(cls, rows: int) -> "Picks":
        return cls(np.empty((rows, 0), np.intp))

    def slots(self, shared: int) -> NDArray[np.intp]:
        """(row, slot): positions in the sweep's values."""
        every_row = np.broadcast_to(np.arange(shared), (len(self.positions), shared))
        return np.hstack([every_row, self.positions])


class Scores(NamedTuple):
    unchanged: Floats
    """(row, output)"""
    swept: Callable[[int], Floats]
    """For a sweep's position, (row, slot, output). Safe to call from any thread."""


Scorer = Callable[[pd.DataFrame, Sequence[Picks]], Scores]


class Engine(Protocol):
    name: EngineName
    width: int
    """The numbers that it holds for each row, besides the scores."""

    def prepare(self, sweeps: Sequence[Sweep]) -> Scorer:
        """Do the work that all chunks of rows share."""


def layers(columns: Iterable[Iterable[object]]) -> list[list[int]]:
    """Group positions so that no two in a group share a column, and one pass serves them all."""
    groups: list[tuple[list[int], set[object]]] = []
    for position, own in enumerate(map(set, columns)):
        group = next((group for group in groups if group[1].isdisjoint(own)), None)
        if group is None:
            groups.append(group := ([], set()))
        group[0].append(position)
        group[1].update(own)
    return [positions for positions, _ in groups]
