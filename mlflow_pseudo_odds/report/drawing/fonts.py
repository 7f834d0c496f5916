"""The width of text, installed fonts for any script, and slugs for words that none can draw."""

import re
from functools import cache
from pathlib import Path

from matplotlib import get_data_path
from matplotlib.font_manager import fontManager
from matplotlib.ft2font import FT2Font
from PIL import ImageFont

from mlflow_pseudo_odds.report.text import cells, one_line, wrap
from mlflow_pseudo_odds.results.slugs import slugs

MAIN_FAMILY = "DejaVu Sans"  # comes with matplotlib
SIZE = 11.0  # about as wide as a browser's 12 px


def width_of(text: str) -> float:
    """In pixels, at the usual size."""
    return sum(map(_advance, text))


@cache
def _advance(character: str) -> float:
    if cells(character) != 1:
        return cells(character) * SIZE / 2
    return font(MAIN_FAMILY, 100 * SIZE).getlength(one_line(character)) / 100


@cache
def font(family: str, size: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_files()[family], size)


def paragraph(text: str, width: float, size: float, most: int = 12) -> list[str]:
    """Drawable lines that fit the width at that size of font."""
    lines = wrap(drawable(text), width * SIZE / size, width_of)
    if lines[most:]:
        lines[most - 1 :] = [lines[most - 1].rsplit(" ", 1)[0] + " …"]
    return lines


def drawable(text: str) -> str:
    """The text, with a slug for each word that would come out as empty boxes."""
    return re.sub(
        r"[^\s,.:;()]+",
        lambda word: word[0] if all(map(family_with, word[0])) else slugs([word[0]])[word[0]],
        one_line(text),
    )


@cache
def family_with(character: str) -> str | None:
    return next((name for name in _files() if ord(character) in _characters(name)), None)


@cache
def _files() -> dict[str, str]:
    """By family, in the order in which to try them."""
    # Last Resort has a box for every character, and colour bitmaps come in one size only.
    plain = [
        each
        for each in fontManager.ttflist
        if (each.weight, each.style, each.stretch) == (400, "normal", "normal")
        if not re.search(r"Last ?Resort|Emoji|^cm|^STIX", each.name)
    ]
    plain.sort(key=lambda each: (each.name != MAIN_FAMILY, "Sans" not in each.name, each.name))
    own = Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    return {each.name: each.fname for each in plain} | {MAIN_FAMILY: str(own)}


@cache
def _characters(family: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(_files()[family]).get_charmap())
    except (OSError, RuntimeError):  # a damaged font file draws nothing
        return frozenset()
