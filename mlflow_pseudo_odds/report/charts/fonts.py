"""Installed fonts for names in any script, and slugs for names that no font can draw."""

import re
from collections.abc import Iterable
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from mlflow_pseudo_odds.report.text import one_line
from mlflow_pseudo_odds.results.curve import Curve
from mlflow_pseudo_odds.results.slugs import slugs

MAIN_FAMILY = "DejaVu Sans"  # comes with matplotlib


def families_for(text: str) -> tuple[str, ...]:
    """The main font, then the ones that matplotlib must fall back on for this text."""
    if text.isascii():
        return (MAIN_FAMILY,)
    return tuple(dict.fromkeys([MAIN_FAMILY, *filter(None, map(_family_with, text))]))


def drawable(text: str, curves: Iterable[Curve]) -> str:
    """The text, with a slug for each feature or word that would come out as empty boxes."""
    if _has_glyphs(one_line(text)):
        return one_line(text)
    for curve in sorted(curves, key=lambda curve: -len(curve.feature)):
        if not _has_glyphs(one_line(curve.feature)):
            text = text.replace(curve.feature, curve.slug)
    return re.sub(
        r"[^\s,.:;()]+",
        lambda word: word[0] if _has_glyphs(word[0]) else slugs([word[0]])[word[0]],
        one_line(text),
    )


def _has_glyphs(text: str) -> bool:
    return text.isascii() or all(map(_family_with, text))


@cache
def _family_with(character: str) -> str | None:
    return next((name for name in _families() if ord(character) in _characters(name)), None)


@cache
def _families() -> list[str]:
    # Last Resort has a box for every character, and matplotlib cannot draw colour bitmaps.
    names = {
        font.name
        for font in font_manager.fontManager.ttflist
        if font.weight == 400 and font.style == "normal"
        if not re.search(r"Last ?Resort|Emoji|^cm|^STIX", font.name)
    }
    return sorted(names, key=lambda name: (name != MAIN_FAMILY, "Sans" not in name, name))


@cache
def _characters(family: str) -> frozenset[int]:
    properties = font_manager.FontProperties(family=[family], style="normal", weight="normal")
    try:
        return frozenset(FT2Font(font_manager.findfont(properties)).get_charmap())
    except (OSError, RuntimeError):  # a damaged font file draws nothing
        return frozenset()
