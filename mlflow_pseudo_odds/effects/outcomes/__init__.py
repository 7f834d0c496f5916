"""Do the outcomes bear the curves out? Small fits of the targets ask, and no model is refitted."""

from dataclasses import replace

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Mask
from mlflow_pseudo_odds.data.feature import FEW_ROWS
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.effects.accumulate import observed_targets
from mlflow_pseudo_odds.effects.measured import Measured
from mlflow_pseudo_odds.effects.outcomes.checker import Checker
from mlflow_pseudo_odds.effects.outcomes.glm import Sample
from mlflow_pseudo_odds.effects.outcomes.guard import judge_fit
from mlflow_pseudo_odds.effects.outcomes.lines import counts_of
from mlflow_pseudo_odds.effects.outcomes.numbers import FeatureOutcomes, Interval, Outcomes, Reason
from mlflow_pseudo_odds.effects.outcomes.terms import Column, Terms, terms_of
from mlflow_pseudo_odds.effects.pairs import Interaction
from mlflow_pseudo_odds.effects.profiles import FeatureNumbers
from mlflow_pseudo_odds.prepare.study import Study

__all__ = ["FeatureOutcomes", "Interval", "Outcomes", "check_outcomes"]

FEWEST_ROWS = 30
FEWEST_EVENTS = 10
MOST_CURVES = 30  # as terms beside a feature's own; the others join what the curves leave over
EVENTS_PER_CURVE = 3


def check_outcomes(
    study: Study, measured: Measured, features: list[FeatureNumbers], pairs: list[Interaction]
) -> Outcomes:
    if not measured.scale.has_figures:
        return Outcomes("no_figures", 0, None, [[[] for _ in measured.classes]] * len(features), [])
    return _Check(study, measured, features).outcomes(pairs)


