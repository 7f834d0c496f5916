"""The verdict on a policy. Each rule that is given is looked up here, so none is passed over."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from mlflow_pseudo_odds.describe import feature_rules, model_rules
from mlflow_pseudo_odds.describe.checks import Check, Evidence, names
from mlflow_pseudo_odds.describe.feature_rules import Ruled
from mlflow_pseudo_odds.options import Policy
from mlflow_pseudo_odds.prepare.policy import HEADLINE_RULES, SPAN_RULES
from mlflow_pseudo_odds.results.review import Breach, Verdict
from mlflow_pseudo_odds.scales import Scale

FEATURE_RULES: dict[str, Callable[[Ruled], Check]] = {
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
_WITHOUT_FIGURES = ("max_row_share", "support")


def verdict_on(policy: Policy, evidence: Evidence) -> Verdict:
    plans = evidence.numbers.model.plan.features
    position_of = {plan.feature.name: position for position, plan in enumerate(plans)}
    checks: dict[str, list[Check]] = defaultdict(list)
    for name, rules in policy.features.items():
        for rule in rules.given:
            checks[rule].append(FEATURE_RULES[rule](Ruled(evidence, position_of[name], rule)))
    for rule in policy.given:
        checks[rule] += MODEL_RULES[rule](evidence, policy)
    breaches = [breach for own in checks.values() for check in own for breach in check.breaches]
    is_of_one_class = evidence.study.review.output is not None
    coverage = _coverage(checks)
    return Verdict(
        passed=not breaches,
        target_class=evidence.voice.target_class if is_of_one_class else None,
        coverage=evidence.voice.for_class + coverage if is_of_one_class else coverage,
        breaches=sorted(breaches, key=lambda b: _size(b, evidence.scale), reverse=True),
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


def _size(breach: Breach, scale: Scale) -> tuple[bool, float]:
    """A figure counts by its distance from no effect, either way. Shares come after figures."""
    if breach.rule in _WITHOUT_FIGURES:
        return False, breach.size
    return True, abs(float(scale.effect(breach.size)))
