"""The second phase: a chunk of rows becomes moments that merge with any other chunk's."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.effects.moments import Floats, Moments
from mlflow_pseudo_odds.effects.plan import EVERYONE, WATCHED_ROWS, FeaturePlan, Plan
from mlflow_pseudo_odds.engines.interface import Picks, Scorer
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.models.classes import class_codes
from mlflow_pseudo_odds.models.link import Link
from mlflow_pseudo_odds.models.predictor import Predictor

CHUNK_VALUES = 6_000_000  # bounds memory, whatever the number of rows


class Key(NamedTuple):
    feature: int
    statistic: str
    group: int = EVERYONE


ALL_ROWS, GROUP_SIZES = Key(-1, "rows"), Key(-1, "groups")  # of no one feature
Tally = dict[Key, Moments]


@dataclass
class Totals:
    every_row: Tally = field(default_factory=dict)
    pdp_rows: Tally = field(default_factory=dict)
    first_rows: dict[Key, list[Floats]] = field(default_factory=dict)
    """What is kept of single rows, as (class, row, cell) for each chunk."""
    log_odds: list[Floats] = field(default_factory=list)
    """Of the unchanged PDP rows, as (class, row) for each chunk."""

    def add(self, other: "Totals") -> None:
        for own, new in ((self.every_row, other.every_row), (self.pdp_rows, other.pdp_rows)):
            own.update({key: own[key] + more if key in own else more for key, more in new.items()})
        for key, kept in other.first_rows.items():
            self.first_rows.setdefault(key, []).extend(kept)
        self.log_odds.extend(other.log_odds)

    def get(self, feature: int, statistic: str, group: int = EVERYONE) -> Moments | None:
        key = Key(feature, statistic, group)
        return self.every_row.get(key) or self.pdp_rows.get(key)

    def __getitem__(self, key: tuple[int, str]) -> Moments:
        return self.every_row.get(Key(*key)) or self.pdp_rows[Key(*key)]

    def kept(self, feature: int, statistic: str) -> Floats:
        return np.concatenate(self.first_rows[Key(feature, statistic)], axis=1)


def chunk_size(slots: int, predictor: Predictor, width: int) -> int:
    outputs = len(predictor.reader.classes) if predictor.task == "multiclass" else 1
    return max(CHUNK_VALUES // (slots * outputs + width), 16)


def accumulate(
    plan: Plan, predictor: Predictor, scorer: Scorer, width: int, rows: Rows, workers: Workers
) -> Totals:
    """Tally all the rows, of which the first `plan.pdp_rows` also give PDP and ICE."""
    totals = Totals()
    size = chunk_size(sum(sweep.shared + sweep.picked for sweep in plan.sweeps), predictor, width)
    for part in _parts(len(rows), plan.pdp_rows, size):
        chunk = _Chunk(plan, predictor, rows[part], part.start)
        totals.add(chunk.tally(scorer, workers))
        workers.reach(part.stop)
    return totals


def _parts(rows: int, pdp_rows: int, size: int) -> Iterator[slice]:
    for first, last in ((0, min(pdp_rows, rows)), (pdp_rows, rows)):
        for start in range(first, last, size):
            yield slice(start, min(start + size, last))


@dataclass(frozen=True)
class _Placement:
    """Where a chunk's rows lie on one feature."""

    cells: NDArray[np.intp]
    picks: Picks
    windows: dict[int, NDArray[np.bool_]] = field(default_factory=dict)
    """(row, step), for everyone and for each group."""
    ranks: Any = None
    """Each row's position among the distinct values, or -1."""
    spans: Any = None
    """The distance between each row's two shifts."""


