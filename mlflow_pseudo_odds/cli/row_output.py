"""Writing single rows' reasons to the one file that the caller names."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.describe.reasons import RowStories
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.results.storage import as_text

SUFFIXES = (".csv", ".parquet")


def check_output(path: Path, inputs: list[Path]) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise PseudoOddsError(f"--output must end in {' or '.join(SUFFIXES)}.")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise PseudoOddsError(f"--output would replace {path}, which is read. Name another file.")
    if not path.parent.is_dir():
        raise PseudoOddsError(f"There is no folder {path.parent}. Create it, or name another.")


def write_reasons(stories: RowStories, top: int | None, path: Path) -> None:
    """Each line also has its row's totals."""
    lines, totals = stories.summary(top), stories.totals()
    totals = totals.drop(columns=["row", "target_class"], errors="ignore")
    totals.columns = [f"total_{name}" if name in lines else name for name in totals]
    each = np.arange(len(totals)).repeat(len(lines) // len(totals))
    table = pd.concat([lines, totals.take(each).reset_index(drop=True)], axis=1)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=path.parent) as scratch:
        whole = Path(scratch) / path.name
        texts = [name for name in table if table[name].dtype.kind == "O"]
        if path.suffix.lower() == ".csv":
            table.assign(**{name: table[name].map(as_text) for name in texts}).to_csv(
                whole, index=False
            )
        else:  # a column has one type, and features have several
            table.astype(dict.fromkeys(texts, "string")).to_parquet(whole, index=False)
        whole.replace(path)
