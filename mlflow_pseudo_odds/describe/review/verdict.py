"""The comparison with a baseline, the verdict on a policy, and the findings of both."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from mlflow_pseudo_odds.describe.review import feature_rules, model_rules
from mlflow_pseudo_odds.describe.review.checks import Check, Evidence, names
from mlflow_pseudo_odds.describe.review.comparison import compare
from mlflow_pseudo_odds.describe.voice import Voice
from mlflow_pseudo_odds.effects.review import ReviewNumbers
from mlflow_pseudo_odds.options import Policy
from mlflow_pseudo_odds.prepare.review.policy import BASELINE_RULES, HEADLINE_RULES, SPAN_RULES
from mlflow_pseudo_odds.prepare.study import Study
from mlflow_pseudo_odds.results.review import Breach, Comparison, Verdict
from mlflow_pseudo_odds.results.summary import Finding, OutcomesCheck, Provenance, SummaryRow
from mlflow_pseudo_odds.scales import Scale

# Each rule that is given is looked up here, so none is passed over.
FEATURE_RULES: dict[str, Callable[[feature_rules.Ruled], Check]] = {
    "monotone": feature_rules.monotone,
    **dict.fromkeys(SPAN_RULES, feature_rules.span),
    **dict.fromkeys(HEADLINE_RULES, feature_rules.headline),
    "missing": feature_rules.missing,
    "support": feature_rules.support,
}
MODEL_RULES: dict[str, Callable[[Evidence, Policy], Iterator[Check]]] = {
    "max_baseline_change": model_rules.baseline_change,
    "max_row_change": model_rules.row_change,
    "forbidden": model_rules.forbidden,
}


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
        voice = voices[study.review.output or 0]
        evidence = Evidence(study, numbers, provenance, figures, outcomes, comparison, voice)
        verdict = _verdict(study.options.policy, evidence)
    return Reviewed(comparison, verdict, list(_findings(comparison, verdict, voices[0].scale)))


def _verdict(policy: Policy, evidence: Evidence) -> Verdict:
    voice = evidence.voice
    model = evidence.numbers.model
    position_of = {plan.feature.name: at for at, plan in enumerate(model.plan.features)}
    checks: dict[str, list[Check]] = defaultdict(list)
    for name, plan in evidence.study.review.features.items():
        feature = model.feature(position_of[name])
        effects = model.effects(position_of[name])[evidence.output]
        for rule in plan.rules.given:
            ruled = feature_rules.Ruled(evidence, rule, plan, feature, effects)
            checks[rule].append(FEATURE_RULES[rule](ruled))
    for rule in policy.given:
        checks[rule] += MODEL_RULES[rule](evidence, policy)

    def size(breach: Breach) -> tuple[bool, float]:
        """A figure counts by its distance from no effect, either way. Shares come after figures."""
        is_figure = breach.rule not in ("max_row_share", "support")
        return is_figure, abs(voice.scale.effect(breach.size)) if is_figure else breach.size

    breaches = [breach for own in checks.values() for check in own for breach in check.breaches]
    is_of_one_class = evidence.study.review.output is not None
    return Verdict(
        passed=not breaches,
        target_class=voice.target_class if is_of_one_class else None,
        coverage=(voice.for_class if is_of_one_class else "") + _coverage(checks),
        breaches=sorted(breaches, key=size, reverse=True),
        policy_name=policy.file_name,
        policy_digest=policy.digest,
    )


def _coverage(checks: dict[str, list[Check]]) -> str:
    sentences: dict[str, dict[tuple[str, str], list[Check]]] = defaultdict(dict)
    for rule, own in checks.items():
        for check in own:
            sentences[check.opening].setdefault((rule, check.how), []).append(check)
    return " ".join(
        f"{opening}: {'; '.join(_clause(*key, alike) for key, alike in clauses.items())}."
        for opening, clauses in sentences.items()
    )


def _clause(rule: str, how: str, checks: list[Check]) -> str:
    """A subject with something to add is always named. Of the others, only the first few are."""
    subjects = [f"{each.subject} ({', '.join(each.asides)})" for each in checks if each.asides]
    plain = [each.subject for each in checks if not each.asides]
    clause = f"{rule} for {names(subjects + plain, max(len(subjects), 10))}"
    return f"{clause}, {how}" if how else clause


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
