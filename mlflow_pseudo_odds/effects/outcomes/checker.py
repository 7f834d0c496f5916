"""The fits for one class: of all the curves at once, of each feature, and of each interaction."""

import numpy as np
from scipy.special import ndtri, stdtrit

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.effects.outcomes.glm import WIDEST_ERROR, Estimates, Sample, fit
from mlflow_pseudo_odds.effects.outcomes.numbers import BACKED, CONTRADICTED, FeatureOutcomes
from mlflow_pseudo_odds.effects.outcomes.terms import Terms, varies
from mlflow_pseudo_odds.results.curve import Support


class Checker:
    def __init__(self, sample: Sample, linear: Floats, curves: dict[int, Floats]) -> None:
        """`curves` holds the leading features' effects at each row, by position."""
        self._unit = sample.scale.unit
        self._ones = np.ones(len(linear))
        self._curves = {
            position: own - own.mean()
            for position, own in curves.items()
            if varies(own, self._unit)
        }
        self._rest = linear - linear.mean() - sum(self._curves.values())
        terms = np.array([*self._curves.values(), *self._varying(self._rest), self._ones])
        self._joint = fit(sample, terms, 0 * self._ones)
        self._sample = sample

    def feature(
        self, position: int, own: Floats, terms: Terms, effects: Floats, backs_groups: bool | None
    ) -> FeatureOutcomes:
        others = [curve for other, curve in self._curves.items() if other != position]
        rest = self._rest if position in self._curves else self._rest - (own - own.mean())
        others += self._varying(rest)
        scale, size = self._sample.scale, len(terms.at_rows)
        freedom = max(len(own) - size - len(others), 1)
        return FeatureOutcomes(
            support=self._support(position, own, others),
            backs_groups=backs_groups,
            effects=effects,
            at_cells=terms.at_cells,
            estimates=self._fit([*terms.at_rows, *others]).first(size),
            reach=float(ndtri(0.975) if scale.multiplies else stdtrit(freedom, 0.975)),
            widest_error=WIDEST_ERROR if scale.multiplies else np.inf,
        )

    def backs_product(self, progress: Floats, sides: Floats, alone: dict[int, Terms]) -> bool:
        """Whether the outcomes rise more with `progress` where `sides` is 1 than where it is 0.

        Either is NaN in rows that are no part of the comparison. `alone` gives the features
        involved their own curves, so that a misfit of those is not taken for an interaction.
        What the curves leave over of the model is no term here: it holds the interaction itself.
        """
        on_the_way, along = ~np.isnan(progress), np.nan_to_num(progress)
        products = []
        for side in (sides == 1, np.isnan(sides), sides == 0):
            products += [along * side, on_the_way * side * 1.0, ~on_the_way * side * 1.0]
        if not (products[0].any() and products[6].any()):
            return False
        terms = [products[0], products[6], *(p for p in products[1:6] + products[7:] if p.any())]
        terms += [term for own in alone.values() for term in own.at_rows]
        terms += [curve for position, curve in self._curves.items() if position not in alone]
        estimates = self._fit(terms)
        return estimates.score(estimates.term(0) - estimates.term(1)) > BACKED

    def _support(self, position: int, own: Floats, others: list[Floats]) -> Support:
        if position in self._curves:
            estimates = self._joint.estimates
            score = estimates.score(estimates.term(list(self._curves).index(position)))
        elif varies(own, self._unit):
            estimates = self._fit([own - own.mean(), *others, self._ones])
            score = estimates.score(estimates.term(0))
        else:
            return "unproven"
        return (
            "backed" if score > BACKED else "contradicted" if score < -CONTRADICTED else "unproven"
        )

    def _fit(self, terms: list[Floats]) -> Estimates:
        return fit(self._sample, np.array(terms), self._joint.linear).estimates

    def _varying(self, term: Floats) -> list[Floats]:
        return [term] if varies(term, self._unit) else []
