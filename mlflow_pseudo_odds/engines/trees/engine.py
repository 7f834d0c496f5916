"""Scoring moves on a tree ensemble, each by the compiled walk that suits it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.engines.blocks import Block, Column
from mlflow_pseudo_odds.engines.interface import Picks, Scores
from mlflow_pseudo_odds.engines.moves import Asked, Mark, Move, Moves, Values, gathered
from mlflow_pseudo_odds.engines.reading import Reading
from mlflow_pseudo_odds.engines.trees import sieve
from mlflow_pseudo_odds.engines.trees.nodes import Forest, thresholds
from mlflow_pseudo_odds.engines.trees.passes import Tested, by_detours
from mlflow_pseudo_odds.engines.workers import Workers

# The sieve visits every leaf, and sums over every kind of value. Detours do neither.
MOST_SIFTED_NODES = 260  # in the average tree
MOST_KINDS = 4  # for each tree, beyond the shared values
PROBED_COLUMNS = 16
PROBED_ROWS = 4


class Walked:
    def __init__(self, forest: Forest, reading: Reading, workers: Workers) -> None:
        self._forest = forest
        self._reading = reading
        self._workers = workers
        self._places = {column: place for place, column in enumerate(forest.columns)}
        self.width = len(forest.columns)
        is_small = len(forest.nodes) <= MOST_SIFTED_NODES * len(forest.roots)
        own = sieve.Sieve(forest) if is_small else None
        self._sieve = own if own and own.depth <= sieve.DEEPEST else None

    def score(self, rows: Block, moves: Moves) -> Scores:
        matrix = rows.once(self, lambda: self._matrix(rows))
        tested = {sweep: self._tested(move, matrix) for sweep, move in moves.items()}
        kinds = {s: found for s, move in tested.items() if (found := self._kinds(move)) is not None}
        others = {sweep: move for sweep, move in tested.items() if sweep not in kinds}
        groups: list[tuple[Iterable[int], Scores]] = []
        if others or self._sieve is None:
            groups.append((others, by_detours(self._forest, matrix, others, self._workers)))
        if self._sieve is not None and (kinds or not others):
            groups.append((kinds, self._sifted(self._sieve, matrix, tested, kinds)))
        return gathered(*groups)

    def marks(self, moves: Moves) -> Iterator[Mark]:
        for sweep, move in moves.items():
            for place, values in self._tested(move, np.empty(0)).alike.items():
                lacks_order = place in self._forest.codes or self._reading.zero_is_missing
                yield Mark(sweep, None if lacks_order else self._forest.ranks(place, values))

    def at_thresholds(self, rows: Block) -> Moves:
        """More moves for a probe, to show a library that rounds its input in another way.

        They straddle the splits that most rows reach, where the numbers are largest.
        """
        forest, random = self._forest, np.random.default_rng(0)
        children = forest.nodes["children"]
        first = children[forest.roots].ravel()
        nodes = forest.nodes.take(np.concatenate([forest.roots, first, children[first].ravel()]))
        nodes = nodes[~nodes["is_leaf"] & (nodes["levels"] < 0) & np.isfinite(thresholds(nodes))]
        places, cuts = nodes["column"], thresholds(nodes)
        largest = dict.fromkeys(places[np.argsort(-abs(cuts))].tolist())
        moves = {}
        for place in [p for p in largest if forest.columns[p] < rows.width][:PROBED_COLUMNS]:
            column = forest.columns[place]
            dtype = rows.columns[column].dtype
            if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
                values = _around(cuts[places == place][:2], dtype)
                wanted = np.zeros((rows.count, len(values)), bool)
                wanted[random.integers(rows.count, size=PROBED_ROWS)] = True
                asked = Asked(
                    len(values), len(values), replace(Picks.none(rows.count), wanted=wanted)
                )
                moves[-1 - place] = Move(asked, {column: Values(values)}, {})
        return moves

    def _kinds(self, move: Tested) -> Positions | None:
        """Of a move's values, if the sieve is to take it."""
        if self._sieve is None or move.varied:
            return None
        kinds = sieve.kinds_of(self._forest, move.alike, move.asked.count)
        most = move.asked.shared + max(MOST_KINDS * len(self._forest.roots), 256)
        return kinds if kinds.max() < most else None

    def _sifted(
        self, own: sieve.Sieve, rows: Floats, moves: dict[int, Tested], kinds: dict[int, Positions]
    ) -> Scores:
        runs = self._workers.map(lambda s: own.lay_out(moves[s].alike, kinds[s]), kinds)
        unchanged = np.empty((len(rows), len(self._forest.base)))
        asked = {sweep: moves[sweep].asked for sweep in kinds}
        scores = {s: np.empty((*each.shape, unchanged.shape[1])) for s, each in asked.items()}

        def run(part: slice) -> None:
            parts = [
                (
                    laid_out,
                    each.shared,
                    np.array(each.picks.positions[part], order="C"),
                    scores[sweep][part],
                )
                for laid_out, (sweep, each) in zip(runs, asked.items(), strict=True)
            ]
            own.walk(rows[part], parts, unchanged[part])

        self._workers.map(run, self._workers.parts(len(rows), sieve.BLOCK))
        return Scores(unchanged, scores.__getitem__)

    def _matrix(self, rows: Block) -> Floats:
        matrix = self._reading.matrix(rows, self._forest.columns)
        for place in self._forest.codes:
            matrix[:, place] = self._forest.as_tested(place, matrix[:, place])
        return matrix

    def _tested(self, move: Move, matrix: Floats) -> Tested:
        def tested(columns: Any) -> Iterator[tuple[int, Floats]]:
            for column, values in columns:
                if (place := self._places.get(column)) is not None:
                    yield place, self._forest.as_tested(place, self._reading.column(column, values))

        alike = dict(tested((column, values.column) for column, values in move.alike.items()))
        varied = {p: move.asked.spread(v, matrix[:, p]) for p, v in tested(move.varied.items())}
        return Tested(move.asked, alike, varied)


def _around(cuts: Floats, dtype: Any) -> Column:
    if dtype.kind == "f":
        at = cuts.astype(dtype)
        return np.concatenate([np.nextafter(at, -np.inf), at, np.nextafter(at, np.inf)])
    at = np.floor(cuts)
    return np.concatenate([at, at + 1]).clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
