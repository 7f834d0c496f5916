"""Features that have levels: text, categories, booleans, codes and one-hot groups."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mlflow_pseudo_odds.data.feature import (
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

# Gives each row's level. For a one-hot group, that is the name of the column that is 1.
ReadLevels = Callable[[pd.DataFrame], pd.Series]


@dataclass(frozen=True, kw_only=True)
class LevelFeature(Feature):
    read: ReadLevels
    cell_of: dict[Any, int]
    """The cells of the levels on the grid."""
    ordered: bool
    """Whether rising along the levels means anything."""

    def locate(self, frame: pd.DataFrame) -> NDArray[np.intp]:
        codes, levels = pd.factorize(self.read(frame))
        cells = [self.cell_of.get(level, -1) for level in levels.tolist()]
        return np.array([*cells, self.points if self.has_missing else -1], np.intp)[codes]


def level_feature(
    name: str, columns: list[str], read: ReadLevels, rows: Rows, request: Request
) -> LevelFeature:
    column = read(rows.frame)
    codes, levels, example = _sorted_levels(column)
    present, missing = codes >= 0, request.missing_value(rows.frame, columns[0])
    is_text = any(isinstance(level, str) for level in levels)
    if is_text and len(columns) == 1 and not request.named and len(levels) > present.sum() / 2:
        raise Identifier("over half of its values are distinct")
    weights = np.bincount(codes[present], rows.weights[present], len(levels))
    chosen, reference = _choose(name, levels, weights, np.bincount(codes[present]), request)
    if len(chosen) + bool(len(missing)) < 2 or not chosen:
        too_few = f"Fewer than two of its levels have {request.min_rows} rows. Lower min_rows."
        raise Constant(len(levels)) if len(levels) <= 1 else Unexplainable(too_few)

    grid = [levels[position] for position in chosen]
    parts, order = [rows.frame[columns].take(example[chosen])], list(range(len(grid)))
    if request.whole is not None:
        others, order = _every_other_level(name, read(request.whole), grid)
        parts.append(request.whole[columns].take(others))
    if len(missing):
        parts.append(missing.to_frame())
    return LevelFeature(
        name=name,
        kind="categorical",
        values=pd.concat(parts, ignore_index=True) if len(parts) > 1 else parts[0],
        points=len(order),
        shown=slice(0, len(grid)),
        grid=[plain(level) for level in grid],
        reference=chosen.index(reference),
        has_missing=bool(len(missing)),
        read=read,
        cell_of={level: cell for cell, level in enumerate(grid)},
        ordered=getattr(column.dtype, "ordered", not is_text) or len(order) == 2,
        order=order,
    )


def _sorted_levels(column: pd.Series) -> tuple[NDArray[np.intp], list[Any], NDArray[np.intp]]:
    """Each row's code (-1 for missing), the levels in order, and a row that holds each."""
    codes, levels = pd.factorize(column, sort=True)  # a category keeps its own order
    example = np.empty(len(levels) + 1, np.intp)
    example[codes] = np.arange(len(codes))
    return codes, levels.tolist(), example[:-1]


def _choose(
    name: str,
    levels: list[Any],
    weights: NDArray[Any],
    rows: NDArray[np.intp],
    request: Request,
) -> tuple[list[int], int]:
    """The positions of the levels on the grid, and of the reference."""
    commonest = [int(p) for p in np.argsort(-weights, kind="stable") if rows[p] >= request.min_rows]

    def named(level: Any) -> int:
        position = find(level, levels)
        if position is None:
            raise unknown(f"level of {name!r}", level, [levels[p] for p in commonest])
        return position

    if request.grid is not None:
        chosen = {named(level) for level in request.grid}
    else:
        chosen = set(commonest[: request.grid_points])
    if request.reference is not None:
        reference = named(request.reference)
    elif not chosen:
        return [], 0
    else:
        reference = (
            min(chosen) if len(levels) == 2 else max(sorted(chosen), key=lambda p: weights[p])
        )
    return sorted(chosen | {reference}), reference


def _every_other_level(
    name: str, column: pd.Series, grid: list[Any]
) -> tuple[list[int], list[int]]:
    """A row for each level that is not on the grid, and the order of all the points."""
    _, levels, example = _sorted_levels(column)
    if len(levels) > limits.CHECKED_LEVELS:
        raise PseudoOddsError(
            f"{name!r} has {len(levels):,} levels, and a policy or baseline checks every one; the "
            f"limit is {limits.CHECKED_LEVELS:,}. Leave it out with features."
        )
    cell_of = {level: cell for cell, level in enumerate(grid)}
    others = [row for level, row in zip(levels, example, strict=True) if level not in cell_of]
    return others, [cell_of.setdefault(level, len(cell_of)) for level in levels]
