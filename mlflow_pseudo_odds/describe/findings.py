"""What a careful reviewer would raise, most pressing first. No finding beats a trivial one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from mlflow_pseudo_odds.describe.stories import Teller
from mlflow_pseudo_odds.describe.voice import Voice
from mlflow_pseudo_odds.effects import shapes
from mlflow_pseudo_odds.results.curve import Curve, Observed, Output
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.summary import Finding, FindingKind
from mlflow_pseudo_odds.wording import count, value_text

RANKS = get_args(FindingKind)
MOST_OF_A_KIND = {
    "policy": None,
    "unseen_levels": None,
    "baseline": 3,
    "missing": 2,
    "turn": 2,
    "both_ways": 2,
    "groups_differ": 2,
}
MINOR = 0.2  # of the top importance: such a feature's quirks are not worth the reader's time


@dataclass(frozen=True)
class _Subject:
    curve: Curve
    output: Output
    voice: Voice
    teller: Teller

    @property
    def importance(self) -> float:
        return self.output.importance or 0.0

    def finding(self, kind: Any, message: str) -> Finding:
        return Finding(
            kind=kind,
            feature=self.curve.feature,
            target_class=self.output.target_class,
            message=message,
        )


def ranked_findings(result: Result, notices: list[Finding]) -> list[Finding]:
    """`notices` are about the model and the data, and come before any curve is computed."""
    provenance = result.summary.provenance
    subjects = []
    for curve in result.curves.values():
        for output in curve.outputs:
            voice = Voice.of(provenance, output.target_class)
            subjects.append(
                _Subject(
                    curve, output, voice, Teller(curve, output, voice, provenance.options.get("by"))
                )
            )
    subjects.sort(key=lambda subject: -subject.importance)
    found = [*notices, *_of_the_review(result)]
    if not provenance.labels_only:
        notable = max(MINOR * subjects[0].importance, 0.05 * result.scale.unit)
        if "features" not in provenance.options:  # else the strongest may have been left out
            found += _dominance(subjects)
        paired = {name for pair in result.summary.pairs for name in pair.features}
        for subject in filter(lambda each: each.importance >= notable, subjects):
            # Near the clip, a single vote doubles the odds: ask for a partner that explains it.
            found += _of_a_feature(
                subject, provenance.clip is None or subject.curve.feature in paired
            )
        found += _miscalibration(subjects)
    return _fewest(sorted(found, key=lambda finding: RANKS.index(finding.kind)))


def _fewest(findings: list[Finding]) -> list[Finding]:
    """A few of each kind, and a feature once in each, however many classes it has."""
    kept: list[Finding] = []
    for finding in findings:
        most = MOST_OF_A_KIND.get(finding.kind, 1)
        features = [each.feature for each in kept if each.kind == finding.kind]
        if most is None or (len(features) < most and finding.feature not in features):
            kept.append(finding)
    return kept


def _of_the_review(result: Result) -> Iterator[Finding]:
    summary, scale = result.summary, result.scale
    breaches = summary.policy.breaches if summary.policy else []
    for breach in breaches:
        yield Finding(
            kind="policy",
            feature=breach.feature,
            target_class=summary.policy and summary.policy.target_class,
            message=breach.message,
        )
    told = {breach.feature for breach in breaches if breach.rule == "max_baseline_change"}
    for change in summary.baseline.changes if summary.baseline else []:
        gap = scale.effect(change.gap)
        large = gap > scale.threshold(1.25 if change.direction_changed else 1.5)
        if large and change.feature not in told:
            yield Finding(
                kind="baseline",
                feature=change.feature,
                target_class=change.target_class,
                message=change.message,
            )
    top = max((row.importance or 0 for row in summary.features), default=0)
    for pair in summary.pairs:
        if pair.strength > max(scale.threshold(1.25), MINOR * top):
            yield Finding(
                kind="pair",
                feature=pair.features[0],
                target_class=pair.target_class,
                message=pair.story,
            )


def _dominance(subjects: list[_Subject]) -> Iterator[Finding]:
    top = subjects[0]
    others = [s for s in subjects if s.output.target_class == top.output.target_class][1:]
    scale = top.voice.scale
    # One feature often carries a regression, so there it takes more to stand out.
    lead, size = (10, 0.9 * scale.unit) if scale.regression else (3, 2)
    if len(others) >= 2 and top.importance > max(lead * others[0].importance, size):
        yield top.finding(
            "leakage",
            f"{top.curve.feature} dominates: it moves {top.voice.subject} over {lead} times as "
            "far as any other feature. Check that it is known before the outcome, and does not "
            "leak it.",
        )


def _of_a_feature(subject: _Subject, both_ways_counts: bool) -> Iterator[Finding]:
    curve, output, teller, scale = (
        subject.curve,
        subject.output,
        subject.teller,
        subject.voice.scale,
    )
    if output.missing is not None:
        effect = abs(scale.effect(output.missing.pseudo_odds))
        share = curve.missing_count / (curve.missing_count + sum(curve.counts))
        if (
            effect > scale.threshold(2)
            and effect * np.sqrt(share * (1 - share)) > 0.5 * subject.importance
        ):
            yield subject.finding("missing", f"Missing values drive the score. {teller.missing()}")
    turn = shapes.turn(curve, output, scale)
    if turn and turn.arm > scale.threshold(2):
        yield subject.finding("turn", f"{teller.turn(turn)} {teller.arms(turn)}")
    cliff = shapes.largest_rectangle(output, scale)
    if cliff and cliff.fast and abs(scale.effect(cliff.total_odds_ratio)) > scale.threshold(10):
        yield subject.finding("step", teller.stretch(cliff, is_step=False))
    for flag in output.flags:
        if flag != "both_ways" or both_ways_counts:
            yield subject.finding(flag, teller.caution(flag))


def _miscalibration(subjects: list[_Subject]) -> Iterator[Finding]:
    """The one bin whose observed rate lies furthest from the prediction, if far beyond chance."""

    def surprise(each: Observed) -> float:
        rates = np.clip([each.observed, each.predicted], 0.5 / each.rows, 1 - 0.5 / each.rows)
        gap = abs(rates[0] - rates[1])
        far = gap > 0.1 and np.ptp(np.log(rates / (1 - rates))) > np.log(2)
        return gap / np.sqrt((rates * (1 - rates)).max() / each.rows) if far else 0

    bins = [
        (surprise(each), subject, each)
        for subject in subjects
        if not subject.voice.scale.regression
        for each in subject.output.observed
        if each.rows >= 50 and abs(each.observed - each.predicted) > 0.1
    ]
    if bins and (worst := max(bins, key=lambda entry: entry[0]))[0] > 4:
        _, subject, each = worst
        curve, voice = subject.curve, subject.voice
        near = (
            "near "
            if each.value is not None and curve.kind != "categorical" and len(curve.grid) > 10
            else ""
        )
        yield subject.finding(
            "miscalibrated",
            f"Where {curve.feature} is {near}{value_text(each.value, curve.kind, curve.grid)} "
            f"({count(each.rows, 'row')}), the model predicts {voice.response(each.predicted)} for "
            f"{voice.event}, but {voice.response(each.observed)} is observed.",
        )
