"""CatBoost, whose trees are oblivious: all the nodes of a level ask the same question."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.engines.batches import Called
from mlflow_pseudo_odds.engines.blocks import Block
from mlflow_pseudo_odds.engines.interface import Scores
from mlflow_pseudo_odds.engines.moves import Mark, Move, Moves, anywhere, gathered
from mlflow_pseudo_odds.engines.trees.engine import Walked
from mlflow_pseudo_odds.engines.trees.oblivious.cbm import Export
from mlflow_pseudo_odds.engines.trees.oblivious.counters import CounterReading
from mlflow_pseudo_odds.engines.trees.oblivious.flips import Flips
from mlflow_pseudo_odds.engines.trees.oblivious.questions import Questions
from mlflow_pseudo_odds.engines.workers import Workers

CALL_COST = 200  # of handing a row to the model, in trees. A tree costs about as much as a flip.


class Oblivious:
    """Walks the moves of numbers. A category feeds many counters, so the model scores its moves."""

    def __init__(
        self, model: Any, export: Export, called: Called, example: Block, workers: Workers
    ) -> None:
        questions = Questions(export, example.width)
        reading = CounterReading(model, export, questions.added, example)
        self._walked = Walked(Flips(export, questions, workers), reading)
        self._categories = set(export.categories)
        self._cost = len(export.depths) + CALL_COST
        self._asking = {c: len(questions.about(p)[0]) for p, c in enumerate(questions.columns)}
        self._called = replace(called, predict=partial(_margin, model))
        self.width = self._walked.width
        self.at_thresholds = self._walked.at_thresholds

    def score(self, rows: Block, moves: Moves) -> Scores:
        walked, called = self._apart(moves)
        scores = self._walked.score(rows, walked)
        if not called:
            return scores
        return gathered((walked, scores), (called, self._called.score(rows, called)))

    def marks(self, moves: Moves) -> Iterator[Mark]:
        walked, called = self._apart(moves)
        yield from self._walked.marks(walked)
        yield from anywhere(called)

    def _apart(self, moves: Moves) -> tuple[Moves, Moves]:
        called = {sweep: move for sweep, move in moves.items() if not self._suits_walk(move)}
        return {sweep: move for sweep, move in moves.items() if sweep not in called}, called

    def _suits_walk(self, move: Move) -> bool:
        if not self._categories.isdisjoint(move.columns):
            return False
        if not move.varied:
            return True
        # Each level that asks about such a column flips in every cell, wanted or not.
        flips = sum(self._asking.get(column, 0) for column in move.varied) * prod(move.asked.shape)
        return flips < self._cost * len(move.asked.cells.rows)


def _margin(model: Any, rows: Any) -> Floats:
    from catboost import CatBoost  # a ranker's own `predict` takes no type

    return CatBoost.predict(model, rows, "RawFormulaVal").reshape(rows.shape[0], -1)
