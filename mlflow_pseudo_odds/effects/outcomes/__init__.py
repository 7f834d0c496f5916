"""Do the outcomes bear the curves out? Small fits of the targets ask, and no model is refitted."""

import math
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
from scipy.special import ndtr, ndtri

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.feature import FEW_ROWS
from mlflow_pseudo_odds.effects.accumulate import observed_targets
from mlflow_pseudo_odds.effects.curves import Measured
from mlflow_pseudo_odds.effects.outcomes.fits import Fits
from mlflow_pseudo_odds.effects.outcomes.guard import judge_fit
from mlflow_pseudo_odds.effects.outcomes.lines import Count, counts_of
from mlflow_pseudo_odds.effects.outcomes.numbers import (
    BACKED,
    FeatureOutcomes,
    Interval,
    Outcomes,
    Reason,
)
from mlflow_pseudo_odds.effects.outcomes.sample import Sample, events_of
from mlflow_pseudo_odds.effects.outcomes.terms import Column, Terms, terms_of
from mlflow_pseudo_odds.effects.pairs import Interaction
from mlflow_pseudo_odds.effects.profiles import FeatureNumbers
from mlflow_pseudo_odds.prepare.study import Study

__all__ = ["Count", "FeatureOutcomes", "Interval", "Outcomes", "check_outcomes"]

FEWEST_ROWS = 30
FEWEST_EVENTS = 10
FEWEST_TARIFF_ROWS = 5
MOST_CURVES = 30  # as terms beside a feature's own, so that time grows only with the features


def check_outcomes(
    study: Study, measured: Measured, features: list[FeatureNumbers], pairs: list[Interaction]
) -> Outcomes:
    rows, scale = measured.kept_rows, measured.scale
    if not scale.has_figures:
        return Outcomes("no_figures", 0, None, [[[]] * len(measured.classes)] * len(features), [])
    targets = observed_targets(rows.targets, study.subject.predictor)
    if targets is None:
        targets = np.full((len(measured.classes), len(rows)), np.nan)
    known = ~np.isnan(targets[0])
    events = None
    if known.any() and scale.counts_events:
        events = np.nan_to_num(targets) * (1 if rows.exposure is None else rows.exposure)
    outcomes = Outcomes(
        reason=_obstacle(study, measured, targets[:, known]),
        rows=int(known.sum()),
        events=float(events.sum()) if events is not None and len(events) == 1 else None,
        counts=[
            counts_of(Column.of(measured, position), each.profiles, events, study.options.min_rows)
            for position, each in enumerate(features)
        ],
        pairs=[None] * len(pairs),
        enough_rows=_enough_rows(study, None if events is None else events[0, known]),
    )
    if outcomes.reason:
        return outcomes
    check = _Check(study, measured, features, targets, outcomes.enough_rows)
    if reason := check.suspicion():
        return replace(outcomes, reason=reason)
    return check.completed(outcomes, pairs)


def _enough_rows(study: Study, events: Floats | None) -> int:
    """A row of a tariff stands for many people, so there it is the events that must be enough."""
    if events is None or (study.rows.exposure is None and study.rows.offset is None):
        return FEW_ROWS
    return max(math.ceil(FEW_ROWS / max(np.median(events), 1)), FEWEST_TARIFF_ROWS)


def _obstacle(study: Study, measured: Measured, targets: Floats) -> Reason | None:
    """What rules the check out before any fit. `targets` is (class, row)."""
    if study.has_stray_targets:
        return "stray_targets"
    if study.has_targets and study.rows.targets is None:
        return "other_scale"
    if not study.has_targets:
        return "no_targets"
    if study.options.held_out is False:
        return "not_held_out"
    if targets.shape[1] < max(FEWEST_ROWS, study.options.min_rows):
        return "few_rows"
    if targets.min() < measured.scale.least_target:
        return "negative_targets"
    return "few_events" if max(map(events_of, targets)) < FEWEST_EVENTS else None