class _Check:
    def __init__(self, study: Study, measured: Measured, features: list[FeatureNumbers]) -> None:
        self._study = study
        self._measured = measured
        self._features = features
        self._rows = measured.kept_rows
        self._targets = observed_targets(self._rows.targets, study.subject.predictor)
        self._known: Mask = np.zeros(len(self._rows), bool)
        if self._targets is not None:
            self._known = ~np.isnan(self._targets[0])
        self._fewest = max(FEW_ROWS, study.options.min_rows)

    def outcomes(self, pairs: list[Interaction]) -> Outcomes:
        scale, events = self._measured.scale, None
        if self._known.any() and (scale.has_classes or scale.family == "rate"):
            exposure = getattr(self._rows, "exposure", None)
            events = np.nan_to_num(self._targets) * (1 if exposure is None else exposure)
        checkers = self._checkers()
        found, counts = {}, []
        for position, numbers in enumerate(self._features):
            column = self._column(position)
            counts.append(
                [
                    counts_of(
                        column,
                        column.cuts(profile),
                        None if events is None else events[output],
                        self._study.options.min_rows,
                    )
                    for output, profile in enumerate(numbers.profiles)
                ]
            )
            if isinstance(checkers, dict):
                own = self._measured.own_effects(position)[:, self._known]
                known = column[self._known]
                for output, checker in checkers.items():
                    found[position, output] = self._feature(
                        checker, position, output, known, own[output]
                    )
        total = float(events.sum()) if events is not None and len(events) == 1 else None
        unchecked = Outcomes(None, int(self._known.sum()), total, counts, [None] * len(pairs))
        if not isinstance(checkers, dict):
            return replace(unchecked, reason=checkers)
        return replace(
            unchecked,
            features=found,
            pairs=[self._pair(checkers.get(pair.candidate.output), pair) for pair in pairs],
            unchecked_classes=len(self._measured.classes) - len(checkers),
        )

    def _checkers(self) -> dict[int, Checker] | Reason:
        """For each class that has events enough."""
        measured, known, held_out = self._measured, self._known, self._study.options.held_out
        if self._study.has_stray_targets:
            return "stray_targets"
        if self._targets is None or not known.any():
            return "no_targets"
        if held_out is False:
            return "not_held_out"
        if known.sum() < max(FEWEST_ROWS, self._fewest):
            return "few_rows"
        targets = self._targets[:, known]
        if measured.scale.multiplies and targets.min() < 0:
            return "negative_targets"
        events = {output: _rarer_side(own) for output, own in enumerate(targets)}
        samples = {o: self._sample(targets[o]) for o, n in events.items() if n >= FEWEST_EVENTS}
        if not samples:
            return "few_events"

        importance = [max(p.importance for p in each.profiles) for each in self._features]
        leading = np.argsort(np.negative(importance), kind="stable")[:MOST_CURVES].tolist()
        curves = {position: measured.own_effects(position)[:, known] for position in leading}
        linear = measured.linear[:, known]
        rest = linear - sum(curves.values())
        signs = [judge_fit(sample, linear[o], rest[o]) for o, sample in samples.items()]
        if signs.count("perfect") == len(signs):
            return "perfect"
        if held_out is None and signs.count(None) < len(signs) / 2:
            return "memorised"
        return {
            output: Checker(
                sample,
                linear[output],
                {p: curves[p][output] for p in leading[: events[output] // EVENTS_PER_CURVE]},
            )
            for output, sample in samples.items()
        }

    def _sample(self, targets: Floats) -> Sample:
        scale, rows = self._measured.scale, self._rows
        exposure, offset = (getattr(rows, name, None) for name in ("exposure", "offset"))
        exposure = np.ones(len(targets)) if exposure is None else exposure[self._known]
        offset = np.zeros(len(targets)) if offset is None else offset[self._known]
        sampling = rows.weights[self._known] / exposure
        weights = exposure * sampling / sampling.mean()
        average = scale.link(np.average(targets, weights=weights))
        return Sample(
            scale=scale,
            targets=targets,
            weights=weights,
            offset=offset - offset.mean() + average,
            robust=bool(np.ptp(sampling) > 1e-9 * sampling.mean()) or scale.family == "mean",
        )

    def _column(self, position: int) -> Column:
        feature, positions = self._measured.feature(position), np.full(len(self._rows), np.nan)
        if isinstance(feature, NumericFeature):
            positions = feature.positions(self._rows.frame)
        return Column(feature, self._measured.cells(position), positions)

    def _terms(self, position: int, output: int, column: Column, own: Floats) -> Terms:
        profile = self._features[position].profiles[output]
        return terms_of(column, profile, own, self._fewest, self._measured.scale.unit)

    def _feature(
        self, checker: Checker, position: int, output: int, column: Column, own: Floats
    ) -> FeatureOutcomes:
        profile, by = self._features[position].profiles[output], self._measured.plan.groups
        terms, backs_groups = self._terms(position, output, column, own), None
        if by and (gap := profile.group_gap):
            groups = by.locate(self._rows.frame)[self._known]
            sides = np.select([groups == gap.high.cell, groups == gap.low.cell], [1, 0], np.nan)
            progress = column.progress(gap.start, gap.end)
            backs_groups = checker.backs_product(progress, sides, {position: terms})
        return checker.feature(position, own, terms, profile.effects, backs_groups)

    def _pair(self, checker: Checker | None, pair: Interaction) -> bool | None:
        """The outcomes are asked about the very cut that the pair's sentence names."""
        output, split = pair.candidate.output, pair.candidate.split
        if checker is None or split is None:
            return None if checker is None else False
        columns = {p: self._column(p)[self._known] for p in pair.candidate.positions}
        alone = {
            p: self._terms(p, output, column, self._measured.own_effects(p)[output, self._known])
            for p, column in columns.items()
        }
        moved, switch = columns.values()
        inside = split.holds(switch.feature, self._rows.frame)[self._known]
        sides = inside if split.inside > split.outside else ~inside
        return checker.backs_product(moved.progress(*split.move), sides * 1.0, alone)


def _rarer_side(targets: Floats) -> int:
    """The rows with an event, or without one if those are fewer."""
    return int(min((targets > targets.min()).sum(), (targets < targets.max()).sum()))
