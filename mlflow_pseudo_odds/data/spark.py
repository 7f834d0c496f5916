"""Drawing the rows that a job is planned on from a Spark DataFrame."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import DataFrame, functions

from mlflow_pseudo_odds.data import witnesses
from mlflow_pseudo_odds.data.expected import Expected
from mlflow_pseudo_odds.data.files.cells import with_nan
from mlflow_pseudo_odds.data.shuffle import Draw, shuffled
from mlflow_pseudo_odds.data.table import Table

PLANNING_ROWS = 100_000
COLLECTED_CELLS = 10_000_000  # well within the default memory of Spark's driver

cloudpickle.register_pickle_by_value(witnesses)  # to sample, executors need not have this package


def sample(data: DataFrame, expected: Expected, draw: Draw, pdp_rows: int | None) -> Table:
    """A seeded random draw on the driver. Small tables come whole, and in their own order."""
    needed = [name for name in data.columns if name in expected.columns]
    if not expected.keep_others and set(needed).issuperset(expected.required):
        data = data.select(*map(quoted, needed))
    for name in set(draw.weights).intersection(data.columns):
        data = data.where(~data[quoted(name)].eqNullSafe(0))
    total = data.count()
    most = draw.max_rows or max(PLANNING_ROWS, pdp_rows or 0)
    in_full = data if draw.max_rows is None else None
    if total <= most:
        return Table(to_frame(data.toArrow()), spark=in_full)
    if draw.every_value and total * len(data.columns) <= COLLECTED_CELLS:
        rows = data.toArrow().take(shuffled(total, None, draw.seed))  # as pandas' rows would be
        return Table(to_frame(rows), drawn_from=total, extra_rows=total - most, spark=in_full)
    share = min((1.05 * most + 1_000) / total, 1.0)  # enough, but for a vanishing chance
    drawn = data.sample(fraction=share, seed=draw.seed).orderBy(functions.rand(draw.seed + 1))
    rows = drawn.limit(most).toArrow()
    extra = _witnesses(data).cast(rows.schema) if draw.every_value else rows[:0]
    frame = to_frame(pa.concat_tables([rows, extra]))
    return Table(frame, drawn_from=total, extra_rows=len(extra), spark=in_full)


def _witnesses(data: DataFrame) -> pa.Table:
    def reduce(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        if kept := witnesses.witnesses(pa.Table.from_batches([batch]) for batch in batches):
            yield from kept.to_batches()

    by_partition = data.mapInArrow(reduce, data.schema)
    return by_partition.repartition(1).mapInArrow(reduce, data.schema).toArrow()


def to_frame(batch: Any) -> pd.DataFrame:
    frame = batch.to_pandas()
    for name in frame.columns[frame.dtypes == "object"]:
        frame[name] = with_nan(frame[name])
    return frame


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
