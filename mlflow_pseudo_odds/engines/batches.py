"""For any model: call it on the changed rows in a few large batches, and on repeats once."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.engines.blocks import MOST_VALUES, Block, Column, Edit, joined
from mlflow_pseudo_odds.engines.interface import Scores
from mlflow_pseudo_odds.engines.moves import Mark, Move, Moves, anywhere
from mlflow_pseudo_odds.engines.workers import Workers

BATCH_ROWS = 25_000
SMALL_BATCH_ROWS = 4_000  # a network's layers then fit in the processor's caches
LONG_JOB_ROWS = 500_000
REMOTE_BATCH_ROWS = 100_000
FEWEST_REPEATS = 0.005  # of the rows to score
HASH_COST = 20  # of looking a cell's key up, in passes over a value

Keys = NDArray[np.uint64]


@dataclass(frozen=True)
class _Changes:
    """Rows to score: some of a move's cells, or with no move, some of the rows as they are."""

    move: Move | None
    cells: Positions

    @property
    def rows(self) -> Positions:
        return self.cells if self.move is None else self.move.asked.cells.rows[self.cells]

    def __getitem__(self, part: slice) -> "_Changes":
        return _Changes(self.move, self.cells[part])


@dataclass(frozen=True)
class Called:
    predict: Callable[[Any], Floats]
    width: int
    workers: Workers
    reads_index: bool
    """Rows with equal values may then have different scores."""
    is_remote: bool = False
    shows_progress: bool = False

    def score(self, rows: Block, moves: Moves) -> Scores:
        keys = _RowKeys(rows, moves, self.reads_index)
        own_answer, distinct = _distinct(keys.unchanged)

        def ask(sweep: int) -> tuple[_Changes, Positions]:
            """A move's new rows, and each cell's answer among the unchanged rows and the new."""
            # The unchanged rows go first, so that a row set to its own value is not scored again.
            every = np.concatenate([keys.unchanged[distinct], keys.of(sweep)])
            numbers, new = (
                [np.arange(len(every))] * 2 if _hardly_repeat(every) else _distinct(every)
            )
            changes = _Changes(moves[sweep], new[len(distinct) :] - len(distinct))
            return changes, numbers[len(distinct) :]

        cells = max((len(move.asked.cells.rows) for move in moves.values()), default=0)
        asked = dict(zip(moves, self.workers.map(ask, moves, HASH_COST * cells), strict=True))
        changes = [_Changes(None, distinct), *(change for change, _ in asked.values())]
        unchanged, *new = self._call(rows, changes)
        changed = dict(zip(moves, new, strict=True))
        # The scores may outlive the chunk, so they keep nothing of its moves.
        answers = {s: moves[s].asked.spread(own, own_answer) for s, (_, own) in asked.items()}

        def swept(sweep: int) -> Floats:
            return np.concatenate([unchanged, changed[sweep]]).T.take(answers[sweep].T, axis=1).T

        return Scores(unchanged[own_answer], swept)

    def probed(self, rows: Block, moves: Moves) -> Scores:
        """Like `score`, for so few cells that looking for repeats costs more than it spares."""
        changes = [_Changes(move, np.arange(len(move.asked.cells.rows))) for move in moves.values()]
        unchanged, *new = self._call(rows, [_Changes(None, np.arange(rows.count)), *changes])
        of_cells = dict(zip(moves, new, strict=True))
        return Scores(unchanged, lambda s: moves[s].asked.spread(of_cells[s], unchanged))

    def marks(self, moves: Moves) -> Iterator[Mark]:
        return anywhere(moves)

    def _call(self, rows: Block, changes: list[_Changes]) -> list[Floats]:
        ends = np.cumsum([len(change.cells) for change in changes])
        most = min(REMOTE_BATCH_ROWS if self.is_remote else BATCH_ROWS, MOST_VALUES // rows.width)
        is_long = ends[-1] > LONG_JOB_ROWS and not self.is_remote
        sizes = _quicker_of(most, SMALL_BATCH_ROWS) if is_long else repeat(max(most, 1))
        scored, done = np.empty((0, 0)), 0
        for batch in _batches(changes, sizes):
            own = self.predict(_assemble(rows, batch))
            scored = scored if done else np.empty((ends[-1], own.shape[1]))
            # A batch with fewer outputs must fail, and not be broadcast.
            scored[done : done + len(own)] = own.reshape(len(own), scored.shape[1])
            done += len(own)
            if self.shows_progress:
                self.workers.advance(rows.count * len(own) / ends[-1])
        return np.split(scored, ends[:-1])


def _quicker_of(large: int, small: int) -> Iterator[int]:
    """Batch sizes: each a few times, timed, then the small one only if it is clearly quicker.

    The small go first. A large batch may wake threads of BLAS, which slow the next few calls.
    """
    per_row = dict.fromkeys((min(small, large), large), np.inf)
    for size in [min(per_row)] * 6 + [large] * 3:
        start = time.perf_counter()
        yield size
        per_row[size] = min(per_row[size], (time.perf_counter() - start) / size)
    yield from repeat(min(per_row) if per_row[min(per_row)] < 0.97 * per_row[large] else large)


def _assemble(rows: Block, batch: list[_Changes]) -> Any:
    edits: list[Edit] = []
    start = 0
    for change in batch:
        edits += [] if change.move is None else change.move.edits(change.cells, start)
        start += len(change.cells)
    return rows.changed(np.concatenate([change.rows for change in batch]), edits)


def _hardly_repeat(keys: Keys) -> bool:
    """Finding out is far quicker than numbering them."""
    ranked = np.sort(keys)
    return bool(np.count_nonzero(ranked[1:] == ranked[:-1]) < FEWEST_REPEATS * len(keys))


def _distinct(keys: Keys) -> tuple[Positions, Positions]:
    """Each key's number in order of appearance, and a position of each number."""
    numbers, distinct = pd.factorize(keys)
    example = np.empty(len(distinct), np.intp)
    example[numbers] = np.arange(len(keys))
    return numbers, example


def _batches(changes: list[_Changes], sizes: Iterator[int]) -> Iterator[list[_Changes]]:
    batch: list[_Changes] = []
    room = next(sizes)
    for change in changes:
        while len(change.cells):
            batch.append(change[:room])
            change = change[room:]
            room -= len(batch[-1].cells)
            if not room:
                yield batch
                batch = []
                room = next(sizes)
    if batch:
        yield batch


class _RowKeys:
    """A row's key is the sum of its values' hashes, so changing a column is a subtraction."""

    def __init__(self, rows: Block, moves: Moves, all_differ: bool) -> None:
        self._moves = moves
        given: dict[int, dict[int, Column]] = defaultdict(dict)
        for sweep, move in moves.items():
            for column, values in move.alike.items():
                given[column][sweep] = values.column
            for column, of_cells in move.varied.items():
                given[column][sweep] = of_cells
        self._own: list[Keys] = []
        self._given: dict[tuple[int, int], Keys] = {}
        for position, own in enumerate(rows.columns):
            parts = [own, *given[position].values()]
            ends = np.cumsum([len(part) for part in parts])
            first, *others = np.split(_hashes(joined(parts), position), ends[:-1])
            self._own.append(first)
            self._given |= {(s, position): h for s, h in zip(given[position], others, strict=True)}
        labels = np.arange(rows.count) * all_differ
        self.unchanged: Keys = sum(self._own, pd.util.hash_array(labels))

    def of(self, sweep: int) -> Keys:
        """(cell,)"""
        move = self._moves[sweep]
        held = self.unchanged - sum((self._own[column] for column in move.columns), np.uint64(0))
        keys = held.take(move.asked.cells.rows)
        if move.alike:
            keys += sum(self._given[sweep, c] for c in move.alike)[move.asked.cells.values]  # type: ignore[index]
        for column in move.varied:
            keys += self._given[sweep, column]
        return keys


def _hashes(values: Column, column: int) -> Keys:
    salt = np.uint64((column + 1) * 0x9E3779B97F4A7C15 % 2**64)
    return pd.util.hash_array(_codes(values).astype(np.uint64) + salt)


def _codes(values: Column) -> Any:
    """Whole numbers that are equal only for equal values."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf" and values.itemsize <= 8:
        return values.view(f"u{values.itemsize}")
    try:
        codes = pd.factorize(values)[0]
    except (TypeError, NotImplementedError):  # lists and the like are never taken for equal
        codes = np.arange(len(values))
    if values.dtype.name == "object":  # a model may tell None from NaN
        gaps = np.flatnonzero(codes < 0)
        codes[gaps] -= np.array([value is None for value in values[gaps]], bool)
    return codes
