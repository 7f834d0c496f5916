"""The columns that CatBoost makes of its categories, computed from its own export.

A counter looks a combination of levels up in a table of the training targets. The combination may
include answers to questions about numbers, so a counter gets a column for each set of answers:
the columns then depend on the levels alone.
"""

import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic_core import from_json

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.engines.blocks import Block
from mlflow_pseudo_odds.engines.interface import Unsupported
from mlflow_pseudo_odds.engines.reading import Reading

_MULTIPLIER = np.uint64(0x4906BA494954CB65)  # of CatBoost's hash of a combination

Hashes = NDArray[np.int64]


class Question(NamedTuple):
    """Is the column above the border?"""

    column: int
    border: float
    rests_on: tuple["Question", ...] = ()
    """The answers to these, as bits, are added to `column`."""


def exported(model: Any, pool: Any = None) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json", pool=pool)
        return from_json(path.read_bytes())  # several times as fast as `json` on numbers


class CounterReading(Reading):
    """After the rows' own columns come one for each one-hot level, then the counters'."""

    def __init__(self, model: Any, content: dict[str, Any], example: Block) -> None:
        super().__init__(model, example, in_single=True)
        info = content["features_info"]
        if info.get("text_features") or info.get("embedding_features"):
            raise Unsupported("the tree engine does not take CatBoost's texts or embeddings")
        floats = info.get("float_features", [])
        self._model = model
        self._width = example.width
        self._floats = [each["flat_feature_index"] for each in floats]
        self.missing_right = [
            each["flat_feature_index"] for each in floats if each["nan_value_treatment"] == "AsTrue"
        ]
        categories = info.get("categorical_features", [])
        self._categories = [each["flat_feature_index"] for each in categories]
        self._tables = {name: _Table(each) for name, each in content.get("ctr_data", {}).items()}
        self._hashes: dict[str, int] = {}
        # The export numbers its splits: those of numbers, of one-hot levels, then of counters.
        self._questions = [
            Question(each["flat_feature_index"], border)
            for each in floats
            for border in each["borders"] or []
        ]
        self._added: list[tuple[Any, Any]] = []
        for position, each in enumerate(categories):
            for value in each.get("values", []):
                self._questions.append(Question(self._width + len(self._added), 0.5))
                self._added.append((None, {"cat_feature_index": position, "value": value}))
        for counter in info.get("ctrs", []):
            rests_on = tuple(
                Question(self._floats[each["float_feature_index"]], _single(each["border"]))
                for each in counter["elements"]
                if each["combination_element"] == "float_feature"
            )
            column = self._width + len(self._added)
            self._questions += [Question(column, b, rests_on) for b in counter["borders"]]
            self._added += [(counter, answers) for answers in range(2 ** len(rests_on))]

    def question(self, split: dict[str, Any]) -> Question:
        question = self._questions[split["split_index"]]
        return question._replace(border=_single(question.border))

    def matrix(self, rows: Block, positions: Sequence[int]) -> Floats:
        """`positions` rise."""
        own = [position for position in positions if position < self._width]
        matrix = np.empty((rows.count, len(positions)))
        matrix[:, : len(own)] = super().matrix(rows, own)
        hashes = self._hashed(rows) if len(own) < len(positions) else []
        for place in range(len(own), len(positions)):
            counter, which = self._added[positions[place] - self._width]
            if counter is None:
                matrix[:, place] = _is_level(which, hashes)
            else:
                table = self._tables[counter["identifier"]]
                matrix[:, place] = table.values(counter, _combined(counter, which, hashes))
        return matrix

    def _hashed(self, rows: Block) -> list[Hashes]:
        """For each category column, CatBoost's hash of each row's level."""
        factorized = [pd.factorize(rows.columns[position]) for position in self._categories]
        if any((codes < 0).any() for codes, _ in factorized):
            raise Unsupported("a category is missing")
        if any(str(level) not in self._hashes for _, levels in factorized for level in levels):
            from catboost import Pool

            pool = Pool(rows.native, cat_features=self._categories)
            listed = exported(self._first_tree, pool)["features_info"]["cat_features_hash"]
            self._hashes |= {each["value"]: each["hash"] for each in listed}
        return [
            np.array([self._hashes[str(level)] for level in levels])
            .astype(np.int32)[codes]
            .astype(np.int64)
            for codes, levels in factorized
        ]

    @cached_property
    def _first_tree(self) -> Any:
        """Only an export tells the hashes, and this one is quick."""
        model = self._model.copy()
        model.shrink(ntree_end=1)
        return model


def _single(value: float) -> float:
    return float(np.float32(value))


def _is_level(element: dict[str, Any], hashes: list[Hashes]) -> Any:
    return hashes[element["cat_feature_index"]] == element["value"]


def _combined(counter: dict[str, Any], answers: int, hashes: list[Hashes]) -> NDArray[np.uint64]:
    combined = np.zeros(len(hashes[0]), np.uint64)
    for element in counter["elements"]:
        if element["combination_element"] == "cat_feature_value":
            part = hashes[element["cat_feature_index"]]
        elif element["combination_element"] == "float_feature":
            part = np.array([answers & 1])
            answers >>= 1
        else:
            part = _is_level(element, hashes)
        combined = _MULTIPLIER * (combined + _MULTIPLIER * part.astype(np.uint64))
    return combined


class _Table:
    """The training rows' counts, by the hash of a combination."""

    def __init__(self, content: dict[str, Any]) -> None:
        cells = np.array(content["hash_map"], object).reshape(-1, content["hash_stride"])
        keys = np.array([int(key) for key in cells[:, 0]], np.uint64)
        order = np.argsort(keys)
        self._keys = keys[order]
        self._counts = cells[order, 1:].astype(np.float32)
        self._rows = content["counter_denominator"]

    def values(self, counter: dict[str, Any], keys: NDArray[np.uint64]) -> NDArray[np.float32]:
        places = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        counts = self._counts[places] * (self._keys[places] == keys)[:, None]
        kind, border = counter["ctr_type"], counter["target_border_idx"]
        if kind in ("Counter", "FeatureFreq"):
            part, whole = counts[:, 0], np.float32(self._rows)
        elif kind.endswith("MeanValue"):
            part, whole = counts.T
        else:
            part = counts[:, border] if kind == "Buckets" else counts[:, border + 1 :].sum(axis=1)
            whole = counts.sum(axis=1)
        share = (part + counter["prior_numerator"]) / (whole + counter["prior_denomerator"])
        return (share + counter["shift"]) * counter["scale"]
