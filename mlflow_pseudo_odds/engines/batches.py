"""The engine for any model: call it on each distinct changed row once, in a few large batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mlflow_pseudo_odds.engines.interface import EngineName, Floats, Picks, Scorer, Scores, Sweep
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.models.predictor import Predictor

BATCH_ROWS = 25_000  # more makes a network's layers outgrow the caches
REMOTE_BATCH_ROWS = 100_000
BATCH_VALUES = 4_000_000

Positions = NDArray[np.intp]


class ModelEngine:
    name: EngineName = "model"

    def __init__(self, predictor: Predictor, workers: Workers) -> None:
        self._layout = predictor.layout
        batch_rows = REMOTE_BATCH_ROWS if predictor.is_remote else BATCH_ROWS
        self._score = partial(score_in_batches, predictor.scores, batch_rows, workers)
        self.width = len(self._layout.columns)

    def prepare(self, sweeps: Sequence[Sweep]) -> Scorer:
        cast = [Sweep(self._layout.cast(s.values), s.shared, s.picked) for s in sweeps]
        return lambda rows, picks: self._score(self._layout.cast(rows), cast, picks)


@dataclass(frozen=True)
class _Changes:
    """Rows to score: each is one of the chunk's, with a sweep's columns set to one value."""

    sweep: int | None
    rows: Positions
    values: Positions

    def __getitem__(self, part: slice) -> "_Changes":
        return _Changes(self.sweep, self.rows[part], self.values[part])


def score_in_batches(
    score: Callable[[pd.DataFrame], Floats],
    batch_rows: int,
    workers: Workers,
    rows: pd.DataFrame,
    sweeps: Sequence[Sweep],
    picks: Sequence[Picks],
) -> Scores:
    pool = _Pool(rows, sweeps)
    own_answer, distinct = _distinct(pool.row_keys)

    def ask(position: int) -> tuple[_Changes, Positions]:
        """A sweep's new rows, and each slot's answer among the unchanged rows and the new."""
        slots, wanted = picks[position].slots(sweeps[position].shared), picks[position].wanted
        keys = pool.keys(position, slots)
        if wanted is not None:
            keys = np.where(wanted, keys, pool.row_keys[:, None])
        # The unchanged rows go first, so that a row set to its own value is not scored again.
        answers, new = _distinct(np.concatenate([pool.row_keys[distinct], keys.ravel()]))
        answers, new = answers[len(distinct) :], new[len(distinct) :] - len(distinct)
        return _Changes(position, new // slots.shape[1], slots.ravel()[new]), answers

    asked = workers.map(ask, range(len(sweeps)))
    changes = [_Changes(None, distinct, distinct), *(change for change, _ in asked)]
    ends, scored = np.cumsum([len(change.rows) for change in changes]), []
    for batch in _batches(changes, max(min(batch_rows, BATCH_VALUES // rows.shape[1]), 1)):
        scored.append(score(pool.assemble(batch)))
        workers.advance(len(rows) * len(scored[-1]) / ends[-1])
    unchanged, *changed = np.split(np.concatenate(scored), ends[:-1])

    def swept(position: int) -> Floats:
        known = np.concatenate([unchanged, changed[position]])
        return known.take(asked[position][1], axis=0).reshape(len(rows), -1, known.shape[1])

    return Scores(unchanged[own_answer], swept)


def _distinct(keys: NDArray[np.uint64]) -> tuple[Positions, Positions]:
    """Each key's number in order of appearance, and a position of each number."""
    numbers, distinct = pd.factorize(keys)
    example = np.empty(len(distinct), np.intp)
    example[numbers] = np.arange(len(keys))
    return numbers, example


def _batches(changes: list[_Changes], size: int) -> Iterator[list[_Changes]]:
    batch, room = [], size
    for change in changes:
        while len(change.rows):
            batch.append(change[:room])
            change, room = change[room:], room - len(batch[-1].rows)
            if not room:
                yield batch
                batch, room = [], size
    if batch:
        yield batch


class _Pool:
    """Each column's values in the rows, then in the sweeps, from which any changed row is taken."""

    def __init__(self, rows: pd.DataFrame, sweeps: Sequence[Sweep]) -> None:
        self._count, self._names = len(rows), rows.columns
        parts: dict[Any, list[Any]] = {name: [column.array] for name, column in rows.items()}
        self._spans: list[dict[Any, slice]] = [{} for _ in sweeps]
        for spans, sweep in zip(self._spans, sweeps, strict=True):
            for name, column in sweep.values.items():
                start = sum(map(len, parts[name]))
                spans[name] = slice(start, start + len(column))
                parts[name].append(column.array)
        self._columns = {name: type(p[0])._concat_same_type(p) for name, p in parts.items()}
        self._hashes = {
            name: _hashes(c, salt) for salt, (name, c) in enumerate(self._columns.items())
        }
        # A row's key is the sum of its values' hashes, so changing a column is a subtraction.
        self.row_keys: Any = sum(hashes[: self._count] for hashes in self._hashes.values())
        self._dtypes = dict(rows.dtypes.items())
        dtype, *others = set(self._dtypes.values())
        is_matrix = not others and isinstance(dtype, np.dtype) and dtype.kind in "iuf"
        self._matrix = np.ascontiguousarray(rows.to_numpy()) if is_matrix else None

    def keys(self, sweep: int, slots: Positions) -> NDArray[np.uint64]:
        held = self.row_keys.copy()
        given = np.zeros(slots.max() + 1, np.uint64)
        for name, span in self._spans[sweep].items():
            held -= self._hashes[name][: self._count]
            given += self._hashes[name][span][: len(given)]
        return held[:, None] + given[slots]

    def assemble(self, batch: list[_Changes]) -> pd.DataFrame:
        """Fresh rows, which the model is free to edit."""
        own = np.concatenate([change.rows for change in batch])
        changed: dict[Any, Positions] = {}
        start = 0
        for change in batch:
            stop = start + len(change.rows)
            for name, span in ({} if change.sweep is None else self._spans[change.sweep]).items():
                if name not in changed:
                    changed[name] = own.copy()
                changed[name][start:stop] = span.start + change.values
            start = stop
        if self._matrix is not None:  # one block, which the model converts without a copy
            matrix = self._matrix.take(own, axis=0)
            for name, positions in changed.items():
                matrix[:, self._names.get_loc(name)] = np.asarray(self._columns[name])[positions]
            return pd.DataFrame(matrix, columns=self._names, copy=False)
        columns = {
            name: pd.Series(
                values.take(changed.get(name, own)), dtype=self._dtypes[name], copy=False
            )
            for name, values in self._columns.items()
        }
        return pd.DataFrame(columns, copy=False)


def _hashes(values: Any, salt: int) -> NDArray[np.uint64]:
    try:
        codes = pd.factorize(
            np.asarray(values) if isinstance(values, pd.arrays.NumpyExtensionArray) else values
        )[0]
    except (TypeError, NotImplementedError):  # lists and the like are never taken for equal
        codes = np.arange(len(values))
    if values.dtype.name == "object":  # a model may tell None from NaN
        gaps = np.flatnonzero(codes < 0)
        codes[gaps] -= np.array([value is None for value in np.asarray(values)[gaps]], bool)
    return pd.util.hash_array(codes + ((salt + 1) << 40))
