"""Where a table's rows and sweeps become the model's columns and moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from mlflow_pseudo_odds.engines.blocks import MOST_VALUES, Block, Edit, array_of, joined
from mlflow_pseudo_odds.engines.interface import (
    ALL,
    EngineName,
    Picks,
    Scorer,
    Scores,
    Selected,
    Sweep,
)
from mlflow_pseudo_odds.engines.moves import Asked, Move, Moves, Part, Values
from mlflow_pseudo_odds.models.layout import Layout

SHARED_ROWS = 10_000  # a frame of no more is encoded whole, and its parts are cut from that


class Blocks:
    """Gives the same block for the same rows, and so all that was made of it."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._whole: tuple[pd.DataFrame, Block, dict[object, int]] | None = None
        self._last: tuple[pd.DataFrame, Selected, Block] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """An engine that is shipped to Spark leaves its rows behind."""
        return Blocks, (self.layout,)

    def of(self, frame: pd.DataFrame, part: Selected) -> Block:
        if self._last is None or self._last[0] is not frame or self._last[1] is not part:
            self._last = (frame, part, self._made(frame, part))
        return self._last[2]

    def _made(self, frame: pd.DataFrame, part: Selected) -> Block:
        if len(frame) > SHARED_ROWS or frame.size > MOST_VALUES:
            return self._cast(frame.iloc[part])
        if self._whole is None or self._whole[0] is not frame:
            self._whole = (frame, self._cast(frame), {})
        _, whole, held = self._whole
        return whole.part(part, held)

    def _cast(self, frame: pd.DataFrame) -> Block:
        cast = self.layout.cast(frame)
        if isinstance(cast.index, pd.RangeIndex):  # the user's labels, and no mere count
            cast = cast.set_axis(pd.Index(cast.index.to_numpy(), name=cast.index.name))
        return Block(cast)


class Entry:
    def __init__(self, layout: Layout, sweeps: Sequence[Sweep]) -> None:
        self._layout = layout
        self._sweeps = sweeps
        self._places = {name: position for position, name in enumerate(layout.columns)}
        self._values = [
            {place: Values(column) for place, column in self._cast(sweep.values).items()}
            for sweep in sweeps
        ]

    def moves(
        self, frame: pd.DataFrame, picks: Sequence[Picks | None], part: Selected = ALL
    ) -> Moves:
        moves = {}
        for position, (sweep, own) in enumerate(zip(self._sweeps, picks, strict=True)):
            if own is not None:
                asked = Asked(len(sweep.values), sweep.shared, own)
                varied = self._derived(sweep, asked, frame.iloc[part]) if sweep.derived else {}
                alike = {p: each for p, each in self._values[position].items() if p not in varied}
                moves[position] = Move(asked, alike, varied)
        return moves

    def _derived(self, sweep: Sweep, asked: Asked, frame: pd.DataFrame) -> dict[int, object]:
        rows = Block(frame).unlabelled()  # pandas cannot align repeated labels
        size = max(MOST_VALUES // frame.shape[1], 1)
        given = {frame.columns.get_loc(name): array_of(c) for name, c in sweep.values.items()}
        names = [each.name for each in sweep.derived]
        parts = []
        for start in range(0, len(asked.cells.rows), size):
            own, values = (each[start : start + size] for each in asked.cells)
            changed = rows.changed(own, [Edit(p, 0, c.take(values)) for p, c in given.items()])
            for each in sweep.derived:
                changed[each.name] = each.compute(changed)
            parts.append(self._cast(changed[names]))
        return {place: joined([part[place] for part in parts]) for place in (parts or [{}])[0]}

    def _cast(self, values: pd.DataFrame) -> dict[int, object]:
        return {self._places[name]: array_of(c) for name, c in self._layout.cast(values).items()}


@dataclass(frozen=True)
class PartEngine:
    """An engine, from the part that scores the whole model."""

    name: EngineName
    blocks: Blocks
    part: Part
    model: Part | None = None
    """Takes over where the part cannot go on, and so gives the model's own answer or error."""

    @property
    def width(self) -> int:
        return self.part.width

    def prepare(self, sweeps: Sequence[Sweep]) -> Scorer:
        return partial(self.score, Entry(self.blocks.layout, sweeps))

    def score(
        self, entry: Entry, frame: pd.DataFrame, picks: Sequence[Picks | None], part: Selected = ALL
    ) -> Scores:
        rows, moves = self.blocks.of(frame, part), entry.moves(frame, picks, part)
        try:
            return self.part.score(rows, moves)
        except Exception:
            if self.model is None:
                raise
        return self.model.score(rows, moves)
