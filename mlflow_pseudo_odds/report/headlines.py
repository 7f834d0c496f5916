"""The words and rows that open every summary: the page, a notebook, a terminal, a description."""

from collections import Counter
from typing import get_args

from mlflow_pseudo_odds.describe.voice import Voice
from mlflow_pseudo_odds.report.entry import Entry
from mlflow_pseudo_odds.report.text import capitalised
from mlflow_pseudo_odds.results.curve import Support
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.summary import Finding, Provenance
from mlflow_pseudo_odds.wording import count, percent

TOP_FINDINGS = 5


def headlines(result: Result) -> list[Entry]:
    """A row per feature and class, by importance."""
    scale = result.scale
    outputs = {(c.feature, o.target_class): o for c in result.curves.values() for o in c.outputs}
    return [
        Entry.of(scale, result.curves[row.feature], outputs[row.feature, row.target_class])
        for row in result.summary.features
    ]


def leading_headlines(result: Result) -> list[Entry]:
    """A row per feature, for the class that it moves most."""
    rows: dict[str, Entry] = {}
    for row in headlines(result):
        rows.setdefault(row.feature, row)
    return list(rows.values())


def explained(result: Result, target_class: Value | None) -> str | None:
    """The class, or the target where the model predicts it."""
    return Voice.of(result.summary.provenance, target_class).event


def title(result: Result) -> str:
    classes = result.summary.provenance.classes
    about = "each class" if classes[1:] else explained(result, next(iter(classes), None))
    return f"What moves the model's {result.scale.quantity(about)}"


def rows_used(provenance: Provenance) -> str:
    every = count(provenance.total_rows, "row")
    return every if provenance.rows == provenance.total_rows else f"{provenance.rows:,} of {every}"


def source(result: Result) -> str:
    """Which model, on how many rows."""
    provenance = result.summary.provenance
    return f"{provenance.model} on {rows_used(provenance)}."


def explained_share(result: Result) -> str:
    share, curves = result.summary.explained_share, "The curves"
    if result.summary.provenance.some_features:
        curves = f"The curves of the {count(len(result.curves), 'chosen feature')}"
    return "" if share is None else f"{curves} tell {percent(share)} of the model."


def notes(result: Result) -> list[str]:
    """What a reader must know before any figure, and whether the outcomes were checked."""
    check = result.summary.outcomes
    return [*result.summary.provenance.notes, *([check.note] if check else [])]


def supports(rows: list[Entry]) -> dict[Support, int]:
    """How many of the rows the outcomes back, leave unproven or contradict."""
    counts = Counter(row.output.support for row in rows)
    return {support: counts[support] for support in get_args(Support) if counts[support]}


def verdict(result: Result) -> str | None:
    policy = result.summary.policy
    if policy is None:
        return None
    if policy.passed:
        return "Policy passed"
    breaches = len(policy.breaches)
    return f"Policy failed: {breaches} {'breach' if breaches == 1 else 'breaches'}"


def comparison(result: Result) -> str | None:
    """The overall level first, and then the curves."""
    baseline = result.summary.baseline
    if baseline is None:
        return None
    curves = f"No curve differs from the baseline, {baseline.model}."
    if abs(result.scale.effect(baseline.max_change)) > result.scale.rounding:
        gap = gap_text(result, baseline.max_change)
        curves = f"The curves' widest gap to the baseline, {baseline.model}, is {gap}."
    return f"{baseline.message} {curves}".strip()


def findings(result: Result) -> list[Finding]:
    """Less the one that only repeats the comparison, which stands right above them."""
    said = result.summary.baseline and result.summary.baseline.message
    return [each for each in result.summary.findings if each.message != said]


def gap_text(result: Result, gap: float) -> str:
    return result.scale.amount(result.scale.effect(gap))


def table(result: Result, rows: list[Entry]) -> list[list[str]]:
    """Headings, then the rows as text. A column with nothing in it is left out."""
    several = len(result.summary.provenance.classes) > 1
    columns: dict[str, list[str]] = {
        "Feature": [row.feature for row in rows],
        "Class": [row.class_text for row in rows if several],
        capitalised(result.scale.figure_noun): [row.figure for row in rows],
        "Comparing": [row.values for row in rows],
        "Outcomes (95%)": [row.outcomes for row in rows],
        "Support": [row.output.support or "" for row in rows],
        "If missing": [row.missing for row in rows],
        "Importance": [row.importance for row in rows],
    }
    return filled_lines(columns)


def filled_lines(columns: dict[str, list[str]]) -> list[list[str]]:
    """The headings and then each line, without the columns that are empty."""
    filled = [[name, *cells] for name, cells in columns.items() if any(cells)]
    return [list(line) for line in zip(*filled, strict=True)]
