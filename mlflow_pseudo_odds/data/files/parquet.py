"""A Parquet file or folder, sampled batch by batch so that it may be larger than memory."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from mlflow_pseudo_odds.data.expected import Expected
from mlflow_pseudo_odds.data.files import layout
from mlflow_pseudo_odds.data.files.cells import Column, Spelling, blanked, typed_frame, with_nan
from mlflow_pseudo_odds.data.shuffle import Draw, shuffled
from mlflow_pseudo_odds.data.table import Table
from mlflow_pseudo_odds.data.witnesses import witnesses
from mlflow_pseudo_odds.errors import PseudoOddsError, listing

_BATCH_CELLS = 2_000_000
_BUFFER_BYTES = 1 << 16  # per column; without one, pyarrow loads a whole row group


def read_parquet(path: Path, expected: Expected, spelling: Spelling, draw: Draw) -> Table:
    dataset = _open(path, expected)
    index = (dataset.schema.pandas_metadata or {}).get("index_columns", [])  # no input of a model
    header = [n for n in dataset.schema.names if n in expected.columns or n not in index]
    chosen = {name: header[at] for name, at in layout.choose_columns(header, expected).items()}
    stored = list(chosen.values())
    expected = expected.of(list(chosen))
    for part in dataset.get_fragments():  # pyarrow would fill a column that one lacks with nulls
        if absent := set(stored) - {
            *part.physical_schema.names,
            *dataset.partitioning.schema.names,
        }:
            raise PseudoOddsError(
                f"Its part {Path(part.path).name!r} has no column {listing(sorted(absent))}. "
                "Rewrite that part, or move it out of the folder."
            )
    total = dataset.count_rows()
    if not total:
        raise PseudoOddsError(layout.NO_ROWS)
    most = draw.max_rows or total
    if most >= total or (draw.every_value and layout.fits(total, len(stored))):
        table = dataset.to_table(columns=stored)
        return Table(_frame(table, list(chosen), range(total), expected, spelling))

    if weights := [chosen[name] for name in draw.weights]:
        total = sum(map(len, _batches(dataset, weights, weights)))
        if not total:
            raise PseudoOddsError(f"Every row has a weight of 0. Check {listing(weights)}.")
    rows = shuffled(total, most, draw.seed).copy()  # a view would keep the whole shuffle alive
    table = _take(_batches(dataset, stored, weights), rows)
    if draw.every_value:
        table = pa.concat_tables([table, witnesses(_batches(dataset, stored, weights))])
    frame = _frame(table.select(stored), list(chosen), table[-1].to_numpy(), expected, spelling)
    return Table(frame, drawn_from=total, extra_rows=len(frame) - len(rows))


def _open(path: Path, expected: Expected) -> ds.FileSystemDataset:
    dataset = ds.dataset(path, format="parquet", partitioning="hive" if path.is_dir() else None)
    parts = [part.physical_schema for part in dataset.get_fragments()]
    if not parts:
        raise PseudoOddsError("The folder holds no Parquet files. Name the data file itself.")
    # pyarrow would take the first part's types, and make a number of the folder zip=007.
    schema = pa.unify_schemas(parts, promote_options="permissive")
    keys = [
        field.with_type(pa.string()) if expected.type_of(field.name) == "text" else field
        for field in dataset.schema
        if field.name not in parts[0].names
    ]
    for key in keys:
        schema = schema.append(key)
    partitioning = ds.partitioning(pa.schema(keys), flavor="hive")
    return ds.dataset(path, schema, format="parquet", partitioning=partitioning)


def _batches(dataset: ds.Dataset, columns: list[str], weights: list[str]) -> Iterator[pa.Table]:
    """The rows that have any weight, with their positions in the file as a last column.

    The dataset's own scanner would read ahead by whole row groups.
    """
    schema = pa.schema(map(dataset.schema.field, columns), dataset.schema.metadata)
    start = 0
    for part in dataset.get_fragments():
        keys = ds.get_partition_keys(part.partition_expression)
        stored = [name for name in columns if name in part.physical_schema.names]
        with pq.ParquetFile(part.path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
            for group in range(file.num_row_groups):
                for batch in file.iter_batches(_BATCH_CELLS // len(columns), [group], stored):
                    cells = [
                        batch[name] if name in stored else pa.repeat(keys.get(name), len(batch))
                        for name in columns
                    ]
                    table = pa.table(cells, columns).cast(schema)
                    table = table.append_column("\0", [np.arange(start, start + len(batch))])
                    start += len(batch)
                    for name in weights:
                        weight = pd.to_numeric(table[name].to_pandas(), errors="coerce")
                        table = table.filter(weight.to_numpy(float, na_value=np.nan) != 0)
                    yield table


def _take(batches: Iterable[pa.Table], rows: np.ndarray) -> pa.Table:
    ascending = np.sort(rows)
    kept, start = [], 0
    for batch in batches:
        first, last = np.searchsorted(ascending, [start, start + len(batch)])
        kept.append(batch.take(ascending[first:last] - start))
        start += len(batch)
    return pa.concat_tables(kept).take(np.searchsorted(ascending, rows))


def _frame(
    table: pa.Table,
    names: list[str],
    rows: range | np.ndarray,
    expected: Expected,
    spelling: Spelling,
) -> pd.DataFrame:
    """Parquet's own dtypes, but for text where the model wants another type, and decimals."""
    mistyped = []
    for at, (name, field) in enumerate(zip(names, table.schema, strict=True)):
        cells = table[at]
        if field.type in (pa.string(), pa.large_string()):
            if expected.type_of(name) not in (None, "text", "code"):
                text = cells.cast(pa.string())
                mistyped.append(Column(name, text, lambda row: f"Row {rows[row] + 1}", decimal="."))
            cells = blanked(cells, spelling.na_values)
        elif pa.types.is_decimal(field.type):
            cells = cells.cast(pa.string()).cast(pa.float64())  # the direct cast rounds badly
        table = table.set_column(at, field.name, cells)
    if stored := table.schema.pandas_metadata:
        flat = {**stored, "index_columns": [], "column_indexes": []}
        table = table.replace_schema_metadata({"pandas": json.dumps(flat)})
    frame = table.to_pandas(date_as_object=False).set_axis(names, axis="columns")
    for name, values in frame.select_dtypes("category").items():
        markers = [level for level in values.cat.categories if level in spelling.na_values]
        frame[name] = values.cat.remove_categories(markers) if markers else values
    for name in frame.columns[frame.dtypes == "object"]:
        frame[name] = with_nan(frame[name])
    for name, values in typed_frame(mistyped, expected, spelling).items():
        frame[name] = values
    return frame
