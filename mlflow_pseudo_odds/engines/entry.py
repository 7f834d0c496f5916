"""Where a table's rows and sweeps become the model's columns and moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from mlflow_pseudo_odds.engines.blocks import MOST_VALUES, Block, Edit, array_of, joined
from mlflow_pseudo_odds.engines.interface import EngineName, Picks, Scorer, Scores, Sweep
from mlflow_pseudo_odds.engines.moves import Asked, Move, Moves, Part, Values
from mlflow_pseudo_odds.models.layout import Layout


class Entry:
    def __init__(self, layout: Layout, sweeps: Sequence[Sweep]) -> None:
        self._layout = layout
        self._sweeps = sweeps
        self._places = {name: position for position, name in enumerate(layout.columns)}
        self._values = [
            {place: Values(column) for place, column in self._cast(sweep.values).items()}
            for sweep in sweeps
        ]
        self._last: tuple[pd.DataFrame, Block] | None = None

    def rows(self, frame: pd.DataFrame) -> Block:
        """The same block for the same frame, and so all that was made of it."""
        if self._last is None or self._last[0] is not frame:
            cast = self._layout.cast(frame)
            if isinstance(cast.index, pd.RangeIndex):  # the user's labels, and no mere count
                cast = cast.set_axis(pd.Index(cast.index.to_numpy(), name=cast.index.name))
            self._last = (frame, Block(cast))
        return self._last[1]

    def moves(self, frame: pd.DataFrame, picks: Sequence[Picks | None]) -> Moves:
        moves = {}
        for position, (sweep, own) in enumerate(zip(self._sweeps, picks, strict=True)):
            if own is not None:
                asked = Asked(len(sweep.values), sweep.shared, own)
                varied = self._derived(sweep, asked, frame) if sweep.derived else {}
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
    layout: Layout
    part: Part
    model: Part | None = None
    """Takes over where the part cannot go on, and so gives the model's own answer or error."""

    @property
    def width(self) -> int:
        return self.part.width

    def prepare(self, sweeps: Sequence[Sweep]) -> Scorer:
        return partial(self.score, Entry(self.layout, sweeps))

    def score(self, entry: Entry, frame: pd.DataFrame, picks: Sequence[Picks | None]) -> Scores:
        rows, moves = entry.rows(frame), entry.moves(frame, picks)
        try:
            return self.part.score(rows, moves)
        except Exception:
            if self.model is None:
                raise
        return self.model.score(rows, moves)
