"""Checking a policy. A rule that cannot be checked is an error before any work, never a pass."""

from collections.abc import Iterator

import numpy as np

from mlflow_pseudo_odds.data.feature import Feature, find
from mlflow_pseudo_odds.data.levels import LevelFeature
from mlflow_pseudo_odds.data.selection import Selection
from mlflow_pseudo_odds.describe import places
from mlflow_pseudo_odds.describe.voice import Voice, sentence
from mlflow_pseudo_odds.effects.finish import Measured
from mlflow_pseudo_odds.effects.plan import Monotone
from mlflow_pseudo_odds.errors import PseudoOddsError, listing
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.options import Bounds, Options, Policy, Rules
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.review import Breach, Comparison, Verdict
from mlflow_pseudo_odds.results.summary import Provenance
from mlflow_pseudo_odds.wording import count, number, percent

DEFAULT_TOLERANCE = 0.05  # in log-odds
_ODDS_RULES, _EFFECT_RULES = ("max_odds_span", "odds_ratio"), ("max_effect_span", "effect")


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


def check(
    policy: Policy,
    measured: Measured,
    comparison: Comparison | None,
    voices: list[Voice],
    provenance: Provenance,
) -> Verdict:
    output = ruled_output(policy, measured.classes)
    voice = voices[output]
    breaches: list[Breach] = []
    for position, plan in enumerate(measured.plan.features):
        if rules := policy.features.get(plan.feature.name):
            breaches += _Checker(measured, position, output, voice).breaches(rules)
    ruled = [
        each.feature for each in measured.plan.features if each.feature.name in policy.features
    ]
    checked = [f"the rules on {count(len(ruled), 'feature')}"] if ruled else []
    if policy.max_baseline_change is not None and comparison is not None:
        breaches += _baseline_breaches(comparison, policy.max_baseline_change, voice)
        ruled = [each.feature for each in measured.plan.features]
        checked.append(f"the baseline gap on {count(len(ruled), 'feature')}")
    used, total = provenance.rows, provenance.total_rows
    covered = (
        f"all {count(total, 'row')}" if used == total else f"{used:,} of {count(total, 'row')}"
    )
    coverage = (
        f"{voice.for_class}Checked {' and '.join(checked)}, on {covered}, at up to "
        f"{max(feature.points for feature in ruled):,} values of each: the grid, the "
        "tails and every level."
    )
    return Verdict(
        passed=not breaches, target_class=voice.target_class, coverage=coverage, breaches=breaches
    )


def _baseline_breaches(comparison: Comparison, limit: float, voice: Voice) -> Iterator[Breach]:
    scale = voice.scale
    for change in comparison.changes:
        over = scale.effect(change.gap) > scale.effect(limit) + scale.rounding
        if over and change.target_class == voice.target_class:
            message = f"{change.message} max_baseline_change allows {_limit(limit, voice)}."
            yield Breach(
                feature=change.feature,
                rule="max_baseline_change",
                size=change.gap,
                limit=limit,
                message=message,
            )


def _limit(figure: float, voice: Voice) -> str:
    return number(figure, 6) if voice.scale.regression else f"x{number(figure, 6)}"


class _Checker:
    def __init__(self, measured: Measured, position: int, output: int, voice: Voice) -> None:
        self._measured, self._position, self._output = measured, position, output
        self._plan, self._voice, self._scale = measured.plan.features[position], voice, voice.scale
        self._feature, self._effects = self._plan.feature, measured.effects(position)[output]

    def breaches(self, rules: Rules) -> Iterator[Breach]:
        span_rule, ratio_rule = _EFFECT_RULES if self._scale.regression else _ODDS_RULES
        if self._plan.monotone is not None:
            yield from self._monotone(self._plan.monotone, rules)
        if (limit := getattr(rules, span_rule)) is not None:
            yield from self._span(span_rule, limit)
        if (bounds := getattr(rules, ratio_rule)) is not None:
            yield from self._bounds(ratio_rule, bounds)

    def _monotone(self, rule: Monotone, rules: Rules) -> Iterator[Breach]:
        scale, voice, order = self._scale, self._voice, self._feature.order
        rising = rule.sign * self._effects[order]
        reversals = np.maximum.accumulate(rising) - rising
        allowed = f"monotone: {rules.monotone} allows a reversal of {voice.amount(rule.tolerance)}"
        if reversals.max() > rule.tolerance + scale.rounding:
            end = scale.first_highest(reversals)
            start = end - scale.first_highest(rising[end::-1])  # the last of equally high points
            move = self._move(order[start], order[end])
            yield self._breach(
                "monotone",
                scale.figure(reversals.max()),
                scale.figure(rule.tolerance),
                f"{move}; {allowed}",
            )
        share = float(self._measured.totals[self._position, "reverses"].mean[self._output, 0])
        if rules.max_row_share is not None and share > rules.max_row_share + 1e-12:
            message = (
                f"in {percent(share)} of the ICE rows, {voice.subject} "
                f"{voice.verb('turn')} against "
                f"{rules.monotone} along {self._feature.name} by over "
                f"{voice.amount(rule.tolerance)}; "
                f"max_row_share allows {percent(rules.max_row_share)}"
            )
            yield self._breach("max_row_share", share, rules.max_row_share, message)

    def _span(self, rule: str, limit: float) -> Iterator[Breach]:
        scale, effects = self._scale, self._effects
        if np.ptp(effects) > scale.effect(limit) + scale.rounding:
            cells = sorted(range(len(effects)), key=lambda cell: not self._feature.is_shown(cell))
            move = self._move(
                *(cells[scale.first_highest(sign * effects[cells])] for sign in (-1, 1))
            )
            message = f"{move}; {rule} allows {_limit(limit, self._voice)}"
            yield self._breach(rule, scale.figure(np.ptp(effects)), limit, message)

    def _bounds(self, rule: str, bounds: Bounds) -> Iterator[Breach]:
        start, end = self._measured.headline(self._position, self._effects)
        figure = self._scale.figure(self._effects[end] - self._effects[start])
        for limit, sign, words in ((bounds.min, -1, "at least"), (bounds.max, 1, "at most")):
            if limit is not None and sign * (figure - limit) > 1e-9 * abs(limit):
                message = (
                    f"{self._move(start, end)}; {rule} must be {words} {_limit(limit, self._voice)}"
                )
                yield self._breach(rule, figure, limit, message)

    def _move(self, start: int, end: int) -> str:
        moves = self._voice.moves(self._effects[end] - self._effects[start])
        return f"{self._voice.subject} {moves} {places.between(self._feature, start, end)}"

    def _breach(self, rule: str, size: float, limit: float, words: str) -> Breach:
        return Breach(
            feature=self._feature.name, rule=rule, size=size, limit=limit, message=sentence(words)
        )
