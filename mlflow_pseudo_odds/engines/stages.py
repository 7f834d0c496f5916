"""Carrying moves through a step, without running a known one on every changed row."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from mlflow_pseudo_odds.engines.blocks import (
    MOST_VALUES,
    WIDEST_SPARSE,
    Block,
    Column,
    Edit,
    joined,
    same,
)
from mlflow_pseudo_odds.engines.interface import Unsupported
from mlflow_pseudo_odds.engines.moves import Mark, Move, Moves, Values, anywhere
from mlflow_pseudo_odds.models import pipelines

Transform = Callable[[Any], Any]
MOST_SHARED = 8_000_000  # values that all the stages together may keep of a whole table


class Stage(Protocol):
    width: int
    """The most columns that any step in it gives."""
    unknown_width: int
    """The most columns that unknown code in it gives. 0 if all of it is known."""

    @property
    def transform(self) -> Transform: ...

    def carry(self, moves: Moves, rows: Block) -> Moves:
        """The moves in its output. Only unknown code needs the chunk's own `rows`."""

    def follow(self, moves: Moves, marks: list[Mark]) -> Moves:
        """Carry the columns that keep the order of their values, and mark the others."""


def output_of(stage: Stage, rows: Block) -> Block:
    """A call of a step costs as much as thousands of rows, so a small table has one in all."""

    def output() -> Block:
        if rows.origin is not None:
            whole, part, held = rows.origin
            size = whole.count * stage.width
            if stage in held or sum(held.values()) + size <= MOST_SHARED:
                held[stage] = size
                return output_of(stage, whole).part(part, held)
        return rows.through(stage.transform)

    return rows.once(stage, output)


class Relabelling:
    """A step that leaves every value where and as it is."""

    unknown_width = 0

    def __init__(self, transform: Transform, width: int) -> None:
        self.transform = transform
        self.width = width

    def carry(self, moves: Moves, rows: Block) -> Moves:
        return moves

    def follow(self, moves: Moves, marks: list[Mark]) -> Moves:
        return moves


