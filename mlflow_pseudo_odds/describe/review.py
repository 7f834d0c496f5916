"""The comparison with a baseline, the verdict on a policy, and the findings of both."""

from collections.abc import Iterator
from dataclasses import dataclass

from mlflow_pseudo_odds.describe.checks import Evidence
from mlflow_pseudo_odds.describe.comparison import compare
from mlflow_pseudo_odds.describe.verdict import verdict_on
from mlflow_pseudo_odds.describe.voice import Voice
from mlflow_pseudo_odds.effects.review import ReviewNumbers
from mlflow_pseudo_odds.prepare.policy import BASELINE_RULES
from mlflow_pseudo_odds.prepare.study import Study
from mlflow_pseudo_odds.results.review import Comparison, Verdict
from mlflow_pseudo_odds.results.summary import Finding, OutcomesCheck, Provenance, SummaryRow
from mlflow_pseudo_odds.scales import Scale


@dataclass(frozen=True)
class Reviewed:
    comparison: Comparison | None
    verdict: Verdict | None
    findings: list[Finding]


def reviewed(
    study: Study,
    numbers: ReviewNumbers,
    provenance: Provenance,
    figures: list[SummaryRow],
    outcomes: OutcomesCheck | None,
) -> Reviewed:
    voices = [Voice.of(provenance, label) for label in numbers.model.classes]
    comparison = verdict = None
    if study.baseline:
        comparison = compare(numbers, study.subject, study.baseline, voices)
    if study.options.policy:
        output = study.review.output or 0
        evidence = Evidence(
            study, numbers, provenance, figures, outcomes, comparison, output, voices[output]
        )
        verdict = verdict_on(study.options.policy, evidence)
    return Reviewed(comparison, verdict, list(_findings(comparison, verdict, voices[0].scale)))


def _findings(
    comparison: Comparison | None, verdict: Verdict | None, scale: Scale
) -> Iterator[Finding]:
    breaches = verdict.breaches if verdict else []
    for breach in breaches:
        yield Finding(
            kind="policy",
            feature=breach.feature,
            target_class=verdict and verdict.target_class,
            message=breach.message,
        )
    if comparison is None:
        return
    told = {b.feature for b in breaches if b.rule in BASELINE_RULES}
    level = 0 if comparison.level_change is None else scale.effect(comparison.level_change)
    rows = scale.effect(comparison.row_change)
    if None not in told and (abs(level) > scale.threshold(1.5) or rows > scale.threshold(3)):
        yield Finding(kind="baseline", feature=None, message=comparison.message)
    for change in comparison.changes:
        gap = scale.effect(change.gap)
        large = gap > scale.threshold(1.25 if change.direction_changed else 1.5)
        if large and change.feature not in told:
            yield Finding(
                kind="baseline",
                feature=change.feature,
                target_class=change.target_class,
                message=change.message,
            )
