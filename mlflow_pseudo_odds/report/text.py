"""Users' text on one line, and its size without asking a renderer."""

import unicodedata
from collections.abc import Callable
from functools import cache

Measure = Callable[[str], float]

_REORDERS_TEXT = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
# Advances in ems of DejaVu Sans, which is wider than the fonts that browsers use.
_EMS = {"ijl'|I.,:; ": 0.31, "frt()[]/\\-!J": 0.39, "mwMW%@…": 0.95, "+=<>#~^&": 0.84}


def one_line(text: str) -> str:
    """Without line breaks, terminal escapes or marks that reorder the text around it."""
    if text.isprintable():
        return text
    return "".join(" " if _is_control(character) else character for character in text)


def _is_control(character: str) -> bool:
    return (
        unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        or unicodedata.bidirectional(character) in _REORDERS_TEXT
    )


def cells(text: str) -> int:
    """The width in a terminal."""
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def ems(text: str) -> float:
    """The width in a chart, in multiples of the font size."""
    return sum(map(_advance, text))


@cache
def _advance(character: str) -> float:
    if cells(character) != 1:
        return cells(character) * 0.51
    usual = 0.72 if character.isupper() else 0.64 if character.isdigit() else 0.615
    return next((width for group, width in _EMS.items() if character in group), usual)


def shorten(text: str, room: float, measure: Measure = ems) -> str:
    """Cut from the middle, since long names often differ only at the end."""
    if measure(text) <= room:
        return text
    head = _fitting(text, room * 0.6, measure)
    return f"{head}…{_fitting(text[::-1], room - measure(head + '…'), measure)[::-1]}"


def wrap(text: str, room: float, measure: Measure = ems) -> list[str]:
    """Break at spaces, or inside a word that is longer than a line."""
    lines = []
    while text:
        line = _fitting(text, room, measure) or text[0]
        if line != text and " " in text[1 : len(line) + 1]:
            line = text[: len(line) + 1].rpartition(" ")[0]
        lines.append(line)
        text = text[len(line) :].lstrip()
    return lines


def _fitting(text: str, room: float, measure: Measure) -> str:
    for length, character in enumerate(text):
        room -= measure(character)
        if room < 0:
            return text[:length]
    return text


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
