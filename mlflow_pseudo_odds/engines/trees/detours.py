"""The compiled walk for large trees, and for columns whose values vary by row.

A row's own path through a tree is walked once. Only a feature that is split on along that path
can change the leaf. At each such split, a *detour* follows the other branch with a bit mask of
the slots that go there, and never deviates in a second feature. Its change of leaf is added at the
edges of each run of bits, and a running sum turns the edges into scores.

A block of rows advances one level at a time, through queues that are filled without branching:
the processor cannot predict a tree's turns, but it can overlap the steps of many rows.
"""

from typing import Any

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.engines.trees.compiled import (
    ONE,
    TWO,
    ZERO,
    compiled,
    inlined,
    lowest_bit,
    passes,
    passing,
    u64,
)
from mlflow_pseudo_odds.engines.trees.nodes import Forest

BLOCK = 64  # rows that go through a tree together
SHARED = 61  # slots in a mask, below two bits for a row's picks and one for the last edge

DETOUR = np.dtype([("slots", "u8"), ("node", "u4"), ("row", "u2"), ("piece", "u2")])
PIECE = np.dtype([("shared", "u8"), ("slots", "u8"), ("edges", "u8"), ("scores", "u8")])

_BLOCK = u64(BLOCK)


@inlined
def _passing_slots(
    node: Any, mask: Any, piece: Any, rows: Any, varied: Any, row: Any, members: Any
) -> Any:
    """The slots that pass: the shared ones in `mask` or the row's own, then its two picks."""
    if varied is not None:  # settled when compiling
        numbers, table = varied
        if numbers[node.column] >= 0:
            mask = passing(node, table[row, numbers[node.column]], piece.shared, members)
    first = passes(node, rows[row, node.column, 1], members)
    second = passes(node, rows[row, node.column, 2], members)
    return mask | (first | second << ONE) << piece.shared


@compiled
def fill_masks(nodes: Any, members: Any, layout: Any, values: Any) -> None:
    """For each node, the mask of its piece's shared values (column, slot) that pass."""
    owners, masks, pieces = layout
    for position in range(len(nodes)):
        node = nodes[position]
        count = pieces[owners[node.column]].shared
        masks[position] = passing(node, values[node.column], count, members)


@inlined
def _walk_own_paths(tree: Any, layout: Any, rows: Any, varied: Any, scratch: Any, root: Any) -> Any:
    """Leave each row's leaf in `own`, and return how many detours start on the way."""
    (nodes, members), (owners, masks, pieces), (queue, own, left, detours) = tree, layout, scratch
    waiting, count = u64(len(rows)), ZERO
    for row in range(len(rows)):
        queue[row], own[row] = row, root
    while waiting:
        going_on = ZERO
        for position in range(waiting):
            row = queue[position]
            at = own[row]
            node = nodes[at]
            branch, owner = passes(node, rows[row, node.column, 0], members), owners[node.column]
            piece = pieces[owner]
            differing = _passing_slots(node, masks[at], piece, rows, varied, row, members) ^ (
                ZERO - branch
            )
            leaving = differing & piece.slots & ~left[row, owner]
            left[row, owner] |= leaving
            detour = detours[count]
            detour.slots, detour.node = leaving, node.children[ONE - branch]
            detour.row, detour.piece = row, owner
            count += u64(leaving != ZERO)
            own[row] = at = node.children[branch]
            queue[going_on] = row
            going_on += u64(not nodes[at].is_leaf)
        waiting = going_on
    return count


@inlined
def _walk_detours(tree: Any, layout: Any, rows: Any, varied: Any, scratch: Any, count: Any) -> Any:
    """Take each detour to its leaf. One that meets its own piece again may fork."""
    (nodes, members), (owners, masks, pieces), (queue, _, _, detours) = tree, layout, scratch
    waiting = ZERO
    for position in range(count):
        queue[waiting] = position
        waiting += u64(not nodes[detours[position].node].is_leaf)
    while waiting:
        position = going_on = ZERO
        while position < waiting:
            index = queue[position]
            detour = detours[index]
            node, row = nodes[detour.node], detour.row
            if owners[node.column] != detour.piece:
                branch = passes(node, rows[row, node.column, 0], members)
            else:
                piece = pieces[detour.piece]
                going = _passing_slots(node, masks[detour.node], piece, rows, varied, row, members)
                passed, failed = detour.slots & going, detour.slots & ~going
                branch = u64(passed != ZERO)
                fork = detours[count]
                fork.slots, fork.node = failed, node.children[0]
                fork.row, fork.piece = row, detour.piece
                queue[waiting] = count
                forks = branch & u64(failed != ZERO)
                count, waiting = count + forks, waiting + forks
                detour.slots = passed | failed & branch - ONE
            detour.node = node.children[branch]
            queue[going_on] = index
            going_on += u64(not nodes[detour.node].is_leaf)
            position += ONE
        waiting = going_on
    return count


