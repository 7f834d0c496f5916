"""`report.html`: one file that needs no network, and no script to be read."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

from markupsafe import Markup

from mlflow_pseudo_odds.report import headlines
from mlflow_pseudo_odds.report.charts.pairs import pair_panels
from mlflow_pseudo_odds.report.entry import Entry
from mlflow_pseudo_odds.report.evidence import Detail, evidence_html
from mlflow_pseudo_odds.report.provenance import facts, reproducing_call
from mlflow_pseudo_odds.report.rendering import render
from mlflow_pseudo_odds.report.table import Table
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.review import Change
from mlflow_pseudo_odds.results.summary import Finding
from mlflow_pseudo_odds.wording import value_text

# Together these keep the file under 10 MB, and its time bounded, however wide the table.
LEADING_FEATURES = 50
_MOST_TABLE_ROWS = 5_000
_MOST_CLASSES = 30
_BYTES_OF_FULL_SECTIONS = 2_800_000
_BYTES_WITH_BRIEF_SECTIONS = 3_400_000


def report_html(result: Result) -> str:
    return str(render("report.html", page=Page(result), result=result))


def leading_features(result: Result) -> list[str]:
    """Those that get a section and an image: the most important, and those with a top finding."""
    raised = [finding.feature for finding in result.summary.findings[: LEADING_FEATURES // 2]]
    wanted = dict.fromkeys(name for name in (*raised, *result.curves) if name in result.curves)
    leading = set(list(wanted)[:LEADING_FEATURES])
    return [name for name in result.curves if name in leading]


class Part(NamedTuple):
    """The items about one class, which the switch shows or hides together."""

    number: int | None
    """The class's place in the switch. None is always shown."""
    name: str
    items: list[Any]


class Page:
    """What the template shows, and where each link leads."""

    def __init__(self, result: Result) -> None:
        self.result = result
        every = headlines.headlines(result)
        ranked = list(dict.fromkeys(row.output.target_class for row in every))
        self.classes = ranked[: min(_MOST_CLASSES, max(_MOST_TABLE_ROWS // len(result.curves), 1))]
        """Those on the page, the most affected first."""
        self.switch = [value_text(each, "categorical") for each in self.classes if ranked[1:]]
        self.table = Table(result, [r for r in every if r.output.target_class in self.classes])
        self.anchors = {
            name: f"feature-{result.curves[name].slug}" for name in leading_features(result)
        }
        self.facts = facts(result.summary.provenance)
        self.call = reproducing_call(result.summary.provenance)
        self.pair_panels = partial(pair_panels, result)

    def class_number(self, target_class: Value | None) -> int | None:
        is_switched = self.switch and target_class in self.classes
        return self.classes.index(target_class) if is_switched else None

    def _by_class(self, items: Iterable[tuple[Value | None, Any]]) -> list[Part]:
        """From each item's class and the item. What belongs to no class on the page comes first."""
        parts = defaultdict(list)
        for target_class, item in items:
            parts[self.class_number(target_class)].append(item)
        return [
            Part(number, "" if number is None else self.switch[number], parts[number])
            for number in (None, *range(len(self.switch)))
            if parts[number]
        ]

    def records(self, records: Iterable[Any]) -> list[Part]:
        """By their `target_class`."""
        return self._by_class((each.target_class, each) for each in records)

    @property
    def rows(self) -> list[Part]:
        return self._by_class((row.output.target_class, row) for row in self.table.rows)

    @property
    def findings(self) -> list[Part]:
        """A breach is shown whichever class is chosen."""
        every = headlines.findings(self.result)
        return self._by_class((None if f.kind == "policy" else f.target_class, f) for f in every)

    def sections(self) -> dict[str, list[Part]]:
        """By feature. As the page fills, charts go to each feature's leading class first."""
        rows = defaultdict[str, list[Entry]](list)
        for row in filter(lambda row: row.feature in self.anchors, self.table.rows):
            rows[row.feature].append(row)
        queue = [(rank > 0, row) for each in rows.values() for rank, row in enumerate(each)]
        queue.sort(key=lambda entry: (entry[0], self.table.rank[id(entry[1])]))
        drawn: dict[str, list[tuple[Value | None, Markup]]] = {name: [] for name in self.anchors}
        size = 0
        for _, row in queue:
            detail: Detail = "brief" if size < _BYTES_WITH_BRIEF_SECTIONS else "story"
            detail = "full" if size < _BYTES_OF_FULL_SECTIONS else detail
            html = evidence_html(self.result, row, detail)
            drawn[row.feature].append((row.output.target_class, html))
            size += len(html)
        return {name: self._by_class(each) for name, each in drawn.items()}

    def evidence_for(self, finding: Finding) -> str | None:
        summary = self.result.summary
        if finding.kind == "pair" and summary.pairs:
            about = (pair for pair in summary.pairs if pair.story in finding.message)
            return next((f"pair-{pair.slug}" for pair in about), "pairs")
        if finding.kind == "group_outcomes" and summary.groups:
            return "groups"
        if finding.feature in self.anchors:
            return self.anchors[finding.feature]
        if finding.kind in ("policy", "baseline"):
            return finding.kind
        if finding.feature in self.result.curves:
            return "features"
        skipped = any(each.feature == finding.feature for each in summary.skipped)
        return "skipped" if skipped else None

    @property
    def changes(self) -> list[Change]:
        """Those that are more than rounding."""
        baseline, scale = self.result.summary.baseline, self.result.scale
        return [
            change
            for change in (baseline.changes if baseline else [])
            if change.status != "kept" or abs(scale.effect(change.gap)) > scale.rounding
        ]