class _Chunk:
    def __init__(self, plan: Plan, predictor: Predictor, rows: Rows, start: int) -> None:
        self._plan, self._predictor, self._rows, self._start = plan, predictor, rows, start
        self._is_pdp = start < plan.pdp_rows
        self._members: dict[int, Any] = {}
        if plan.groups is not None:
            group_of = plan.groups.locate(rows.frame)
            self._members = {
                group: group_of == group for group in np.unique(group_of[group_of >= 0])
            }

    def tally(self, scorer: Scorer, workers: Workers) -> Totals:
        link, weights, totals = self._predictor.link, self._rows.weights, Totals()
        placements = [self._place(each) for each in self._plan.features]
        scores = scorer(self._rows.frame, [placement.picks for placement in placements])
        predicted, observed = link.response(scores.unchanged), self._observed()

        def tally_feature(position: int) -> Totals:
            plan, placement = self._plan.features[position], placements[position]
            cells, size, own = placement.cells, plan.feature.cells, Totals()
            every_row = {("rows", EVERYONE): Moments.by(cells, predicted, weights, size)}
            if observed is not None:
                labelled = np.where(np.isnan(observed[0]), -1, cells)
                both = np.concatenate([np.nan_to_num(observed), predicted])
                every_row["observed", EVERYONE] = Moments.by(labelled, both, weights, size)
            if self._is_pdp or placement.windows:
                swept = scores.swept(position)
                log_odds = link.log_odds(swept) if self._plan.has_odds else None
                unclipped = _less_clipped(link, swept)
                if log_odds is not None and placement.windows:
                    every_row |= self._near_the_data(plan, placement, log_odds, unclipped)
                if self._is_pdp:
                    response = link.response(swept[:, :size])
                    statistics = self._over_the_grid(plan, response, log_odds, unclipped)
                    own.pdp_rows = {Key(position, *key): each for key, each in statistics.items()}
                    kept = self._keep(plan, response, log_odds)
                    own.first_rows = {Key(position, name): [each] for name, each in kept.items()}
            own.every_row = {Key(position, *key): each for key, each in every_row.items()}
            return own

        for own in workers.map(tally_feature, range(len(placements))):
            totals.add(own)
        totals.every_row[ALL_ROWS] = Moments.of(predicted[..., None], weights)
        if self._is_pdp and self._plan.has_odds:
            totals.log_odds.append(link.log_odds(scores.unchanged))
        if self._plan.groups is not None:
            group_of, size = self._plan.groups.locate(self._rows.frame), self._plan.groups.cells
            totals.every_row[GROUP_SIZES] = Moments.by(group_of, predicted, weights, size)
        return totals

    def _place(self, plan: FeaturePlan) -> _Placement:
        feature, count = plan.feature, len(self._rows)
        if not isinstance(feature, NumericFeature) or not plan.windows:
            wanted = None if self._is_pdp else np.zeros((count, feature.cells), bool)
            return _Placement(
                feature.locate(self._rows.frame), replace(Picks.none(count), wanted=wanted)
            )
        positions, distinct = feature.positions(self._rows.frame), feature.distinct
        jump, present = max(round(len(distinct) / 20), 1), np.isfinite(positions)
        ranks = np.searchsorted(distinct, positions).clip(max=len(distinct) - 1)
        shifts = (ranks[:, None] + [-jump, jump]).clip(0, len(distinct) - 1)
        windows = {EVERYONE: plan.windows[EVERYONE].hold(positions)}
        for group, member in self._members.items():
            if group in plan.windows:
                windows[group] = plan.windows[group].hold(positions) & member[:, None]
        wanted = None
        if not self._is_pdp:  # these rows need only the ends of their own steps, and their shifts
            steps = np.logical_or.reduce(list(windows.values()))
            wanted = np.zeros((count, feature.cells + 2), bool)
            wanted[:, : feature.points - 1] = steps
            wanted[:, 1 : feature.points] |= steps
            wanted[:, -2:] = present[:, None]
        return _Placement(
            cells=feature.nearest(positions),
            picks=Picks(feature.cells + shifts, wanted),
            windows=windows,
            ranks=np.where(present, ranks, -1),
            spans=distinct[shifts[:, 1]] - distinct[shifts[:, 0]],
        )

    def _observed(self) -> Floats | None:
        """(class, row): the target, or whether it is each explained class. NaN where unknown."""
        targets, predictor = self._rows.targets, self._predictor
        if targets is None:
            return None
        if predictor.scale.regression:
            values = pd.to_numeric(targets).to_numpy(float, na_value=np.nan)
            return np.where(np.isfinite(values), values, np.nan)[None]
        codes = class_codes(targets, predictor.reader.classes)
        return np.where(codes == -1, np.nan, codes == np.array(predictor.link.explained)[:, None])

    def _near_the_data(
        self, plan: FeaturePlan, placement: _Placement, log_odds: Floats, unclipped: Floats | None
    ) -> dict[tuple[str, int], Moments]:
        """Pseudo-odds: each row tells only of the steps and the slope around its own value."""
        feature, weights = plan.feature, self._rows.weights
        assert isinstance(feature, NumericFeature)
        steps = np.diff(log_odds[..., : feature.points])
        tally = {("steps", g): Moments.of(steps, weights, w) for g, w in placement.windows.items()}
        if unclipped is not None:
            steps = np.diff(unclipped[..., : feature.points])
            tally["less_clipped_steps", EVERYONE] = Moments.of(
                steps, weights, placement.windows[EVERYONE]
            )
        if len(feature.distinct) > 1:
            slopes = (log_odds[..., -1] - log_odds[..., -2]) / placement.spans
            tally["slopes", EVERYONE] = Moments.by(
                placement.ranks, slopes, weights, len(feature.distinct)
            )
        return tally

    def _over_the_grid(
        self, plan: FeaturePlan, response: Floats, log_odds: Floats | None, unclipped: Floats | None
    ) -> dict[tuple[str, int], Moments]:
        """PDP and its kin: each row tells of every cell."""
        feature, weights = plan.feature, self._rows.weights

        def centred(curves: Floats) -> Floats:
            return curves[..., : feature.cells] - curves[..., feature.reference, None]

        tally = {
            ("response", EVERYONE): Moments.of(response, weights),
            ("centred_response", EVERYONE): Moments.of(centred(response), weights),
        }
        if log_odds is None:
            return tally
        contrasts = centred(log_odds)
        row_means = np.einsum("krc,c->kr", contrasts, plan.shares)[..., None]
        tally["contrasts", EVERYONE] = Moments.of(contrasts, weights)
        tally["row_means", EVERYONE] = Moments.of(row_means, weights)
        for group, member in self._members.items():
            tally["contrasts", group] = Moments.of(contrasts[:, member], weights[member])
        if unclipped is not None and not plan.windows:
            tally["less_clipped_contrasts", EVERYONE] = Moments.of(centred(unclipped), weights)
        if plan.monotone is not None:
            rising = plan.monotone.sign * log_odds[..., feature.order]
            reversal = (np.maximum.accumulate(rising, axis=-1) - rising).max(axis=-1, keepdims=True)
            reverses = reversal > plan.monotone.tolerance + self._predictor.scale.rounding
            tally["reverses", EVERYONE] = Moments.of(reverses.astype(float), weights)
        return tally

    def _keep(
        self, plan: FeaturePlan, response: Floats, log_odds: Floats | None
    ) -> dict[str, Floats]:
        lines, watched = (max(n - self._start, 0) for n in (self._plan.ice_lines, WATCHED_ROWS))
        kept = (
            {"ice": response[:, :lines, plan.feature.shown].copy()}
            if lines or not self._start
            else {}
        )
        if log_odds is not None and watched:
            kept["watched"] = log_odds[:, :watched, plan.watched]
        return kept


def _less_clipped(link: Link, scores: Floats) -> Floats | None:
    """The log-odds with a tenth of the clip, to see whether a figure rests on it."""
    return None if link.clip is None else replace(link, clip=link.clip / 10).log_odds(scores)
