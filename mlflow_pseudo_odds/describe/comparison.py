"""What changed since the baseline, which was measured on the same plan and rows."""

from typing import Any

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.describe import places
from mlflow_pseudo_odds.describe.voice import Voice
from mlflow_pseudo_odds.effects.measured import Measured
from mlflow_pseudo_odds.results.review import Change, Comparison

SMALLEST_DIRECTION = 0.05  # in log-odds: a smaller effect has no direction to change


def compare(
    own: Measured,
    baseline: Measured,
    name: str,
    inputs: tuple[list[str], list[str]],
    voices: list[Voice],
) -> Comparison:
    """`inputs` holds each model's columns. A model that lacks a feature has a flat curve for it."""
    changes = []
    for position, plan in enumerate(own.plan.features):
        in_own, in_baseline = (not set(plan.feature.columns).isdisjoint(each) for each in inputs)
        status = "kept" if in_own and in_baseline else "added" if in_own else "dropped"
        for now, before, voice in zip(
            own.effects(position), baseline.effects(position), voices, strict=True
        ):
            points = own.headline(position, now)
            changes.append(_change(plan.feature, status, now, before, points, voice))
    changes.sort(key=lambda change: -change.gap)
    name_of = {column: p.feature.name for p in own.plan.features for column in p.feature.columns}

    def only_in(first: list[str], second: list[str]) -> list[str]:
        return list(dict.fromkeys(name_of.get(c, c) for c in first if c not in second))

    return Comparison(
        model=name,
        max_change=changes[0].gap,
        added=only_in(*inputs),
        dropped=only_in(*reversed(inputs)),
        changes=changes,
    )


def _change(
    feature: Feature, status: Any, now: Floats, before: Floats, points: list[int], voice: Voice
) -> Change:
    scale, gaps = voice.scale, abs(now - before)
    # Of equal gaps, name one on the grid before describing one beyond it.
    cells = sorted(range(feature.cells), key=lambda cell: not feature.is_shown(cell))
    cell = cells[scale.first_highest(gaps[cells])]

    def size(effect: float) -> str:
        return voice.size(scale.figure(effect))

    comparisons = [
        *([points] if points else []),
        *([feature.reference, m] for m in feature.missing_cell),
    ]
    reversals = []
    for start, end in comparisons:
        new, old = now[end] - now[start], before[end] - before[start]
        if new * old < 0 and min(abs(new), abs(old)) > SMALLEST_DIRECTION * scale.unit:
            move = f"{places.place(feature, end)} instead of {places.place(feature, start)}"
            reversals.append(
                f" The direction changed: {move} gives {size(new)}, and gave {size(old)}."
            )

    where = places.at(feature, cell)
    if status == "added":
        message = f"{feature.name} is new: it gives up to {size(now[cell])}, {where}."
    elif status == "dropped":
        message = (
            f"{feature.name} was dropped: in the baseline it gave up to {size(before[cell])}, "
            f"{where}."
        )
    elif gaps[cell] <= scale.rounding:
        message = f"{feature.name} is unchanged from the baseline."
    else:
        message = (
            f"{feature.name} differs from the baseline by {scale.amount(gaps[cell])} "
            f"{where}: against {places.place(feature, feature.reference)}, it gives "
            f"{size(now[cell])} "
            f"now, and gave {size(before[cell])}."
        )
    return Change(
        feature=feature.name,
        target_class=voice.target_class,
        status=status,
        gap=scale.figure(gaps.max()),
        place=places.place(feature, cell),
        direction_changed=bool(reversals),
        message=voice.for_class + message + "".join(reversals),
    )
