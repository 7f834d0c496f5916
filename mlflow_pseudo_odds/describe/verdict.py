"""The verdict on a policy."""

from collections.abc import Iterator

import numpy as np

from mlflow_pseudo_odds.describe import places
from mlflow_pseudo_odds.describe.voice import Voice, sentence
from mlflow_pseudo_odds.effects.measured import Measured
from mlflow_pseudo_odds.options import Bounds, Policy, Rules
from mlflow_pseudo_odds.prepare.policy import Monotone, ruled_output
from mlflow_pseudo_odds.results.review import Breach, Comparison, Verdict
from mlflow_pseudo_odds.results.summary import Provenance
from mlflow_pseudo_odds.wording import count, percent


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
    return voice.scale.exact(figure)


class _Checker:
    def __init__(self, measured: Measured, position: int, output: int, voice: Voice) -> None:
        self._measured, self._position, self._output = measured, position, output
        self._plan, self._voice, self._scale = measured.plan.features[position], voice, voice.scale
        self._feature, self._effects = self._plan.feature, measured.effects(position)[output]

    def breaches(self, rules: Rules) -> Iterator[Breach]:
        span_rule, ratio_rule = self._scale.span_rule, self._scale.headline_rule
        if rules.monotone is not None:
            tolerance = 0.05 * self._scale.unit if rules.tolerance is None else rules.tolerance
            sign = 1 if rules.monotone == "increasing" else -1
            yield from self._monotone(Monotone(sign, tolerance), rules)
        if (limit := getattr(rules, span_rule)) is not None:
            yield from self._span(span_rule, limit)
        if (bounds := getattr(rules, ratio_rule)) is not None:
            yield from self._bounds(ratio_rule, bounds)

    def _monotone(self, rule: Monotone, rules: Rules) -> Iterator[Breach]:
        scale, voice, order = self._scale, self._voice, self._feature.order
        rising = rule.sign * self._effects[order]
        reversals = np.maximum.accumulate(rising) - rising
        allowed = (
            f"monotone: {rules.monotone} allows a reversal of {voice.scale.amount(rule.tolerance)}"
        )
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
        reverses = self._measured.totals.get(self._position, "reverses")
        share = float(reverses.mean[self._output, 0]) if reverses else 1.0
        if rules.max_row_share is not None and share > rules.max_row_share + 1e-12:
            message = (
                f"in {percent(share)} of the ICE rows, {voice.subject} "
                f"{voice.scale.verb('turn')} against "
                f"{rules.monotone} along {self._feature.name} by over "
                f"{voice.scale.amount(rule.tolerance)}; "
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
        moves = self._voice.scale.moves(self._effects[end] - self._effects[start])
        return f"{self._voice.subject} {moves} {places.between(self._feature, start, end)}"

    def _breach(self, rule: str, size: float, limit: float, words: str) -> Breach:
        return Breach(
            feature=self._feature.name, rule=rule, size=size, limit=limit, message=sentence(words)
        )
