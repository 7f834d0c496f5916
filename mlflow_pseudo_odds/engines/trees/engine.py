"""Scoring moves on a tree ensemble: rows and values are read as its splits test them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.engines.blocks import Block, Column
from mlflow_pseudo_odds.engines.interface import Picks, Scores
from mlflow_pseudo_odds.engines.moves import Asked, Mark, Move, Moves, Values
from mlflow_pseudo_odds.engines.reading import Reading
from mlflow_pseudo_odds.engines.trees.walk import Alike, Tested, Walk

PROBED_COLUMNS = 16
PROBED_ROWS = 4


class Walked:
    def __init__(self, walk: Walk, reading: Reading) -> None:
        self._walk = walk
        self._splits = walk.splits
        self._reading = reading
        self._places = {column: place for place, column in enumerate(walk.splits.columns)}
        self.width = len(self._places)

    def score(self, rows: Block, moves: Moves) -> Scores:
        matrix = rows.once(self, lambda: self._matrix(rows))

        def tested(move: Move) -> Tested:
            varied = self._tested(move.varied.items())
            spread = {p: move.asked.spread(own, matrix[:, p]) for p, own in varied.items()}
            return Tested(move.asked, self._alike(move), spread)

        return self._walk.score(matrix, {sweep: tested(move) for sweep, move in moves.items()})

    def marks(self, moves: Moves) -> Iterator[Mark]:
        for sweep, move in moves.items():
            for place, values in self._tested((c, v.column) for c, v in move.alike.items()).items():
                lacks_order = place in self._splits.codes or self._reading.zero_is_missing
                yield Mark(sweep, None if lacks_order else self._splits.ranks(place, values))

    def at_thresholds(self, rows: Block) -> Moves:
        """More moves for a probe, to show a library that rounds its input in another way.

        They straddle the splits that most rows reach, where the numbers are largest.
        """
        columns, random = self._splits.columns, np.random.default_rng(0)
        places, cuts = self._splits.first_splits()
        largest = dict.fromkeys(places[np.argsort(-abs(cuts))].tolist())
        moves = {}
        for place in [p for p in largest if columns[p] < rows.width][:PROBED_COLUMNS]:
            column = columns[place]
            dtype = rows.columns[column].dtype
            if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
                values = _around(cuts[places == place][:2], dtype)
                wanted = np.zeros((rows.count, len(values)), bool)
                wanted[random.integers(rows.count, size=PROBED_ROWS)] = True
                asked = Asked(
                    len(values), len(values), replace(Picks.none(rows.count), wanted=wanted)
                )
                moves[-1 - place] = Move(asked, {column: Values(values)}, {})
        return moves

    def _matrix(self, rows: Block) -> Floats:
        matrix = self._reading.matrix(rows, self._splits.columns)
        for place in self._splits.recoded:
            matrix[:, place] = self._splits.as_tested(place, matrix[:, place])
        return matrix

    def _alike(self, move: Move) -> Alike:
        """The same as for the last chunk, unless unknown code has made new values."""
        first, *others = [*move.alike.values()] or [Values(None)]
        source = (list(move.alike), others)
        if self not in first.made or first.made[self][0] != source:
            values = self._tested((column, own.column) for column, own in move.alike.items())
            ranks = [self._splits.ranks(place, own) for place, own in values.items()]
            first.made[self] = (source, Alike(values, ranks, move.asked.count))
        return first.made[self][1]

    def _tested(self, columns: Iterable[tuple[int, Column]]) -> dict[int, Floats]:
        return {
            place: self._splits.as_tested(place, self._reading.column(column, values))
            for column, values in columns
            if (place := self._places.get(column)) is not None
        }


def _around(cuts: Floats, dtype: Any) -> Column:
    if dtype.kind == "f":
        at = cuts.astype(dtype)
        return np.concatenate([np.nextafter(at, -np.inf), at, np.nextafter(at, np.inf)])
    at = np.floor(cuts)
    return np.concatenate([at, at + 1]).clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
