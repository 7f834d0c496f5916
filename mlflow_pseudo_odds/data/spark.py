"""Drawing the rows that a job is planned on from a Spark DataFrame."""

from typing import Any

import pandas as pd
from pyspark.sql import DataFrame, functions

from mlflow_pseudo_odds.data.table import Table
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.options import Options

PLANNING_ROWS = 100_000


def sample(data: DataFrame, y: Any, options: Options) -> Table:
    """A seeded random draw on the driver. Small tables come whole, and in their own order."""
    for name, given in (("y", y), ("sample_weights", options.sample_weights)):
        if given is not None and not isinstance(given, str):
            raise PseudoOddsError(f"With a Spark DataFrame, {name} must be the name of a column.")
    if options.sample_weights in data.columns:
        data = data.where(~data[quoted(options.sample_weights)].eqNullSafe(0))
    total, most = data.count(), options.max_rows or max(PLANNING_ROWS, options.pdp_rows or 0)
    in_full = data if options.max_rows is None else None
    if total <= most:
        return Table(to_frame(data.toArrow()), spark=in_full)
    share = min((1.05 * most + 1_000) / total, 1.0)  # enough, but for a vanishing chance
    drawn = data.sample(fraction=share, seed=options.seed).orderBy(functions.rand(options.seed + 1))
    return Table(to_frame(drawn.limit(most).toArrow()), drawn_from=total, spark=in_full)


def to_frame(batch: Any) -> pd.DataFrame:
    frame = batch.to_pandas()
    for name in frame.columns[frame.dtypes == "object"]:  # models know NaN for missing, not None
        frame[name] = frame[name].where(frame[name].notna(), float("nan"))
    return frame


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
