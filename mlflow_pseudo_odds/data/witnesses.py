"""A few rows that show a policy what a table too large to load holds beyond its sample."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from mlflow_pseudo_odds.options.limits import CHECKED_LEVELS

_END_VALUES = 20


def witnesses(batches: Iterable[pa.Table]) -> pa.Table | None:
    """Rows that hold, for each column, a gap, the values at each end, and every level.

    Of a column with too many levels they hold one too many, so that it is still refused. The
    witnesses of several parts' witnesses are those of the whole.
    """
    kept = None
    for batch in batches:
        table = batch if kept is None else pa.concat_tables([kept, batch])
        rows = [np.empty(0, int)]
        for cells in table.columns:
            if not pa.types.is_nested(cells.type):
                distinct = cells.to_pandas().drop_duplicates()
                ends = distinct.sort_values(na_position="last").index
                rows += [distinct.index[: CHECKED_LEVELS + 2], ends[:_END_VALUES]]
                rows.append(ends[-_END_VALUES:])
        kept = table.take(np.unique(np.concatenate(rows)))
    return kept
