"""Putting a result in a folder, in place of what an earlier one provably wrote there."""

import os
import re
from contextlib import suppress
from pathlib import Path

from mlflow_pseudo_odds.errors import PseudoOddsError, listing
from mlflow_pseudo_odds.results.checksums import (
    CHECKSUMS,
    Entry,
    checksums_text,
    entry,
    read_checksums,
)
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.storage import csv_file, read_result
from mlflow_pseudo_odds.results.tables import summary_rows

# Format 1's images are 960 or 1,290 pixels wide, in RGB, with no metadata and hardly compressed.
_FORMAT_1_IMAGE = re.compile(
    rb"\x89PNG.{8}IHDR\0\0(?:\x03\xc0|\x05\x0a).{4}\x08\x02\0\0\0.{8}IDAT\x78\x01", re.DOTALL
)


def move_result(scratch: Path, folder: Path) -> None:
    """Move the files in `scratch`. Stopped at any point, it leaves one result or none to load."""
    new = _entries(scratch, [path.relative_to(scratch).as_posix() for path in scratch.rglob("*")])
    earlier = _written_earlier(folder)
    _refuse_to_overwrite(folder, {name for name, _ in new}, earlier | new)

    _list(earlier | new, scratch, folder)  # so that the next save knows what a stopped one left
    for name in {name for name, _ in earlier} - {name for name, _ in new}:
        (folder / name).unlink()
        with suppress(OSError):  # unless it is empty
            (folder / name).parent.rmdir()
    for name, _ in sorted(new):
        (folder / name).parent.mkdir(exist_ok=True)
        (scratch / name).replace(folder / name)
    _list(new, scratch, folder)


def _list(entries: set[Entry], scratch: Path, folder: Path) -> None:
    (scratch / CHECKSUMS).write_bytes(checksums_text(entries))
    (scratch / CHECKSUMS).replace(folder / CHECKSUMS)


def _entries(folder: Path, names: list[str]) -> set[Entry]:
    return {entry(n, (folder / n).read_bytes()) for n in names if (folder / n).is_file()}


def _refuse_to_overwrite(folder: Path, names: set[str], ours: set[Entry]) -> None:
    # By content and not by name, since a file system may ignore the case of a name.
    digests = {digest for _, digest in ours}
    known = {name for name, digest in _entries(folder, list(names)) if digest in digests}
    subfolders = {name.partition("/")[0] for name in names if "/" in name}
    needed = (names - known) | {name for name in subfolders if not (folder / name).is_dir()}
    if foreign := sorted(name for name in needed if os.path.lexists(folder / name)):
        raise PseudoOddsError(
            f"Saving in {folder} would overwrite {listing(foreign)}, which no earlier result is "
            "known to have written as it now is. Move that, or choose another folder."
        )


def _written_earlier(folder: Path) -> set[Entry]:
    """The files that are still as an earlier result left them."""
    listed = read_checksums(folder)
    if listed is not None:
        return listed & _entries(folder, [name for name, _ in listed])
    try:
        result = read_result(folder)
    except PseudoOddsError:
        return set()
    return _entries(folder, _recognised(result, folder))


def _recognised(result: Result, folder: Path) -> list[str]:
    """Format 1 listed no files, so each is known by its content."""

    def content(name: str) -> bytes:
        return (folder / name).read_bytes() if (folder / name).is_file() else b""

    names = ["summary.json", *(f"curves/{curve.slug}.json" for curve in result.curves.values())]
    columns = content("summary.csv").partition(b"\r\n")[0].decode(errors="replace").split(",")
    rows = [{key: row[key] for key in columns if key in row} for row in summary_rows(result)]
    if "story" in columns and content("summary.csv") == csv_file(rows):
        names.append("summary.csv")
    if not result.summary.provenance.charts:
        return names
    if f"<td>{result.summary.provenance.data_digest}</tr>".encode() in content("report.html"):
        names.append("report.html")
    images = ["overview.png", *(f"charts/{curve.slug}.png" for curve in result.curves.values())]
    images += [f"pairs/{pair.slug}.png" for pair in result.summary.pairs]
    return names + [name for name in images if _FORMAT_1_IMAGE.match(content(name))]
