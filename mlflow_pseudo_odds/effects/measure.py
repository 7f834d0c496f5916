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
from mlflow_pseudo_odds.engines.interface import Engine, Scorer
from mlflow_pseudo_odds.engines.recall import Recall
from mlflow_pseudo_odds.engines.workers import one_blas_thread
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
    choice = _choose(study, study.subject, study.plan)
    model = _on_all_rows(study, study.subject, _with_steps_narrowed(study, choice), choice)
    baseline = None
    if subject := study.baseline:
        own = _choose(study, subject, model.plan)
        with study.workers.counting(len(study.rows), "Scoring the baseline"):
            baseline = _score(study, subject, model.plan, own.scorer, own.engine)
        baseline = _on_all_rows(study, subject, baseline, own)
    observed = observed_targets(model.kept_rows.targets, study.subject.predictor)
    association = Association(model)
    with one_blas_thread():
        dependence = association.dependence(study.workers)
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


def _choose(study: Study, subject: Subject, plan: Plan) -> Choice:
    rows, mode = study.rows.frame, study.options.engine
    return choose(subject.predictor, plan.sweeps, rows, mode, study.workers)


def _score(study: Study, subject: Subject, plan: Plan, scorer: Scorer, engine: Engine) -> Measured:
    predictor, rows = subject.predictor, study.rows
    totals = accumulate(plan, predictor, scorer, engine.width, rows, study.workers)
    return Measured(plan, totals, predictor.scale, predictor.explained, rows)


def _with_steps_narrowed(study: Study, choice: Choice) -> Measured:
    """The model's curves. Features whose grids gain points are measured again."""
    subject, engine, first = study.subject, choice.engine, Recall(choice.scorer)
    with study.workers.counting(len(study.rows), "Explaining"):
        measured = _score(study, subject, study.plan, first, engine)
    if not (finer := narrowed(measured, engine, subject.predictor.link, set(study.options.grids))):
        return measured
    plan = study.plan.with_features({p: each.feature for p, each in finer.items()}, study.rows)
    part = replace(plan, features=[plan.features[position] for position in finer])
    scorer = first.resumed(engine, part.sweeps, {p: each.added for p, each in finer.items()})
    again = _score(study, subject, part, scorer, engine).totals
    return replace(measured, plan=plan, totals=measured.totals.with_features(list(finer), again))


def _on_all_rows(study: Study, subject: Subject, drawn: Measured, choice: Choice) -> Measured:
    """For a Spark DataFrame whose every row is to be used."""
    if study.table.spark is None:
        return drawn
    from mlflow_pseudo_odds.effects.partitions import over_all_partitions

    totals = over_all_partitions(study, subject, drawn.plan, choice.engine, drawn.totals)
    return replace(drawn, totals=totals)
