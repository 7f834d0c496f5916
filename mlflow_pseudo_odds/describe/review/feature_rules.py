"""The checkers of the rules on one feature."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.describe.review import places
from mlflow_pseudo_odds.describe.review.checks import Check, Evidence, names, values_tried
from mlflow_pseudo_odds.describe.voice import sentence
from mlflow_pseudo_odds.effects.comparison import highest_cell
from mlflow_pseudo_odds.effects.review import reversals
from mlflow_pseudo_odds.options import Bounds
from mlflow_pseudo_odds.prepare.review.policy import FeatureRules
from mlflow_pseudo_odds.prepare.review.trials import Trial
from mlflow_pseudo_odds.results.review import Breach
from mlflow_pseudo_odds.wording import count, joined, number, percent


@dataclass(frozen=True)
class Ruled:
    """One rule on one feature."""

    evidence: Evidence
    rule: str
    plan: FeatureRules
    feature: Feature
    effects: Floats
    """The drawn curve, at each cell."""

    def breach(self, size: float, limit: float, words: str, rule: str | None = None) -> Breach:
        told = {"feature": self.feature.name, "rule": rule or self.rule, "message": sentence(words)}
        return Breach(size=size, limit=limit, **told)

    def check(self, opening: str, how: str, breaches: Iterable[Breach], *asides: str) -> Check:
        feature = self.feature
        following = [each.name for each in (*feature.follows, *feature.derived)]
        linked = {"following": following, "held": feature.held}
        links = [f"{names(columns)} {words}" for words, columns in linked.items() if columns]
        return Check(opening, feature.name, how, [*breaches], [*asides, *links])


def monotone(ruled: Ruled) -> Check:
    rules = ruled.plan.rules
    trial = ruled.plan.monotone
    assert trial is not None
    asides = []
    if rules.between:
        asides.append("only from {} to {}".format(*map(_end_text, rules.between)))
    if left_out := [places.place(ruled.feature, cell) for cell in ruled.feature.apart]:
        asides.append(f"not at {joined(left_out, 'and')}")
    if absent := len(rules.order or ruled.plan.order) - len(ruled.plan.order):
        asides.append(f"not at {count(absent, 'level')} that the data lacks")
    share = rules.max_row_share
    rows = f"all but {percent(share)} of the rows" if share else "each row"
    average = "on average" if share == 1 else f"on average and in {rows}"
    values = values_tried(trial, ruled.feature.kind == "categorical")
    how = f"{average}, {values}, allowing {_allowance(ruled)}"
    return ruled.check(ruled.evidence.on_rows_tried(trial), how, _reversals(ruled, trial), *asides)


def _end_text(end: float | date) -> str:
    return str(end).removesuffix(" 00:00:00") if isinstance(end, date) else number(end, 15)


def _allowance(ruled: Ruled) -> str:
    tolerance = ruled.plan.tolerance
    return f"a reversal of {ruled.evidence.scale.amount(tolerance)}" if tolerance else "no reversal"


def _reversals(ruled: Ruled, trial: Trial) -> Iterator[Breach]:
    """Rows that reverse breach `max_row_share` where the policy gives one, and else `monotone`."""
    evidence = ruled.evidence
    scale = evidence.scale
    rules = ruled.plan.rules
    tried = evidence.numbers.tried[trial]
    least = ruled.plan.tolerance + scale.rounding

    def reversal(curve: Floats) -> str:
        sizes = reversals(curve, trial.sign)
        end = scale.first_highest(sizes)
        start = end - scale.first_highest(trial.sign * curve[end::-1])  # the last of equals
        where = places.along(ruled.feature, trial, curve, start, end)
        return f"{scale.moves(-trial.sign * sizes.max())} {where}"

    weights = evidence.study.rows.weights[: len(tried.moves)]
    share = float(np.average(tried.moves > least, weights=weights))
    by_row = share and (
        f"Row by row, the curve of {ruled.feature.name} is not {rules.monotone} in "
        f"{np.count_nonzero(tried.moves > least):,} of {count(len(weights), 'row')} "
        f"({percent(share)}{' by weight' if np.ptp(weights) else ''}): in the worst, "
        f"{evidence.voice.noun} {reversal(tried.worst_row)}"
    )
    size = reversals(tried.curve, trial.sign).max()
    told = [f"on average, {evidence.voice.subject} {reversal(tried.curve)}"] if size > least else []
    if by_row and rules.max_row_share is None:
        size = max(size, tried.moves.max())
        told.append(by_row)
    if told:
        words = f"{'. '.join(told)}; monotone: {rules.monotone} allows {_allowance(ruled)}"
        yield ruled.breach(scale.figure(size), scale.figure(ruled.plan.tolerance), words)
    if rules.max_row_share is not None and share > rules.max_row_share * (1 + 1e-9):
        words = f"{by_row}; max_row_share allows {percent(rules.max_row_share)}"
        yield ruled.breach(share, rules.max_row_share, words, "max_row_share")


def span(ruled: Ruled) -> Check:
    evidence = ruled.evidence
    scale = evidence.scale
    limit = getattr(ruled.plan.rules, ruled.rule)
    depth, lowest = _extreme(ruled, -1)
    height, highest = _extreme(ruled, 1)
    words = (
        f"{evidence.voice.subject} {scale.verb('span')} {scale.amount(depth + height)}: lowest "
        f"{lowest}, and highest {highest}; {ruled.rule} allows {scale.exact(limit)}"
    )
    breach = ruled.breach(scale.figure(depth + height), limit, words)
    breaches = [breach] if evidence.exceeds(depth + height, limit) else []
    if trial := ruled.plan.span:
        how = f"on average, {values_tried(trial)}"
        return ruled.check(evidence.on_rows_tried(trial), how, breaches)
    return ruled.check(evidence.on_rows_of_curve(False), "on average, at every level", breaches)


def _extreme(ruled: Ruled, sign: int) -> tuple[float, str]:
    """How far the curve goes up or down from the reference, at a cell or between, and where."""
    feature = ruled.feature
    scale = ruled.evidence.scale
    at_cells = sign * ruled.effects
    if (trial := ruled.plan.span) and isinstance(feature, NumericFeature):
        curve = ruled.evidence.numbers.tried[trial].curve
        origin = np.searchsorted(trial.places, feature.axis[feature.reference], "right") - 1
        heights = sign * (curve - curve[origin])
        if heights.max() > at_cells.max() + scale.rounding:
            return heights.max(), places.near(feature, trial.places[heights.argmax()])
    return at_cells.max(), places.at(feature, highest_cell(feature, at_cells, scale))


def headline(ruled: Ruled) -> Check:
    feature = ruled.feature
    is_numeric = isinstance(feature, NumericFeature)
    start, end = feature.headline if isinstance(feature, NumericFeature) else ruled.plan.order
    return _bounded(ruled, start, end, ruled.evidence.on_rows_of_curve(is_numeric))


def missing(ruled: Ruled) -> Check:
    (cell,) = ruled.feature.missing_cell
    return _bounded(ruled, ruled.feature.reference, cell, ruled.evidence.on_rows_of_curve(False))


def _bounded(ruled: Ruled, start: int, end: int, opening: str) -> Check:
    scale = ruled.evidence.scale
    bounds: Bounds = getattr(ruled.plan.rules, ruled.rule)
    effect = ruled.effects[end] - ruled.effects[start]
    figure = scale.figure(effect)
    where = places.between(ruled.feature, start, end)
    told = f"{ruled.evidence.voice.subject} {scale.stands(figure)} {where}"
    breaches = [
        ruled.breach(figure, limit, f"{told}; {ruled.rule} must be {words} {scale.exact(limit)}")
        for limit, sign, words in ((bounds.min, -1, "at least"), (bounds.max, 1, "at most"))
        if limit is not None and sign * (scale.figure(effect - sign * scale.rounding) - limit) > 0
    ]
    compared = f"{places.place(ruled.feature, end)} against {places.place(ruled.feature, start)}"
    return ruled.check(opening, "on average", breaches, compared)


def support(ruled: Ruled) -> Check:
    """Its size is 1, against a limit of 0: there is no figure to exceed."""
    evidence = ruled.evidence
    name = ruled.feature.name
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
