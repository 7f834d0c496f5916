"""`measure`: every number of a study, through the fastest sound engine."""

from dataclasses import dataclass, replace

from mlflow_pseudo_odds.effects.accumulate import accumulate, observed_targets
from mlflow_pseudo_odds.effects.association import Association
from mlflow_pseudo_odds.effects.calibration import Calibration, calibration
from mlflow_pseudo_odds.effects.curves import Measured
from mlflow_pseudo_odds.effects.explained import explained_share
from mlflow_pseudo_odds.effects.outcomes import Outcomes, check_outcomes
from mlflow_pseudo_odds.effects.pairs import Interaction, interactions
from mlflow_pseudo_odds.effects.profiles import FeatureNumbers, feature_numbers
from mlflow_pseudo_odds.effects.review import ReviewNumbers, measure_review
from mlflow_pseudo_odds.effects.steps import narrowed
from mlflow_pseudo_odds.engines.choice import Choice, choose
from mlflow_pseudo_odds.prepare.plan import Plan
from mlflow_pseudo_odds.prepare.study import Study, Subject


@dataclass(frozen=True)
class Measurements:
    model: Measured
    baseline: Measured | None
    choice: Choice
    features: list[FeatureNumbers]
    """The model's own, in the plan's order."""
    pairs: list[Interaction]
    outcomes: Outcomes
    explained_share: float | None
    calibration: Calibration
    review: ReviewNumbers


def measure(study: Study) -> Measurements:
    model, choice = _score(study, study.subject, study.plan, "Explaining")
    model = _on_all_rows(study, study.subject, _with_steps_narrowed(study, model, choice), choice)
    baseline = None
    if study.baseline:
        scored = _score(study, study.baseline, model.plan, "Scoring the baseline")
        baseline = _on_all_rows(study, study.baseline, *scored)
    observed = observed_targets(model.kept_rows.targets, study.subject.predictor)
    association = Association(model)
    dependence = association.dependence()
    features = [
        feature_numbers(model, position, dependence.get(name), study.options)
        for position, name in enumerate(association.names)
    ]
    pairs = interactions(study, model, features, choice.engine, association)
    return Measurements(
        model=model,
        baseline=baseline,
        choice=choice,
        features=features,
        pairs=pairs,
        outcomes=check_outcomes(study, model, features, pairs),
        explained_share=explained_share(model),
        calibration=calibration(model, observed, study.options.min_rows),
        review=measure_review(study, model, baseline),
    )


def _score(study: Study, subject: Subject, plan: Plan, label: str) -> tuple[Measured, Choice]:
    predictor, rows, workers = subject.predictor, study.rows, study.workers
    choice = choose(predictor, plan.sweeps, rows.frame, study.options.engine, workers)
    with workers.counting(len(rows), label):
        totals = accumulate(plan, predictor, choice.scorer, choice.engine.width, rows, workers)
    return Measured(plan, totals, predictor.scale, predictor.explained, rows), choice


def _with_steps_narrowed(study: Study, measured: Measured, choice: Choice) -> Measured:
    """Features whose grids gain points are measured again."""
    predictor, engine = study.subject.predictor, choice.engine
    if not (finer := narrowed(measured, engine, predictor.link, set(study.options.grids))):
        return measured
    plan = measured.plan.with_features(finer, study.rows)
    part = replace(plan, features=[plan.features[position] for position in finer])
    scorer = engine.prepare(part.sweeps)
    again = accumulate(part, predictor, scorer, engine.width, study.rows, study.workers)
    return replace(measured, plan=plan, totals=measured.totals.with_features(list(finer), again))


def _on_all_rows(study: Study, subject: Subject, drawn: Measured, choice: Choice) -> Measured:
    """For a Spark DataFrame whose every row is to be used."""
    if study.table.spark is None:
        return drawn
    from mlflow_pseudo_odds.effects.partitions import over_all_partitions

    totals = over_all_partitions(study, subject, drawn.plan, choice.engine, drawn.totals)
    return replace(drawn, totals=totals)
