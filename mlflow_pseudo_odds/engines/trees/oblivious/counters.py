"""The columns that CatBoost makes of its categories, computed from its own export.

A counter looks a combination of levels up in a table of the training targets.
"""

import json
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.engines.blocks import Block
from mlflow_pseudo_odds.engines.interface import Unsupported
from mlflow_pseudo_odds.engines.reading import Reading
from mlflow_pseudo_odds.engines.trees.oblivious.cbm import (
    Combination,
    Counter,
    Counts,
    Export,
    Level,
    exported,
)
from mlflow_pseudo_odds.engines.trees.oblivious.questions import Added

_MULTIPLIER = np.uint64(0x4906BA494954CB65)  # of CatBoost's hash of a combination

Hashes = NDArray[np.int64]  # (category, row)


class CounterReading(Reading):
    def __init__(self, model: Any, export: Export, added: list[Added], example: Block) -> None:
        super().__init__(model, example, in_single=True)
        self._model = model
        self._export = export
        self._added = added
        self._hashes: dict[str, int] = {}

    def matrix(self, rows: Block, positions: Sequence[int]) -> Floats:
        """`positions` end with all the added columns."""
        own = super().matrix(rows, positions[: len(positions) - len(self._added)])
        if not self._added:
            return own
        hashes = self._hashed(rows)

        @cache
        def looked_up(combination: Combination, answers: int) -> Any:
            table, keys = self._export.counts[combination], _combined(combination, answers, hashes)
            places = np.searchsorted(table.hashes, keys).clip(max=len(table.hashes) - 1)
            return table.counts.T[:, places] * (table.hashes[places] == keys)

        def column(added: Added) -> Any:
            if isinstance(added, Level):
                return hashes[added.category] == added.hash
            counter, answers = added
            table = self._export.counts[counter.combination]
            return _value(counter, table, looked_up(counter.combination, answers))

        return np.vstack([own.T, *map(column, self._added)]).T

    def _hashed(self, rows: Block) -> Hashes:
        """CatBoost's hash of each row's levels."""
        categories = self._export.categories
        factorized = [pd.factorize(rows.columns[position]) for position in categories]
        if any((codes < 0).any() for codes, _ in factorized):
            raise Unsupported("a category is missing")
        named = [(codes, list(map(_name, levels))) for codes, levels in factorized]
        if any(name not in self._hashes for _, names in named for name in names):
            from catboost import Pool

            content = exported(self._first_tree, "json", Pool(rows.native, cat_features=categories))
            listed = json.loads(content)["features_info"]["cat_features_hash"]
            self._hashes |= {each["value"]: each["hash"] for each in listed}
        hashes = [np.array([self._hashes[name] for name in names])[codes] for codes, names in named]
        return np.array(hashes).astype(np.int32).astype(np.int64)

    @cached_property
    def _first_tree(self) -> Any:
        """Only an export as JSON tells the hashes, and this one is quick."""
        model = self._model.copy()
        model.shrink(ntree_end=1)
        return model


def _name(level: Any) -> str:
    """As CatBoost spells a level before it hashes it."""
    return str(int(level) if isinstance(level, bool | np.bool_) else level)


def _combined(combination: Combination, answers: int, hashes: Hashes) -> NDArray[np.uint64]:
    parts = [
        *(hashes[category] for category in combination.categories),
        *(np.array([answers >> bit & 1]) for bit in range(len(combination.above))),
        *(hashes[level.category] == level.hash for level in combination.levels),
    ]
    combined = np.zeros(hashes.shape[1], np.uint64)
    for part in parts:
        combined = _MULTIPLIER * (combined + _MULTIPLIER * part.astype(np.uint64))
    return combined


def _value(counter: Counter, table: Counts, counts: Any) -> NDArray[np.float32]:
    """From the rows' `counts` (count, row), in single precision as CatBoost works."""
    border = counter.target_border
    if table.kind == "Counter":
        part, whole = counts[0], np.float32(table.rows)
    elif table.kind == "MeanValue":
        part, whole = counts
    else:
        part = counts[border] if table.kind == "Buckets" else counts[border + 1 :].sum(axis=0)
        whole = counts.sum(axis=0)
    share = (part + counter.prior[0]) / (whole + counter.prior[1])
    return (share + counter.shift) * counter.scale
