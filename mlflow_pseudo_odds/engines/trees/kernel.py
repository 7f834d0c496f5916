"""The compiled walk.

A row's own path through a tree is walked once. Only a feature that is split on along that path
can change the leaf. At each such split, the other branch is followed with a bit mask of the slots
that go there, and never deviates in a second feature. The change of leaf is added at the edges of
each run of bits, and a running sum turns the edges into scores.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

BLOCK = 48  # rows that go through a tree together, while its nodes are in the cache
_NONE, _ONE = np.uint64(0), np.uint64(1)


def _compiled(function: Callable[..., Any]) -> Any:
    try:
        return numba.njit(function, nogil=True, cache=True)
    except RuntimeError:  # no folder can hold the cache, as in a read-only install
        return numba.njit(function, nogil=True)


@numba.njit(inline="always")
def _goes_left(node: Any, value: float, members: Any) -> Any:
    if node.levels < 0:
        return (value <= node.threshold) | ((value != value) & node.missing_left)
    if value != value:
        return node.missing_left
    return value >= 0 and value < node.threshold and members[node.levels + np.int64(value)]


@numba.njit(inline="always")
def _picks_going_left(node: Any, row: Any, members: Any) -> Any:
    first = np.uint64(_goes_left(node, row[node.column, 1], members))
    return first | np.uint64(_goes_left(node, row[node.column, 2], members)) << _ONE


@_compiled
def shared_going_left(nodes: Any, members: Any, owners: Any, counts: Any, values: Any) -> Any:
    """For each node, the mask of its piece's shared values (column, slot) that go left."""
    masks = np.zeros(len(nodes), np.uint64)
    for position in range(len(nodes)):
        node = nodes[position]
        if node.column >= 0 and owners[node.column] >= 0:
            mask = _NONE
            for slot in range(counts[owners[node.column]]):
                left = _goes_left(node, values[node.column, slot], members)
                mask |= np.uint64(left) << np.uint64(slot)
            masks[position] = mask
    return masks


@_compiled
def walk(
    nodes: Any,
    members: Any,
    leaves: Any,
    roots: Any,
    first_output: Any,
    owners: Any,  # (column): the piece that sets it, or -1
    masks: Any,  # (node): from `shared_going_left`
    counts: Any,  # (piece): its shared slots, after which come its picks
    sizes: Any,  # (piece): all its slots, at most 64
    starts: Any,  # (piece): its first slot in `scores`
    rows: Any,  # (row, column, 3): the row's own value, then its two picks
    unchanged: Any,  # (row, output): holds the base score, and gains the row's own leaves
    scores: Any,  # (row, slot, output): zeros, filled in for the pieces' slots
) -> None:
    all_slots = np.array([~_NONE >> np.uint64(64 - size) for size in sizes], np.uint64)
    on_path = all_slots.copy()  # the slots that have kept to the row's own path so far
    # Slots leave in disjoint sets, so a piece has at most 64 detours.
    detour_node = np.empty(64 * len(sizes) + 1, np.uint32)
    detour_piece = np.empty(len(detour_node), np.int32)
    detour_slots = np.empty(len(detour_node), np.uint64)

    for block in range(0, len(rows), BLOCK):
        block_rows = range(block, min(block + BLOCK, len(rows)))
        for tree in range(len(roots)):
            output = first_output[tree]
            for r in block_rows:
                row, detours, own = rows[r], 0, roots[tree]
                while nodes[own].column >= 0:
                    node = nodes[own]
                    left, piece = (
                        _goes_left(node, row[node.column, 0], members),
                        owners[node.column],
                    )
                    if piece >= 0:
                        going = masks[own] | _picks_going_left(node, row, members) << counts[piece]
                        leaving = on_path[piece] & (~going if left else going)
                        on_path[piece] ^= leaving
                        detour_node[detours] = node.right if left else node.left
                        detour_piece[detours], detour_slots[detours] = piece, leaving
                        detours += leaving != 0
                    own = node.left if left else node.right
                for value in range(leaves.shape[1]):
                    unchanged[r, output + value] += leaves[own, value]

                while detours:
                    detours -= 1
                    at, piece, slots = (
                        detour_node[detours],
                        detour_piece[detours],
                        detour_slots[detours],
                    )
                    on_path[piece] = all_slots[piece]
                    while nodes[at].column >= 0:
                        node = nodes[at]
                        if owners[node.column] != piece:
                            left = _goes_left(node, row[node.column, 0], members)
                        else:
                            going = (
                                masks[at] | _picks_going_left(node, row, members) << counts[piece]
                            )
                            left = slots & going != 0
                            if left and slots & ~going:
                                detour_node[detours], detour_piece[detours] = node.right, piece
                                detour_slots[detours] = slots & ~going
                                detours += 1
                                slots &= going
                        at = node.left if left else node.right
                    edges, sign = (slots ^ slots << _ONE) & all_slots[piece], 1.0
                    while edges:
                        slot = starts[piece] + trailing_zeros(edges)  # type: ignore[call-arg]
                        for value in range(leaves.shape[1]):
                            change = leaves[at, value] - leaves[own, value]
                            scores[r, slot, output + value] += sign * change
                        edges, sign = edges & edges - _ONE, -sign

        for r in block_rows:
            for piece in range(len(sizes)):
                for output in range(scores.shape[2]):
                    score = unchanged[r, output]
                    for slot in range(starts[piece], starts[piece] + sizes[piece]):
                        score += scores[r, slot, output]
                        scores[r, slot, output] = score
