"""A rule that cannot be checked is an error before any work, never a pass."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from mlflow_pseudo_odds.data.feature import Feature, find
from mlflow_pseudo_odds.data.levels import LevelFeature
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.data.selection import Selection
from mlflow_pseudo_odds.data.table import Table
from mlflow_pseudo_odds.errors import PseudoOddsError, listing
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.options import Options, Policy, Rules
from mlflow_pseudo_odds.results.record import Value

if TYPE_CHECKING:
    from mlflow_pseudo_odds.prepare.study import Subject

DEFAULT_TOLERANCE = 0.05  # in log-odds
_ODDS_RULES, _EFFECT_RULES = ("max_odds_span", "odds_ratio"), ("max_effect_span", "effect")


@dataclass(frozen=True)
class Monotone:
    sign: int
    tolerance: float


@dataclass(frozen=True)
class Review:
    monotone: dict[str, Monotone]


def plan_review(
    options: Options,
    table: Table,
    whole: Rows,
    selection: Selection,
    subject: "Subject",
    baseline: "Subject | None",
) -> Review:
    """Refuse what cannot be checked, and fix what will be tried."""
    monotone = monotone_rules(options, selection, subject.predictor)
    if baseline and options.policy and options.policy.max_baseline_change is not None:
        check_gap_can_be_measured(selection, {*subject.inputs, *baseline.inputs})
    return Review(monotone)


def monotone_rules(
    options: Options, selection: Selection, predictor: Predictor
) -> dict[str, Monotone]:
    """Refuse what cannot be checked, and give the rules that each row is held to."""
    policy, scale = options.policy, predictor.scale
    if policy is None:
        return {}
    if not predictor.has_odds:
        raise PseudoOddsError(
            "The model gives only labels, so no policy can be checked. Log it with probabilities."
        )
    if policy.max_baseline_change is not None and options.baseline is None:
        raise PseudoOddsError(
            "The policy has max_baseline_change, but there is no baseline. Pass one."
        )
    if (
        policy.max_baseline_change is not None
        and policy.max_baseline_change < 1
        and not scale.regression
    ):
        raise PseudoOddsError(
            "max_baseline_change is a factor: 1.5 means x1.5 either way. Give 1 or more."
        )
    ruled_output(policy, predictor.explained)
    directions = {}
    for name, rules in policy.features.items():
        _check_fits(selection.require(name, "policy"), rules, scale.regression)
        if rules.monotone is not None:
            tolerance = (
                DEFAULT_TOLERANCE * scale.unit if rules.tolerance is None else rules.tolerance
            )
            directions[name] = Monotone(1 if rules.monotone == "increasing" else -1, tolerance)
    return directions


def check_gap_can_be_measured(selection: Selection, inputs: set[str]) -> None:
    """`max_baseline_change` is about every feature, so none that could matter may be skipped."""
    for skipped in selection.skipped:
        if skipped.feature in inputs and skipped.feature not in selection.constant:
            raise PseudoOddsError(
                f"max_baseline_change cannot be checked on {skipped.feature!r}, which is skipped. "
                f"{skipped.reason} To leave it out of the rule, list only the others in features."
            )


def ruled_output(policy: Policy, classes: list[Value | None]) -> int:
    if policy.target_class is None and len(classes) == 1:
        return 0
    position = None if policy.target_class is None else find(policy.target_class, classes)
    if position is None and classes == [None]:
        raise PseudoOddsError("The model is a regression. Remove the policy's target_class.")
    if position is None:
        raise PseudoOddsError(
            f"The policy's target_class must be an explained class: {listing(classes)}. "
            "Set it, or choose the class with pos_label."
        )
    return position


def _check_fits(feature: Feature, rules: Rules, regression: bool) -> None:
    foreign, fitting = (_ODDS_RULES, _EFFECT_RULES) if regression else (_EFFECT_RULES, _ODDS_RULES)
    for rule, instead in zip(foreign, fitting, strict=True):
        if getattr(rules, rule) is not None:
            kind = "a regression" if regression else "a classifier"
            raise PseudoOddsError(
                f"{rule} on {feature.name!r} does not apply to {kind}. Use {instead}."
            )
    is_levels = isinstance(feature, LevelFeature)
    if rules.monotone and isinstance(feature, LevelFeature) and not feature.ordered:
        raise PseudoOddsError(
            f"monotone on {feature.name!r} cannot be checked: its levels have no order. Pass it as "
            f"an ordered category, or use {fitting[0]}."
        )
    if (rules.odds_ratio or rules.effect) and is_levels and feature.points > 2:
        raise PseudoOddsError(
            f"{fitting[1]} on {feature.name!r} has no direction among more than two "
            f"levels. Use {fitting[0]}."
        )
    if rules.odds_ratio and min(rules.odds_ratio.min or 0, rules.odds_ratio.max or 0) < 0:
        raise PseudoOddsError(
            f"odds_ratio on {feature.name!r} is a factor, never below 0. Correct it."
        )
    if (rules.odds_ratio or rules.effect or rules.monotone) and len(feature.grid) < 2:
        raise PseudoOddsError(
            f"{feature.name!r} has one value here, so its direction cannot be checked."
        )
