"""What changed since the baseline, in words."""

from typing import Any

from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.describe.review import places
from mlflow_pseudo_odds.describe.voice import Voice, sentence
from mlflow_pseudo_odds.effects.comparison import Gap, Shift
from mlflow_pseudo_odds.effects.review import ReviewNumbers
from mlflow_pseudo_odds.prepare.study import Subject
from mlflow_pseudo_odds.results.review import Change, Comparison
from mlflow_pseudo_odds.wording import count


def compare(
    numbers: ReviewNumbers, own: Subject, baseline: Subject, voices: list[Voice]
) -> Comparison:
    """The level and the rows are those of the class whose level moved most."""
    scale, shifts = voices[0].scale, numbers.shifts
    inputs, earlier = own.inputs, baseline.inputs
    name_of = {
        column: gap.feature.name
        for gap in numbers.gaps
        for column in gap.feature.columns
        if column not in gap.feature.followers
    }

    def only_in(first: list[str], second: list[str]) -> list[str]:
        return list(dict.fromkeys(name_of.get(c, c) for c in first if c not in second))

    def status(gap: Gap) -> str:
        columns = {*gap.feature.columns, *(each.name for each in gap.feature.derived)}
        if columns.isdisjoint(earlier):
            return "added"
        return "dropped" if columns.isdisjoint(inputs) else "kept"

    leading = max(range(len(shifts)), key=lambda output: abs(shifts[output].level or 0))
    widest = max(range(len(shifts)), key=lambda output: shifts[output].extreme)
    level = shifts[leading].level
    if level is not None and max(shift.largest for shift in shifts) <= scale.rounding:
        rows = count(shifts[0].rows, "row")
        message = f"The model predicts the same as the baseline in each of {rows}."
    else:
        message = level_words(shifts[leading], voices[leading])
        message += f" {voices[widest].for_class}{row_words(shifts[widest], voices[widest])}"
    return Comparison(
        model=baseline.model.name,
        message=message,
        level_change=None if level is None else scale.figure(level),
        row_change=scale.figure(shifts[widest].extreme),
        max_change=scale.figure(numbers.gaps[0].size),
        added=only_in(inputs, earlier),
        dropped=only_in(earlier, inputs),
        changes=[_change(gap, status(gap), voices[gap.output]) for gap in numbers.gaps],
    )


def level_words(shift: Shift, voice: Voice) -> str:
    scale = voice.scale
    if shift.level is None:
        return f"A {scale.noun} is only relative, so the overall level is not compared."
    level = 0.0 if abs(shift.level) <= scale.rounding else shift.level
    return sentence(
        f"compared with the baseline, {voice.subject} {scale.stands(scale.figure(level))} overall: "
        f"the mean prediction is {voice.response(shift.mean_now)}, and was "
        f"{voice.response(shift.mean_before)}"
    )


def row_words(shift: Shift, voice: Voice) -> str:
    amount = voice.scale.amount
    return (
        f"Up or down, a typical row differs from the baseline by {amount(shift.typical)}, one in "
        f"twenty by {amount(shift.extreme)} or more, and the furthest by {amount(shift.largest)}."
    )


def _change(gap: Gap, status: Any, voice: Voice) -> Change:
    feature, scale, size = gap.feature, voice.scale, voice.effect
    now, before = gap.widest
    place, where = places.place(feature, gap.cell), places.at(feature, gap.cell)
    if gap.position is not None and isinstance(feature, NumericFeature):
        place, where = places.spot(feature, gap.position), places.near(feature, gap.position)
    if status == "added":
        message = f"{feature.name} is new: it gives up to {size(now)}, {where}."
    elif status == "dropped":
        message = (
            f"{feature.name} was dropped: in the baseline it gave up to {size(before)}, {where}."
        )
    elif gap.size <= scale.rounding:
        message = f"{feature.name} has the same curve as in the baseline."
    else:
        message = (
            f"{feature.name} differs from the baseline by {scale.amount(gap.size)} {where}: "
            f"against {places.place(feature, feature.reference)}, it gives {size(now)} now, and "
            f"gave {size(before)}."
        )
    for start, end in gap.turned:
        message += (
            f" The direction changed: {places.place(feature, end)} instead of "
            f"{places.place(feature, start)} gives {size(gap.now[end] - gap.now[start])}, and gave "
            f"{size(gap.before[end] - gap.before[start])}."
        )
    return Change(
        feature=feature.name,
        target_class=voice.target_class,
        status=status,
        gap=scale.figure(gap.size),
        place=place,
        direction_changed=bool(gap.turned),
        message=voice.for_class + message,
    )