class Alone:
    """Steps that treat each column alone, so one table holds all the moves' values side by side."""

    unknown_width = 0

    def __init__(
        self, transform: Transform, outputs: Sequence[pipelines.Column], example: Block
    ) -> None:
        self.transform = transform
        self.width = len(outputs)
        self._outputs = outputs
        self._example = Block(example.changed(np.zeros(1, np.intp), [])).unlabelled()
        self._made_of: dict[int, list[int]] = defaultdict(list)
        for position, column in enumerate(outputs):
            self._made_of[column.source].append(position)

    def carry(self, moves: Moves, rows: Block) -> Moves:
        new = [
            (column, values)
            for move in moves.values()
            for column, values in move.alike.items()
            if (self, column) not in values.made
        ]
        varied = [each for move in moves.values() for each in move.varied.items()]
        made = iter(self._side_by_side([(c, values.column) for c, values in new] + varied))
        for column, values in new:
            values.made[self, column] = {place: Values(each) for place, each in next(made).items()}

        def carried(move: Move) -> Move:
            alike = [values.made[self, column] for column, values in move.alike.items()]
            return Move(move.asked, _merged(alike), _merged([next(made) for _ in move.varied]))

        return {sweep: carried(move) for sweep, move in moves.items()}

    def follow(self, moves: Moves, marks: list[Mark]) -> Moves:
        carried = self.carry(moves, self._example)
        for sweep, move in carried.items():
            for place, values in move.alike.items():
                if (shape := self._outputs[place].shape) != "one way":
                    marks.append(Mark(sweep, values.column if shape == "bins" else None))
        ordered = {p: [p] for p, column in enumerate(self._outputs) if column.shape == "one way"}
        return {sweep: move.renumbered(ordered) for sweep, move in carried.items()}

    def _side_by_side(self, given: list[tuple[int, Column]]) -> list[dict[int, Column]]:
        """For each column's values, the columns made of them."""
        parts = defaultdict(list)
        for column, values in given:
            if self._made_of[column]:
                parts[column].append(values)
        made = self._transformed({column: joined(each) for column, each in parts.items()})
        done: dict[int, int] = defaultdict(int)
        answers = []
        for column, values in given:
            span = slice(done[column], done[column] + len(values))
            answers.append({place: made[place][span] for place in self._made_of[column]})
            done[column] = span.stop
        return answers

    def _transformed(self, columns: dict[int, Column]) -> dict[int, Column]:
        length = max(map(len, columns.values()), default=0)
        size = max(MOST_VALUES // max(self._example.width, len(self._outputs)), 1)
        parts = defaultdict(list)
        for start in range(0, length, size):
            edits = [
                Edit(column, 0, values[start : start + size].copy())
                for column, values in columns.items()
                if len(values) > start
            ]
            filler = np.zeros(min(size, length - start), np.intp)
            output = Block(self.transform(self._example.changed(filler, edits)))
            if (output.count, output.width) != (len(filler), len(self._outputs)):
                raise Unsupported("the pipeline's steps give other columns than they say")
            for edit in edits:
                for place in self._made_of[edit.column]:
                    parts[place].append(output.columns[place][: len(edit.values)].copy())
        return {place: joined(each) for place, each in parts.items()}


class Unknown:
    """Code that may do anything. It runs on every changed row, to see which columns move."""

    def __init__(self, transform: Transform, name: str, example: Block) -> None:
        self.transform = transform
        self._name = name
        self.width = self.unknown_width = example.through(transform).width

    def carry(self, moves: Moves, rows: Block) -> Moves:
        output = output_of(self, rows)
        return {
            sweep: self._carried(move, rows, output) if move.columns else move
            for sweep, move in moves.items()
        }

    def follow(self, moves: Moves, marks: list[Mark]) -> Moves:
        marks += anywhere(moves)
        return {}

    def _carried(self, move: Move, rows: Block, output: Block) -> Move:
        if output.is_sparse and output.width > WIDEST_SPARSE:
            raise Unsupported(f"{self._name} gives wide sparse rows")
        own = move.asked.cells.rows
        size = max(MOST_VALUES // max(rows.width, output.width), 1)
        batches = [slice(start, start + size) for start in range(0, len(own), size)]
        moved: dict[int, dict[int, Column]] = defaultdict(dict)
        for batch in batches:
            changed = Block(self.transform(rows.changed(own[batch], move.edits(batch))))
            if changed.count != len(own[batch]) or not _same_columns(changed, output):
                raise Unsupported(f"{self._name} gives other columns for other rows")
            for place in changed.differing(output, own[batch]):
                moved[place][batch.start] = changed.columns[place].copy()
        columns = {
            place: joined(
                [
                    parts[b.start] if b.start in parts else output.columns[place].take(own[b])
                    for b in batches
                ]
            )
            for place, parts in moved.items()
        }
        return _sorted_out(move, columns)


def _sorted_out(move: Move, columns: dict[int, Column]) -> Move:
    """A move of these columns, which have a value for each cell, of which some may be alike."""
    values = move.asked.cells.values
    example = np.zeros(move.asked.count, np.intp)
    example[values] = np.arange(len(values))
    alike, varied = {}, {}
    for place, column in columns.items():
        if len(column) and same(column, (table := column.take(example)).take(values)):
            alike[place] = Values(table)
        elif len(column):
            varied[place] = column
    return Move(move.asked, alike, varied)


def _same_columns(first: Block, second: Block) -> bool:
    if first.is_frame and second.is_frame:
        return bool(first.frame.columns.equals(second.frame.columns))
    return (first.width, first.is_sparse) == (second.width, second.is_sparse)


def _merged(parts: list[dict[int, Any]]) -> dict[int, Any]:
    return {place: each for part in parts for place, each in part.items()}
