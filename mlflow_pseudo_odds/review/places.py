"""Saying where on a feature something falls. Extremes and rare levels are described, not named."""

from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.words.numbers import named, value_text


def place(feature: Feature, cell: int) -> str:
    def text(shown: int) -> str:
        return value_text(feature.label(shown), feature.kind, feature.grid)

    if feature.is_shown(cell):
        return text(cell)
    if feature.kind == "categorical":
        return "a rare level"
    if cell < feature.shown.start:
        return f"its tail below {text(feature.shown.start)}"
    return f"its tail above {text(feature.shown.stop - 1)}"


def at(feature: Feature, cell: int) -> str:
    """`at Income 150`, `where Income is missing`, `in Income's tail above 300`."""
    if cell == feature.points:
        return f"where {feature.name} is missing"
    if feature.is_shown(cell):
        return f"at {named(feature.name, place(feature, cell))}"
    if feature.kind == "categorical":
        return f"at a rare level of {feature.name}"
    return f"in {feature.name}'s {place(feature, cell).removeprefix('its ')}"


def between(feature: Feature, start: int, end: int) -> str:
    """`from Income 150 to 210`."""
    first, second = place(feature, start), place(feature, end)
    if first == second and feature.kind != "categorical":
        return at(feature, start)
    if feature.is_shown(start):
        return f"from {named(feature.name, first)} to {second}"
    return f"from {at(feature, start).partition(' ')[2]} to {second}"