class _Check:
    """On the rows that have a target, for the classes that have events enough."""

    def __init__(
        self,
        study: Study,
        measured: Measured,
        features: list[FeatureNumbers],
        targets: Floats,
        enough_rows: int,
    ) -> None:
        self._fewest = max(enough_rows, study.options.min_rows)
        self._options = study.options
        self._measured = measured
        self._features = features
        self._known = np.flatnonzero(~np.isnan(targets[0]))
        self._rows = measured.kept_rows[self._known]
        self._linear = measured.linear[:, self._known]
        offsets = measured.offsets[:, self._known]
        self._samples = {
            output: Sample.of(self._rows, own, offsets[output], measured.scale)
            for output, own in enumerate(targets[:, self._known])
            if events_of(own) >= FEWEST_EVENTS
        }
        importance = [max(each.importance for each in numbers.profiles) for numbers in features]
        leading = np.argsort(np.negative(importance), kind="stable")[:MOST_CURVES].tolist()
        self._leading = {position: self._own(position) for position in leading}
        self._column = lru_cache(MOST_CURVES)(lambda p: Column.of(measured, p)[self._known])

    def suspicion(self) -> Reason | None:
        """Why the model's fit to these rows is too good to learn from. The classes vote."""
        rest, detail = self._linear.copy(), np.zeros(self._linear.shape)
        for position, numbers in enumerate(self._features):
            rest -= self._own(position)
            # A straight line has no detail in which to memorise anything.
            bends = np.array([[len(each.shape.stretches) > 1] for each in numbers.profiles])
            detail += bends * self._measured.totals.kept(position, "beyond_cell")[:, self._known]
        signs = [
            judge_fit(sample, self._linear[output], rest[output], detail[output])
            for output, sample in self._samples.items()
        ]
        if signs.count("perfect") == len(signs):
            return "perfect"
        # A class may be told apart without a miss on any rows, so that alone is no sign.
        is_memorised = "memorised" in signs and signs.count(None) < len(signs) / 2
        return "memorised" if is_memorised and self._options.held_out is None else None

    def completed(self, outcomes: Outcomes, pairs: list[Interaction]) -> Outcomes:
        fits = {
            output: Fits(
                sample,
                self._linear[output],
                {position: own[output] for position, own in self._leading.items()},
                partial(self._terms, output),
            )
            for output, sample in self._samples.items()
        }
        found = {}
        for position in range(len(self._features)):
            own = self._own(position)
            for output, each in fits.items():
                found[position, output] = self._feature(each, position, output, own[output])
        # Together, the pairs are as unlikely to be backed by chance as one feature is.
        least = -ndtri(ndtr(-BACKED) / max(len(pairs), 1))
        return replace(
            outcomes,
            features=found,
            pairs=[
                bool(self._pair_score(fits[pair.candidate.output], pair) > least)
                if pair.candidate.output in fits
                else None
                for pair in pairs
            ],
            unchecked_classes=len(self._measured.classes) - len(fits),
        )

    def _own(self, position: int) -> Floats:
        return self._measured.own_effects(position)[:, self._known]

    def _terms(self, output: int, position: int, own: Floats) -> Terms:
        profile = self._features[position].profiles[output]
        return terms_of(
            self._column(position), profile, own, self._fewest, self._measured.scale.unit
        )

    def _feature(self, fits: Fits, position: int, output: int, own: Floats) -> FeatureOutcomes:
        profile, by = self._features[position].profiles[output], self._measured.plan.groups
        backs_groups = None
        if by and (gap := profile.group_gap):
            groups = by.locate(self._rows.frame)
            sides = np.select([groups == gap.high.cell, groups == gap.low.cell], [1, 0], np.nan)
            progress = self._column(position).progress(gap.start, gap.end)
            backs_groups = fits.product_score(progress, sides, gap.size, {position: own}) > BACKED
        return FeatureOutcomes(
            support=fits.support(position, own),
            backs_groups=backs_groups,
            effects=profile.effects,
            curve=fits.curve(position, own),
        )

    def _pair_score(self, fits: Fits, pair: Interaction) -> float:
        """The outcomes are asked about the very cut that the pair's sentence names."""
        if (split := pair.candidate.split) is None:
            return 0.0
        moved, switch = pair.candidate.positions
        inside = split.side.holds(self._measured.feature(switch), self._rows.frame)
        return fits.product_score(
            progress=self._column(moved).progress(*split.move),
            sides=1.0 * (inside == (split.inside > split.outside)),
            claimed=abs(split.inside - split.outside),
            involved={each: self._own(each)[pair.candidate.output] for each in (moved, switch)},
        )
