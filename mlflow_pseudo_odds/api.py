"""`explain`: prepare, measure, describe."""

import warnings
from typing import Any

from mlflow_pseudo_odds.describe.notices import WARNED
from mlflow_pseudo_odds.describe.result import describe
from mlflow_pseudo_odds.effects.measure import measure
from mlflow_pseudo_odds.errors import PseudoOddsWarning
from mlflow_pseudo_odds.explanation import Explanation
from mlflow_pseudo_odds.mlflow_private import autologging_paused
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.prepare.study import prepare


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
    with autologging_paused(), prepare(model, X, y, Options.parse(options)) as study:
        result = describe(study, measure(study))
    for finding in result.summary.findings:
        if finding.kind in WARNED:
            warnings.warn(finding.message, PseudoOddsWarning, stacklevel=2)
    return Explanation(result)
