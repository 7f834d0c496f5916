"""Whether a model has memorised the rows. Their outcomes would then back even its noise."""

from typing import Literal

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.effects.outcomes.glm import fit
from mlflow_pseudo_odds.effects.outcomes.sample import Sample
from mlflow_pseudo_odds.effects.outcomes.terms import varies


def judge_fit(
    sample: Sample, linear: Floats, rest: Floats
) -> Literal["perfect", "memorised", None]:
    """`rest` is what the curves leave over of the model, `linear`."""
    unit, ones = sample.scale.unit, np.ones(len(linear))
    if not varies(linear, unit):
        return None
    whole = fit(sample, np.array([linear - linear.mean(), ones]), 0 * ones)
    slope = whole.estimates.term(0)
    if whole.estimates.restrained.any() or whole.estimates.error(slope) < 1e-6:
        return "perfect"
    if whole.estimates.score(slope, against=1) < 2.5:
        return None
    if whole.estimates.effect(slope) > 3 or not varies(rest, unit):
        return "memorised"
    both = fit(sample, np.array([rest - rest.mean(), linear - rest, ones]), whole.linear).estimates
    return "memorised" if both.score(both.term(0), against=1) > 4 else None
