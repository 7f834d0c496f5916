"""The JSON and CSV files of a result."""

import csv
import hashlib
import io
import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import to_json

from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.results.checksums import CHECKSUMS, entry, read_checksums
from mlflow_pseudo_odds.results.curve import Curve
from mlflow_pseudo_odds.results.record import FORMAT_VERSION, Record
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.summary import Summary
from mlflow_pseudo_odds.results.tables import summary_rows, table_rows

Stored = TypeVar("Stored", bound=Record)

# What a result may put directly in its folder.
TOP_LEVEL = frozenset(
    {"summary.json", "summary.csv", "odds_table.csv", "report.html", "report.md", "overview.png"}
    | {"curves", "charts", "pairs", CHECKSUMS}
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def front_page(result: Result) -> str:
    """The file to open first. It holds the verdict."""
    return "report.html" if result.summary.provenance.charts else "report.md"


def write_numbers(result: Result, folder: Path) -> None:
    (folder / "curves").mkdir()
    for name, content in _json_files(result).items():
        (folder / name).write_bytes(content)
    (folder / "summary.csv").write_bytes(csv_file(summary_rows(result)))
    if lines := table_rows(result):  # format 1 has none
        (folder / "odds_table.csv").write_bytes(csv_file(lines))


def result_digest(result: Result) -> str:
    """Equal for two results only if all that they store is."""
    return hashlib.sha256(b"".join(_json_files(result).values())).hexdigest()[:16]


def _json_files(result: Result) -> dict[str, bytes]:
    return {"summary.json": to_json(result.summary.as_stored(result.scale), indent=2)} | {
        f"curves/{curve.slug}.json": to_json(curve.as_stored(result.scale))
        for curve in result.curves.values()
    }


def csv_file(rows: list[dict[str, Any]]) -> bytes:
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(rows[0])
    table.writerows([as_text(cell) for cell in row.values()] for row in rows)
    return text.getvalue().encode()


def as_text(cell: Any) -> Any:
    """A spreadsheet would run a name such as `=cmd()`. The apostrophe keeps it text."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def read_result(folder: Path) -> Result:
    """One whole result, never a mixture of two."""
    try:
        files = {"summary.json": (folder / "summary.json").read_bytes()}
        summary = _parse(files["summary.json"], Summary, folder / "summary.json")
        names = {row.feature: f"curves/{row.slug}.json" for row in summary.features}
        files |= {name: (folder / name).read_bytes() for name in names.values()}
        listed = read_checksums(folder)
    except OSError as error:
        raise PseudoOddsError(
            f"Cannot read {error.filename}: {error.strerror}. The result is incomplete, or is not "
            "in this folder."
        ) from None
    curves = {feature: _parse(files[name], Curve, folder / name) for feature, name in names.items()}
    result = Result(summary, curves)
    read = {entry(name, content) for name, content in files.items()}
    # A save that is under way lists both the old and the new content of each file.
    as_listed = listed is None or read == {each for each in listed if each.name in files}
    if not (as_listed and _curves_fit_the_summary(result)):
        raise PseudoOddsError(
            f"The result in {folder} is incomplete: its files were not all saved together, or "
            "one has been changed. Save it again."
        )
    return result


def _curves_fit_the_summary(result: Result) -> bool:
    """Format 1 has no checksums, but its summary repeats the figures of its curves."""
    in_summary = {(r.feature, r.importance, *r.story) for r in result.summary.features}
    in_curves = {
        (curve.feature, output.importance, *output.story)
        for curve in result.curves.values()
        for output in curve.outputs
    }
    return in_summary == in_curves


def _parse(content: bytes, record: type[Stored], path: Path) -> Stored:
    try:
        fields = json.loads(content)
        version = fields["format_version"]
        if version <= FORMAT_VERSION:
            return record.model_validate(fields)
    except ValidationError as error:
        mistake = error.errors()[0]
        place = ".".join(map(str, mistake["loc"]))
        raise PseudoOddsError(
            f"{path} is damaged ({place}: {mistake['msg']}). Restore it, or explain again."
        ) from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise PseudoOddsError(
            f"{path} is damaged, or is not a result. Restore it, or explain again."
        ) from None
    raise PseudoOddsError(
        f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
        "Upgrade mlflow-pseudo-odds."
    )
