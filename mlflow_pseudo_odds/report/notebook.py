"""HTML for a notebook's output cell. Its styles apply only inside its own element."""

from mlflow_pseudo_odds.report import headlines
from mlflow_pseudo_odds.report.evidence import evidence_html
from mlflow_pseudo_odds.report.page import Part
from mlflow_pseudo_odds.report.rendering import render
from mlflow_pseudo_odds.report.table import Table
from mlflow_pseudo_odds.results.result import Result

_MOST_ROWS = 20
_MOST_CLASSES = 5


def summary_html(result: Result) -> str:
    """The verdict, the top findings and the forest plot."""
    rows = headlines.leading_headlines(result)[:_MOST_ROWS]
    findings = headlines.findings(result)
    html = render(
        "notebook.html",
        result=result,
        table=Table(result, rows),
        rows=[Part(None, "", rows)],
        findings=[Part(None, "", findings)] if findings else [],
    )
    return str(html)


def feature_html(result: Result, feature: str) -> str:
    """The feature's section of the report."""
    rows = [row for row in headlines.headlines(result) if row.feature == feature]
    classes = [
        evidence_html(result, row, "story" if n >= _MOST_CLASSES else "brief" if n else "full")
        for n, row in enumerate(rows)
    ]
    return str(render("notebook.html", table=None, feature=feature, classes=classes))
