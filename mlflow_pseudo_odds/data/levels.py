"""Features that have levels: text, categories, booleans, codes and one-hot groups."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.data.columns import Levels, ReadLevels, read_levels
from mlflow_pseudo_odds.data.feature import (
    FEW_ROWS,
    Constant,
    Feature,
    Identifier,
    Request,
    Unexplainable,
    find,
    plain,
)
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.errors import PseudoOddsError, unknown
from mlflow_pseudo_odds.options import limits

_SAMPLE = 50
_MOMENT = re.compile(
    r"(\d{1,4}([-/.])\d\d?\2\d{1,4}|\d\d?[ -][A-Za-z]{3,9}[ -]\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4})"
    r"(,?[ T]\d\d?:\d\d.*)?|\d\d?:\d\d(:[\d.]+)?"
)
_FRACTION = re.compile(r"[-+$€£]?[\d,]*[.,]\d+ ?%?")


@dataclass(frozen=True, kw_only=True)
class LevelFeature(Feature):
    read: ReadLevels
    cell_of: dict[Any, int]
    """The cells of the levels on the grid."""

    def locate(self, frame: pd.DataFrame) -> Positions:
        codes, levels = pd.factorize(self.read(frame))
        cells = [self.cell_of.get(level, -1) for level in levels.tolist()]
        return np.array([*cells, self.points if self.has_missing else -1], np.intp)[codes]


def level_feature(column: Levels, rows: Rows, request: Request) -> LevelFeature:
    levels, columns = column.levels, column.columns
    missing = request.missing_value(column) if columns == [column.name] else None
    if len(columns) == 1 and not request.named and _has_too_many(column, request):
        raise _why_text_is_skipped(column)
    weights = column.totals(rows.weights)[1:]
    chosen, reference = _choose(column, weights, request)
    if len(chosen) + (missing is not None) < 2 or not chosen:
        too_few = f"Fewer than two of its levels have {request.min_rows} rows. Lower min_rows."
        raise Constant(len(levels)) if len(levels) <= 1 else Unexplainable(too_few)

    grid = [levels[position] for position in chosen]
    parts = [_rows_of(rows.frame, columns, column.example[chosen])]
    order = list(range(len(grid)))
    if request.whole is not None:
        others, order = _every_other_level(column, request.whole, grid)
        parts.append(_rows_of(request.whole, columns, np.array(others, np.intp)))
    if missing is not None:
        parts.append(missing.to_frame())
    return LevelFeature(
        name=column.name,
        kind="categorical",
        values=pd.concat(parts, ignore_index=True) if parts[1:] else parts[0],
        points=len(order),
        shown=slice(0, len(grid)),
        grid=[plain(level) for level in grid],
        reference=chosen.index(reference),
        has_missing=missing is not None,
        read=column.read,
        cell_of={level: cell for cell, level in enumerate(grid)},
        order=order,
        implied={cell: request.implied[p] for cell, p in enumerate(chosen) if p in request.implied},
    )


def _has_too_many(column: Levels, request: Request) -> bool:
    """Text of which over half is distinct, or many values of which none recurs enough."""
    if column.is_text and len(column.levels) > column.counts.sum() / 2:
        return True
    return len(column.levels) > request.grid_points and column.counts.max() < request.min_rows


def _why_text_is_skipped(column: Levels) -> Unexplainable:
    """What text with too many values to be levels seems to be."""
    texts = [str(level).strip() for level in column.levels[:: len(column.levels) // _SAMPLE + 1]]
    if np.mean([bool(_MOMENT.fullmatch(text)) for text in texts]) > 0.9:
        return Unexplainable(
            "It holds timestamps as text. To explain it, give the model a column of dates."
        )
    if np.mean([bool(_FRACTION.fullmatch(text)) for text in texts]) > 0.5:
        return Unexplainable(
            "It holds numbers as text. To explain it, give the model a column of numbers."
        )
    has_stock_phrases = np.count_nonzero(column.counts >= FEW_ROWS) >= 3
    if has_stock_phrases or np.mean([_is_prose(text.split()) for text in texts]) > 0.5:
        return Unexplainable("It is free text. Name it in features to compare what recurs in it.")
    if np.mean(column.codes < 0) > 0.5:  # an identifier names every row
        return Unexplainable("Few of its values recur. Name it in features to compare those.")
    return Identifier()


def _is_prose(words: list[str]) -> bool:
    """A person's name or an address has capitals; a sentence has mostly none."""
    return len(words) >= 8 or (len(words) >= 3 and sum(map(str.islower, words)) >= 2)


def _rows_of(frame: pd.DataFrame, columns: list[str], rows: Positions) -> pd.DataFrame:
    if len(columns) > 1:
        return frame[columns].take(rows).reset_index(drop=True)
    column = frame[columns[0]]  # several times quicker, and nearly every feature
    return pd.Series(column.array.take(rows), dtype=column.dtype, copy=False).to_frame(column.name)


def _choose(column: Levels, weights: Floats, request: Request) -> tuple[list[int], int]:
    """The positions of the levels on the grid, and of the reference."""
    by_weight = np.argsort(-weights, kind="stable")
    commonest = by_weight[column.counts[by_weight] >= request.min_rows].tolist()

    def named(level: Any) -> int:
        position = find(level, column.levels)
        if position is None:
            known = [column.levels[p] for p in commonest]
            raise unknown(f"level of {column.name!r}", level, known)
        return position

    if request.grid is not None:
        chosen = {named(level) for level in request.grid}
    else:
        chosen = set(commonest[: request.grid_points])
    if request.reference is not None:
        reference = named(request.reference)
    elif not chosen:
        return [], 0
    elif len(column.levels) == 2:
        reference = min(chosen)
    else:
        reference = max(sorted(chosen), key=lambda p: (p not in request.implied, weights[p]))
    return sorted(chosen | {reference}), reference


def _every_other_level(
    column: Levels, whole: pd.DataFrame, grid: list[Any]
) -> tuple[list[int], list[int]]:
    """A row for each level that is not on the grid, and the order of all the points."""
    every = read_levels(column.name, column.columns, column.read, whole)
    if len(every.levels) > limits.CHECKED_LEVELS:
        raise PseudoOddsError(
            f"{column.name!r} has {len(every.levels):,} levels, and a policy or baseline checks "
            f"every one; the limit is {limits.CHECKED_LEVELS:,}. Leave it out with features."
        )
    cell_of = {level: cell for cell, level in enumerate(grid)}
    pairs = zip(every.levels, every.example, strict=True)
    others = [row for level, row in pairs if level not in cell_of]
    return others, [cell_of.setdefault(level, len(cell_of)) for level in every.levels]
