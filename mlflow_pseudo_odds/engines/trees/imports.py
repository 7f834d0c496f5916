"""The trees of scikit-learn, XGBoost and LightGBM. The boosters come through treelite."""

import json
import struct
from collections import defaultdict
from typing import Any

import numpy as np

from mlflow_pseudo_odds.engines.interface import Unsupported
from mlflow_pseudo_odds.engines.trees import plain_trees
from mlflow_pseudo_odds.engines.trees.nodes import LevelSplits, Trees
from mlflow_pseudo_odds.models.pipelines import library

_ON_NUMBER, _ON_LEVELS = 1, 2  # treelite's kinds of node
_LESS, _LESS_OR_EQUAL = 2, 3  # and its operators
# Version 4 of treelite's serialization format. "f" is the model's own kind of float.
_FLOATS = {2: "f4", 3: "f8"}
_TREE_FIELDS = {
    "kind": "i1",
    "left": "i4",
    "right": "i4",
    "column": "i4",
    "missing_left": "?",
    "leaf": "f",
    "threshold": "f",
    "operator": "i1",
    "levels_go_right": "?",
    "leaf_vector": "f",
    "leaf_vector_begin": "u8",
    "leaf_vector_end": "u8",
    "levels": "u4",
    "levels_begin": "u8",
    "levels_end": "u8",
    "rows": "u8",
    "has_rows": "?",
    "hessian": "f8",
    "has_hessian": "?",
    "gain": "f8",
    "has_gain": "?",
}


def import_trees(model: Any) -> Trees:
    if trees := plain_trees(model):
        return _mean_of(trees, model)
    return _from_treelite(_Serialized(_treelite_model(model).serialize_bytes()))


def _mean_of(estimators: list[Any], model: Any) -> Trees:
    if getattr(model, "n_outputs_", 1) != 1:
        raise Unsupported("the trees have several targets")
    trees = [estimator.tree_ for estimator in estimators]
    columns = [tree.feature for tree in trees]
    if hasattr(model, "estimators_features_"):  # bagging gives each tree its own columns
        own = model.estimators_features_
        columns = [
            given.take(column, mode="clip") for given, column in zip(own, columns, strict=True)
        ]
    leaves = np.concatenate([tree.value[:, 0] for tree in trees]).T / len(trees)
    leaves = leaves[1:] if len(leaves) == 2 else leaves  # the second class's share says it all

    def field(name: str) -> Any:
        return np.concatenate([getattr(tree, name) for tree in trees])

    return Trees(
        sizes=np.array([tree.node_count for tree in trees]),
        children=np.array([field("children_left"), field("children_right")]),
        column=np.concatenate(columns),
        highest_left=field("threshold"),
        missing_left=field("missing_go_to_left") == 1,
        leaves=leaves,
        first_output=np.zeros(len(trees), np.intp),
        base=np.zeros(len(leaves)),
    )


