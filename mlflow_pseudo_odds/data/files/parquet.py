"""A Parquet file or folder, sampled batch by batch so that it may be larger than memory."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from numpy.typing import NDArray

from mlflow_pseudo_odds.data.expected import Expected
from mlflow_pseudo_odds.data.files.cells import NO_ROWS, Column, among, blanked
from mlflow_pseudo_odds.data.files.columns import expected_type, typed_frame
from mlflow_pseudo_odds.data.files.header import choose_columns
from mlflow_pseudo_odds.data.files.spelling import Spelling
from mlflow_pseudo_odds.data.shuffle import shuffled
from mlflow_pseudo_odds.errors import PseudoOddsError, listing

_BATCH_CELLS = 2_000_000
_BUFFER_BYTES = 1 << 16  # per column; without one, pyarrow loads a whole row group


def read_parquet(
    path: Path, expected: Expected, spelling: Spelling, max_rows: int | None, seed: int
) -> tuple[pd.DataFrame, int | None]:
    """The rows, and the length of the whole table if they are a draw from it."""
    dataset = _open(path, expected)
    index = _index_columns(dataset.schema)
    header = [
        name for name in dataset.schema.names if name in expected.columns or name not in index
    ]
    chosen = {name: header[at] for name, at in choose_columns(header, expected).items()}
    stored = list(chosen.values())
    _check_parts(dataset, stored)
    total = dataset.count_rows()
    if not total:
        raise PseudoOddsError(NO_ROWS)
    if max_rows is None or max_rows >= total:
        table = dataset.to_table(columns=stored)
        return _frame(table, list(chosen), range(total), expected, spelling), None
    rows = shuffled(total, max_rows, seed).copy()  # a view would keep the whole shuffle alive
    return _frame(_draw(dataset, stored, rows), list(chosen), rows, expected, spelling), total


def _open(path: Path, expected: Expected) -> ds.FileSystemDataset:
    dataset = ds.dataset(path, format="parquet", partitioning="hive" if path.is_dir() else None)
    parts = [part.physical_schema for part in dataset.get_fragments()]
    if not parts:
        raise PseudoOddsError("The folder holds no Parquet files. Name the data file itself.")
    # pyarrow would take the first part's types, and make a number of the folder zip=007.
    schema = pa.unify_schemas(parts, promote_options="permissive")
    keys = [
        field.with_type(pa.string()) if expected_type(field.name, expected) == "text" else field
        for field in dataset.schema
        if field.name not in parts[0].names
    ]
    for key in keys:
        schema = schema.append(key)
    partitioning = ds.partitioning(pa.schema(keys), flavor="hive")
    return ds.dataset(path, schema, format="parquet", partitioning=partitioning)


def _check_parts(dataset: ds.FileSystemDataset, columns: list[str]) -> None:
    """pyarrow would fill a column that one part lacks with nulls."""
    keys = dataset.partitioning.schema.names
    for part in dataset.get_fragments():
        held = {*part.physical_schema.names, *keys}
        if absent := [name for name in columns if name not in held]:
            raise PseudoOddsError(
                f"Its part {Path(part.path).name!r} has no column {listing(absent)}. "
                "Rewrite that part, or move it out of the folder."
            )


def _draw(dataset: ds.FileSystemDataset, columns: list[str], rows: NDArray[np.int64]) -> pa.Table:
    ascending = np.sort(rows)
    kept, start = [], 0
    for batch in _batches(dataset, columns):
        first, last = np.searchsorted(ascending, [start, start + batch.num_rows])
        if first < last:
            kept.append(batch.take(ascending[first:last] - start))
        start += batch.num_rows
    schema = pa.schema(map(dataset.schema.field, columns), dataset.schema.metadata)
    table = pa.concat_tables(piece.select(columns).cast(schema) for piece in kept)
    return table.take(np.searchsorted(ascending, rows))


def _batches(dataset: ds.FileSystemDataset, columns: list[str]) -> Iterator[pa.Table]:
    """One batch at a time. The dataset's own scanner reads ahead by whole row groups."""
    batch_size = max(_BATCH_CELLS // max(len(columns), 1), 1)
    for part in dataset.get_fragments():
        keys = ds.get_partition_keys(part.partition_expression)
        stored = [name for name in columns if name in part.physical_schema.names]
        with pq.ParquetFile(part.path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
            for group in range(file.num_row_groups):
                for batch in file.iter_batches(batch_size, [group], stored):
                    table = pa.Table.from_batches([batch])
                    for name in set(columns).difference(stored):
                        key = pa.scalar(keys.get(name), dataset.schema.field(name).type)
                        table = table.append_column(name, pa.repeat(key, batch.num_rows))
                    yield table


def _frame(
    table: pa.Table,
    names: list[str],
    rows: range | NDArray[np.int64],
    expected: Expected,
    spelling: Spelling,
) -> pd.DataFrame:
    """Parquet's own dtypes, but for text where the model wants another type, and decimals."""

    def place(row: int) -> str:
        return f"Row {rows[row] + 1}"

    mistyped = []
    for at, (name, field) in enumerate(zip(names, table.schema, strict=True)):
        cells = table[at]
        if field.type in (pa.string(), pa.large_string()):
            if expected.columns.get(name) not in (None, "text"):
                mistyped.append(Column(name, cells.cast(pa.string()), place, point_is_decimal=True))
            cells = blanked(cells, among(cells, set(spelling.na_values)))
        elif pa.types.is_decimal(field.type):
            cells = cells.cast(pa.string()).cast(pa.float64())  # the direct cast rounds badly
        table = table.set_column(at, field.name, cells)
    if layout := table.schema.pandas_metadata:
        flat = {**layout, "index_columns": [], "column_indexes": []}
        table = table.replace_schema_metadata({"pandas": json.dumps(flat)})
    frame = table.to_pandas(date_as_object=False).set_axis(names, axis="columns")
    for name, values in frame.select_dtypes("category").items():
        markers = [level for level in values.cat.categories if level in spelling.na_values]
        frame[name] = values.cat.remove_categories(markers) if markers else values
    for name, values in typed_frame(mistyped, expected, spelling).items():
        frame[name] = values
    return frame


def _index_columns(schema: pa.Schema) -> list[object]:
    """Where pandas stored its index, which is not an input of the model."""
    return (schema.pandas_metadata or {}).get("index_columns", [])
