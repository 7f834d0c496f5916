"""The list of the files that a result wrote, in the format of `sha256sum`."""

import hashlib
import re
from pathlib import Path
from typing import NamedTuple

CHECKSUMS = "pseudo-odds.sha256"

# A name can lead no further than one folder down, whoever wrote the list.
_LINE = re.compile(r"^([0-9a-f]{64})  ((?:[\w-]+/)?[\w-][\w.-]*)$", re.MULTILINE)


class Entry(NamedTuple):
    name: str
    digest: str


def entry(name: str, content: bytes) -> Entry:
    return Entry(name, hashlib.sha256(content).hexdigest())


def read_checksums(folder: Path) -> set[Entry] | None:
    """None where the folder has no list, as in format 1."""
    if not (folder / CHECKSUMS).is_file():
        return None
    text = (folder / CHECKSUMS).read_text(encoding="ascii", errors="replace")
    return {Entry(name, digest) for digest, name in _LINE.findall(text)}


def checksums_text(entries: set[Entry]) -> bytes:
    return "".join(f"{digest}  {name}\n" for name, digest in sorted(entries)).encode()
