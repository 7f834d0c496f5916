"""`measure`: every number of a study, through the fastest sound engine."""

from dataclasses import dataclass

from mlflow_pseudo_odds.effects.accumulate import accumulate
from mlflow_pseudo_odds.effects.association import Association
from mlflow_pseudo_odds.effects.explained import explained_share
from mlflow_pseudo_odds.effects.measured import Measured
from mlflow_pseudo_odds.effects.pairs import Interaction, interactions
from mlflow_pseudo_odds.effects.profiles import FeatureNumbers, feature_numbers
from mlflow_pseudo_odds.engines.choice import Choice, choose
from mlflow_pseudo_odds.prepare.study import Study, Subject


@dataclass(frozen=True)
class Measurements:
    model: Measured
    baseline: Measured | None
    choice: Choice
    features: list[FeatureNumbers]
    """The model's own, in the plan's order."""
    pairs: list[Interaction]
    explained_share: float | None


def measure(study: Study) -> Measurements:
    model, choice = _score(study, study.subject, "Explaining")
    baseline = _score(study, study.baseline, "Scoring the baseline")[0] if study.baseline else None
    association = Association(model.plan, study.rows)
    dependence = association.dependence()
    features = [
        feature_numbers(model, position, dependence.get(name), study.options)
        for position, name in enumerate(association.names)
    ]
    return Measurements(
        model=model,
        baseline=baseline,
        choice=choice,
        features=features,
        pairs=interactions(study, model, features, choice.engine, association),
        explained_share=explained_share(model),
    )


def _score(study: Study, subject: Subject, label: str) -> tuple[Measured, Choice]:
    plan, predictor, rows = study.plan, subject.predictor, study.rows
    choice = choose(predictor, plan.sweeps, rows.frame, study.options.engine, study.workers)
    with study.workers.counting(len(rows), label):
        totals = accumulate(
            plan, predictor, choice.scorer, choice.engine.width, rows, study.workers
        )
    if study.table.spark is not None:
        from mlflow_pseudo_odds.effects.partitions import over_all_partitions

        totals = over_all_partitions(study, subject, plan, choice.engine.name, totals)
    return Measured(plan, totals, predictor.scale, predictor.explained, rows), choice
