"""Each statistic of one feature on one chunk of rows. Curves have the shape (class, row, cell)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Mask, Positions
from mlflow_pseudo_odds.data.numeric import NumericFeature, Placed
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.effects.moments import Moments
from mlflow_pseudo_odds.effects.totals import Key, Totals
from mlflow_pseudo_odds.engines.interface import Picks, Scores
from mlflow_pseudo_odds.models.link import Link
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.prepare.plan import EVERYONE, WATCHED_ROWS, Plan


@dataclass(frozen=True)
class Chunk:
    plan: Plan
    predictor: Predictor
    rows: Rows
    start: int
    members: dict[int, Mask]
    """The rows of each subgroup that has any here."""

    @classmethod
    def of(cls, plan: Plan, predictor: Predictor, rows: Rows, start: int) -> "Chunk":
        group_of = plan.groups.locate(rows.frame) if plan.groups else np.empty(0, np.intp)
        members = {int(group): group_of == group for group in np.unique(group_of[group_of >= 0])}
        return cls(plan, predictor, rows, start, members)

    @property
    def is_pdp(self) -> bool:
        return self.start < self.plan.pdp_rows


@dataclass(frozen=True)
class Unchanged:
    """A chunk's rows as they are, as (class, row)."""

    linear: Floats
    predicted: Floats
    observed: Floats | None


