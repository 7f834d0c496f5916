"""The report and the charts as files."""

from pathlib import Path

from mlflow_pseudo_odds.report import sheets
from mlflow_pseudo_odds.report.charts.figure import default_style, write_png
from mlflow_pseudo_odds.report.charts.sheet import Sheet
from mlflow_pseudo_odds.report.page import report_html
from mlflow_pseudo_odds.results.result import Result


def write_report(result: Result, folder: Path) -> None:
    """Write `report.html`, `overview.png`, `charts/<slug>.png` and `pairs/<slug>.png`."""
    with default_style():
        _write(sheets.overview_sheet(result), folder / "overview.png")
        for curve in result.curves.values():
            _write(sheets.feature_sheet(result, curve), folder / "charts" / f"{curve.slug}.png")
        for pair in result.summary.pairs:
            _write(sheets.pair_sheet(result, pair), folder / "pairs" / f"{pair.slug}.png")
    (folder / "report.html").write_text(report_html(result), encoding="utf-8", errors="replace")


def _write(sheet: Sheet, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        write_png(sheet, file)
