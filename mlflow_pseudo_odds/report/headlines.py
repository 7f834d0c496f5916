"""The words and rows that open every summary: the page, a notebook, a terminal, a description."""

from collections import Counter
from dataclasses import dataclass
from typing import get_args

from mlflow_pseudo_odds.describe.stories import share_extremes
from mlflow_pseudo_odds.describe.voice import Voice
from mlflow_pseudo_odds.report.text import capitalised, shorten_apart
from mlflow_pseudo_odds.results.curve import Curve, Line, Missing, Output, Special, Support
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.summary import Finding, Provenance
from mlflow_pseudo_odds.scales import Scale
from mlflow_pseudo_odds.wording import count, number, percent, value_text

TOP_FINDINGS = 5
NO_FIGURE = "-"
# What the dot and the whisker are called in every key.
THE_MODEL = "the model"
OUTCOMES = "the outcomes, 95% interval"


@dataclass(frozen=True)
class Headline:
    """A feature's row in a summary table, for one class."""

    scale: Scale
    curve: Curve
    output: Output

    @property
    def feature(self) -> str:
        return self.curve.feature

    @property
    def class_text(self) -> str:
        return value_text(self.output.target_class, "categorical")

    @property
    def compared(self) -> dict[Value | None, float]:
        """The two values of the headline, in the order in which they are read, with their PDP."""
        curve, output = self.curve, self.output
        means: dict[Value | None, float] = dict(zip(curve.grid, output.pdp, strict=True))
        if output.missing:
            means[None] = output.missing.pdp
        if not self.scale.has_figures:
            return dict(list(means.items())[place] for place in share_extremes(curve, output))
        ends = (output.to_value, output.from_value)
        return {end: means[end] for end in ends if end in curve.grid}

    def sides(self, letters: int = 32) -> list[str]:
        """`169 vs` and `92`, with each value cut to so many letters."""
        ends = list(self.compared)
        if len(ends) < 2:
            return []
        beside = [end for end in ends if end is not None]
        first, second = shorten_apart(
            [value_text(v, self.curve.kind, beside) for v in ends], letters
        )
        return [f"{first} {'vs' if self.scale.has_figures else 'to'}", second]

    @property
    def values(self) -> str:
        return " ".join(self.sides())

    @property
    def dots(self) -> list[float]:
        """In the forest plot: the figure, or without figures the lowest and highest share."""
        if not self.scale.has_figures:
            return list(self.compared.values())
        return [] if self.output.odds_ratio is None else [self.output.odds_ratio]

    @property
    def figure(self) -> str:
        return " to ".join(dict.fromkeys(map(self._text, self.dots))) or NO_FIGURE

    @property
    def interval(self) -> tuple[float, float] | None:
        low, high = self.output.outcomes_low, self.output.outcomes_high
        return None if low is None or high is None else (low, high)

    @property
    def outcomes(self) -> str:
        return outcomes_text(self.scale, self.output)

    @property
    def curve_range(self) -> str:
        """Against the reference, where the curve has more to it than the headline's two values."""
        along = zip(self.curve.grid, self.output.pseudo_odds or [], strict=False)
        odds = [figure for value, figure in along if value not in self.curve.implied]
        return f"{self._text(min(odds))} to {self._text(max(odds))}" if len(odds) > 2 else ""

    @property
    def missing(self) -> str:
        return self._aside(self.output.missing) if self.output.missing else ""

    @property
    def special(self) -> list[tuple[str, str]]:
        """Each special value, and its figure."""
        kind = self.curve.kind
        return [(value_text(each.value, kind), self._aside(each)) for each in self.output.special]

    @property
    def importance(self) -> str:
        return "" if self.output.importance is None else spread(self.output.importance)

    def _aside(self, at: Missing | Special) -> str:
        return self._text(at.pdp if at.pseudo_odds is None else at.pseudo_odds)

    def _text(self, figure: float) -> str:
        return self.scale.size(figure) if self.scale.has_figures else self.scale.response(figure)


def spread(size: float) -> str:
    """An importance or a heterogeneity."""
    return f"{size:.2f}" if 0.005 <= size < 10 else number(size, 3 if size > 1 else 1)


def outcomes_text(scale: Scale, of: Output | Line) -> str:
    """`x2.6 (1.9 to 3.6)`, or nothing where there is no interval."""
    if of.outcomes_estimate is None or of.outcomes_low is None or of.outcomes_high is None:
        return ""
    return scale.with_interval(of.outcomes_estimate, of.outcomes_low, of.outcomes_high)


def headlines(result: Result) -> list[Headline]:
    """A row per feature and class, by importance."""
    scale = result.scale
    outputs = {(c.feature, o.target_class): o for c in result.curves.values() for o in c.outputs}
    return [
        Headline(scale, result.curves[row.feature], outputs[row.feature, row.target_class])
        for row in result.summary.features
    ]


def leading_headlines(result: Result) -> list[Headline]:
    """A row per feature, for the class that it moves most."""
    rows: dict[str, Headline] = {}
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


def supports(rows: list[Headline]) -> dict[Support, int]:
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
    baseline = result.summary.baseline
    return [
        each for each in result.summary.findings if not baseline or each.message != baseline.message
    ]


def gap_text(result: Result, gap: float) -> str:
    return result.scale.amount(result.scale.effect(gap))


def table(result: Result, rows: list[Headline]) -> list[list[str]]:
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
