"""What the two compiled walks share. Indexes are unsigned, which spares a check for negatives."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.cpython.unsafe import numbers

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
