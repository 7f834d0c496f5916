"""Laying moves out for the compiled walk, and running it on threads."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.engines.blocks import Block, Column
from mlflow_pseudo_odds.engines.interface import Picks, Scores
from mlflow_pseudo_odds.engines.moves import Asked, Mark, Move, Moves, Values
from mlflow_pseudo_odds.engines.reading import Reading
from mlflow_pseudo_odds.engines.trees import kernel
from mlflow_pseudo_odds.engines.trees.nodes import Forest
from mlflow_pseudo_odds.engines.workers import Workers

TASK_ROWS = 4 * kernel.BLOCK
PROBED_COLUMNS = 16
PROBED_ROWS = 4


@dataclass(frozen=True)
class _Tested:
    """A move as the nodes test it, by the forest's own numbers for its columns."""

    asked: Asked
    alike: dict[int, Floats]
    """(value,)"""
    varied: dict[int, Floats]
    """(row, slot)"""
    start: int
    """Of its slots, among all the moves'."""


@dataclass(frozen=True)
class _Piece:
    """As much of a move as one mask holds."""

    move: _Tested
    shared: slice
    picked: int


class Walked:
    def __init__(self, forest: Forest, reading: Reading, workers: Workers) -> None:
        self._forest = forest
        self._reading = reading
        self._workers = workers
        self._places = {column: place for place, column in enumerate(forest.columns)}
        self.width = len(forest.columns)

    def score(self, rows: Block, moves: Moves) -> Scores:
        matrix = rows.once(self, lambda: self._matrix(rows))
        starts = np.cumsum([0, *(move.asked.shape[1] for move in moves.values())]).tolist()
        tested = {
            sweep: self._tested(move, matrix, start)
            for (sweep, move), start in zip(moves.items(), starts, strict=False)
        }
        passes = _passes([piece for move in tested.values() for piece in _pieces(move)])
        layouts = self._workers.map(self._lay_out, passes)
        unchanged = np.empty((rows.count, len(self._forest.base)))
        scores = np.empty((rows.count, starts[-1], len(self._forest.base)))

        def run(part: slice) -> None:
            values = np.zeros((len(unchanged[part]), self.width + 1, 3))
            values[:, :-1, 0] = matrix[part]
            for pieces, layout in zip(passes, layouts, strict=True):
                varied = _fill(values, pieces, part)
                kernel.walk(self._forest, layout, values, varied, unchanged[part], scores[part])

        size = min(TASK_ROWS, -(-rows.count // self._workers.threads))
        self._workers.map(run, [slice(s, s + size) for s in range(0, rows.count, size)])
        spans = {s: slice(m.start, m.start + m.asked.shape[1]) for s, m in tested.items()}
        return Scores(unchanged, lambda sweep: scores[:, spans[sweep]])

    def marks(self, moves: Moves) -> Iterator[Mark]:
        for sweep, move in moves.items():
            for column in move.alike.keys() & self._places.keys():
                place = self._places[column]
                values = self._reading.column(column, move.alike[column].column)
                ranks = np.where(np.isnan(values), -1, np.searchsorted(self._cuts[place], values))
                yield Mark(sweep, None if place in self._forest.codes else ranks)

    def at_thresholds(self, rows: Block) -> Moves:
        """More moves for a probe, to show a library that rounds its input in another way.

        They straddle the splits that most rows reach, where the numbers are largest.
        """
        forest, random = self._forest, np.random.default_rng(0)
        first = forest.nodes["children"][forest.roots].ravel()
        nodes = np.concatenate([forest.roots, first, forest.nodes["children"][first].ravel()])
        nodes = nodes[~forest.nodes["is_leaf"][nodes] & (forest.nodes["levels"][nodes] < 0)]
        nodes = nodes[np.isfinite(forest.thresholds(nodes))]
        places, thresholds = forest.nodes["column"][nodes], forest.thresholds(nodes)
        largest = dict.fromkeys(places[np.argsort(-abs(thresholds))].tolist())
        moves = {}
        for place in [p for p in largest if forest.columns[p] < rows.width][:PROBED_COLUMNS]:
            column = forest.columns[place]
            dtype = rows.columns[column].dtype
            if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
                values = _around(thresholds[places == place][:2], dtype)
                wanted = np.zeros((rows.count, len(values)), bool)
                wanted[random.integers(rows.count, size=PROBED_ROWS)] = True
                asked = Asked(len(values), Picks(Picks.none(rows.count).positions, wanted))
                moves[-1 - place] = Move(asked, {column: Values(values)}, {})
        return moves

    @cached_property
    def _cuts(self) -> list[Floats]:
        """Each column's thresholds, rising."""
        places = self._forest.nodes["column"]
        order = np.argsort(places, kind="stable")
        parts = np.split(order, np.searchsorted(places[order], np.arange(self.width) + 1))
        return [np.unique(self._forest.thresholds(part)) for part in parts[:-1]]

    def _matrix(self, rows: Block) -> Floats:
        matrix = self._reading.matrix(rows, self._forest.columns)
        for place in self._forest.codes:
            matrix[:, place] = self._forest.as_tested(place, matrix[:, place])
        return matrix

    def _tested(self, move: Move, matrix: Floats, start: int) -> _Tested:
        def tested(columns: Any) -> Iterator[tuple[int, Floats]]:
            for column, values in columns:
                if (place := self._places.get(column)) is not None:
                    yield place, self._forest.as_tested(place, self._reading.column(column, values))

        alike = dict(tested((column, values.column) for column, values in move.alike.items()))
        varied = {p: move.asked.spread(v, matrix[:, p]) for p, v in tested(move.varied.items())}
        return _Tested(move.asked, alike, varied, start)

    def _lay_out(self, pieces: list[_Piece]) -> tuple[Any, ...]:
        owners = np.full(self.width + 1, len(pieces), np.uint16)
        values = np.zeros((self.width + 1, kernel.SHARED))
        records = []
        edges = 0
        for position, piece in enumerate(pieces):
            move, shared = piece.move, piece.shared.stop - piece.shared.start
            owners[[*move.alike, *move.varied]] = position
            for place, own in move.alike.items():
                values[place, :shared] = own[piece.shared]
            slots = 2 ** (shared + piece.picked) - 1
            records.append((shared, slots, edges, move.start + piece.shared.start))
            edges += shared + 3  # one more for the end of the last run, and the two picks
        table = np.array([*records, (0, 0, edges, 0)], kernel.PIECE)
        layout = (owners, np.empty(len(self._forest.nodes), np.uint64), table)
        kernel.fill_masks(self._forest.nodes, self._forest.members, layout, values)
        return layout


def _pieces(move: _Tested) -> Iterator[_Piece]:
    shared = move.asked.shared
    for first in range(0, shared, kernel.SHARED):
        last = min(first + kernel.SHARED, shared)
        yield _Piece(move, slice(first, last), (move.asked.shape[1] - shared) * (last == shared))


def _passes(pieces: list[_Piece]) -> list[list[_Piece]]:
    """One walk over the trees serves all the pieces that share no column."""
    passes: list[tuple[list[_Piece], set[int]]] = [([], set())]
    for piece in pieces:
        own = {*piece.move.alike, *piece.move.varied}
        found = next((each for each in passes if each[1].isdisjoint(own)), None)
        if found is None:
            passes.append(found := ([], set()))
        found[0].append(piece)
        found[1].update(own)
    return [pieces for pieces, _ in passes]


def _fill(values: Floats, pieces: list[_Piece], part: slice) -> tuple[Any, Floats] | None:
    """Put some rows' picks in `values`, and give their own shared values, if they have any."""
    varied = {}
    for piece in pieces:
        move = piece.move
        varied |= {place: own[part, piece.shared] for place, own in move.varied.items()}
        if piece.picked:
            for place, own in move.alike.items():
                values[:, place, 1:] = own[move.asked.picks.positions[part]]
            for place, own in move.varied.items():
                values[:, place, 1:] = own[part, move.asked.shared :]
    if not varied:
        return None
    numbers = np.full(values.shape[1], -1, np.int32)
    numbers[list(varied)] = range(len(varied))
    table = np.zeros((len(values), len(varied), 64))
    for number, own in enumerate(varied.values()):
        table[:, number, : own.shape[1]] = own
    return numbers, table


def _around(thresholds: Floats, dtype: Any) -> Column:
    if dtype.kind == "f":
        at = thresholds.astype(dtype)
        return np.concatenate([np.nextafter(at, -np.inf), at, np.nextafter(at, np.inf)])
    at = np.floor(thresholds)
    return np.concatenate([at, at + 1]).clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
