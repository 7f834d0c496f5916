"""Users' text on one line, and cut or wrapped to the room there is."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import zip_longest

Measure = Callable[[str], float]

# Terminal escapes, and marks that reorder the text around them.
UNPRINTABLE = re.compile(r"[\0-\t\v-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(text: str) -> str:
    return UNPRINTABLE.sub(" ", text).replace("\n", " ")


def cells(text: str) -> int:
    """The width in a terminal."""
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def shorten(text: str, room: float, measure: Measure = len) -> str:
    """Cut from the middle, since long names often differ only at the end."""
    if measure(text) <= room:
        return text
    head = _fitting(text, room * 0.6, measure)
    return f"{head}…{_fitting(text[::-1], room - measure(head + '…'), measure)[::-1]}"


def shorten_apart(texts: Sequence[str], room: float, measure: Measure = len) -> list[str]:
    """Shorten each. Texts that would then look alike keep the part where they differ."""
    alike = defaultdict(list)
    for text in dict.fromkeys(texts):
        alike[shorten(text, room, measure)].append(text)
    short: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for cut, group in alike.items():
        for text in group:
            label = cut if len(group) == 1 else _where_it_differs(text, group, room, measure)
            uses[label] += 1
            short[text] = label if uses[label] == 1 else f"{label} ({uses[label]})"
    return [short[text] for text in texts]


def _where_it_differs(text: str, group: list[str], room: float, measure: Measure) -> str:
    shared = text[: max(_shared_start(text, other) for other in group if other != text)]
    head = _fitting(shared, room * 0.25, measure) + "…"
    last_word = _fitting(shared.rpartition(" ")[2][::-1], room * 0.25, measure)[::-1]
    rest = last_word + text[len(shared) :]
    kept = _fitting(rest, room - measure(head + "…"), measure)
    return head + kept + "…" * (kept != rest)


def _shared_start(text: str, other: str) -> int:
    return next(n for n, pair in enumerate(zip_longest(text, other)) if pair[0] != pair[1])


def wrap(text: str, room: float, measure: Measure) -> list[str]:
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
