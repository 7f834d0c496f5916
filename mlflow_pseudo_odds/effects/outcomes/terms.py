"""A feature's rows as terms of a fit: a ramp up to each cut and down again, or one for a level."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Mask, Positions
from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.effects.measured import Measured
from mlflow_pseudo_odds.effects.profiles import Profile

MOST_LEVELS = 100
NEGLIGIBLE = 1e-4  # of the scale's unit: a term that varies less holds only rounding errors


@dataclass(frozen=True)
class Column:
    """Where each row lies in a feature."""

    feature: Feature
    cells: Positions
    positions: Floats
    """NaN for a row that lies on no axis, as a level or missing does."""

    @classmethod
    def of(cls, measured: Measured, position: int) -> "Column":
        feature, cells = measured.feature(position), measured.cells(position)
        if isinstance(feature, NumericFeature):
            return cls(feature, cells, feature.positions(measured.kept_rows.frame))
        return cls(feature, cells, np.full(len(cells), np.nan))

    def __getitem__(self, rows: Positions) -> "Column":
        return Column(self.feature, self.cells[rows], self.positions[rows])

    @cached_property
    def axis(self) -> Floats:
        """Where each cell lies, like `positions`."""
        axis = np.full(self.feature.cells, np.nan)
        if isinstance(self.feature, NumericFeature):
            axis[: self.feature.points] = self.feature.axis
        return axis

    @cached_property
    def apart(self) -> Positions:
        """The shown cells that lie on no axis."""
        cells = np.flatnonzero(np.isnan(self.axis))
        return cells[[self.feature.is_shown(cell) for cell in cells]]

    @cached_property
    def rows(self) -> Positions:
        """In each cell."""
        return np.bincount(self.cells + 1, minlength=self.feature.cells + 1)[1:]

    def cuts(self, profile: Profile) -> list[int]:
        """The cells on the axis that any sentence compares."""
        if not isinstance(feature := self.feature, NumericFeature):
            return []
        cuts = {feature.reference, *feature.headline, *getattr(profile.shape, "firm", ())}
        for stretch in profile.shape.stretches:
            cuts |= {stretch.left, stretch.right}
        if turn := profile.shape.turn:
            cuts |= {turn.left, turn.cell, turn.right}
        return sorted(cuts)

    def progress(self, start: int, end: int) -> Floats:
        """How far each row lies from one cell to another, from 0 to 1. NaN if beside the way."""
        first, last = self.axis[[start, end]]
        if not np.isnan(first + last):
            return ((self.positions - first) / (last - first)).clip(0, 1)
        at_start, at_end = (
            self.cells == cell if np.isnan(self.axis[cell]) else ~np.isnan(self.positions)
            for cell in (start, end)
        )
        return np.where(at_start | at_end, at_end, np.nan)


@dataclass(frozen=True)
class Terms:
    """With an intercept, they can draw the model's curve."""

    at_rows: Floats
    """(term, row)"""
    at_cells: Floats
    """(term, cell)"""
    is_known: Mask
    """The cells that enough rows speak of."""


def terms_of(column: Column, profile: Profile, own: Floats, fewest: int, unit: float) -> Terms:
    """`own` is the model's curve at each row. A term needs `fewest` rows to give a figure."""
    cells = np.arange(column.feature.cells)
    commonest = column.apart[np.argsort(-column.rows[column.apart], kind="stable")[:MOST_LEVELS]]
    levels = commonest[column.rows[commonest] >= fewest]
    # Rows and cells side by side, so that both get the same terms.
    places = np.concatenate([column.cells, cells])
    curve = np.concatenate([own, profile.effects])
    knots, ramps = _ramps(column, profile, curve, unit)
    terms = np.concatenate([ramps, places == levels[:, None]])
    remainder = curve - profile.effects[[*knots, *levels]] @ terms
    rare = terms.sum(axis=0) < 0.5
    rows = len(own)
    if rare[:rows].any():
        terms = np.vstack([terms, rare])
        remainder[rare] -= remainder[:rows][rare[:rows]].mean()
    is_thin = np.count_nonzero(terms[:, :rows], axis=1) < fewest
    is_unknown = rare[rows:] | terms[is_thin, rows:].any(axis=0)
    # They add up to 1 in every row, so the intercept stands for the largest.
    terms = np.delete(terms, terms[:, :rows].sum(axis=1).argmax(), axis=0)
    if varies(remainder[:rows], unit):
        terms = np.vstack([terms, remainder])
    terms = terms[terms[:, :rows].any(axis=1)]
    return Terms(terms[:, :rows], terms[:, rows:], ~is_unknown)


def varies(term: Floats, unit: float) -> bool:
    return bool(term.std() > NEGLIGIBLE * unit)


def _ramps(
    column: Column, profile: Profile, curve: Floats, unit: float
) -> tuple[list[int], Floats]:
    """The cells at which the ramps meet, and (cell, place): 1 there, down to 0 at the next."""
    knots, positions = column.cuts(profile), np.concatenate([column.positions, column.axis])
    if not knots:
        return [], np.empty((0, len(positions)))
    on_axis = np.flatnonzero(~np.isnan(positions))
    ends = [knots[0], knots[-1]]
    low, high = column.axis[ends]
    if len(knots) == 1:
        return knots, ~np.isnan(positions)[None] * 1.0
    along = (positions[on_axis] - low) / (high - low)
    along = np.nan_to_num(along, posinf=1, neginf=0)
    first, last = profile.effects[ends]
    off_the_line = curve[on_axis] - (first + (last - first) * along)
    if varies(off_the_line, unit):
        along = along.clip(0, 1)
    else:
        knots = ends
        if abs(last - first) <= NEGLIGIBLE * unit:
            along = along.clip(0, 1)  # a column that the model ignores may hold any outlier
    cuts = (column.axis[knots] - low) / (high - low)
    left = np.searchsorted(cuts[1:-1], along)
    share = (along - cuts[left]) / np.diff(cuts)[left]
    ramps = np.zeros((len(knots), len(positions)))
    ramps[left, on_axis] = 1 - share
    ramps[left + 1, on_axis] = share
    return knots, ramps
