"""What sweeps do to the columns of one chunk, at any place between the table and the scores."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from mlflow_pseudo_odds.arrays import Positions
from mlflow_pseudo_odds.engines.blocks import Block, Column, Edit, Remembering
from mlflow_pseudo_odds.engines.interface import Picks, Scores


class Values(Remembering):
    """What one column is for each of a sweep's values. Every chunk shares what is made of it."""

    def __init__(self, column: Column) -> None:
        self.column = column


class Cells(NamedTuple):
    """The wanted (row, slot) pairs, row by row."""

    rows: Positions
    values: Positions
    """Positions in the sweep's values."""


@dataclass(frozen=True)
class Asked:
    """What one chunk's rows ask of a sweep."""

    count: int
    """Of the sweep's values."""
    shared: int
    picks: Picks

    @property
    def shape(self) -> tuple[int, int]:
        """(row, slot)"""
        return len(self.picks.positions), self.shared + self.picks.positions.shape[1]

    @cached_property
    def cells(self) -> Cells:
        values = self.wanted(self.picks.slots(self.shared))
        if self.picks.wanted is None:
            return Cells(np.repeat(np.arange(self.shape[0]), self.shape[1]), values)
        return Cells(np.flatnonzero(self.picks.wanted) // self.shape[1], values)

    def wanted(self, table: Any) -> Any:
        """From (row, slot, ...) to (cell, ...)."""
        if self.picks.wanted is None:
            return table.reshape(-1, *table.shape[2:])
        return table[self.picks.wanted]

    def spread(self, of_cells: Any, of_rows: Any) -> Any:
        """From (cell, ...) to (row, slot, ...), with the row's own where no cell is wanted."""
        if self.picks.wanted is None:
            return of_cells.reshape(*self.shape, *of_cells.shape[1:])
        table = np.repeat(of_rows[:, None], self.shape[1], axis=1)
        table[self.picks.wanted] = of_cells
        return table


@dataclass(frozen=True)
class Move:
    """The columns that one sweep changes, by position."""

    asked: Asked
    alike: Mapping[int, Values]
    """These take the same values in every row."""
    varied: Mapping[int, Column]
    """These have a value for each cell."""

    @property
    def columns(self) -> list[int]:
        return [*self.alike, *self.varied]

    def edits(self, cells: Any, start: int = 0) -> list[Edit]:
        """For some of the cells, as rows from `start` on."""
        values = self.asked.cells.values[cells]
        alike = [Edit(c, start, each.column.take(values)) for c, each in self.alike.items()]
        return alike + [Edit(c, start, each[cells].copy()) for c, each in self.varied.items()]

    def renumbered(self, places: Mapping[int, list[int]]) -> "Move":
        """With each column at its places in another table, if it has any."""

        def placed(columns: Mapping[int, Any]) -> dict[int, Any]:
            return {new: each for old, each in columns.items() for new in places.get(old, ())}

        return Move(self.asked, placed(self.alike), placed(self.varied))


Moves = Mapping[int, Move]  # by the sweep's position


class Mark(NamedTuple):
    """A number for each of a sweep's rising values, which changes where the model may change and
    never comes back. None if the model may change anywhere."""

    sweep: int
    numbers: Column | None


class Part(Protocol):
    """Scores rows for a model or a piece of one: a pipeline, a wrapper or a final estimator."""

    @property
    def width(self) -> int:
        """The numbers that it holds for each row, besides the scores."""

    def score(self, rows: Block, moves: Moves) -> Scores: ...

    def marks(self, moves: Moves) -> Iterator[Mark]: ...


def anywhere(moves: Moves) -> Iterator[Mark]:
    return (Mark(sweep, None) for sweep, move in moves.items() if move.columns)


def gathered(*groups: tuple[Iterable[int], Scores]) -> Scores:
    """The scores of several groups of sweeps on the same rows."""
    source = {sweep: scores for sweeps, scores in groups for sweep in sweeps}
    return Scores(groups[0][1].unchanged, lambda sweep: source[sweep].swept(sweep))
