"""The compiled walk for small trees, which sifts a block of rows with bit masks.

Each distinct test is put to the whole block once. When a move changes some columns, the rows that
can reach a leaf are those that pass its path's tests on the *other* columns: a few ANDs. The
values that lead there are the same for all of them, and lie in a few runs. So each such row's
change of leaf is added at the edges of each run, and a running sum turns the edges into scores.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.engines.trees.compiled import (
    ONE,
    ZERO,
    Readout,
    compiled,
    inlined,
    lowest_bit,
    passing,
    u64,
)
from mlflow_pseudo_odds.engines.trees.nodes import Forest
from mlflow_pseudo_odds.engines.trees.walk import Alike

WORDS = 8
BLOCK = 64 * WORDS
DEEPEST = 32

LEAF = np.dtype([("node", "u4"), ("tree", "u4"), ("depth", "u4")])
# `moved` has a bit for each step of the leaf's path that tests a moved column.
RUN = np.dtype([("leaf", "u4"), ("moved", "u4"), ("start", "u4"), ("stop", "u4")])


class Runs(NamedTuple):
    """One move, laid out."""

    runs: Any
    kinds: int


class Sieve:
    """A path is a list of *turns*: twice a test's number, plus 1 if it is passed, plus 2.

    Turn 0 is taken by every row.
    """

    def __init__(self, forest: Forest) -> None:
        self._forest = forest
        nodes = forest.nodes
        inner, ends = np.flatnonzero(~nodes["is_leaf"]), np.flatnonzero(nodes["is_leaf"])
        parent = np.arange(len(nodes))
        turn = np.zeros(len(nodes), np.uint32)
        for side in (0, 1):
            parent[nodes["children"][inner, side]] = inner
            turn[nodes["children"][inner, side]] = 2 * forest.test_of[inner] + side + 2
        steps, at = [], ends
        while (own := turn[at]).any():
            steps.append(own)
            at = parent[at]
        self.depth = len(steps)
        is_reached = np.isin(at, forest.roots)  # pruning leaves nodes that hang on nothing
        self._paths = np.ascontiguousarray(np.array([*steps, own]).T[is_reached])
        self._leaves = np.zeros(len(self._paths), LEAF)
        self._leaves["node"] = ends[is_reached]
        self._leaves["tree"] = np.searchsorted(forest.roots, at[is_reached])
        self._leaves["depth"] = np.count_nonzero(self._paths, axis=1)

    def lay_out(self, alike: Alike) -> Runs:
        forest, examples = self._forest, alike.examples
        count = examples.shape[1]
        places = np.full(len(forest.columns), -1)
        places[list(alike.values)] = range(len(alike.values))
        moved = np.repeat(np.append(-1, places[forest.tests["column"]]), 2)
        masks = np.zeros((len(moved), count // 64 + 1), np.uint64)
        _sort_values(forest.tests, forest.members, moved, examples, masks)
        room = len(self._leaves)
        while True:
            runs = np.empty(room, RUN)
            room = _find_runs(self._leaves, self._paths, moved, masks, runs)
            if room <= len(runs):
                return Runs(runs[:room].copy(), count)

    def walk(
        self, rows: Floats, moves: Sequence[tuple[Runs, Readout]], unchanged: Floats, part: slice
    ) -> None:
        """For one block of `rows` (row, column), fill in the moves' scores and `unchanged`."""
        forest = self._forest
        turns = np.zeros((2 * len(forest.tests) + 2, WORDS), np.uint64)
        _sort_values(forest.tests, forest.members, None, np.ascontiguousarray(rows[part].T), turns)
        own = np.zeros((len(forest.roots), BLOCK), np.uint32)
        in_leaf = np.empty((len(self._leaves), WORDS), np.uint64)
        trees = (self._leaves, self._paths, forest.leaves, forest.first_output)
        totals = np.repeat(forest.base[:, None], BLOCK, axis=1)
        sifted = (turns, own, in_leaf, np.empty(WORDS, np.uint64))
        _find_own_leaves(trees, sifted, totals)
        count = len(rows[part])
        unchanged[part] = totals.T[:count]
        for move, readout in moves:
            edges = np.zeros((len(totals), move.kinds + 1, BLOCK))
            edges[:, 0] = totals
            _add_edges(trees, sifted, move.runs, edges)
            readout.fill(edges, part.start, count)


