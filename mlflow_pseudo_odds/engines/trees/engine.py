"""Laying sweeps out for the compiled walk, and running it on threads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mlflow_pseudo_odds.engines.encoding import EncodedSweep, Encoder
from mlflow_pseudo_odds.engines.interface import EngineName, Picks, Scorer, Scores, Sweep, layers
from mlflow_pseudo_odds.engines.trees import kernel
from mlflow_pseudo_odds.engines.trees.forest import import_forest
from mlflow_pseudo_odds.engines.workers import Workers

PIECE = 62  # shared slots in one mask, which leaves two bits for a row's picks
TASK_ROWS = 8 * kernel.BLOCK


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
    arguments: tuple[NDArray[Any], ...]


class TreeEngine:
    name: EngineName = "trees"

    def __init__(self, encoder: Encoder, model: Any, as_value: bool, workers: Workers) -> None:
        self._encoder, self._forest, self._workers = encoder, import_forest(model), workers
        self._exponentiate = as_value and self._forest.postprocessor == "exponential"
        self.width = 4 * encoder.width

    def prepare(self, sweeps: Sequence[Sweep]) -> Scorer:
        encoded = [
            EncodedSweep(
                sweep.columns, self._forest.as_seen(sweep.values), sweep.shared, sweep.picked
            )
            for sweep in self._encoder.sweeps(sweeps)
        ]
        starts = np.cumsum([0, *(sweep.shared + sweep.picked for sweep in encoded)]).tolist()
        pieces = []
        for position, sweep in enumerate(encoded):
            for first in range(0, sweep.shared, PIECE):
                shared = range(first, min(first + PIECE, sweep.shared))
                picked = sweep.picked if shared.stop == sweep.shared else 0
                pieces.append(_Piece(position, shared, picked, starts[position] + first))
        passes = [
            self._lay_out([pieces[position] for position in layer], encoded)
            for layer in layers(encoded[piece.sweep].columns.tolist() for piece in pieces)
        ]

        def score(rows: pd.DataFrame, picks: Sequence[Picks]) -> Scores:
            forest, matrix = self._forest, self._encoder.rows(rows)
            unchanged = np.empty((len(rows), len(forest.base)))
            scores = np.empty((len(rows), starts[-1], len(forest.base)))
            trees = (forest.nodes, forest.members, forest.leaves, forest.roots, forest.first_output)

            def run(part: slice) -> None:
                values = np.repeat(forest.as_seen(matrix[part])[:, :, None], 3, axis=2)
                scores[part] = 0
                for each in passes:
                    for piece in each.pieces:
                        sweep, positions = encoded[piece.sweep], picks[piece.sweep].positions
                        for pick in range(piece.picked):
                            values[:, sweep.columns, 1 + pick] = sweep.values[positions[part, pick]]
                    unchanged[part] = forest.base
                    kernel.walk(*trees, *each.arguments, values, unchanged[part], scores[part])
                if self._exponentiate:
                    unchanged[part], scores[part] = np.exp(unchanged[part]), np.exp(scores[part])

            size = min(TASK_ROWS, -(-len(rows) // self._workers.threads))
            self._workers.map(run, [slice(s, s + size) for s in range(0, len(rows), size)])
            return Scores(unchanged, lambda sweep: scores[:, starts[sweep] : starts[sweep + 1]])

        return score

    def _lay_out(self, pieces: list[_Piece], sweeps: list[EncodedSweep]) -> _Pass:
        owners = np.full(self._encoder.width, -1, np.int32)
        values = np.zeros((self._encoder.width, PIECE))
        for position, piece in enumerate(pieces):
            sweep = sweeps[piece.sweep]
            owners[sweep.columns] = position
            values[sweep.columns, : len(piece.shared)] = sweep.values[piece.shared].T
        counts = np.array([len(piece.shared) for piece in pieces], np.uint64)
        sizes = np.array([len(piece.shared) + piece.picked for piece in pieces], np.uint64)
        starts = np.array([piece.start for piece in pieces], np.uint64)
        forest = self._forest
        masks = kernel.shared_going_left(forest.nodes, forest.members, owners, counts, values)
        return _Pass(pieces, (owners, masks, counts, sizes, starts))
