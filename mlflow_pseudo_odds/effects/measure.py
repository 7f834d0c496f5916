"""Running a plan through the fastest sound engine."""

from mlflow_pseudo_odds.describe.verdict import check_gap_can_be_measured, monotone_rules
from mlflow_pseudo_odds.effects.accumulate import accumulate
from mlflow_pseudo_odds.effects.finish import Measured
from mlflow_pseudo_odds.effects.plan import Plan, make_plan
from mlflow_pseudo_odds.engines.choice import Choice, choose
from mlflow_pseudo_odds.prepare.study import Job, Subject


def plan_for(job: Job) -> Plan:
    predictor = job.subject.predictor
    monotone = monotone_rules(job.options, job.selection, predictor)
    if job.baseline and job.options.policy and job.options.policy.max_baseline_change is not None:
        check_gap_can_be_measured(job.selection, {*job.subject.inputs, *job.baseline.inputs})
    return make_plan(job.selection.features, job.groups, job.rows, monotone, predictor, job.options)


def measure(job: Job, subject: Subject, plan: Plan) -> tuple[Measured, Choice]:
    predictor, rows, workers = subject.predictor, job.rows, job.workers
    choice = choose(predictor, plan.sweeps, rows.frame, job.options.engine, workers)
    with workers.counting(
        len(rows), "Explaining" if subject is job.subject else "Scoring the baseline"
    ):
        totals = accumulate(plan, predictor, choice.scorer, choice.engine.width, rows, workers)
    if job.table.spark is not None:
        from mlflow_pseudo_odds.effects.partitions import over_all_partitions

        totals = over_all_partitions(job, subject, plan, choice.engine.name, totals)
    return Measured(plan, totals, predictor.scale, predictor.explained, rows.weights), choice
