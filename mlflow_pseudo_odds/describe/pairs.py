"""Finding, measuring and telling the pairs of a job."""

import numpy as np

from mlflow_pseudo_odds.describe.conditions import condition, interaction
from mlflow_pseudo_odds.describe.voice import Voice
from mlflow_pseudo_odds.effects import pairs
from mlflow_pseudo_odds.effects.association import Association
from mlflow_pseudo_odds.effects.finish import Measured
from mlflow_pseudo_odds.effects.splits import best_split
from mlflow_pseudo_odds.engines.interface import Engine
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.prepare.study import Job
from mlflow_pseudo_odds.results.curve import Curve
from mlflow_pseudo_odds.results.summary import Pair


def find_pairs(
    job: Job,
    measured: Measured,
    engine: Engine,
    association: Association,
    curves: list[Curve],
    voices: list[Voice],
) -> list[Pair]:
    """The pairs that the options name, or the strongest, strongest first."""
    wanted, scale = job.options.pairs, measured.scale
    if not wanted or not measured.plan.has_odds:
        return []
    search, is_named = pairs.PairSearch(measured, association), isinstance(wanted, list)
    if isinstance(wanted, list):
        position_of = {curve.feature: position for position, curve in enumerate(curves)}
        if foreign := {name for pair in wanted for name in pair} - position_of.keys():
            raise PseudoOddsError(f"pairs names {foreign.pop()!r}, which only the baseline takes.")
        candidates = [
            search.named((position_of[a], position_of[b])) for a, b in dict.fromkeys(wanted)
        ]
    else:
        heterogeneity = np.array([[o.heterogeneity for o in curve.outputs] for curve in curves])
        candidates = search.strongest(heterogeneity, wanted)
    if not candidates:
        return []
    teller = _PairTeller(measured, association, curves, voices)
    candidates = candidates if is_named else [teller.clearer_way_round(each) for each in candidates]
    effort = pairs.NAMED if is_named else pairs.FOUND
    measurer = pairs.PairMeasurer(
        measured.plan, job.subject.predictor, engine, job.rows, job.options
    )
    found = [
        teller.pair(two_way)
        for two_way in measurer.two_ways(candidates, effort)
        if is_named or two_way.strength > pairs.WEAKEST / 2 * scale.unit
    ]
    return sorted(found, key=lambda pair: -pair.strength)


class _PairTeller:
    def __init__(
        self, measured: Measured, association: Association, curves: list[Curve], voices: list[Voice]
    ) -> None:
        self._measured, self._rows, self._curves, self._voices = (
            measured,
            association.rows,
            curves,
            voices,
        )
        self._stories: dict[pairs.Candidate, tuple[float, str]] = {}

    def clearer_way_round(self, candidate: pairs.Candidate) -> pairs.Candidate:
        """An interaction is mutual, but one feature is usually the plainer switch of the other."""
        turned = pairs.Candidate(candidate.positions[::-1], candidate.output)
        return max(candidate, turned, key=lambda each: round(self._story(each)[0], 6))

    def pair(self, two_way: pairs.TwoWay) -> Pair:
        candidate, voice = two_way.candidate, self._voices[two_way.candidate.output]
        first, second = (self._curves[position] for position in candidate.positions)
        features = [self._measured.plan.features[p].feature for p in candidate.positions]
        apart = (
            f"{first.feature} and {second.feature} act apart: neither changes the other's effect."
        )
        return Pair(
            features=(first.feature, second.feature),
            slug=f"{first.slug}.{second.slug}",
            target_class=voice.target_class,
            h=two_way.h,
            strength=two_way.strength,
            story=self._story(candidate)[1]
            if two_way.interacts(0.01 * voice.scale.unit)
            else apart,
            rows=two_way.rows,
            grids=[
                [f.label(point) for point in points]
                for f, points in zip(features, two_way.points, strict=True)
            ],
            pdp=two_way.pdp.tolist(),
            pseudo_odds=voice.scale.figure(two_way.effects),
            supported=two_way.supported.tolist(),
        )

    def _story(self, candidate: pairs.Candidate) -> tuple[float, str]:
        """How clear the sentence is, and the sentence."""
        if candidate not in self._stories:
            self._stories[candidate] = self._tell(candidate)
        return self._stories[candidate]

    def _tell(self, candidate: pairs.Candidate) -> tuple[float, str]:
        (moved, switch), output, measured = candidate.positions, candidate.output, self._measured
        plan, partner = measured.plan.features[moved], measured.plan.features[switch].feature
        headline = measured.headline(moved, measured.effects(moved)[output])
        # The headline's values may miss the interaction, as around a peak: then try the others.
        others = [
            [plan.feature.reference, cell]
            for cell in plan.watched[:12]
            if cell != plan.feature.reference
        ]
        best = None
        for points in filter(None, [headline, *others]):
            changes = measured.row_changes(moved, output, points)
            split = best_split(changes, partner, self._rows)
            if split and (best is None or split.share > best[0].share):
                best = (split, points)
            if best and best[0].share > 0.3:
                break
        if best is None:
            return 0, f"The effect of {plan.feature.name} depends on {partner.name}."
        split, points = best
        where = condition(partner.name, partner.kind, split.at_least, split.levels)
        values = [plan.feature.label(point) for point in points]
        return split.share, interaction(
            self._curves[moved], values, where, split.inside, split.outside, self._voices[output]
        )
