"""The numbers that only a policy or a baseline needs."""

from dataclasses import dataclass

from mlflow_pseudo_odds.effects.measured import Measured
from mlflow_pseudo_odds.prepare.study import Study


@dataclass(frozen=True)
class ReviewNumbers:
    model: Measured
    baseline: Measured | None


def measure_review(study: Study, model: Measured, baseline: Measured | None) -> ReviewNumbers:
    return ReviewNumbers(model, baseline)
