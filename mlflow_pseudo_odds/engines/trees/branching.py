"""Ordinary trees: each move takes the compiled walk that suits it."""

from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.engines.interface import Scores
from mlflow_pseudo_odds.engines.moves import gathered
from mlflow_pseudo_odds.engines.trees import sieve
from mlflow_pseudo_odds.engines.trees.compiled import Readout
from mlflow_pseudo_odds.engines.trees.nodes import Forest
from mlflow_pseudo_odds.engines.trees.passes import by_detours
from mlflow_pseudo_odds.engines.trees.walk import Tested
from mlflow_pseudo_odds.engines.workers import Workers

# The sieve visits every leaf, and sums over every kind of value. Detours do neither.
MOST_SIFTED_NODES = 260  # in the average tree
MOST_KINDS = 4  # for each tree, beyond the shared values


class Branching:
    def __init__(self, forest: Forest, workers: Workers) -> None:
        self.splits = forest
        self._workers = workers
        is_small = len(forest.nodes) <= MOST_SIFTED_NODES * len(forest.roots)
        own = sieve.Sieve(forest) if is_small else None
        self._sieve = own if own and own.depth <= sieve.DEEPEST else None

    def score(self, rows: Floats, moves: Mapping[int, Tested]) -> Scores:
        sifted = {sweep: move for sweep, move in moves.items() if self._suits_sieve(move)}
        others = {sweep: move for sweep, move in moves.items() if sweep not in sifted}
        groups: list[tuple[Iterable[int], Scores]] = []
        if others or self._sieve is None:
            groups.append((others, by_detours(self.splits, rows, others, self._workers)))
        if self._sieve is not None and (sifted or not others):
            groups.append((sifted, self._sifted(self._sieve, rows, sifted)))
        return gathered(*groups)

    def _suits_sieve(self, move: Tested) -> bool:
        most = move.asked.shared + max(MOST_KINDS * len(self.splits.roots), 256)
        return self._sieve is not None and not move.varied and move.alike.kinds.max() < most

    def _sifted(self, own: sieve.Sieve, rows: Floats, moves: dict[int, Tested]) -> Scores:
        unchanged = np.empty((len(rows), len(self.splits.base)))
        readouts = {
            sweep: Readout.of(move.asked, move.alike.kinds, unchanged.shape[1])
            for sweep, move in moves.items()
        }
        runs = [move.alike.once(own, partial(own.lay_out, move.alike)) for move in moves.values()]
        tasks = list(zip(runs, readouts.values(), strict=True))
        walk = partial(own.walk, rows, tasks, unchanged)
        self._workers.map(walk, self._workers.parts(len(rows), sieve.BLOCK))
        return Scores(unchanged, lambda sweep: readouts[sweep].scores.T)
