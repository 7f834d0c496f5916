"""The words and rows that open every summary: the page, a notebook, a terminal, a description."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlflow_pseudo_odds.describe.voice import Voice
from mlflow_pseudo_odds.report.text import shorten
from mlflow_pseudo_odds.results.curve import Curve, Output
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.summary import Provenance
from mlflow_pseudo_odds.wording import count, number, percent, value_text

TOP_FINDINGS = 5
NO_FIGURE = "-"


class Headings(NamedTuple):
    figure: str
    values: str


@dataclass(frozen=True)
class Headline:
    """A feature's row in a summary table, for one class."""

    curve: Curve
    output: Output
    figure: str
    values: str
    """The two values that `figure` compares."""
    span: tuple[float, float] | None
    """The forest plot's line: from no effect to the odds ratio, or the range of a PDP."""
    missing: float | None
    missing_text: str

    @property
    def feature(self) -> str:
        return self.curve.feature

    @property
    def class_text(self) -> str:
        return value_text(self.output.target_class, "categorical")

    @property
    def importance(self) -> str:
        return NO_FIGURE if self.output.importance is None else spread(self.output.importance)


def spread(size: float) -> str:
    """An importance or a heterogeneity."""
    return f"{size:.2f}" if 0.005 <= size < 10 else number(size, 3 if size > 1 else 1)


def headings(result: Result) -> Headings:
    if result.summary.provenance.labels_only:
        return Headings("Share predicted", "From lowest to highest")
    return Headings("Effect" if result.scale.regression else "Odds ratio", "Comparing")


def headlines(result: Result) -> list[Headline]:
    """A row per feature and class, by importance."""
    outputs = {(c.feature, o.target_class): o for c in result.curves.values() for o in c.outputs}
    return [
        headline(result, result.curves[row.feature], outputs[row.feature, row.target_class])
        for row in result.summary.features
    ]


def leading_headlines(result: Result) -> list[Headline]:
    """A row per feature, for the class that it moves most."""
    rows: dict[str, Headline] = {}
    for row in headlines(result):
        rows.setdefault(row.feature, row)
    return list(rows.values())


def headline(result: Result, curve: Curve, output: Output) -> Headline:
    voice = Voice.of(result.summary.provenance, output.target_class)
    figure, values, span = NO_FIGURE, "", None
    text = voice.response if output.pseudo_odds is None else voice.size
    if output.pseudo_odds is None:
        low, high = int(np.argmin(output.pdp)), int(np.argmax(output.pdp))
        span = output.pdp[low], output.pdp[high]
        ends = [curve.grid[low], curve.grid[high]]
        figure = " to ".join(dict.fromkeys(map(percent, span)))
        if low != high:
            values = _joined(ends, " to ", curve)
        missing = output.missing.pdp if output.missing else None
    else:
        if output.odds_ratio is not None:
            span, figure = (
                (result.scale.figure(0), output.odds_ratio),
                voice.size(output.odds_ratio),
            )
            ends = [end for end in (output.to_value, output.from_value) if end is not None]
            values = _joined(ends, " vs ", curve)
        missing = output.missing.pseudo_odds if output.missing else None
    missing_text = "" if missing is None else text(missing)
    return Headline(curve, output, figure, values, span, missing, missing_text)


def _joined(values: list[Value], word: str, curve: Curve) -> str:
    return word.join(shorten(value_text(v, curve.kind, values), 32, len) for v in values)


def title(result: Result) -> str:
    provenance = result.summary.provenance
    voice = Voice.of(provenance, provenance.classes[0] if provenance.classes else None)
    event = "each class" if len(provenance.classes) > 1 else voice.event
    if provenance.labels_only:
        return f"What makes the model predict {event}"
    if len(provenance.classes) > 1:
        return f"What moves the model's odds of {event}"
    return f"What moves {voice.subject}"


def rows_used(provenance: Provenance) -> str:
    every = count(provenance.total_rows, "row")
    return every if provenance.rows == provenance.total_rows else f"{provenance.rows:,} of {every}"


def source(result: Result) -> str:
    """Which model, on how many rows."""
    provenance = result.summary.provenance
    return f"{provenance.model} on {rows_used(provenance)}"


def verdict(result: Result) -> str | None:
    policy = result.summary.policy
    if policy is None:
        return None
    if policy.passed:
        return "Policy passed"
    breaches = len(policy.breaches)
    return f"Policy failed: {breaches} {'breach' if breaches == 1 else 'breaches'}"


def comparison(result: Result) -> str | None:
    baseline = result.summary.baseline
    if baseline is None:
        return None
    if abs(result.scale.effect(baseline.max_change)) <= result.scale.rounding:
        return f"No curve differs from the baseline, {baseline.model}."
    gap = gap_text(result, baseline.max_change)
    return f"The widest gap to the baseline, {baseline.model}, is {gap}."


def gap_text(result: Result, gap: float) -> str:
    return Voice.of(result.summary.provenance, None).amount(result.scale.effect(gap))


def table(result: Result, rows: list[Headline]) -> list[list[str]]:
    """Headings, then the rows as text. A column with nothing in it is left out."""
    names = headings(result)
    several = len(result.summary.provenance.classes) > 1
    columns = {
        "Feature": [row.feature for row in rows],
        "Class": [row.class_text for row in rows if several],
        names.figure: [row.figure for row in rows],
        names.values: [row.values for row in rows],
        "If missing": [row.missing_text for row in rows],
        "Importance": [row.importance for row in rows if row.output.importance is not None],
    }
    filled = [[name, *cells] for name, cells in columns.items() if any(cells)]
    return [list(line) for line in zip(*filled, strict=True)]


def is_figure(heading: str) -> bool:
    """Whether a column of `table` is aligned on the right."""
    return heading in ("Odds ratio", "Effect", "Share predicted", "If missing", "Importance")
