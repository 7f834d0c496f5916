"""The checkers of the rules on the model as a whole."""

from collections.abc import Iterable, Iterator

from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.describe.review.checks import Check, Evidence, names, values_tried
from mlflow_pseudo_odds.describe.review.comparison import level_words, row_words
from mlflow_pseudo_odds.options import Policy
from mlflow_pseudo_odds.results.review import Breach
from mlflow_pseudo_odds.wording import count

_NOT_TAKEN = "which it does not take (proxies were not looked for)"


def baseline_change(evidence: Evidence, policy: Policy) -> Iterator[Check]:
    study = evidence.study
    assert evidence.comparison is not None
    assert study.baseline is not None
    shift = evidence.numbers.shifts[evidence.output]
    if shift.level is None:
        yield Check("Not checked", "the overall level", "which is arbitrary in this kind of model")
    else:
        level = (None, abs(shift.level), level_words(shift, evidence.voice))
        breaches = _over(evidence, policy, "max_baseline_change", [level])
        yield Check(evidence.on_rows(shift.rows), "the overall level", breaches=breaches)

    gaps = [
        (change.feature, gap.size, change.message)
        for gap, change in zip(evidence.numbers.gaps, evidence.comparison.changes, strict=True)
        if gap.output == evidence.output
    ]
    features = [each.feature for each in evidence.numbers.model.plan.features]
    following = [each.name for feature in features for each in (*feature.follows, *feature.derived)]
    moved = {*following, *(column for feature in features for column in feature.columns)}
    inputs = dict.fromkeys([*study.subject.inputs, *study.baseline.inputs])
    asides = [f"{names(list(dict.fromkeys(following)))} following"] if following else []
    if left_out := [column for column in inputs if column not in moved]:
        asides.append(f"not {names(left_out)}")
    has_axes = any(isinstance(feature, NumericFeature) for feature in features)
    opening = evidence.on_rows_of_curve(has_axes)
    how = "at the grid, the rows' own values, the tails and every level"
    if opening != evidence.on_rows_of_curve(False):
        how += f" (levels and missing on {count(evidence.provenance.pdp_rows, 'row')} only)"
    breaches = _over(evidence, policy, "max_baseline_change", gaps)
    yield Check(opening, f"the curves of {count(len(features), 'feature')}", how, breaches, asides)


def row_change(evidence: Evidence, policy: Policy) -> Iterator[Check]:
    shift = evidence.numbers.shifts[evidence.output]
    words = evidence.voice.for_class + row_words(shift, evidence.voice)
    breaches = _over(evidence, policy, "max_row_change", [(None, shift.extreme, words)])
    yield Check(evidence.on_rows(shift.rows), "the 95th percentile", breaches=breaches)


def _over(
    evidence: Evidence, policy: Policy, rule: str, changes: Iterable[tuple[str | None, float, str]]
) -> list[Breach]:
    limit = getattr(policy, rule)
    return [
        Breach(
            feature=feature,
            rule=rule,
            size=evidence.scale.figure(effect),
            limit=limit,
            message=f"{words} The policy's {rule} allows {evidence.scale.exact(limit)}.",
        )
        for feature, effect, words in changes
        if evidence.exceeds(effect, limit)
    ]


def forbidden(evidence: Evidence, _: Policy) -> Iterator[Check]:
    scale = evidence.scale
    tried = evidence.numbers.tried
    for name, trials in evidence.study.review.forbidden.items():
        if not trials:
            yield Check("Checked against the model's inputs", name, _NOT_TAKEN)
        worst = max(trials, key=lambda trial: tried[trial].moves.max(), default=None)
        for trial in trials:
            moves = tried[trial].moves
            subject = name if trial.name == name else f"{name} through {trial.name}"
            moved = int((moves > scale.rounding).sum())
            breach = Breach(
                feature=name,
                rule="forbidden",
                size=scale.figure(moves.max()),
                limit=scale.figure(0),
                message=(
                    f"The model's output depends on {subject}, which the policy forbids: it moves "
                    f"the {scale.noun} in {moved:,} of {count(len(moves), 'row')}, by up to "
                    f"{scale.amount(moves.max())}."
                ),
            )
            how = f"in each row, {values_tried(trial)}"
            breaches = [breach] if moved and trial is worst else []
            yield Check(evidence.on_rows_tried(trial), subject, how, breaches)
