"""The fits for one class: of all the curves at once, of each feature, and of each interaction."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.effects.outcomes.glm import Estimates, fit
from mlflow_pseudo_odds.effects.outcomes.numbers import BACKED, CONTRADICTED, OutcomesCurve
from mlflow_pseudo_odds.effects.outcomes.sample import Sample, events_of
from mlflow_pseudo_odds.effects.outcomes.terms import Terms, varies
from mlflow_pseudo_odds.results.curve import Support

EVENTS_PER_CURVE = 3
EVENTS_PER_FREE_TERM = 4
MOST_FREE_TERMS = 200


class Fits:
    """A feature is named by its position, and `own` is its curve at each row."""

    def __init__(
        self,
        sample: Sample,
        linear: Floats,
        leading: dict[int, Floats],
        terms_of: Callable[[int, Floats], Terms],
    ) -> None:
        """`leading` holds the most important features, in order. Others are part of the rest."""
        self._unit = sample.scale.unit
        self._terms_of = terms_of
        self._ones = np.ones(len(linear))
        events = events_of(sample.targets)
        held = list(leading.items())[: events // EVENTS_PER_CURVE]
        self._curves = {
            position: own - own.mean() for position, own in held if varies(own, self._unit)
        }
        self._rest = linear - linear.mean() - sum(self._curves.values())
        terms = np.array([*self._curves.values(), *self._varying(self._rest), self._ones])
        self._joint = fit(sample, terms, 0 * self._ones, last_step=0.001)  # all others start here
        if not sample.robust and sample.scatters_unevenly(self._joint.linear, terms):
            sample = replace(sample, robust=True)
            self._joint = fit(sample, terms, self._joint.linear)
        self._sample = sample
        if sample.scale.counts_events:  # a row whose outcome is as good as certain tells little
            events = min(events, int(sample.residuals(self._joint.linear)[1].sum()))
        most = min(events // EVENTS_PER_FREE_TERM, MOST_FREE_TERMS)
        self._together = self._freed(self._affordable(leading, most), leading)

    def support(self, position: int, own: Floats) -> Support:
        if position in self._curves:
            estimates, term = self._joint.estimates, list(self._curves).index(position)
        elif varies(own, self._unit):
            estimates, term = self._fit([own - own.mean(), *self._beside({position: own})]), 0
        else:
            return "unproven"
        score = estimates.score(estimates.term(term))
        if score < -CONTRADICTED:
            return "contradicted"
        return "backed" if score > BACKED else "unproven"

    def curve(self, position: int, own: Floats) -> OutcomesCurve:
        if position in self._together:
            return self._together[position]
        return self._freed({position: self._terms_of(position, own)}, {position: own})[position]

    def product_score(
        self, progress: Floats, sides: Floats, claimed: float, involved: dict[int, Floats]
    ) -> float:
        """How many standard errors more the outcomes rise with `progress` on side 1 than on 0.

        Either is NaN in rows that are no part of the comparison. The model has `claimed` that gap.
        """
        on_the_way, along = ~np.isnan(progress), np.nan_to_num(progress)
        first, second, neither = sides == 1, sides == 0, np.isnan(sides)
        product = along * first
        if not (product.any() and (along * second).any()):
            return 0.0
        terms = [product, along, along * neither, first, neither]
        terms += [~on_the_way * side for side in (first, second, neither)]
        # The features get their own ramps, so that a misfit of theirs is taken for no interaction.
        for position, own in involved.items():
            terms += list(self._terms_of(position, own).at_rows)
        terms += self._beside(involved, claimed * product)
        estimates = self._fit([term for term in terms if term.any()])
        return estimates.score(estimates.term(0))

    def _affordable(self, leading: dict[int, Floats], most: int) -> dict[int, Terms]:
        """The terms of as many leading features as the events can bear in one fit."""
        chosen = {}
        for position, own in leading.items():
            terms = self._terms_of(position, own)
            if terms.is_tied:
                continue
            most -= len(terms.at_rows)
            if most < 0:
                break
            chosen[position] = terms
        return chosen

    def _freed(self, free: dict[int, Terms], own: dict[int, Floats]) -> dict[int, OutcomesCurve]:
        """One fit in which these features' curves take whatever shape the outcomes give them."""
        if not free:
            return {}
        terms = [term for each in free.values() for term in each.at_rows]
        beside = self._beside({position: own[position] for position in free})
        estimates = self._fit(terms + beside)
        freedom = max(len(self._ones) - len(estimates.coefficients), 1)
        ends = np.cumsum([len(each.at_rows) for each in free.values()])
        return {
            position: OutcomesCurve(
                at_cells=each.at_cells,
                is_known=each.is_known,
                estimates=estimates.part(slice(end - len(each.at_rows), end)),
                reach=self._sample.scale.reach(freedom),
                widest_error=self._sample.scale.widest_error,
            )
            for (position, each), end in zip(free.items(), ends, strict=True)
        }

    def _beside(self, own: dict[int, Floats], product: Floats | float = 0.0) -> list[Floats]:
        """The terms that hold all of the model but these curves, and a product in question."""
        others = [curve for position, curve in self._curves.items() if position not in own]
        rest = self._rest - product - sum(own[p] for p in own if p not in self._curves)
        return [*others, *self._varying(rest - rest.mean()), self._ones]

    def _fit(self, terms: list[Floats]) -> Estimates:
        return fit(self._sample, np.array(terms, float), self._joint.linear).estimates

    def _varying(self, term: Floats) -> list[Floats]:
        return [term] if varies(term, self._unit) else []
