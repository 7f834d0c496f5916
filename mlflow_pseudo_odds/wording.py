"""Numbers as a person would write them."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mlflow_pseudo_odds.results.curve import Kind
    from mlflow_pseudo_odds.results.record import Value


def number(value: float, digits: int = 3) -> str:
    """So many significant digits, but a whole number keeps all of its own."""
    size = abs(value)
    if size == 0:
        return "0"
    if not 1e-9 <= size < 1e15:
        return f"{value:.{digits}g}"
    decimals = max(digits - 1 - math.floor(math.log10(size)), 0)
    text = f"{value:,.{decimals}f}" if size >= 10_000 else f"{value:.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def factor(ratio: float) -> str:
    """x0.035, x0.35, x1.20, x2.7, x40."""
    if not 1e-6 <= ratio <= 1e6:
        return "over x1,000,000" if ratio > 1 else "under x0.000001"
    if 0.1 <= ratio < 1.995:
        return f"x{ratio:.2f}"
    if 1.995 <= ratio < 9.95:
        return f"x{ratio:.1f}"
    return f"x{number(float(f'{ratio:.2g}'), 2)}"


def change(ratio: float) -> str:
    """How far something rises or falls: `by 40%`, `by 29%`, `5.9-fold`."""
    if 0.505 < ratio < 1.995:
        share = abs(ratio - 1)
        return f"by {percent(share)}" if share < 0.5 else f"by {share:.0%}"
    return f"{factor(max(ratio, 1 / ratio)).replace('x', '')}-fold"


def signed(difference: float) -> str:
    return f"{'+' if difference > 0 else ''}{number(float(f'{difference:.3g}'))}"


def percent(share: float) -> str:
    """Whole percents, with decimals only near 0% and 100%."""
    share = round(share, 12)
    margin = min(share, 1 - share)
    if 0 < margin < 1e-4:
        return "under 0.01%" if share < 0.5 else "over 99.99%"
    decimals = 0 if margin >= 0.05 or margin <= 0 else 1 if margin >= 0.005 else 2
    return f"{share:.{decimals}%}"


def count(amount: float, noun: str) -> str:
    return f"{amount:,.0f} {noun}{'' if round(amount) == 1 else 's'}"


def joined(words: Sequence[str], last: str) -> str:
    """`a, b or c`"""
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def value_text(value: "Value | None", kind: "Kind", beside: Sequence["Value"] = ()) -> str:
    """A feature's value, with the digits that tell it from the others in `beside`."""
    if value is None:
        return "missing"
    if kind == "datetime":
        same_day = any(v != value and str(v)[:10] == str(value)[:10] for v in beside)
        return str(value)[:19].replace("T", " ") if same_day else str(value)[:10]
    if kind == "categorical" or isinstance(value, str):
        text = str(value)
        if text.strip(" ()").casefold() == "missing":  # a level, and no gap in the data
            return f'"{text}"'
        return text if text.strip() else "(blank)"
    others = [float(other) for other in beside if other != value]
    nearest = min(others, key=lambda other: abs(other - value), default=math.inf)
    digits = next((d for d in range(3, 17) if number(value, d) != number(nearest, d)), 17)
    return number(value, digits)


def held(columns: Sequence[str]) -> str:
    """The end of a sentence: `, with dti held as it is`."""
    if not columns:
        return ""
    they_are = "it is" if len(columns) == 1 else "they are"
    return f", with {joined(columns, 'and')} held as {they_are}"


def named(feature: str, value: str) -> str:
    """`Income 169`, but `x2 = 5`, where the name would run into the number."""
    return f"{feature}{' = ' if feature[-1:].isdigit() else ' '}{value}"
