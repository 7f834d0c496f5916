"""The comparison with a baseline, the verdict on a policy, and the findings of both."""

from collections.abc import Iterator
from dataclasses import dataclass

from mlflow_pseudo_odds.describe.comparison import compare
from mlflow_pseudo_odds.describe.verdict import check
from mlflow_pseudo_odds.describe.voice import Voice
from mlflow_pseudo_odds.effects.review import ReviewNumbers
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
    if study.baseline and numbers.baseline:
        inputs = (study.subject.inputs, study.baseline.inputs)
        name = study.baseline.model.name
        comparison = compare(numbers.model, numbers.baseline, name, inputs, voices)
    if study.options.policy:
        verdict = check(study.options.policy, numbers.model, comparison, voices, provenance)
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
    told = {breach.feature for breach in breaches if breach.rule == "max_baseline_change"}
    for change in comparison.changes if comparison else []:
        gap = scale.effect(change.gap)
        large = gap > scale.threshold(1.25 if change.direction_changed else 1.5)
        if large and change.feature not in told:
            yield Finding(
                kind="baseline",
                feature=change.feature,
                target_class=change.target_class,
                message=change.message,
            )
