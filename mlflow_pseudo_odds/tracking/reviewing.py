"""`review_version`: explain a registered version, log the result, and mark the version."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.tracking.description import Block
from mlflow_pseudo_odds.tracking.lookup import Version, is_registered, is_the_model_of, resolve
from mlflow_pseudo_odds.tracking.marking import mark_incomplete, mark_reviewed

if TYPE_CHECKING:
    from mlflow_pseudo_odds.explanation import Explanation


def review_version(model_uri: str, data: Any, target: Any = None, **options: Any) -> "Explanation":
    """Review a registered model version. A breach is no error: see the result's `passed`.

    Args:
        model_uri: `models:/name/1` or `models:/name@alias`. No alias is ever moved.
        data: A DataFrame, or the path of a file.
        target: The name of the target column.
        **options: Those of `explain`, such as `baseline` and `policy`.
    """
    return begin_review(model_uri, options).finish(data, target)


@dataclass(frozen=True)
class Review:
    """Of a version that is marked incomplete."""

    version: Version
    options: dict[str, Any]

    def finish(self, data: Any, target: Any) -> "Explanation":
        # These take seconds to load, and an earlier verdict must not stand meanwhile.
        from mlflow_pseudo_odds.api import explain
        from mlflow_pseudo_odds.report.markdown import verdict_text, version_bodies
        from mlflow_pseudo_odds.tracking.labels import status_of
        from mlflow_pseudo_odds.tracking.runs import own_run, report_link

        explanation = explain(self.version.uri, data, target, **self.options)
        result = explanation.result
        with own_run(result) as run_id:
            explanation.log(run_id)
        block = Block(verdict_text(result), version_bodies(result, report_link(run_id, result)))
        mark_reviewed(self.version, status_of(result), run_id, block)
        return explanation


def begin_review(model_uri: str, options: dict[str, Any]) -> Review:
    """Resolve the aliases, and take any earlier verdict off the version."""
    version = resolve(model_uri)
    baseline = options.get("baseline")
    is_itself = False
    try:
        if is_registered(baseline):
            options = options | {"baseline": resolve(str(baseline)).uri}
            is_itself = options["baseline"] == version.uri
        else:
            is_itself = is_the_model_of(version, baseline)
    finally:  # a baseline that cannot be found fails the review like any other fault
        if not is_itself:
            mark_incomplete(version)
    if is_itself:
        raise PseudoOddsError(
            f"The baseline is {version.uri} itself, so nothing would be compared. Give the "
            "version that it is to replace, or no baseline."
        )
    return Review(version, options)
