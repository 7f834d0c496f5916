"""Whether a model has memorised the rows. Their outcomes would then back even its noise.

On its training rows a model is always too timid: the outcomes go further than it says. But so is
a forest, or a booster of few rounds, on any rows. What tells them apart is *which* part of the
model the outcomes follow. Its finest detail is mostly noise, except in the rows it was fitted to.
"""

from typing import Literal

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.effects.outcomes.glm import fit
from mlflow_pseudo_odds.effects.outcomes.sample import Sample
from mlflow_pseudo_odds.effects.outcomes.terms import varies

BOLD = 1.5  # the standard deviation, in log-odds, of a model that is sure of most rows


def judge_fit(
    sample: Sample, linear: Floats, rest: Floats, detail: Floats
) -> Literal["perfect", "memorised"] | None:
    """Two parts of the model, `linear`: the `rest` that its curves leave over, and the `detail`
    that is lost when each value moves to the nearest on its grid."""
    unit, ones = sample.scale.unit, np.ones(len(linear))
    if not varies(linear, unit):
        return None
    whole = fit(sample, np.array([linear - linear.mean(), ones]), 0 * ones)
    if _is_perfect(sample, linear, whole.linear):
        return "perfect"
    # Rows that are alike but for their outcome keep a memory from being perfect. The slope then
    # has no size. Classes that are merely easy to tell apart need no such tangle of interactions.
    if whole.estimates.restrained[0] and rest.std() > linear.std() / 2:
        return "memorised"
    slope = whole.estimates.effect(whole.estimates.term(0))
    timidity = whole.estimates.score(whole.estimates.term(0), against=1)

    def lead(part: Floats) -> float:
        """By how many standard errors the part's coefficient exceeds both 1 and the other's."""
        if not varies(part, unit):
            return 0.0
        parts = np.array([part, linear - part])
        terms = np.vstack([parts - parts.mean(axis=1, keepdims=True), ones])
        both = fit(sample, terms, whole.linear).estimates
        return min(both.score(both.term(0), against=1), both.score(both.term(0) - both.term(1)))

    is_bold = linear.std() > BOLD * unit
    if is_bold and (slope > 4 or (slope > 3 and timidity > 2)):
        return "memorised"
    if timidity < 1.5:
        return None
    by_detail, by_rest = lead(detail), lead(rest)
    # Real interactions also lift the rest, so it counts only as far as the detail agrees.
    signs = (
        by_detail > 2,
        by_detail > 0.75 and is_bold and slope > 2.25,
        by_detail > 1.25 and by_rest > 1.5,
        by_detail > -1 and by_rest > (6.5 if is_bold and varies(detail, unit) else 4),
    )
    return "memorised" if any(signs) else None


def _is_perfect(sample: Sample, linear: Floats, fitted: Floats) -> bool:
    if sample.scale.has_classes:
        return bool(linear[sample.targets == 1].min() > linear[sample.targets == 0].max())
    misses = sample.residuals(fitted)[0] / sample.weights
    return bool(misses.std() < 1e-4 * sample.targets.std())
