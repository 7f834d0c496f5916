"""The checkers of the rules on one feature."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.describe import places
from mlflow_pseudo_odds.describe.checks import Check, Evidence, names, values_tried
from mlflow_pseudo_odds.describe.voice import sentence
from mlflow_pseudo_odds.effects.comparison import highest_cell
from mlflow_pseudo_odds.effects.review import reversals
from mlflow_pseudo_odds.options import Bounds
from mlflow_pseudo_odds.prepare.policy import FeatureRules
from mlflow_pseudo_odds.prepare.trials import Trial
from mlflow_pseudo_odds.results.review import Breach
from mlflow_pseudo_odds.wording import count, number, percent


@dataclass(frozen=True)
class Ruled:
    """One rule on one feature."""

    evidence: Evidence
    position: int
    rule: str

    @property
    def feature(self) -> Feature:
        return self.evidence.numbers.model.feature(self.position)

    @property
    def plan(self) -> FeatureRules:
        return self.evidence.study.review.features[self.feature.name]

    @property
    def effects(self) -> Floats:
        return self.evidence.numbers.model.effects(self.position)[self.evidence.output]

    def breach(self, size: float, limit: float, words: str, rule: str | None = None) -> Breach:
        return Breach(
            feature=self.feature.name,
            rule=rule or self.rule,
            size=size,
            limit=limit,
            message=sentence(words),
        )

    def check(self, opening: str, how: str, breaches: list[Breach], *asides: str) -> Check:
        feature = self.feature
        following = [each.name for each in (*feature.follows, *feature.derived)]
        linked = {"following": following, "held": feature.held}
        links = [f"{names(columns)} {words}" for words, columns in linked.items() if columns]
        return Check(opening, feature.name, how, breaches, [*asides, *links])


def monotone(ruled: Ruled) -> Check:
    evidence, feature, rules = ruled.evidence, ruled.feature, ruled.plan.rules
    trial = ruled.plan.monotone
    assert trial is not None
    asides = []
    if rules.between:
        ends = [
            str(e).removesuffix(" 00:00:00") if isinstance(e, date) else number(e, 15)
            for e in rules.between
        ]
        asides.append(f"only from {ends[0]} to {ends[1]}")
    if left_out := [places.place(feature, cell) for cell in feature.apart]:
        asides.append(f"not at {names(left_out, most=None)}")
    if absent := len(rules.order or ruled.plan.order) - len(ruled.plan.order):
        asides.append(f"not at {count(absent, 'level')} that the data lacks")
    how = "on average and in each row"
    if rules.max_row_share:
        how = f"on average and in all but {percent(rules.max_row_share)} of the rows"
    how = f"{'on average' if rules.max_row_share == 1 else how}, "
    how += f"{values_tried(trial, feature.kind == 'categorical')}, allowing {_allowance(ruled)}"
    return ruled.check(evidence.on_rows_tried(trial), how, _reversals(ruled, trial), *asides)


def _allowance(ruled: Ruled) -> str:
    scale, tolerance = ruled.evidence.voice.scale, ruled.plan.tolerance
    return f"a reversal of {scale.amount(tolerance)}" if tolerance else "no reversal"


def _reversals(ruled: Ruled, trial: Trial) -> list[Breach]:
    """Rows that reverse breach `max_row_share` where the policy gives one, and else `monotone`."""
    voice, scale, plan = ruled.evidence.voice, ruled.evidence.voice.scale, ruled.plan
    tried, allowed_share = ruled.evidence.numbers.tried[trial], plan.rules.max_row_share
    limit, least = scale.figure(plan.tolerance), plan.tolerance + scale.rounding

    def reversal(curve: Floats) -> str:
        sizes = reversals(curve, trial.sign)
        end = scale.first_highest(sizes)
        start = end - scale.first_highest(trial.sign * curve[end::-1])  # the last of equals
        where = places.along(ruled.feature, trial, curve, start, end)
        return f"{scale.moves(-trial.sign * sizes.max())} {where}"

    def by_row() -> str:
        rows = f"{np.count_nonzero(tried.moves > least):,} of {count(len(tried.moves), 'row')}"
        return (
            f"Row by row, the curve of {ruled.feature.name} is not {plan.rules.monotone} in {rows} "
            f"({percent(share)}{' by weight' if np.ptp(weights) else ''}): in the worst, "
            f"{voice.noun} {reversal(tried.worst_row)}"
        )

    weights = ruled.evidence.study.rows.weights[: len(tried.moves)]
    share = float(np.average(tried.moves > least, weights=weights))
    size = reversals(tried.curve, trial.sign).max()
    told = [f"on average, {voice.subject} {reversal(tried.curve)}"] if size > least else []
    breaches = []
    if allowed_share is None and share:
        size = max(size, tried.moves.max())
        told.append(by_row())
    if told:
        words = f"{'. '.join(told)}; monotone: {plan.rules.monotone} allows {_allowance(ruled)}"
        breaches.append(ruled.breach(scale.figure(size), limit, words))
    if allowed_share is not None and share > allowed_share * (1 + 1e-9):
        words = f"{by_row()}; max_row_share allows {percent(allowed_share)}"
        breaches.append(ruled.breach(share, allowed_share, words, "max_row_share"))
    return breaches


def span(ruled: Ruled) -> Check:
    evidence, feature, effects = ruled.evidence, ruled.feature, ruled.effects
    scale, limit, trial = (
        evidence.voice.scale,
        getattr(ruled.plan.rules, ruled.rule),
        ruled.plan.span,
    )

    def extreme(sign: int) -> tuple[float, str]:
        cell = highest_cell(feature, sign * effects, scale)
        if trial and isinstance(feature, NumericFeature):
            curve = evidence.numbers.tried[trial].curve
            origin = np.searchsorted(trial.places, feature.axis[feature.reference], "right") - 1
            heights = sign * (curve - curve[origin])
            if heights.max() > sign * effects[cell] + scale.rounding:
                return heights.max(), places.near(feature, trial.places[heights.argmax()])
        return (sign * effects).max(), places.at(feature, cell)

    (depth, lowest), (height, highest) = extreme(-1), extreme(1)
    breaches = []
    if evidence.exceeds(depth + height, limit):
        words = (
            f"{evidence.voice.subject} {scale.verb('span')} {scale.amount(depth + height)}: lowest "
            f"{lowest}, and highest {highest}; {ruled.rule} allows {scale.exact(limit)}"
        )
        breaches.append(ruled.breach(scale.figure(depth + height), limit, words))
    if trial:
        how = f"on average, {values_tried(trial)}"
        return ruled.check(evidence.on_rows_tried(trial), how, breaches)
    return ruled.check(evidence.on_rows_of_curve(False), "on average, at every level", breaches)


def headline(ruled: Ruled) -> Check:
    evidence, feature = ruled.evidence, ruled.feature
    is_numeric = isinstance(feature, NumericFeature)
    cells = evidence.numbers.model.headline(ruled.position, ruled.effects)
    start, end = cells if is_numeric else ruled.plan.order
    compared = f"{places.place(feature, end)} against {places.place(feature, start)}"
    breaches = _out_of_bounds(ruled, start, end)
    return ruled.check(evidence.on_rows_of_curve(is_numeric), "on average", breaches, compared)


def missing(ruled: Ruled) -> Check:
    feature = ruled.feature
    breaches = _out_of_bounds(ruled, feature.reference, feature.missing_cell[0])
    compared = f"against {places.place(feature, feature.reference)}"
    return ruled.check(ruled.evidence.on_rows_of_curve(False), "on average", breaches, compared)


def _out_of_bounds(ruled: Ruled, start: int, end: int) -> list[Breach]:
    voice, scale, effects = ruled.evidence.voice, ruled.evidence.voice.scale, ruled.effects
    bounds: Bounds = getattr(ruled.plan.rules, ruled.rule)
    effect = effects[end] - effects[start]
    figure = scale.figure(effect)
    told = f"{voice.subject} {scale.stands(figure)} {places.between(ruled.feature, start, end)}"
    return [
        ruled.breach(figure, limit, f"{told}; {ruled.rule} must be {words} {scale.exact(limit)}")
        for limit, sign, words in ((bounds.min, -1, "at least"), (bounds.max, 1, "at most"))
        if limit is not None and sign * (scale.figure(effect - sign * scale.rounding) - limit) > 0
    ]


def support(ruled: Ruled) -> Check:
    """Its size is 1, against a limit of 0: there is no figure to exceed."""
    evidence, name = ruled.evidence, ruled.feature.name
    of_class = (row for row in evidence.figures if row.target_class == evidence.voice.target_class)
    found = next((row.support for row in of_class if row.feature == name), None)
    if found is None:
        outcomes = evidence.outcomes
        why = f". {outcomes.note.partition('. ')[0]}" if outcomes and not outcomes.checked else ""
        words = f"the policy's support: backed cannot be shown for {name}{why.removesuffix('.')}"
        return Check("Not checked, and so breached", name, breaches=[ruled.breach(1, 0, words)])
    verb = "contradict" if found == "contradicted" else "do not prove"
    words = f"the outcomes {verb} the model's curve of {name}; support must be backed"
    breaches = [] if found == "backed" else [ruled.breach(1, 0, words)]
    return Check("Checked against the outcomes", name, breaches=breaches)
