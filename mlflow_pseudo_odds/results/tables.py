"""A result as flat rows and as metrics."""

from typing import Any

from mlflow_pseudo_odds.results.curve import Curve
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.slugs import slugs
from mlflow_pseudo_odds.results.summary import SummaryRow
from mlflow_pseudo_odds.scales import Scale

MISSING = "(missing)"
_FIRST_COLUMNS = ("feature", "target_class", "importance", "odds_ratio", "from_value", "to_value")
_METRICS = ("odds_ratio", "importance", "odds_min", "odds_max")


def summary_rows(result: Result) -> list[dict[str, Any]]:
    """A row for each feature and class, by importance."""
    rows = []
    for figures in result.summary.features:
        row: dict[str, Any] = dict.fromkeys(_FIRST_COLUMNS) | dict(figures)
        for extreme in ("odds_min", "odds_max"):
            if row[extreme] is not None and row[f"{extreme}_at"] is None:
                row[f"{extreme}_at"] = MISSING
        row["flags"], row["story"] = " ".join(row.pop("flags")), " ".join(row.pop("story"))
        rows.append({result.scale.key(key): cell for key, cell in row.items()})
    return rows


def curve_rows(curve: Curve, scale: Scale) -> list[dict[str, Any]]:
    """A row for each class and grid value, and one with the value None for missing."""
    rows = []
    for output in curve.outputs:
        odds: list[Any] = (
            [None] * len(curve.grid) if output.pseudo_odds is None else output.pseudo_odds
        )
        points: list[Any] = list(
            zip(curve.grid, curve.counts, odds, output.pdp, output.pdp_std, strict=True)
        )
        if missing := output.missing:
            points.append(
                (None, curve.missing_count, missing.pseudo_odds, missing.pdp, missing.pdp_std)
            )
        names = (
            "value",
            "count",
            scale.key("pseudo_odds"),
            "pdp",
            "pdp_std",
            "target_class",
        )
        rows += [dict(zip(names, (*point, output.target_class), strict=True)) for point in points]
    return rows


def table_rows(result: Result) -> list[dict[str, Any]]:
    """The odds table: a row for each feature, class and line."""
    return [
        {"feature": curve.feature, "target_class": output.target_class}
        | {"value": MISSING if line.value is None else line.value}
        | {"reference": curve.reference, "rows": line.rows, "events": line.events}
        | {key: cell for key, cell in line.as_stored(result.scale).items() if key != "value"}
        for curve in result.curves.values()
        for output in curve.outputs
        for line in output.table
    ]


def metrics(result: Result) -> dict[str, float]:
    summary, provenance = result.summary, result.summary.provenance
    figures: dict[str, Any] = {
        "rows": provenance.rows,
        "explained_share": summary.explained_share,
        "max_baseline_change": summary.baseline and summary.baseline.max_change,
        "baseline_level_change": summary.baseline and summary.baseline.level_change,
        "baseline_row_change": summary.baseline and summary.baseline.row_change,
        "unproven_features": _unproven(result),
        "policy_violations": summary.policy and len(summary.policy.breaches),
    }
    for row in summary.features:
        ending = row_key(result, row)
        figures |= {f"{result.scale.key(name)}/{ending}": getattr(row, name) for name in _METRICS}
    return {
        f"{result.prefix}/{key}": float(value)
        for key, value in figures.items()
        if value is not None
    }


def row_key(result: Result, row: SummaryRow) -> str:
    """How the keys of a row's metrics end: its slug, and with many classes the class's."""
    provenance = result.summary.provenance
    if provenance.task != "multiclass":
        return row.slug
    class_slugs = slugs([str(label) for label in provenance.classes], longest=50)
    return f"{row.slug}.{class_slugs[str(row.target_class)]}"


def _unproven(result: Result) -> int | None:
    """The features that the outcomes were asked about, and back for no class."""
    asked = {row.feature for row in result.summary.features if row.support}
    backed = {row.feature for row in result.summary.features if row.support == "backed"}
    return len(asked - backed) if asked else None
