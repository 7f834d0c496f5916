"""`review_version`: explain a registered version, log the result, and mark the version."""

from typing import Any

from mlflow_pseudo_odds.api import explain
from mlflow_pseudo_odds.explanation import Explanation
from mlflow_pseudo_odds.tracking.registry import is_registered, resolve
from mlflow_pseudo_odds.tracking.runs import failing_promptly


def review_version(model_uri: str, data: Any, target: Any = None, **options: Any) -> Explanation:
    """Review a registered model version. A breach is no error: see the result's `passed`.

    Args:
        model_uri: `models:/name/1` or `models:/name@alias`. No alias is ever moved.
        data: A DataFrame, or the path of a file.
        target: The name of the target column.
        **options: Those of `explain`, such as `baseline` and `policy`.
    """
    with failing_promptly():
        version = resolve(model_uri)
        version.mark_incomplete()
        if is_registered(options.get("baseline")):
            options["baseline"] = resolve(options["baseline"]).uri
        explanation = explain(version.uri, data, target, **options)
        version.mark_reviewed(explanation.result, explanation.log())
    return explanation
