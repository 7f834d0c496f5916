"""HTML for a notebook's output cell. Its styles apply only inside its own element."""

from mlflow_pseudo_odds.report import headlines
from mlflow_pseudo_odds.report.evidence import evidence
from mlflow_pseudo_odds.report.forest import Forest
from mlflow_pseudo_odds.report.rendering import render
from mlflow_pseudo_odds.results.result import Result

_MOST_ROWS = 20
_MOST_CLASSES = 5


def summary_html(result: Result) -> str:
    """The verdict, the top findings and the forest plot."""
    forest = Forest(result, headlines.leading_headlines(result)[:_MOST_ROWS])
    return render("notebook_summary.html", result=result, forest=forest)


def feature_html(result: Result, feature: str) -> str:
    """The feature's section of the report."""
    rows = [row for row in headlines.headlines(result) if row.feature == feature]
    classes = [
        evidence(result, row, "full" if rank == 0 else "brief" if rank < _MOST_CLASSES else "story")
        for rank, row in enumerate(rows)
    ]
    findings = [finding for finding in result.summary.findings if finding.feature == feature]
    return render("notebook_feature.html", result=result, classes=classes, findings=findings)
