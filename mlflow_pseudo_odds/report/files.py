"""The report and the charts as files."""

from pathlib import Path

from mlflow_pseudo_odds.report import images
from mlflow_pseudo_odds.report.drawing.png import write_png
from mlflow_pseudo_odds.report.page import leading_features, report_html
from mlflow_pseudo_odds.results.result import Result


def write_report(result: Result, folder: Path) -> None:
    """Write `report.html`, `overview.png`, `charts/<slug>.png` and `pairs/<slug>.png`."""
    write_png(images.overview_picture(result), folder / "overview.png")
    for curve in map(result.curves.__getitem__, leading_features(result)):
        write_png(images.feature_picture(result, curve), folder / "charts" / f"{curve.slug}.png")
    for pair in result.summary.pairs:
        write_png(images.pair_picture(result, pair), folder / "pairs" / f"{pair.slug}.png")
    (folder / "report.html").write_text(report_html(result), encoding="utf-8")
