"""What the compiled walks share. Indexes are unsigned, which spares a check for negatives."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.cpython.unsafe import numbers

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.engines.moves import Asked

lowest_bit: Any = numbers.trailing_zeros
u64: Any = np.uint64
ZERO, ONE, TWO = u64(0), u64(1), u64(2)
# Compiled code allocates nothing, so it needs no reference counts, which are slow.
_OPTIONS: Any = {"nogil": True, "_nrt": False, "no_cfunc_wrapper": True}


def compiled(function: Callable[..., Any]) -> Any:
    try:
        return numba.njit(function, cache=True, **_OPTIONS)
    except RuntimeError:  # no folder can hold the cache, as in a read-only install
        return numba.njit(function, **_OPTIONS)


inlined = numba.njit(forceinline=True, **_OPTIONS | {"no_cpython_wrapper": True})


@inlined
def passes(node: Any, value: float, members: Any) -> Any:
    """1 if the value passes the node's test, else 0."""
    if node.levels < 0:
        return u64(value * node.sign <= node.threshold)
    if value != value:
        return u64(node.sign < 0)
    return u64(0 <= value < node.threshold and members[node.levels + np.int64(value)])


@inlined
def passing(node: Any, values: Any, count: Any, members: Any) -> Any:
    """The mask of the first so many values that pass."""
    mask = ZERO
    if node.levels < 0:  # apart, so that the processor tests several values at once
        threshold, sign = node.threshold, np.float64(node.sign)
        for slot in range(count):
            mask |= u64(values[slot] * sign <= threshold) << u64(slot)
    else:
        for slot in range(count):
            mask |= passes(node, values[slot], members) << u64(slot)
    return mask


class Readout(NamedTuple):
    """Where a move's scores go, from a walk that gives the change at each kind of value."""

    kinds: Positions
    """(value,)"""
    picks: Positions
    """(pick, row). The other slots take the first values."""
    scores: Floats
    """(output, slot, row)"""

    @classmethod
    def of(cls, asked: Asked, kinds: Positions, outputs: int) -> "Readout":
        picks = np.array(asked.picks.positions.T, order="C")
        return cls(kinds, picks, np.empty((outputs, *asked.shape[::-1])))

    @classmethod
    def of_slots(cls, asked: Asked, outputs: int) -> "Readout":
        rows, slots = asked.shape
        return cls(np.arange(slots), np.empty((0, rows), np.intp), np.empty((outputs, slots, rows)))

    def fill(self, edges: Floats, start: int, count: int) -> None:
        """Add up `edges` (output, kind, row), for so many rows from `start` on."""
        _fill(edges, *self, start, count)


@compiled
def _fill(edges: Any, kinds: Any, picks: Any, scores: Any, start: int, count: int) -> None:
    shared = scores.shape[1] - len(picks)
    for output in range(len(edges)):
        sums = edges[output]
        for kind in range(1, len(sums)):
            before, own = sums[kind - 1], sums[kind]
            for row in range(count):
                own[row] += before[row]
        for slot in range(shared):
            of_kind, of_slot = sums[kinds[slot]], scores[output, slot, start:]
            for row in range(count):
                of_slot[row] = of_kind[row]
        for pick in range(len(picks)):
            picked, of_slot = picks[pick, start:], scores[output, shared + pick, start:]
            for row in range(count):
                of_slot[row] = sums[kinds[picked[row]], row]
