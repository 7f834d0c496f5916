"""CatBoost, whose trees are oblivious: all the nodes of a level ask the same question."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.engines.batches import Called
from mlflow_pseudo_odds.engines.blocks import Block
from mlflow_pseudo_odds.engines.interface import Scores
from mlflow_pseudo_odds.engines.moves import Mark, Moves, anywhere, gathered
from mlflow_pseudo_odds.engines.trees.engine import Walked
from mlflow_pseudo_odds.engines.trees.oblivious.cbm import Export
from mlflow_pseudo_odds.engines.trees.oblivious.counters import CounterReading
from mlflow_pseudo_odds.engines.trees.oblivious.flips import Flips
from mlflow_pseudo_odds.engines.trees.oblivious.questions import Questions
from mlflow_pseudo_odds.engines.workers import Workers


class Oblivious:
    """Walks the moves of numbers. A level feeds many counters, so the model scores its moves."""

    def __init__(
        self, model: Any, export: Export, called: Called, example: Block, workers: Workers
    ) -> None:
        questions = Questions(export, example.width)
        reading = CounterReading(model, export, questions.added, example)
        self._walked = Walked(Flips(export, questions, workers), reading)
        self._levels = set(export.categories)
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
