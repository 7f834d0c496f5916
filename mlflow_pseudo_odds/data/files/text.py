"""Text cells, spelt as the model knows them."""

import unicodedata
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mlflow_pseudo_odds.data.files.cells import Column, among, blanked

# What `pandas.read_csv` takes for missing.
MISSING = {
    *("", "NA", "N/A", "n/a", "<NA>", "#N/A", "#N/A N/A", "#NA", "NULL", "null", "None"),
    *("NaN", "nan", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"),
}


def read_text(column: Column, levels: list[object], na_values: set[str]) -> pd.Series:
    known = [level for level in levels if isinstance(level, str)]
    # An encoder that saw missing values, and no level NA, was trained with NA read as missing.
    markers = MISSING if pd.Series(levels, dtype=object).isna().any() else {""}
    cells = pc.utf8_ltrim(column.cells, " ") if column.padded else column.cells
    trimmed = pc.utf8_trim_whitespace(cells)
    # Only its levels show that a model was not trained on a cell of spaces, which pandas keeps.
    cells = blanked(cells, among(trimmed if levels else cells, markers))
    if known:
        cells = pc.coalesce(_as_levels(column.cells, known), cells)
    return with_nan(blanked(cells, among(trimmed, na_values)).to_pandas().astype(_text_dtype()))


def with_nan(values: pd.Series) -> pd.Series:
    """pyarrow fills an object column with None, which scikit-learn does not take for NaN."""
    if values.dtype == object:
        values[values.isna()] = np.nan
    return values


def _as_levels(cells: pa.ChunkedArray, levels: list[str]) -> pa.ChunkedArray:
    """The level that each cell spells, give or take the space around it; or else null."""
    exact = set(levels)
    counts = Counter(map(_bare, exact))
    similar = {_bare(level): level for level in exact if counts[_bare(level)] == 1}
    distinct = pc.unique(cells)
    found = [cell if cell in exact else similar.get(_bare(cell)) for cell in distinct.to_pylist()]
    return pa.array(found, pa.string()).take(pc.index_in(cells, distinct))


def _bare(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _text_dtype() -> object:
    return pd.Series([""]).dtype  # object before pandas 3
