"""`explain` and `explain_rows`: prepare, measure, describe."""

import warnings
from functools import partial
from typing import Any

import pandas as pd

from mlflow_pseudo_odds.describe.notices import WARNED
from mlflow_pseudo_odds.describe.reasons import RowStories
from mlflow_pseudo_odds.describe.result import describe
from mlflow_pseudo_odds.effects.measure import measure
from mlflow_pseudo_odds.effects.reasons import own_line, reasons
from mlflow_pseudo_odds.errors import PseudoOddsWarning
from mlflow_pseudo_odds.explanation import Explanation
from mlflow_pseudo_odds.mlflow_private import autologging_paused
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.prepare.asked import prepare_rows
from mlflow_pseudo_odds.prepare.study import prepare
from mlflow_pseudo_odds.row_explanation import OwnCurve, RowExplanation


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


def explain_rows(model: Any, rows: Any, data: Any, y: Any = None, **options: Any) -> RowExplanation:
    """Tell why the model scores each of some rows as it does. Nothing is logged or written.

    Args:
        model: As in `explain`.
        rows: The rows to explain, in any form that `data` may have, or one row as a Series or
            a dict. Their index names them.
        data: The table that gives each feature's reference, as `X` does in `explain`.
        y: The targets of `data`, which only name the outcome and its classes.
        **options: Those of `explain`, but for `baseline`, `policy` and `by`.
    """
    settings = Options.parse(options)
    with autologging_paused(), prepare_rows(model, rows, data, y, settings) as prepared:
        study, asked, predictor = prepared
        stories = RowStories.of(study, asked, reasons(study, asked, predictor))
    is_served = settings.env_manager != "local"  # its server has stopped, and must start again
    again = model if is_served else study.subject.model
    return RowExplanation(stories, partial(_own_curve, again, data, y, settings))


def _own_curve(
    model: Any, data: Any, y: Any, options: Options, row: pd.DataFrame, name: str
) -> OwnCurve:
    """Only a chart needs the feature's PDP, so it is measured only then."""
    options = options.model_copy(update={"features": [name], "pairs": 0, "held_out": False})
    with autologging_paused(), prepare_rows(model, row, data, y, options) as prepared:
        study, asked, predictor = prepared
        numbers = measure(study)
        feature = numbers.model.feature(0)
        line = own_line(study, asked, predictor, feature)
        cells = [*range(feature.cells)[feature.shown], *feature.apart]
        return OwnCurve(describe(study, numbers), line[:, cells])
