"""The numbers that only a policy or a baseline needs."""

from dataclasses import dataclass

from mlflow_pseudo_odds.effects.comparison import Gap, Shift, gaps, shifts
from mlflow_pseudo_odds.effects.measured import Measured
from mlflow_pseudo_odds.effects.rules import Tried, run_trials
from mlflow_pseudo_odds.prepare.study import Study
from mlflow_pseudo_odds.prepare.trials import Trial


@dataclass(frozen=True)
class ReviewNumbers:
    model: Measured
    tried: dict[Trial, Tried]
    shifts: list[Shift]
    """For each class. Empty without a baseline, as `gaps` is."""
    gaps: list[Gap]


def measure_review(study: Study, model: Measured, baseline: Measured | None) -> ReviewNumbers:
    return ReviewNumbers(
        model=model,
        tried=run_trials(study, model),
        shifts=shifts(model, baseline) if baseline else [],
        gaps=gaps(model, baseline) if baseline else [],
    )
