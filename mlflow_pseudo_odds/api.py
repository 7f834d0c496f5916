"""`explain`: the whole method, top to bottom."""

from typing import Any

from mlflow_pseudo_odds.describe.comparison import compare
from mlflow_pseudo_odds.describe.pairs import find_pairs
from mlflow_pseudo_odds.describe.result import curves_of, provenance_of, result_of
from mlflow_pseudo_odds.describe.verdict import check
from mlflow_pseudo_odds.describe.voice import Voice
from mlflow_pseudo_odds.effects.association import Association
from mlflow_pseudo_odds.effects.explained import explained_share
from mlflow_pseudo_odds.effects.measure import measure, plan_for
from mlflow_pseudo_odds.explanation import Explanation
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.prepare.study import set_up


def explain(model: Any, X: Any, y: Any = None, **options: Any) -> Explanation:
    """Compute pseudo-odds, PDP and ICE for each of a model's features. No MLflow run is touched.

    Args:
        model: A model URI, a pyfunc model, a fitted estimator or a function.
        X: A pandas, Polars or Spark DataFrame, a (row, column) array, or the path of a file.
        y: The targets, matched to the rows by position, or the name of their column.
        **options: See `mlflow_pseudo_odds.options.Options`.

    Raises:
        PseudoOddsError: With the cause and the remedy, if the job cannot be done as asked.
    """
    with set_up(model, X, y, Options.parse(options)) as job:
        plan = plan_for(job)
        measured, choice = measure(job, job.subject, plan)
        baseline = measure(job, job.baseline, plan)[0] if job.baseline else None

        provenance = provenance_of(job, measured, choice)
        voices = [Voice.of(provenance, label) for label in measured.classes]
        own = measured.first(job.own_features)
        association = Association(own.plan, job.rows)
        curves = curves_of(job, own, baseline, association, voices)
        pairs = find_pairs(job, own, choice.engine, association, curves, voices)

    comparison = verdict = None
    if job.baseline and baseline:
        inputs = (job.subject.inputs, job.baseline.inputs)
        comparison = compare(measured, baseline, job.baseline.model.name, inputs, voices)
    if job.options.policy:
        verdict = check(job.options.policy, measured, comparison, voices, provenance)
    share = explained_share(own, job.rows)
    return Explanation(result_of(job, provenance, curves, share, pairs, comparison, verdict))