class _Serialized:
    """treelite's arrays, read from its bytes: its accessors take a call for each tree's field."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._at = 0
        version, _, _, floats, _, count, _, _, self.averages, targets = self._scalars("<3i2BQiB?i")
        if version != 4 or targets != 1:
            raise Unsupported("the trees have several targets, or an unknown format")
        _, leaf_shape, _, self.first_output = (self._array("i4") for _ in range(4))
        self.leaf_width = int(leaf_shape[1])
        self._array("u1")
        self._scalars("<2f")
        self.base = self._array("f8")
        self._array("u1")
        self._scalars("<i")
        self._dtypes = {
            n: np.dtype(_FLOATS[floats] if d == "f" else d) for n, d in _TREE_FIELDS.items()
        }
        self._parts = self._trees(count)
        if self._at != len(content):
            raise Unsupported("the trees have an unknown format")
        self.sizes = self._lengths("kind")

    def __getitem__(self, name: str) -> Any:
        return np.frombuffer(b"".join(self._parts[name]), self._dtypes[name])

    def begins(self, name: str) -> Any:
        """Where each node's entries begin in a field that is joined over the trees."""
        lengths = self._lengths(name)
        before = np.repeat(np.cumsum(lengths) - lengths, self.sizes)
        return self[f"{name}_begin"].astype(np.intp) + before

    def _lengths(self, name: str) -> Any:
        return np.array([len(part) for part in self._parts[name]]) // self._dtypes[name].itemsize

    def _trees(self, count: int) -> dict[str, list[bytes]]:
        parts: dict[str, list[bytes]] = defaultdict(list)
        fields = [(parts[name].append, dtype.itemsize) for name, dtype in self._dtypes.items()]
        length = struct.Struct("<Q").unpack_from
        at = self._at
        for _ in range(count):
            at += 5  # the number of nodes, and whether any splits on levels
            for append, size in fields:
                end = at + 8 + size * length(self._content, at)[0]
                append(self._content[at + 8 : end])
                at = end
            at += 8  # room for fields of later versions
        self._at = at
        return parts

    def _scalars(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(layout, self._content, self._at)
        self._at += struct.calcsize(layout)
        return values

    def _array(self, dtype: str) -> Any:
        (length,) = self._scalars("<Q")
        array = np.frombuffer(self._content, dtype, length, self._at)
        self._at += array.nbytes
        return array


def _from_treelite(fields: _Serialized) -> Trees:
    kind, operator = fields["kind"], fields["operator"]
    if not np.isin(operator[kind == _ON_NUMBER], [_LESS, _LESS_OR_EQUAL]).all():
        raise Unsupported("the trees use an unknown comparison")
    threshold = fields["threshold"].astype(float)
    leaves = fields["leaf"][None]
    if fields.leaf_width > 1:
        first = fields.begins("leaf_vector") * (kind == 0)
        leaves = fields["leaf_vector"][first + np.arange(fields.leaf_width)[:, None]]
    voters = len(fields.sizes) * len(leaves) / len(fields.base) if fields.averages else 1
    return Trees(
        sizes=fields.sizes,
        children=np.array([fields["left"], fields["right"]], np.intp),
        column=fields["column"],
        highest_left=np.where(operator == _LESS, np.nextafter(threshold, -np.inf), threshold),
        missing_left=fields["missing_left"],
        leaves=leaves.astype(float) / voters,
        first_output=fields.first_output.clip(0),
        base=fields.base,
        on_levels=_level_splits(fields) if (kind == _ON_LEVELS).any() else None,
    )


def _level_splits(fields: _Serialized) -> LevelSplits:
    nodes = np.flatnonzero(fields["kind"] == _ON_LEVELS)
    counts = (fields["levels_end"] - fields["levels_begin"])[nodes].astype(np.intp)
    shifts = fields.begins("levels")[nodes] - (np.cumsum(counts) - counts)
    codes = fields["levels"][np.repeat(shifts, counts) + np.arange(counts.sum())]
    return LevelSplits(nodes, fields["levels_go_right"][nodes], counts, codes.astype(np.intp))


def _treelite_model(model: Any) -> Any:
    import treelite

    if library(model) == "lightgbm":
        booster = getattr(model, "booster_", model)
        # treelite imports these, but scores some rows wrongly: too few for a probe to be sure.
        for setting in ("zero_as_missing", "linear_tree"):
            if booster.params.get(setting):
                raise Unsupported(f"the tree engine does not take LightGBM's {setting}")
        return treelite.frontend.from_lightgbm(booster)
    if library(model) == "sklearn":
        return treelite.sklearn.import_model(model)
    booster = model
    if hasattr(model, "get_booster"):  # an estimator stops at its best round; a booster does not
        booster = model.get_booster()
        if (best := booster.attr("best_iteration")) is not None:
            booster = booster[: int(best) + 1]
    if "c" not in (booster.feature_types or []):
        return treelite.frontend.from_xgboost(booster)
    # treelite refuses the stored levels. The rows arrive as their training codes anyway.
    content = json.loads(booster.save_raw("json"))
    content["learner"]["gradient_booster"]["model"].pop("cats", None)
    return treelite.frontend.from_xgboost_json(json.dumps(content))
