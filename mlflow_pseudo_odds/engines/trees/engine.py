"""Laying sweeps out for the compiled walk, and running it on threads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mlflow_pseudo_odds.engines.encoding import EncodedSweep, Encoder
from mlflow_pseudo_odds.engines.interface import EngineName, Picks, Scorer, Scores, Sweep, layers
from mlflow_pseudo_odds.engines.trees import kernel
from mlflow_pseudo_odds.engines.trees.forest import import_forest
from mlflow_pseudo_odds.engines.workers import Workers

TASK_ROWS = 4 * kernel.BLOCK


@dataclass(frozen=True)
class _Piece:
    """As much of a sweep as one mask holds."""

    sweep: int
    shared: range
    picked: int
    start: int


@dataclass(frozen=True)
class _Pass:
    """One walk over the trees, for pieces that share no column."""

    pieces: list[_Piece]
    layout: tuple[NDArray[Any], ...]


class TreeEngine:
    name: EngineName = "trees"

    def __init__(self, encoder: Encoder, model: Any, as_value: bool, workers: Workers) -> None:
        self._encoder, self._workers = encoder, workers
        self._forest = import_forest(model, encoder.width)
        self._exponentiate = as_value and self._forest.postprocessor == "exponential"
        self.width = encoder.width

    def prepare(self, sweeps: Sequence[Sweep]) -> Scorer:
        forest = self._forest
        encoded = [
            replace(s, values=forest.as_seen(s.values)) for s in self._encoder.sweeps(sweeps)
        ]
        starts = np.cumsum([0, *(sweep.shared + sweep.picked for sweep in encoded)]).tolist()
        passes = self._passes(encoded, starts)

        def score(rows: pd.DataFrame, picks: Sequence[Picks]) -> Scores:
            matrix = self._encoder.rows(rows)
            unchanged = np.empty((len(rows), len(forest.base)))
            scores = np.empty((len(rows), starts[-1], len(forest.base)))

            def run(part: slice) -> None:
                values = np.zeros((len(unchanged[part]), self.width + 1, 3))
                values[:, :-1, 0] = forest.as_seen(matrix[part])
                for each in passes:
                    for piece in each.pieces:
                        if piece.picked:
                            sweep, chosen = encoded[piece.sweep], picks[piece.sweep].positions[part]
                            values[:, sweep.columns, 1:] = sweep.values[chosen].swapaxes(1, 2)
                    kernel.walk(forest, each.layout, values, unchanged[part], scores[part])
                if self._exponentiate:
                    unchanged[part], scores[part] = np.exp(unchanged[part]), np.exp(scores[part])

            size = min(TASK_ROWS, -(-len(rows) // self._workers.threads))
            self._workers.map(run, [slice(s, s + size) for s in range(0, len(rows), size)])
            return Scores(unchanged, lambda sweep: scores[:, starts[sweep] : starts[sweep + 1]])

        return score

    def _passes(self, sweeps: list[EncodedSweep], starts: list[int]) -> list[_Pass]:
        pieces = []
        for position, sweep in enumerate(sweeps):
            for first in range(0, sweep.shared, kernel.SHARED):
                shared = range(first, min(first + kernel.SHARED, sweep.shared))
                picked = sweep.picked if shared.stop == sweep.shared else 0
                pieces.append(_Piece(position, shared, picked, starts[position] + first))
        return self._workers.map(
            lambda layer: self._lay_out([pieces[position] for position in layer], sweeps),
            layers(sweeps[piece.sweep].columns.tolist() for piece in pieces),
        )

    def _lay_out(self, pieces: list[_Piece], sweeps: list[EncodedSweep]) -> _Pass:
        owners = np.full(self.width + 1, len(pieces), np.uint16)
        values, records, edges = np.zeros((self.width + 1, kernel.SHARED)), [], 0
        for position, piece in enumerate(pieces):
            sweep, shared = sweeps[piece.sweep], len(piece.shared)
            owners[sweep.columns] = position
            values[sweep.columns, :shared] = sweep.values[piece.shared].T
            records.append((shared, 2 ** (shared + piece.picked) - 1, edges, piece.start))
            edges += shared + 3  # one more for the end of the last run, and the two picks
        table, forest = np.array([*records, (0, 0, edges, 0)], kernel.PIECE), self._forest
        layout = (owners, np.empty(len(forest.nodes), np.uint64), table)
        kernel.fill_masks(forest.nodes, forest.members, layout, values)
        return _Pass(pieces, layout)
