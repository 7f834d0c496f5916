"""Where a tree model can change as one raw column grows, found by bisection through its steps."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mlflow_pseudo_odds.engines.check import probe_rows
from mlflow_pseudo_odds.engines.choice import choose
from mlflow_pseudo_odds.engines.entry import Entry, PartEngine
from mlflow_pseudo_odds.engines.interface import Picks, Sweep
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.models.predictor import Predictor

MOST_SPLITS = 10_000  # of one column. A deep forest has more than anyone could try.
PARTS = 16  # into which each round cuts a stretch
# Highest values to try, and negated, lowest ones.
_FAR = [1e30, 1e9, 0.0, -1e-30]
_FAR_WHOLE = [2**62, 2**31 - 1, 127, 0, -1]
_SIGN = np.uint64(1 << 63)

Ranks = NDArray[np.uint64]


@dataclass(frozen=True)
class Sides:
    """Neighbouring values on the two sides of each split, rising, in the column's dtype.

    In every row, the model is constant from one split's `after` to the next one's `before`.
    """

    before: pd.Series
    after: pd.Series


class _Ladder:
    """Numbers every value that a column can hold, in order."""

    def __init__(self, column: pd.Series, is_whole: bool) -> None:
        self._column = column
        has_fractions = column.dtype.kind == "f" and not is_whole
        self._float = np.dtype(f"f{column.dtype.itemsize}") if has_fractions else None

    def ends(self, side: int) -> list[Ranks]:
        """Values to try as the lowest (-1) or the highest (1), from far out to the rows' own."""
        own = self.ranks([self._column.min() if side < 0 else self._column.max()])
        far = _FAR_WHOLE if self._float is None else _FAR
        values = side * np.array(far)
        ranks = values.view(np.uint64) ^ _SIGN if self._float is None else self.ranks(values)
        return [*ranks[ranks < own if side < 0 else ranks > own, None], own]

    def ranks(self, values: Any) -> Ranks:
        typed = pd.Series(values).astype(self._column.dtype)
        if self._float is None:
            return typed.astype("int64").to_numpy().view(np.uint64) ^ _SIGN
        bits = typed.to_numpy(self._float).view(f"i{self._float.itemsize}")
        size = (bits & np.iinfo(bits.dtype).max).astype(np.int64)
        return np.where(bits < 0, -size, size).view(np.uint64) ^ _SIGN

    def values(self, ranks: Ranks) -> pd.Series:
        values: Any = (ranks ^ _SIGN).view(np.int64)
        if self._float is not None:
            size = abs(values).astype(f"i{self._float.itemsize}").view(self._float)
            values = np.where(values < 0, -size, size)
        return pd.Series(values, name=self._column.name).astype(self._column.dtype)


def split_sides(
    predictor: Predictor,
    rows: pd.DataFrame,
    ranges: Mapping[str, tuple[Any, Any]],
    workers: Workers,
) -> dict[str, Sides | None]:
    """For columns of numbers or dates, every split from a lowest to a highest value.

    An end that is None or infinite lies as far out as the model's steps can go. The answer is
    None where the model may change anywhere: it is not all trees, or a step on the way is not
    known to keep the column's order. It is also None beyond `MOST_SPLITS`.
    """
    dtypes = predictor.layout.cast(rows.iloc[:1]).dtypes
    ladders = {
        name: _Ladder(rows[name], name in dtypes and dtypes[name].kind in "iub")
        for name in ranges
        if rows[name].dtype.kind in "iufmM" and rows[name].notna().any()
    }
    own = [
        ladder.values(np.concatenate([ladder.ends(-1)[-1], ladder.ends(1)[-1]]))
        for ladder in ladders.values()
    ]
    few = rows.take(probe_rows(rows))  # no row is scored here
    engine = choose(predictor, [Sweep(v.to_frame(), 2) for v in own], few, "fast", workers).engine

    def stretch(name: str) -> Ranks:
        ends = zip(ranges[name], (-1, 1), strict=True)
        return np.concatenate([_end(engine, rows, ladders[name], *each) for each in ends])

    stretches = {name: stretch(name)[None] for name in ladders}
    found: dict[str, list[Ranks]] = {name: [] for name in ladders}
    while stretches:
        cuts = {name: _cut(each) for name, each in stretches.items()}
        changes = _changes(engine, rows, [ladders[n].values(c.ravel()) for n, c in cuts.items()])
        stretches = {}
        for (name, points), changed in zip(cuts.items(), changes, strict=True):
            if changed is None or changed.sum() + sum(map(len, found[name])) > MOST_SPLITS:
                del found[name]
                continue
            parts = np.stack([points[:, :-1], points[:, 1:]], axis=-1)[changed]
            is_narrow = parts[:, 1] - parts[:, 0] == 1
            found[name].append(parts[is_narrow, 0])
            if not is_narrow.all():
                stretches[name] = parts[~is_narrow]
    before = {name: np.sort(np.concatenate(each)) for name, each in found.items()}
    return dict.fromkeys(ranges) | {
        name: Sides(ladders[name].values(ranks), ladders[name].values(ranks + np.uint64(1)))
        for name, ranks in before.items()
    }


def _end(engine: PartEngine, rows: pd.DataFrame, ladder: _Ladder, given: Any, side: int) -> Ranks:
    if given is not None and given not in (-np.inf, np.inf):
        return ladder.ranks([given])
    *far, nearest = ladder.ends(side)
    return next((each for each in far if _takes(engine, rows, ladder, each)), nearest)


def _takes(engine: PartEngine, rows: pd.DataFrame, ladder: _Ladder, rank: Ranks) -> bool:
    """Whether the column and the steps can take a value: a logarithm takes none below 0."""
    try:
        with np.errstate(all="raise", under="ignore"):
            values = ladder.values(rank.repeat(PARTS + 1))
            _changes(engine, rows, [values])
    except Exception:
        return False
    return bool(ladder.ranks(values)[0] == rank[0])


def _cut(stretches: Ranks) -> Ranks:
    """(stretch, point), from the lowest to the highest."""
    low, high = stretches[:, :1], stretches[:, 1:]
    step = (high - low) // PARTS + 1
    inner = low + np.minimum(step * np.arange(PARTS, dtype=np.uint64), high - low)
    return np.hstack([inner, high])


def _changes(engine: PartEngine, rows: pd.DataFrame, columns: list[pd.Series]) -> list[Any]:
    """For each column's points, (stretch, part): whether the model may change there."""
    entry = Entry(
        engine.blocks.layout, [Sweep(column.to_frame(), len(column)) for column in columns]
    )
    marks = defaultdict(list)
    for mark in engine.part.marks(entry.moves(rows.iloc[:1], [Picks.none(1)] * len(columns))):
        marks[mark.sweep].append(mark.numbers)
    changes: list[Any] = []
    for sweep, column in enumerate(columns):
        changed: Any = np.zeros((len(column) // (PARTS + 1), PARTS), bool)
        for numbers in marks[sweep]:
            if numbers is None:
                changed = None
                break
            codes = pd.factorize(numbers)[0].reshape(-1, PARTS + 1)
            changed |= codes[:, 1:] != codes[:, :-1]
        changes.append(changed)
    return changes