@compiled
def _sort_values(tests: Any, members: Any, places: Any, values: Any, masks: Any) -> None:
    """For each turn, the mask of the values (column, value) that take it."""
    for word in range(masks.shape[1]):
        count = min(max(values.shape[1] - 64 * word, 0), 64)
        masks[0, word] = ~ZERO >> u64(64 - count) if count else ZERO
    for position in range(len(tests)):
        test, turn = tests[position], 2 * position + 2
        column = np.int64(test.column) if places is None else places[turn]
        for word in range(masks.shape[1] if column >= 0 else 0):
            count = min(values.shape[1] - 64 * word, 64)
            if count > 0:
                mask = passing(test, values[column, 64 * word :], u64(count), members)
                masks[turn, word], masks[turn + 1, word] = masks[0, word] & ~mask, mask


@compiled
def _find_runs(leaves: Any, paths: Any, places: Any, masks: Any, runs: Any) -> int:
    """List each leaf's runs of kinds, as far as there is room, and return how many there are."""
    count: Any = 0
    for leaf in range(len(leaves)):
        moved = ZERO
        for step in range(paths.shape[1]):
            moved |= u64(places[paths[leaf, step]] >= 0) << u64(step)
        start, is_open = ZERO, ZERO
        for word in range(masks.shape[1] if moved else 0):
            mask, steps = ~ZERO, moved
            while steps:
                mask &= masks[paths[leaf, lowest_bit(steps)], word]
                steps &= steps - ONE
            edges = mask ^ (mask << ONE | is_open)
            while edges:
                at = u64(64 * word) + lowest_bit(edges)
                if is_open and count < len(runs):
                    run = runs[count]
                    run.leaf, run.moved, run.start, run.stop = leaf, moved, start, at
                count += np.int64(is_open)
                start, is_open, edges = at, is_open ^ ONE, edges & edges - ONE
    return count


@inlined
def _sift(paths: Any, leaf: Any, depth: Any, moved: Any, turns: Any, rows: Any) -> None:
    """Keep the rows that take a leaf's turns, but for those on moved columns."""
    for step in range(depth):
        turn = u64(paths[leaf, step]) & (u64(moved) >> u64(step) & ONE) - ONE
        for word in range(WORDS):
            rows[word] &= turns[turn, word]


@compiled
def _find_own_leaves(trees: Any, sifted: Any, totals: Any) -> None:
    (leaves, paths, values, first_output), (turns, own, in_leaf, _) = trees, sifted
    for position in range(len(leaves)):
        leaf, rows = leaves[position], in_leaf[position]
        for word in range(WORDS):
            rows[word] = turns[0, word]
        _sift(paths, position, leaf.depth, ZERO, turns, rows)
        own_leaves, node = own[leaf.tree], leaf.node
        for word in range(WORDS):
            mask = rows[word]
            while mask:
                own_leaves[u64(64 * word) + lowest_bit(mask)] = node
                mask &= mask - ONE
    for tree in range(len(own)):
        for value in range(len(values)):
            total, of_nodes = totals[first_output[tree] + u64(value)], values[value]
            for row in range(BLOCK):
                total[row] += of_nodes[own[tree, row]]


@compiled
def _add_edges(trees: Any, sifted: Any, runs: Any, edges: Any) -> None:
    (leaves, paths, values, first_output), (turns, own, in_leaf, rows) = trees, sifted
    for position in range(len(runs)):
        run = runs[position]
        leaf = leaves[run.leaf]
        for word in range(WORDS):
            rows[word] = turns[0, word] & ~in_leaf[run.leaf, word]
        _sift(paths, run.leaf, leaf.depth, run.moved, turns, rows)
        own_leaves = own[leaf.tree]
        for value in range(len(values)):
            of_output, of_nodes = edges[first_output[leaf.tree] + u64(value)], values[value]
            start, stop, new = of_output[run.start], of_output[run.stop], of_nodes[leaf.node]
            for word in range(WORDS):
                mask = rows[word]
                while mask:
                    row = u64(64 * word) + lowest_bit(mask)
                    change = new - of_nodes[own_leaves[row]]
                    start[row] += change
                    stop[row] -= change
                    mask &= mask - ONE
