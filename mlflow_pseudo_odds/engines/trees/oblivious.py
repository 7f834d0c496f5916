"""CatBoost's trees, which ask one question a level, unfolded into ordinary trees."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.engines.batches import Called
from mlflow_pseudo_odds.engines.blocks import Block
from mlflow_pseudo_odds.engines.interface import Scores, Unsupported
from mlflow_pseudo_odds.engines.moves import Mark, Moves, anywhere, gathered
from mlflow_pseudo_odds.engines.trees.counters import CounterReading, Question, exported
from mlflow_pseudo_odds.engines.trees.engine import Walked
from mlflow_pseudo_odds.engines.trees.nodes import Forest, Trees
from mlflow_pseudo_odds.engines.workers import Workers

MOST_NODES = 10_000_000


class Oblivious:
    """Walks the moves of numbers. A level feeds many counters, so the model scores its moves."""

    def __init__(self, model: Any, called: Called, example: Block, workers: Workers) -> None:
        content = exported(model)
        if "oblivious_trees" not in content:
            raise Unsupported("the tree engine takes only CatBoost's symmetric trees")
        reading = CounterReading(model, content, example)
        self._walked = Walked(Forest(_unfolded(content, reading)), reading, workers)
        self._levels = set(model.get_cat_feature_indices())
        self._called = replace(called, predict=partial(_margin, model))
        self.width = self._walked.width
        self.at_thresholds = self._walked.at_thresholds

    def score(self, rows: Block, moves: Moves) -> Scores:
        numbers, levels = self._apart(moves)
        walked = self._walked.score(rows, numbers)
        if not levels:
            return walked
        return gathered((numbers, walked), (levels, self._called.score(rows, levels)))

    def marks(self, moves: Moves) -> Iterator[Mark]:
        numbers, levels = self._apart(moves)
        yield from self._walked.marks(numbers)
        yield from anywhere(levels)

    def _apart(self, moves: Moves) -> tuple[Moves, Moves]:
        levels = {s: move for s, move in moves.items() if not self._levels.isdisjoint(move.columns)}
        return {s: move for s, move in moves.items() if s not in levels}, levels


def _margin(model: Any, rows: Any) -> Floats:
    return model.predict(rows, prediction_type="RawFormulaVal").reshape(rows.shape[0], -1)


class _Levels(NamedTuple):
    """One tree's questions, from the root down."""

    questions: list[Question]
    bits: list[int]
    """What each one's "yes" adds to the index of the leaf."""
    leaves: list[float]


def _levels(tree: dict[str, Any], reading: CounterReading) -> _Levels:
    """A counter that rests on questions about numbers comes after them, and after any it adds."""
    asked = [(reading.question(split), 1 << bit) for bit, split in enumerate(tree["splits"] or [])]
    own = {question for question, _ in asked}
    needed = dict.fromkeys(each for question, _ in asked for each in question.rests_on)
    asked += [(question, 0) for question in needed if question not in own]
    asked.sort(key=lambda each: bool(each[0].rests_on))
    return _Levels([q for q, _ in asked], [bit for _, bit in asked], tree["leaf_values"])


def _unfolded(content: dict[str, Any], reading: CounterReading) -> Trees:
    by_depth = defaultdict(list)
    for tree in content["oblivious_trees"]:
        levels = _levels(tree, reading)
        by_depth[len(levels.bits), len(levels.leaves)].append(levels)
    if sum(len(trees) << depth + 1 for (depth, _), trees in by_depth.items()) > MOST_NODES:
        raise Unsupported("CatBoost's trees are too deep to unfold")
    groups = [_of_one_depth(trees, reading.missing_right) for trees in by_depth.values()]
    sizes, children, column, highest_left, missing_left, leaves = (
        np.concatenate(each, axis=-1) for each in zip(*groups, strict=True)
    )
    scale, bias = content["scale_and_bias"]
    return Trees(
        sizes=sizes,
        children=children,
        column=column,
        highest_left=highest_left,
        missing_left=missing_left,
        leaves=scale * leaves,
        first_output=np.zeros(len(sizes), np.intp),
        base=np.broadcast_to(bias or 0.0, len(leaves)).copy(),
    )


def _of_one_depth(trees: list[_Levels], missing_right: list[int]) -> tuple[Any, ...]:
    """Node n has the children 2n + 1 for "no" and 2n + 2 for "yes"."""
    count, depth = len(trees), len(trees[0].bits)
    inner, node = 2**depth - 1, np.arange(2 ** (depth + 1) - 1)
    level = np.log2(node + 1).astype(np.intp)
    below = level[:, None] - 1 - np.arange(depth)
    said_yes = ((node[:, None] + 1) >> below.clip(0) & 1) * (below >= 0)  # (node, level)

    def field(name: str, dtype: Any) -> Any:
        own = [[*(getattr(question, name) for question in tree.questions), 0] for tree in trees]
        return np.array(own, dtype)[:, level]

    column = field("column", np.intp)
    for own, tree in zip(column, trees, strict=True):
        for at, question in enumerate(tree.questions):
            for bit, earlier in enumerate(question.rests_on):
                own[level == at] += said_yes[level == at, tree.questions.index(earlier)] << bit
    bits = np.array([tree.bits for tree in trees], np.intp).reshape(count, depth)
    values = np.array([tree.leaves for tree in trees]).reshape(count, bits[0].sum() + 1, -1)
    leaves = values[np.arange(count)[:, None], bits @ said_yes.T]
    children = np.where(node < inner, [2 * node + 1, 2 * node + 2], -1)
    return (
        np.full(count, len(node)),
        np.tile(children, count),
        column.ravel(),
        field("border", np.float32).ravel(),
        ~np.isin(column.ravel(), missing_right),
        leaves.reshape(-1, leaves.shape[-1]).T,
    )
