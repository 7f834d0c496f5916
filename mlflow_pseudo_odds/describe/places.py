"""Saying where on a feature something falls. What is not on the grid is described, not named."""

from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.wording import named, value_text


def place(feature: Feature, cell: int, whose: str = "its") -> str:
    """`150`, `missing`, `a rare level` or `its tail above 300`."""

    def text(shown: int) -> str:
        return value_text(feature.label(shown), feature.kind, feature.grid)

    if feature.is_shown(cell):
        return text(cell)
    if feature.kind == "categorical":
        return "a rare level" if whose == "its" else f"a rare level of {feature.name}"
    if cell < feature.shown.start:
        return f"{whose} tail below {text(feature.shown.start)}"
    return f"{whose} tail above {text(feature.shown.stop - 1)}"


def at(feature: Feature, cell: int) -> str:
    """`at Income 150`, `where Income is missing` or `in Income's tail above 300`."""
    if cell in feature.missing_cell:
        return f"where {feature.name} is missing"
    in_a_tail = not feature.is_shown(cell) and feature.kind != "categorical"
    return f"{'in' if in_a_tail else 'at'} {_with_name(feature, cell)}"


def between(feature: Feature, start: int, end: int) -> str:
    """`from Income 150 to 210`."""
    if place(feature, start) == place(feature, end) and feature.kind != "categorical":
        return at(feature, start)
    return f"from {_with_name(feature, start)} to {place(feature, end)}"


def _with_name(feature: Feature, cell: int) -> str:
    if feature.is_shown(cell):
        return named(feature.name, place(feature, cell))
    return place(feature, cell, f"{feature.name}'s")
