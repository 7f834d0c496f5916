"""Laying moves out for the walk by detours, in as few passes over the trees as they need."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.engines.interface import Scores
from mlflow_pseudo_odds.engines.trees import detours
from mlflow_pseudo_odds.engines.trees.nodes import Forest
from mlflow_pseudo_odds.engines.trees.walk import Tested
from mlflow_pseudo_odds.engines.workers import Workers

TASK_ROWS = 4 * detours.BLOCK


@dataclass(frozen=True)
class _Piece:
    """As much of a move as one mask holds."""

    move: Tested
    shared: slice
    picked: int
    start: int
    """Of its slots, among all the moves'."""


def by_detours(forest: Forest, rows: Floats, moves: dict[int, Tested], workers: Workers) -> Scores:
    starts = np.cumsum([0, *(move.asked.shape[1] for move in moves.values())]).tolist()
    spans = dict(zip(moves, map(slice, starts, starts[1:]), strict=True))
    passes = _passes([p for s, move in moves.items() for p in _pieces(move, spans[s].start)])
    layouts = workers.map(partial(_lay_out, forest), passes)
    unchanged = np.empty((len(rows), len(forest.base)))
    scores = np.empty((len(rows), starts[-1], len(forest.base)), order="F")

    def run(part: slice) -> None:
        values = np.zeros((len(rows[part]), len(forest.columns) + 1, 3))
        values[:, :-1, 0] = rows[part]
        for pieces, layout in zip(passes, layouts, strict=True):
            varied = _fill(values, pieces, part)
            detours.walk(forest, layout, values, varied, unchanged[part], scores[part])

    workers.map(run, workers.parts(len(rows), TASK_ROWS))
    return Scores(unchanged, lambda sweep: scores[:, spans[sweep]])


def _lay_out(forest: Forest, pieces: list[_Piece]) -> tuple[Any, ...]:
    owners = np.full(len(forest.columns) + 1, len(pieces), np.uint16)
    values = np.zeros((len(forest.columns) + 1, detours.SHARED))
    records = []
    edges = 0
    for position, piece in enumerate(pieces):
        move, shared = piece.move, piece.shared.stop - piece.shared.start
        owners[[*move.alike.values, *move.varied]] = position
        for place, own in move.alike.values.items():
            values[place, :shared] = own[piece.shared]
        slots = 2 ** (shared + piece.picked) - 1
        records.append((shared, slots, edges, piece.start))
        edges += shared + 3  # one more for the end of the last run, and the two picks
    table = np.array([*records, (0, 0, edges, 0)], detours.PIECE)
    layout = (owners, np.empty(len(forest.nodes), np.uint64), table)
    detours.fill_masks(forest.nodes, forest.members, layout, values)
    return layout


def _pieces(move: Tested, start: int) -> Iterator[_Piece]:
    shared = move.asked.shared
    for first in range(0, shared, detours.SHARED):
        last = min(first + detours.SHARED, shared)
        yield _Piece(
            move,
            slice(first, last),
            (move.asked.shape[1] - shared) * (last == shared),
            start + first,
        )


def _passes(pieces: list[_Piece]) -> list[list[_Piece]]:
    """One walk over the trees serves all the pieces that share no column."""
    passes: list[tuple[list[_Piece], set[int]]] = [([], set())]
    for piece in pieces:
        own = {*piece.move.alike.values, *piece.move.varied}
        found = next((each for each in passes if each[1].isdisjoint(own)), None)
        if found is None:
            passes.append(found := ([], set()))
        found[0].append(piece)
        found[1].update(own)
    return [pieces for pieces, _ in passes]


def _fill(values: Floats, pieces: list[_Piece], part: slice) -> tuple[Any, Floats] | None:
    """Put some rows' picks in `values`, and give their own shared values, if they have any."""
    varied: dict[int, Floats] = {}
    for piece in pieces:
        move = piece.move
        varied |= {place: own[part, piece.shared] for place, own in move.varied.items()}
        if piece.picked:
            for place, own in move.alike.values.items():
                values[:, place, 1:] = own[move.asked.picks.positions[part]]
            for place, own in move.varied.items():
                values[:, place, 1:] = own[part, move.asked.shared :]
    if not varied:
        return None
    numbers = np.full(values.shape[1], -1, np.int32)
    numbers[list(varied)] = range(len(varied))
    table = np.zeros((len(values), len(varied), 64))
    for number, own in enumerate(varied.values()):
        table[:, number, : own.shape[1]] = own
    return numbers, table