class FeatureTally:
    """Says in `picks` what it needs scored, then turns the scores into moments."""

    def __init__(self, chunk: Chunk, position: int) -> None:
        self._chunk = chunk
        self._position = position
        self._totals = Totals()
        self._plan = chunk.plan.features[position]
        self._feature = feature = self._plan.feature
        self._weights = chunk.rows.weights
        if isinstance(feature, NumericFeature) and self._plan.windows:
            self.picks = self._shift(feature, feature.place(chunk.rows.frame))
        else:
            self._cells = feature.locate(chunk.rows.frame)
            self._off_cell = np.flatnonzero(self._cells < 0)
            self.picks = replace(Picks.none(len(chunk.rows)), wanted=self._wanted(0))

    @cached_property
    def _anchors(self) -> Positions:
        return np.where(self._cells < 0, self._feature.reference, self._cells)

    def _shift(self, feature: NumericFeature, placed: Placed) -> Picks:
        """Move each row down and up the distinct values, and find the steps that it measures."""
        positions, self._cells, order = placed
        distinct, windows = feature.distinct, self._plan.windows
        jump = max(round(len(distinct) / 20), 1)
        last, self._ranks = len(distinct) - 1, np.full(len(positions), -1)
        self._ranks[order] = np.minimum(distinct.searchsorted(positions[order]), last)
        ranks = np.maximum(self._ranks, 0)
        shifts = np.array([np.maximum(ranks - jump, 0), np.minimum(ranks + jump, last)])
        self._distinct = len(distinct)
        self._spans = distinct[shifts[1]] - distinct[shifts[0]]
        self._off_cell = np.flatnonzero(self._anchors < feature.points)
        self._windows = {EVERYONE: windows[EVERYONE].members(positions, order)}
        for group in self._chunk.members.keys() & windows.keys():
            own = order[self._chunk.members[group][order]]
            self._windows[group] = windows[group].members(positions, own)
        if (wanted := self._wanted(2)) is not None:
            for rows, sizes in self._windows.values():
                steps = np.repeat(np.arange(len(sizes)), sizes)
                wanted[rows, steps] = wanted[rows, steps + 1] = True
            wanted[:, -2:] = self._ranks[:, None] >= 0
        return Picks(feature.cells + shifts.T, wanted)

    def _wanted(self, picks: int) -> Mask | None:
        """PDP rows need every slot. Others need their own cell, and any steps and shifts."""
        if self._chunk.is_pdp:
            return None
        wanted = np.zeros((len(self._cells), self._feature.cells + picks), bool)
        wanted[self._off_cell, self._anchors[self._off_cell]] = True
        return wanted

    def tally(self, scores: Scores, unchanged: Unchanged) -> Totals:
        chunk, off = self._chunk, self._off_cell
        self._as_they_are(unchanged)
        beyond_cell = np.zeros_like(unchanged.linear)
        if chunk.is_pdp or len(off):
            swept = np.asfortranarray(scores.swept(self._position))
            if chunk.is_pdp:
                self._in_every_cell(swept[:, : self._feature.cells])
            if chunk.predictor.scale.has_figures:
                at_cells = self._linear(chunk.predictor.link, swept, off, self._anchors[off])
                beyond_cell[:, off] = unchanged.linear[:, off] - at_cells
            if self._plan.windows:
                self._steps_and_slopes(swept)
        self._keep("beyond_cell", beyond_cell, chunk.plan.kept_rows)
        self._keep("cells", self._cells[None].astype(np.int16), chunk.plan.kept_rows)
        return self._totals

    def _in_every_cell(self, swept: Floats) -> None:
        predictor, offset = self._chunk.predictor, self._chunk.rows.offset
        link = predictor.link
        linear = link.linear(swept, offset) if predictor.scale.has_figures else None
        self._partial_dependence(link.response(swept, offset, linear))
        if linear is not None:
            self._contrasts(linear)
            if link.clip is not None and not self._plan.windows:
                centred = self._centred(_less_clipped(link).linear(swept, offset))
                key = self._key("less_clipped_contrasts")
                self._totals.pdp_rows[key] = Moments.of(centred, self._weights)

    def _linear(self, link: Link, swept: Floats, rows: Positions, slots: Any) -> Floats:
        """(class, pair), at some pairs of a row and a slot."""
        flat = swept.T.reshape(swept.shape[-1], -1)  # far quicker than two indexes
        offset = self._chunk.rows.offset
        scores = flat.take(slots * len(swept) + rows, axis=1).T
        return link.linear(scores, None if offset is None else offset[rows])

    def _as_they_are(self, unchanged: Unchanged) -> None:
        tally, size, weights = self._totals.every_row, self._feature.cells, self._weights
        tally[self._key("rows")] = Moments.by(self._cells, unchanged.predicted, weights, size)
        if unchanged.observed is not None:
            labelled = np.where(np.isnan(unchanged.observed[0]), -1, self._cells)
            observed = np.nan_to_num(unchanged.observed)
            both = np.concatenate([observed, unchanged.predicted])
            tally[self._key("observed")] = Moments.by(labelled, both, weights, size)
            # The error of a weighted mean depends on the squares of the weights.
            tally[self._key("observed_error")] = Moments.by(labelled, observed, weights**2, size)

    def _partial_dependence(self, response: Floats) -> None:
        tally = self._totals.pdp_rows
        both = Moments.also_centred(response, self._weights, self._feature.reference)
        tally[self._key("response")], tally[self._key("centred_response")] = both
        self._keep("ice", response[..., self._feature.shown], self._chunk.plan.ice_lines)

    def _contrasts(self, linear: Floats) -> None:
        """Every cell against the reference, in every PDP row."""
        tally, weights, contrasts = self._totals.pdp_rows, self._weights, self._centred(linear)
        row_means = np.einsum("krc,c->kr", contrasts, self._plan.shares)[..., None]
        tally[self._key("contrasts")] = Moments.of(contrasts, weights)
        tally[self._key("row_means")] = Moments.of(row_means, weights)
        for group, member in self._chunk.members.items():
            tally[self._key("contrasts", group)] = Moments.of(contrasts[:, member], weights[member])
        self._keep("watched", linear[..., self._plan.watched], WATCHED_ROWS)

    def _steps_and_slopes(self, swept: Floats) -> None:
        """Pseudo-odds: each row tells only of the steps and the slope around its own value."""
        tally, link = self._totals.every_row, self._chunk.predictor.link
        for group in self._windows:
            tally[self._key("steps", group)] = self._steps(link, swept, group)
        if link.clip is not None:
            tally[self._key("less_clipped_steps")] = self._steps(
                _less_clipped(link), swept, EVERYONE
            )
        if self._distinct > 1:
            down, up = np.moveaxis(link.linear(swept[:, -2:], self._chunk.rows.offset), -1, 0)
            slopes = (up - down) / self._spans
            tally[self._key("slopes")] = Moments.by(
                self._ranks, slopes, self._weights, self._distinct
            )

    def _steps(self, link: Link, swept: Floats, group: int) -> Moments:
        rows, sizes = self._windows[group]
        steps = np.repeat(np.arange(len(sizes)), sizes)
        before, after = (self._linear(link, swept, rows, slots) for slots in (steps, steps + 1))
        return Moments.by_runs(sizes, after - before, self._weights[rows])

    def _keep(self, name: str, values: Any, most: int) -> None:
        self._totals.keep(self._key(name), values, self._chunk.start, most)

    def _centred(self, curves: Floats) -> Floats:
        return curves - curves[..., self._feature.reference, None]

    def _key(self, statistic: str, group: int = EVERYONE) -> Key:
        return Key(self._position, statistic, group)


def _less_clipped(link: Link) -> Link:
    """With a tenth of the clip, to see whether a figure rests on it."""
    return replace(link, clip=link.clip and link.clip / 10)