@inlined
def _add_edges(pieces: Any, scratch: Any, count: Any, leaves: Any, edges: Any) -> None:
    """Add each detour's change of leaf where a run of its slots starts, and take it off after."""
    _, own, left, detours = scratch
    for position in range(count):
        detour = detours[position]
        piece, row = pieces[detour.piece], detour.row
        left[row, detour.piece] = ZERO
        change, first = leaves[detour.node] - leaves[own[row]], piece.edges * _BLOCK + row
        picks, end = detour.slots >> piece.shared, ONE << piece.shared
        edges[first + (piece.shared + ONE) * _BLOCK] += change * (picks & ONE)
        edges[first + (piece.shared + TWO) * _BLOCK] += change * (picks >> ONE)
        shared = detour.slots & end - ONE
        turns = shared ^ shared << ONE
        while True:  # nearly always once. With no shared slot, both edges fall past the end.
            edges[first + lowest_bit(turns | end) * _BLOCK] += change
            turns &= turns - ONE
            edges[first + lowest_bit(turns | end) * _BLOCK] -= change
            turns &= turns - ONE
            if not turns:
                break


@inlined
def _sum_edges(pieces: Any, edges: Any, unchanged: Any, scores: Any) -> None:
    """Turn one output's edges into `scores` (row, slot), and clear them for the next block."""
    for position in range(len(pieces)):
        piece = pieces[position]
        for slot in range(piece.shared):
            at = (piece.edges + u64(slot)) * _BLOCK
            for row in range(len(unchanged)):
                scores[row, piece.scores + u64(slot)] = unchanged[row] + edges[at + u64(row)]
                edges[at + _BLOCK + u64(row)] += edges[at + u64(row)]
        for pick in range(2 if piece.slots >> piece.shared else 0):
            slot = piece.shared + u64(pick)
            at = (piece.edges + slot + ONE) * _BLOCK
            for row in range(len(unchanged)):
                scores[row, piece.scores + slot] = unchanged[row] + edges[at + u64(row)]
    for position in range(len(edges)):
        edges[position] = 0


@inlined
def _of_block(varied: Any, block: Any) -> Any:
    if varied is None:
        return None
    return varied[0], varied[1][block]


@compiled
def _walk(
    forest: Any,
    layout: Any,
    rows: Any,
    varied: Any,
    scratch: Any,
    edges: Any,
    unchanged: Any,
    scores: Any,
) -> None:
    nodes, members, leaves, roots, first_output = forest
    tree, pieces, own = (nodes, members), layout[2], scratch[1]
    for start in range(0, len(rows), BLOCK):
        block = slice(start, start + BLOCK)
        values, totals = rows[block], unchanged[block]
        own_values = _of_block(varied, block)
        for position in range(len(roots)):
            count = _walk_own_paths(tree, layout, values, own_values, scratch, roots[position])
            count = _walk_detours(tree, layout, values, own_values, scratch, count)
            for value in range(len(leaves)):
                output = first_output[position] + value
                for row in range(len(values)):
                    totals[row, output] += leaves[value, own[row]]
                _add_edges(pieces, scratch, count, leaves[value], edges[output])
        for output in range(len(edges)):
            _sum_edges(pieces, edges[output], totals[:, output], scores[block, :, output])


def walk(
    forest: Forest, layout: Any, rows: Floats, varied: Any, unchanged: Floats, scores: Floats
) -> None:
    """Fill in `unchanged` (row, output), and `scores` (row, slot, output) at the pieces' slots.

    Args:
        layout: The piece that sets each column, each node's mask, and the pieces. The
            last piece has no slots, and takes the columns that no other sets.
        rows: (row, column, 3): the row's own value, then its two picks.
        varied: None, or each column's number among those whose shared values vary by row (or -1),
            and those values: (row, number, slot).
    """
    pieces = layout[2]
    # A row's detours end in different leaves, and hold different slots.
    room = BLOCK * min(forest.largest_tree, 64 * len(pieces)) + 1
    own, left = np.empty(BLOCK, np.uint32), np.zeros((BLOCK, len(pieces)), np.uint64)
    scratch = (np.empty(room, np.uint32), own, left, np.empty(room, DETOUR))
    edges = np.zeros((len(forest.base), int(pieces["edges"][-1]) * BLOCK))
    unchanged[:] = forest.base
    arrays = (forest.nodes, forest.members, forest.leaves, forest.roots, forest.first_output)
    _walk(arrays, layout, rows, varied, scratch, edges, unchanged, scores)
