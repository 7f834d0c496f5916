"""A feature's rows as terms of a fit: a ramp up to each cut and down again, or one for a level."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Mask, Positions
from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.effects.curves import Measured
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
        return cells[[self.feature.is_shown(cell) for cell in cells.tolist()]]

    @cached_property
    def rows(self) -> Positions:
        """In each cell."""
        return np.bincount(self.cells + 1, minlength=self.feature.cells + 1)[1:]

    def cuts(self, profile: Profile) -> list[int]:
        """The cells on the axis that get a line in the odds table."""
        ends = {cell for each in profile.shape.stretches for cell in (each.left, each.right)}
        return sorted(ends | self.cited(profile))

    def cited(self, profile: Profile) -> set[int]:
        """The cells on the axis that a sentence may compare."""
        if not isinstance(feature := self.feature, NumericFeature):
            return set()
        shape = profile.shape
        cells = {feature.reference, *feature.headline}
        for move in filter(None, (shape.lead, shape.cliff)):
            cells |= {move.left, move.right}
        if turn := shape.turn:
            cells |= {turn.left, turn.cell, turn.right}
        return cells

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
    is_tied: bool
    """A level marks the same rows as a level of another feature, so no fit can free both."""


def terms_of(column: Column, profile: Profile, own: Floats, fewest: int, unit: float) -> Terms:
    """`own` is the model's curve at each row. A term needs `fewest` rows to give a figure."""
    rows, cells = len(own), np.arange(column.feature.cells)
    commonest = column.apart[np.argsort(-column.rows[column.apart], kind="stable")[:MOST_LEVELS]]
    levels = commonest[column.rows[commonest] >= fewest]
    # Rows and cells side by side, so that both get the same terms.
    curve = np.concatenate([own, profile.effects])
    knots, ramps, on_ramps = _along_the_axis(column, profile, curve, fewest, unit)
    terms = np.concatenate([ramps, np.concatenate([column.cells, cells]) == levels[:, None]])
    # What those cannot draw of the model's curve is one more term, which is 0 at each of them.
    remainder = curve - profile.effects[[*knots, *levels]] @ terms
    rare = terms.sum(axis=0) < 0.5
    if rare[:rows].any():
        terms = np.vstack([terms, rare])
        remainder[rare] -= remainder[:rows][rare[:rows]].mean()
    # They add up to 1 in every row, so the intercept stands for the largest.
    terms = np.delete(terms, terms[:, :rows].sum(axis=1).argmax(), axis=0)
    if varies(remainder[:rows], unit):
        terms = np.vstack([terms, remainder])
    is_known = np.zeros(len(cells), bool)
    is_known[[*on_ramps, *levels]] = True
    return Terms(terms[:, :rows], terms[:, rows:], is_known, bool(column.feature.implied))


def varies(term: Floats, unit: float) -> bool:
    return bool(term.std() > NEGLIGIBLE * unit)


def _along_the_axis(
    column: Column, profile: Profile, curve: Floats, fewest: int, unit: float
) -> tuple[list[int], Floats, list[int]]:
    """The *knots*, cells at which ramps meet; a term for each; and the cells that get a figure."""
    cuts, positions = column.cuts(profile), np.concatenate([column.positions, column.axis])
    ranked = np.sort(column.positions[~np.isnan(column.positions)])
    if len(ranked) < fewest:
        return [], np.empty((0, len(positions))), []
    ends = [cuts[0], cuts[-1]]
    if len(cuts) > 1 and _rows_on_ramps(column.axis[ends], ranked).min() >= fewest:
        # A column that the model ignores may hold any outlier, so its line stops at the ends.
        is_ignored = np.ptp(profile.effects[ends]) <= NEGLIGIBLE * unit
        line = _ramps(column.axis[ends], positions, extended=not is_ignored)
        if not varies((curve - profile.effects[ends] @ line)[~np.isnan(positions)], unit):
            return ends, line, list(range(column.feature.points))
    knots = _well_founded(cuts, column.cited(profile), column.axis, ranked, fewest)
    return knots, _ramps(column.axis[knots], positions, extended=False), knots


def _well_founded(
    cuts: list[int], cited: set[int], axis: Floats, ranked: Floats, fewest: int
) -> list[int]:
    """Drop cuts until each has rows enough. A cited one first takes over its neighbours' rows."""
    knots = list(cuts)
    while (rows := _rows_on_ramps(axis[knots], ranked)).min() < fewest:
        thinnest = int(rows.argmin())
        near = [place for place in (thinnest, thinnest + 1, thinnest - 1) if 0 <= place < len(rows)]
        del knots[min(near, key=lambda place: (knots[place] in cited, rows[place]))]
    return knots


def _rows_on_ramps(knots: Floats, ranked: Floats) -> Positions:
    """For each knot, the rows that lie strictly between its two neighbours."""
    below_next = np.append(np.searchsorted(ranked, knots[1:], "left"), len(ranked))
    return below_next - np.append(0, np.searchsorted(ranked, knots[:-1], "right"))


def _ramps(knots: Floats, positions: Floats, extended: bool) -> Floats:
    """(knot, position): 1 at the knot, falling to 0 at its neighbours. 0 off the axis."""
    on_axis = np.flatnonzero(~np.isnan(positions))
    ramps = np.zeros((len(knots), len(positions)))
    if len(knots) == 1:
        ramps[0, on_axis] = 1
        return ramps
    places = np.nan_to_num(positions[on_axis], neginf=knots[0], posinf=knots[-1])
    left = np.searchsorted(knots[1:-1], places)
    share = (places - knots[left]) / np.diff(knots)[left]
    share = share if extended else share.clip(0, 1)
    ramps[left, on_axis] = 1 - share
    ramps[left + 1, on_axis] = share
    return ramps
