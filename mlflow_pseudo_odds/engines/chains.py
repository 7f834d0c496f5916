"""Cutting a pipeline into stages, so that an unknown step costs only itself."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mlflow_pseudo_odds.engines.blocks import Block
from mlflow_pseudo_odds.engines.interface import Scores
from mlflow_pseudo_odds.engines.moves import Mark, Move, Moves, Part, gathered
from mlflow_pseudo_odds.engines.stages import Alone, Stage, Transform, Unknown, output_of
from mlflow_pseudo_odds.models.pipelines import (
    Column,
    Trace,
    at_prediction,
    branches,
    is_pipeline,
    prepared,
    sklearn_name,
)

MOST_VARIED = 40_000_000  # values that unknown code may leave at once, if all its columns move
USUAL_SLOTS = 64


class Chain:
    """Stages, one after another."""

    def __init__(self, stages: Sequence[Stage]) -> None:
        self._stages = stages
        self.width = max((stage.width for stage in stages), default=0)
        self.unknown_width = max((stage.unknown_width for stage in stages), default=0)

    def transform(self, rows: Any) -> Any:
        for stage in self._stages:
            rows = stage.transform(rows)
        return rows

    def carry(self, moves: Moves, rows: Block) -> Moves:
        for position, stage in enumerate(self._stages):
            moves = stage.carry(moves, rows)
            if any(later.unknown_width for later in self._stages[position + 1 :]):
                rows = output_of(stage, rows)
        return moves

    def follow(self, moves: Moves, marks: list[Mark]) -> Moves:
        for stage in self._stages:
            moves = stage.follow(moves, marks)
        return moves


@dataclass(frozen=True)
class Branch:
    taken: Any
    """The positions of its columns, or one position if it takes one dimension."""
    stage: Stage
    outputs: range


class Branches:
    """Stages side by side. A move goes only through those that take its columns."""

    def __init__(self, transform: Transform, branches: Sequence[Branch]) -> None:
        self.transform = transform
        self._branches = branches
        self.width = sum(max(each.stage.width, len(each.outputs)) for each in branches)
        self.unknown_width = max((each.stage.unknown_width for each in branches), default=0)
        self._takers: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, branch in enumerate(branches):
            for place, column in enumerate(np.ravel(branch.taken).tolist()):
                self._takers[column][number].append(place)

    def carry(self, moves: Moves, rows: Block) -> Moves:
        def carried(branch: Branch, own: Moves) -> Moves:
            if not branch.stage.unknown_width:
                return branch.stage.carry(own, rows)
            return branch.stage.carry(own, rows.once(id(branch), lambda: rows.select(branch.taken)))

        return self._across(moves, carried)

    def follow(self, moves: Moves, marks: list[Mark]) -> Moves:
        return self._across(moves, lambda branch, own: branch.stage.follow(own, marks))

    def _across(self, moves: Moves, through: Callable[[Branch, Moves], Moves]) -> Moves:
        reaching: dict[int, dict[int, Move]] = defaultdict(dict)
        for sweep, move in moves.items():
            for number in {number for column in move.columns for number in self._takers[column]}:
                places = {column: self._takers[column].get(number, []) for column in move.columns}
                reaching[number][sweep] = move.renumbered(places)
        alike: dict[int, dict[int, Any]] = defaultdict(dict)
        varied: dict[int, dict[int, Any]] = defaultdict(dict)
        for number, own in reaching.items():
            outputs = self._branches[number].outputs
            for sweep, move in through(self._branches[number], own).items():
                alike[sweep] |= {outputs[place]: each for place, each in move.alike.items()}
                varied[sweep] |= {outputs[place]: each for place, each in move.varied.items()}
        return {s: Move(move.asked, alike[s], varied[s]) for s, move in moves.items()}


@dataclass(frozen=True)
class Prepared:
    """A part behind the steps that prepare its rows."""

    stage: Stage
    inner: Part

    @property
    def width(self) -> int:
        return self.inner.width + USUAL_SLOTS * self.stage.unknown_width

    def score(self, rows: Block, moves: Moves) -> Scores:
        output = output_of(self.stage, rows)
        scored = [
            (group, self.inner.score(output, self.stage.carry(group, rows)))
            for group in self._groups(moves)
        ]
        return gathered(*scored)

    def marks(self, moves: Moves) -> Iterator[Mark]:
        marks: list[Mark] = []
        yield from self.inner.marks(self.stage.follow(moves, marks))
        yield from marks

    def _groups(self, moves: Moves) -> Iterator[Moves]:
        group: dict[int, Move] = {}
        room = MOST_VARIED
        for sweep, move in moves.items():
            size = int(np.prod(move.asked.shape)) * self.stage.unknown_width
            if group and size > room:
                yield group
                group = {}
                room = MOST_VARIED
            group[sweep] = move
            room -= size
        yield group


def chain(steps: Sequence[Any], example: Block) -> Stage:
    """`example` is any rows that the first step takes."""
    stages: list[Stage] = []
    remaining = _opened(steps)
    while remaining:
        if stages:
            example = output_of(stages[-1], example)
        stage, count = _next_stage(remaining, example)
        stages.append(stage)
        remaining = remaining[count:]
    return stages[0] if len(stages) == 1 else Chain(stages)


def selecting(transform: Transform, columns: Sequence[int], example: Block) -> Stage:
    """A stage that only chooses columns, and changes their form."""
    return Alone(transform, [Column(column) for column in columns], example)


def _opened(steps: Sequence[Any]) -> list[Any]:
    return [
        inner
        for step in at_prediction(steps)
        for inner in (_opened([s for _, s in step.steps]) if is_pipeline(step) else [step])
    ]


def _has_branches(step: Any) -> bool:
    named = sklearn_name(step) in ("ColumnTransformer", "FeatureUnion")
    return named and not step.transformer_weights


def _traced(step: Any, columns: list[Column]) -> list[Column] | None:
    """The columns after a step, if it is known and has no branches."""
    if sklearn_name(step) in ("ColumnTransformer", "FeatureUnion"):
        return None
    return Trace().through([step], columns)


def _next_stage(steps: list[Any], example: Block) -> tuple[Stage, int]:
    """The first stage, and how many of the steps it takes."""
    if _has_branches(steps[0]):
        return _side_by_side(steps[0], example), 1
    columns = [Column(position) for position in range(example.width)]
    count = 0
    while count < len(steps) and (after := _traced(steps[count], columns)) is not None:
        columns = after
        count += 1
        if any(column.shape == "bins" for column in columns):  # later steps may merge bins
            break
    if count:
        return Alone(partial(prepared, steps[:count]), columns, example), count
    return Unknown(steps[0].transform, type(steps[0]).__name__, example), 1


def _side_by_side(step: Any, example: Block) -> Stage:
    found = []
    if sklearn_name(step) == "FeatureUnion":
        start = 0
        for inner in (inner for _, inner in step.transformer_list if inner != "drop"):
            stage = chain([inner], example)
            outputs = range(start, start + output_of(stage, example).width)
            found.append(Branch(list(range(example.width)), stage, outputs))
            start = outputs.stop
        return Branches(step.transform, found)
    names = getattr(step, "feature_names_in_", None)
    for name, inner, taken in branches(step):
        if inner == "drop":
            continue
        if names is not None and example.is_frame:  # it may lack the columns that are dropped
            taken = example.frame.columns.get_indexer(np.ravel(names[taken])).reshape(taken.shape)
        taken = taken.tolist()
        span = step.output_indices_[name]
        stage = chain([inner], example.select(taken))
        found.append(Branch(taken, stage, range(span.start, span.stop)))
    return Branches(step.transform, found)
