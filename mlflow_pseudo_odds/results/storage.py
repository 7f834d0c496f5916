"""The JSON and CSV files of a result."""

import csv
import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import to_json

from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.results.curve import Curve
from mlflow_pseudo_odds.results.record import FORMAT_VERSION, Record
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.summary import Summary
from mlflow_pseudo_odds.results.tables import summary_rows

Stored = TypeVar("Stored", bound=Record)

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_numbers(result: Result, folder: Path) -> None:
    scale = result.scale
    (folder / "curves").mkdir()
    for curve in result.curves.values():
        (folder / "curves" / f"{curve.slug}.json").write_bytes(to_json(curve.as_stored(scale)))
    (folder / "summary.json").write_bytes(to_json(result.summary.as_stored(scale), indent=2))
    rows = summary_rows(result)
    with (folder / "summary.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(rows[0])
        table.writerows([_as_text(cell) for cell in row.values()] for row in rows)


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a name such as `=cmd()`. The apostrophe keeps it text."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def read_result(folder: Path) -> Result:
    summary = read_summary(folder)
    slugs = {row.feature: row.slug for row in summary.features}
    curves = {
        name: _read(folder / "curves" / f"{slug}.json", Curve) for name, slug in slugs.items()
    }
    for name, curve in curves.items():
        if curve.feature != name:
            raise PseudoOddsError(
                f"curves/{slugs[name]}.json is not the curve of {name!r}. Save the result again."
            )
    return Result(summary, curves)


def read_summary(folder: Path) -> Summary:
    return _read(folder / "summary.json", Summary)


def files_of(summary: Summary) -> list[str]:
    """Every file that a result may have, relative to its folder."""
    slugs = dict.fromkeys(row.slug for row in summary.features)
    return [
        *("summary.json", "summary.csv", "report.html", "overview.png"),
        *(f"curves/{slug}.json" for slug in slugs),
        *(f"charts/{slug}.png" for slug in slugs),
        *(f"pairs/{pair.slug}.png" for pair in summary.pairs),
    ]


def _read(path: Path, record: type[Stored]) -> Stored:
    try:
        content = json.loads(path.read_bytes())
        version = content["format_version"]
        if version <= FORMAT_VERSION:
            return record.model_validate(content)
    except OSError as error:
        raise PseudoOddsError(
            f"Cannot read {path}: {error.strerror}. Give the folder that holds a whole result."
        ) from None
    except ValidationError as error:
        mistake = error.errors()[0]
        place = ".".join(map(str, mistake["loc"]))
        raise PseudoOddsError(
            f"{path} is damaged ({place}: {mistake['msg']}). Restore it, or explain again."
        ) from None
    except (ValueError, KeyError, TypeError):
        raise PseudoOddsError(
            f"{path} is damaged, or is not a result. Restore it, or explain again."
        ) from None
    raise PseudoOddsError(
        f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
        "Upgrade mlflow-pseudo-odds."
    )
