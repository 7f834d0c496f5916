"""Each statistic of one feature on one chunk of rows. Curves have the shape (class, row, cell)."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.effects.moments import Moments
from mlflow_pseudo_odds.effects.totals import Key, Totals
from mlflow_pseudo_odds.engines.interface import Picks, Scores
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.prepare.plan import EVERYONE, WATCHED_ROWS, Plan


@dataclass(frozen=True)
class Chunk:
    plan: Plan
    predictor: Predictor
    rows: Rows
    start: int
    members: dict[int, NDArray[np.bool_]]
    """The rows of each subgroup that has any here."""

    @classmethod
    def of(cls, plan: Plan, predictor: Predictor, rows: Rows, start: int) -> "Chunk":
        group_of = plan.groups.locate(rows.frame) if plan.groups else np.empty(0, np.intp)
        members = {int(group): group_of == group for group in np.unique(group_of[group_of >= 0])}
        return cls(plan, predictor, rows, start, members)

    @property
    def is_pdp(self) -> bool:
        return self.start < self.plan.pdp_rows


class FeatureTally:
    """Says in `picks` what it needs scored, then turns the scores into moments."""

    def __init__(self, chunk: Chunk, position: int) -> None:
        self._chunk, self._position, self._totals = chunk, position, Totals()
        self._plan = chunk.plan.features[position]
        self._feature, self._weights = self._plan.feature, chunk.rows.weights
        if isinstance(self._feature, NumericFeature) and self._plan.windows:
            self.picks = self._shift(self._feature)
        else:
            self._cells = self._feature.locate(chunk.rows.frame)
            nothing = np.zeros((len(chunk.rows), self._feature.cells), bool)
            self.picks = replace(
                Picks.none(len(chunk.rows)), wanted=None if chunk.is_pdp else nothing
            )

    def _shift(self, feature: NumericFeature) -> Picks:
        """Move each row down and up the distinct values, and find the steps that it measures."""
        positions, distinct, windows = (
            feature.positions(self._chunk.rows.frame),
            feature.distinct,
            self._plan.windows,
        )
        jump, present = max(round(len(distinct) / 20), 1), np.isfinite(positions)
        ranks = np.searchsorted(distinct, positions).clip(max=len(distinct) - 1)
        shifts = (ranks[:, None] + [-jump, jump]).clip(0, len(distinct) - 1)
        self._cells, self._ranks = feature.nearest(positions), np.where(present, ranks, -1)
        self._distinct, self._spans = len(distinct), distinct[shifts[:, 1]] - distinct[shifts[:, 0]]
        self._windows = {EVERYONE: windows[EVERYONE].hold(positions)}
        for group in self._chunk.members.keys() & windows.keys():
            self._windows[group] = (
                windows[group].hold(positions) & self._chunk.members[group][:, None]
            )
        if self._chunk.is_pdp:
            return Picks(feature.cells + shifts)
        # The other rows need only the ends of their own steps, and their shifts.
        steps = np.logical_or.reduce(list(self._windows.values()))
        wanted = np.zeros((len(positions), feature.cells + 2), bool)
        wanted[:, : feature.points - 1] = steps
        wanted[:, 1 : feature.points] |= steps
        wanted[:, -2:] = present[:, None]
        return Picks(feature.cells + shifts, wanted)

    def tally(self, scores: Scores, predicted: Floats, observed: Floats | None) -> Totals:
        chunk, link, has_steps = self._chunk, self._chunk.predictor.link, bool(self._plan.windows)
        self._as_they_are(predicted, observed)
        if not (chunk.is_pdp or has_steps):
            return self._totals
        swept = scores.swept(self._position)
        if chunk.is_pdp:
            self._partial_dependence(link.response(swept[:, : self._feature.cells]))
        if not chunk.predictor.scale.has_figures:
            return self._totals
        log_odds = link.log_odds(swept)
        if chunk.is_pdp:
            self._contrasts(log_odds)
        if has_steps:
            self._steps_and_slopes(log_odds)
        if link.clip is not None:
            self._less_clipped(replace(link, clip=link.clip / 10).log_odds(swept))
        return self._totals

    def _as_they_are(self, predicted: Floats, observed: Floats | None) -> None:
        tally, size = self._totals.every_row, self._feature.cells
        tally[self._key("rows")] = Moments.by(self._cells, predicted, self._weights, size)
        if observed is not None:
            labelled = np.where(np.isnan(observed[0]), -1, self._cells)
            both = np.concatenate([np.nan_to_num(observed), predicted])
            tally[self._key("observed")] = Moments.by(labelled, both, self._weights, size)

    def _partial_dependence(self, response: Floats) -> None:
        tally = self._totals.pdp_rows
        tally[self._key("response")] = Moments.of(response, self._weights)
        tally[self._key("centred_response")] = Moments.of(self._centred(response), self._weights)
        self._keep("ice", response[..., self._feature.shown], self._chunk.plan.ice_lines)

    def _contrasts(self, log_odds: Floats) -> None:
        """Every cell against the reference, in every PDP row."""
        tally, weights, contrasts = self._totals.pdp_rows, self._weights, self._centred(log_odds)
        row_means = np.einsum("krc,c->kr", contrasts, self._plan.shares)[..., None]
        tally[self._key("contrasts")] = Moments.of(contrasts, weights)
        tally[self._key("row_means")] = Moments.of(row_means, weights)
        for group, member in self._chunk.members.items():
            tally[self._key("contrasts", group)] = Moments.of(contrasts[:, member], weights[member])
        if rule := self._plan.monotone:
            rising = rule.sign * log_odds[..., self._feature.order]
            reversal = (np.maximum.accumulate(rising, axis=-1) - rising).max(axis=-1, keepdims=True)
            reverses = reversal > rule.tolerance + self._chunk.predictor.scale.rounding
            tally[self._key("reverses")] = Moments.of(reverses.astype(float), weights)
        self._keep("watched", log_odds[..., self._plan.watched], WATCHED_ROWS)

    def _steps_and_slopes(self, log_odds: Floats) -> None:
        """Pseudo-odds: each row tells only of the steps and the slope around its own value."""
        tally, steps = self._totals.every_row, np.diff(log_odds[..., : self._feature.points])
        for group, windows in self._windows.items():
            tally[self._key("steps", group)] = Moments.of(steps, self._weights, windows)
        if self._distinct > 1:
            slopes = (log_odds[..., -1] - log_odds[..., -2]) / self._spans
            tally[self._key("slopes")] = Moments.by(
                self._ranks, slopes, self._weights, self._distinct
            )

    def _less_clipped(self, log_odds: Floats) -> None:
        """The curve again with a tenth of the clip, to see whether a figure rests on it."""
        if self._plan.windows:
            steps = np.diff(log_odds[..., : self._feature.points])
            moments = Moments.of(steps, self._weights, self._windows[EVERYONE])
            self._totals.every_row[self._key("less_clipped_steps")] = moments
        else:
            moments = Moments.of(self._centred(log_odds), self._weights)
            self._totals.pdp_rows[self._key("less_clipped_contrasts")] = moments

    def _keep(self, name: str, curves: Floats, rows: int) -> None:
        """Keep those of the job's first so many rows that are in this chunk."""
        if self._chunk.start <= rows:
            self._totals.first_rows[self._key(name)] = [
                curves[:, : rows - self._chunk.start].copy()
            ]

    def _centred(self, curves: Floats) -> Floats:
        return curves[..., : self._feature.cells] - curves[..., self._feature.reference, None]

    def _key(self, statistic: str, group: int = EVERYONE) -> Key:
        return Key(self._position, statistic, group)
