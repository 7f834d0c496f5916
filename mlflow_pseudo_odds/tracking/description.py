"""Our block in a description whose owner may have edited any part of it.

A hidden comment records the length and checksum of each line that we wrote. Only text that still
matches is ever removed, so no marker has to survive and no note is lost.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

Span = tuple[int, int]

_LIMIT = 4_999  # the column is declared to hold 5,000
_SIGNATURE = "(pseudo-odds review)"
_START = "<!-- pseudo_odds:start -->"
_END = "<!-- pseudo_odds:end -->"
_RECORD = re.compile(r"<!-- pseudo_odds:wrote((?: \d{1,4}:[0-9a-f]{8})+) -->")
_VERDICT = r"(?:Policy passed|Policy failed: \d+ breach(?:es)?|Reviewed, with no policy)"
# In a heading of ours that can no longer be removed whole, the verdict alone is withdrawn.
_STALE = re.compile(rf"{_VERDICT}(?=.*{re.escape(_SIGNATURE)})|(?<=\*\*Pseudo-odds\. ){_VERDICT}")

# Release 0.1 kept no record. Its lines are known by their form.
_OLD_BLOCK = re.compile(
    rf"(?:{_START}(?:(?!{_START}|{_END}).)*?)?\*\*Pseudo-odds[. ].*?(?:{_END}|\Z)", re.DOTALL
)
_OLD_OPENING = rf"\*\*Pseudo-odds\. {_VERDICT}\.\*\* \[Open the report\]\(\S+\)"
_OLD_CONTEXT = r"^What m(?:oves|akes) .*, on [\d, of]+ rows?\.(?: (?:No curve|The widest) .*\.)?$"
_OLD_FINDINGS = r"\n\n- .*\.$(?:\n- .*\.$){0,2}"
_OLD_TABLE_ROW = r"^\| .*\u2003 \|$(?:\n(?:\| :--- )+\|$)?"
_OLD_LINES = re.compile(
    rf"{_START}|{_END}|\*\*Pseudo-odds review: incomplete\.\*\*|{_OLD_TABLE_ROW}"
    rf"|(?:{_OLD_OPENING}|{_OLD_CONTEXT})(?:{_OLD_FINDINGS})?",
    re.MULTILINE,
)


class Block(NamedTuple):
    heading: str
    bodies: Sequence[str]
    """In Markdown, from the fullest to the barest."""


def with_block(description: str, block: Block) -> tuple[str, bool]:
    """The description with the fullest form of the block that fits, and whether any did."""
    before, after = _owners_text(description)
    for body in block.bodies:
        whole = before + _marked(block.heading, body, opens=not before) + after
        if len(whole) <= _LIMIT:
            return whole, True
    return (before + after if after else before.removesuffix("\n\n")), False


def _marked(title: str, body: str, opens: bool) -> str:
    # The list of versions shows a description's first line as it is typed, so that has no markup.
    heading = f"{title} {_SIGNATURE}\n-------"
    top = f"{heading}\n\n{_START}" if opens else f"{_START}\n\n{heading}"
    bottom = f"{body}\n\n{_END}"
    lines = filter(None, f"{top}\n{bottom}".split("\n"))
    record = " ".join(f"{len(line)}:{_checksum(line)}" for line in lines)
    return f"{top}\n\n<!-- pseudo_odds:wrote {record} -->\n\n{bottom}"


def _owners_text(description: str) -> tuple[str, str]:
    """What goes before our block, and what after. Notes from inside it go after."""
    spans = sorted({*_recorded_spans(description), *_old_spans(description)})
    if not spans:
        return (_STALE.sub("Superseded", description) + "\n\n" if description else ""), ""
    edges = [0, *(edge for span in spans for edge in span), len(description)]
    before, *inside, after = [
        _STALE.sub("Superseded", description[start:end])
        for start, end in zip(edges[::2], edges[1::2], strict=True)
    ]
    if not before.strip():
        before = ""
    elif not before.endswith("\n"):  # typed on the block's first line
        before += "\n\n"
    notes = [note.strip("\r\n") for note in inside if note.strip()]
    return before, "".join(f"\n\n{note}" for note in notes) + after


def _recorded_spans(description: str) -> Iterator[Span]:
    free = description  # with what has been found blanked out, so that nothing is found twice
    for record in _RECORD.finditer(description):
        yield record.span()
        near = record.start()
        for line in record[1].split():
            length, _, checksum = line.partition(":")
            if span := _nearest(free, near, int(length), checksum):
                yield span
                free = free[: span[0]] + "\0" * int(length) + free[span[1] :]
                near = span[1]


def _nearest(text: str, near: int, length: int, checksum: str) -> Span | None:
    for start in sorted(range(len(text) - length + 1), key=lambda start: abs(start - near)):
        if _checksum(text[start : start + length]) == checksum:
            return start, start + length
    return None


def _old_spans(description: str) -> Iterator[Span]:
    for block in _OLD_BLOCK.finditer(description):
        yield from (line.span() for line in _OLD_LINES.finditer(description, *block.span()))


def _checksum(line: str) -> str:
    return f"{zlib.crc32(line.encode(errors='replace')):08x}"
