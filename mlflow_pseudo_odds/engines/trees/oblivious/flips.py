"""The compiled walk for oblivious trees, where a row's leaf is its answers, read as bits.

As a move passes from one kind of value to the next, only a few questions change their answers.
Each such *flip* changes one bit of one tree's leaf, in a whole block of rows at once.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.engines.interface import Scores
from mlflow_pseudo_odds.engines.trees.compiled import Readout, compiled, inlined, u64
from mlflow_pseudo_odds.engines.trees.oblivious.cbm import Export
from mlflow_pseudo_odds.engines.trees.oblivious.questions import Questions
from mlflow_pseudo_odds.engines.trees.walk import Tested
from mlflow_pseudo_odds.engines.workers import Workers

BLOCK = 256  # rows


class _Course(NamedTuple):
    """One move, laid out."""

    places: Positions
    values: Any
    """(place, kind, row), with only one row if all are alike."""
    flips: Positions
    """The levels to ask again."""
    ends: Positions
    """Of each kind's flips."""


class Flips:
    def __init__(self, export: Export, questions: Questions, workers: Workers) -> None:
        self.splits = questions
        self._base = export.base
        self._workers = workers
        first_leaves = np.cumsum(2**export.depths) - 2**export.depths
        self._trees = (questions.levels, questions.tests, export.leaves, first_leaves)

    def score(self, rows: Floats, moves: Mapping[int, Tested]) -> Scores:
        unchanged = np.empty((len(rows), len(self._base)))
        tasks = {sweep: self._task(move) for sweep, move in moves.items()}
        walk = partial(self._walk, rows, list(tasks.values()), unchanged)
        self._workers.map(walk, self._workers.parts(len(rows), BLOCK))
        return Scores(unchanged, lambda sweep: tasks[sweep][1].scores.T)

    def _task(self, move: Tested) -> tuple[_Course, Readout]:
        asked, alike = move.asked, move.alike
        if not move.varied:
            lay_out = partial(self._course, list(alike.values), alike.examples[..., None])
            return alike.once(self, lay_out), Readout.of(asked, alike.kinds, len(self._base))
        # Each slot is then a kind of its own.
        slots = asked.picks.slots(asked.shared)
        columns = {place: own[slots] for place, own in alike.values.items()} | move.varied
        values = np.array([own.T for own in columns.values()], np.float32)
        return self._course(list(columns), values), Readout.of_slots(asked, len(self._base))

    def _course(self, places: list[int], values: Any) -> _Course:
        values = np.array(values, np.float32, order="C")
        levels, changes = [np.empty(0, np.intp)], [np.empty((values.shape[1], 0), bool)]
        for place, own in zip(places, values, strict=True):
            asking, borders = self.splits.about(place)
            # From one kind to the next, a border matters if it is not on one side of all values.
            low, high = own.min(axis=1, keepdims=True), own.max(axis=1, keepdims=True)
            may_pass, may_fail = high > borders, low <= borders
            changed = np.ones_like(may_pass)
            changed[1:] = (may_pass[1:] & may_fail[:-1]) | (may_fail[1:] & may_pass[:-1])
            levels.append(asking)
            changes.append(changed)
        every = np.hstack(changes)
        flips = np.concatenate(levels)[every.nonzero()[1]]
        return _Course(np.array(places, np.intp), values, flips, np.cumsum(every.sum(axis=1)))

    def _walk(
        self, rows: Floats, tasks: list[tuple[_Course, Readout]], unchanged: Floats, part: slice
    ) -> None:
        own = np.ascontiguousarray(rows[part].T, np.float32)
        count = own.shape[1]
        leaves = np.zeros((len(self._trees[-1]), count), np.uint16)
        scratch = np.empty(count, np.uint16)
        totals = np.repeat(self._base[:, None], count, axis=1)
        _find_leaves(self._trees, own, leaves, scratch, totals)
        unchanged[part] = totals.T
        moved = (own.copy(), leaves.copy(), scratch)
        for course, readout in tasks:
            edges = np.zeros((len(totals), len(course.ends), count))
            edges[:, 0] = totals
            _flip(self._trees, tuple(course), part.start, (own, leaves), moved, edges)
            readout.fill(edges, part.start, count)


@inlined
def _answer(level: Any, tests: Any, rows: Any, before: Any, after: Any) -> None:
    """The rows' leaves with one level asked again. `rows` is (place, row)."""
    place, border = tests[level.test].place, tests[level.test].border
    bit, others = np.uint16(1 << level.bit), np.uint16(~(1 << level.bit))
    if not level.rests:
        values = rows[place]
        for row in range(len(after)):
            after[row] = before[row] & others | bit * np.uint16(values[row] > border)
        return
    for row in range(len(after)):
        after[row] = 0
    for rest in range(level.rests):
        test = tests[level.test + 1 + rest]
        values, own_border, own_bit = rows[test.place], test.border, np.uint16(1 << rest)
        for row in range(len(after)):
            after[row] |= own_bit * np.uint16(values[row] > own_border)
    for row in range(len(after)):
        after[row] = before[row] & others | bit * np.uint16(rows[place + after[row], row] > border)


@inlined
def _copy(source: Any, target: Any) -> None:
    for row in range(len(target)):
        target[row] = source[row]


@compiled
def _find_leaves(trees: Any, rows: Any, leaves: Any, scratch: Any, totals: Any) -> None:
    levels, tests, values, first_leaves = trees
    for position in range(len(levels)):
        own = leaves[levels[position].tree]
        _answer(levels[position], tests, rows, own, scratch)
        _copy(scratch, own)
    for output in range(len(values)):
        total = totals[output]
        for tree in range(len(leaves)):
            own, of_leaves = leaves[tree], values[output, first_leaves[tree] :]
            for row in range(len(own)):
                total[row] += of_leaves[own[row]]


@compiled
def _flip(trees: Any, course: Any, start: int, own: Any, moved: Any, edges: Any) -> None:
    """Leave each kind's change of score in `edges` (output, kind, row).

    It works on a copy of the rows and their leaves, and then makes that like `own` again.
    """
    (levels, tests, values, first_leaves), (places, given, flips, ends) = trees, course
    rows, leaves, after = moved
    for kind in range(len(ends)):
        for position in range(len(places)):
            new, target = given[position, kind], rows[places[position]]
            if len(new) > 1:
                _copy(new[start:], target)
            else:
                value = new[0]
                for row in range(len(target)):
                    target[row] = value
        for flip in range(ends[kind - 1] if kind else 0, ends[kind]):
            level = levels[flips[flip]]
            before = leaves[level.tree]
            _answer(level, tests, rows, before, after)
            for output in range(len(values)):
                edge, of_leaves = edges[output, kind], values[output, first_leaves[level.tree] :]
                for row in range(len(after)):
                    edge[row] += of_leaves[u64(after[row])] - of_leaves[u64(before[row])]
            _copy(after, before)
    for place in places:
        _copy(own[0][place], rows[place])
    for flip in range(ends[0]):
        tree = levels[flips[flip]].tree
        _copy(own[1][tree], leaves[tree])
