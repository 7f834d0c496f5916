"""`report.html`: one file that needs no network, and no script to be read."""

from collections import defaultdict

from mlflow_pseudo_odds.report import headlines
from mlflow_pseudo_odds.report.charts.pairs import pair_panels
from mlflow_pseudo_odds.report.evidence import Detail, Evidence, evidence
from mlflow_pseudo_odds.report.forest import Forest
from mlflow_pseudo_odds.report.provenance import facts, reproducing_call
from mlflow_pseudo_odds.report.rendering import render
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.summary import Change, Finding

# Each feature has every chart for its leading class. These bound what other classes add.
_FULL_SECTIONS = 80
_BRIEF_SECTIONS = 200
_ROWS_THAT_FILL_THE_PAGE = 3000


def report_html(result: Result) -> str:
    return render("report.html", page=Page(result), result=result)


class Page:
    """What the template shows, and where each link leads."""

    def __init__(self, result: Result) -> None:
        self.result = result
        summary = result.summary
        self.forest = Forest(result, headlines.headlines(result))
        self.anchors = {name: f"feature-{curve.slug}" for name, curve in result.curves.items()}
        self.several_classes = len(summary.provenance.classes) > 1
        self.facts = facts(summary.provenance)
        self.call = reproducing_call(summary.provenance)
        self.pairs = [(pair, pair_panels(result, pair)) for pair in summary.pairs]
        self.findings: dict[str | None, list[Finding]] = defaultdict(list)
        for finding in summary.findings:
            known = finding.feature in self.anchors
            self.findings[finding.feature if known else None].append(finding)

    def sections(self) -> dict[str, list[Evidence]]:
        """By feature, and within it by class, the most important first."""
        sections: dict[str, list[Evidence]] = {feature: [] for feature in self.result.curves}
        drawn = len(sections)
        room = 1 - len(self.forest.rows) / _ROWS_THAT_FILL_THE_PAGE
        for row in self.forest.rows:
            detail: Detail = "full"
            if sections[row.feature]:
                drawn += 1
                if drawn > _FULL_SECTIONS * room:
                    detail = "brief" if drawn <= _BRIEF_SECTIONS * room else "story"
            sections[row.feature].append(evidence(self.result, row, detail))
        return sections

    def class_index(self, target_class: Value | None) -> int | None:
        classes = self.result.summary.provenance.classes
        return classes.index(target_class) if len(classes) > 1 and target_class in classes else None

    def evidence_for(self, finding: Finding) -> str:
        summary = self.result.summary
        if finding.kind == "pair" and summary.pairs:
            about = (pair for pair in summary.pairs if pair.story == finding.message)
            return next((f"pair-{pair.slug}" for pair in about), "pairs")
        if finding.feature in self.anchors:
            return self.anchors[finding.feature]
        if finding.kind in ("policy", "baseline"):
            return finding.kind
        skipped = any(each.feature == finding.feature for each in summary.skipped)
        return "skipped" if skipped else "provenance"

    @property
    def changes(self) -> list[Change]:
        """Those that are more than rounding."""
        baseline, scale = self.result.summary.baseline, self.result.scale
        return [
            change
            for change in (baseline.changes if baseline else [])
            if change.status != "kept" or abs(scale.effect(change.gap)) > scale.rounding
        ]
