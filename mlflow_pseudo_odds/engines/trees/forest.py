"""An ensemble as flat arrays, imported through treelite."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import treelite
from numpy.typing import NDArray

from mlflow_pseudo_odds.engines.interface import Floats, Unsupported
from mlflow_pseudo_odds.models.pipelines import library, sklearn_name

# A row goes left if its value is at most `threshold`. At a split on levels, it goes left if its
# code is marked in the forest's `members`, from position `levels` on; `threshold` is their count.
NODE = np.dtype(
    [
        ("threshold", "f8"),
        ("left", "u4"),
        ("right", "u4"),
        ("column", "i4"),  # -1 at a leaf
        ("levels", "i4"),  # -1 at a split on a number
        ("missing_left", "?"),
    ],
    align=True,
)
_ON_LEVELS, _LESS, _LESS_OR_EQUAL = 2, 2, 3  # treelite's node type and operators


@dataclass(frozen=True)
class Forest:
    nodes: NDArray[Any]
    members: NDArray[np.bool_]
    leaves: Floats
    """(node, value): one value, or a value for each class."""
    roots: NDArray[np.uint32]
    first_output: NDArray[np.uint32]
    """The output that each tree adds its first value to."""
    base: Floats
    postprocessor: str
    as_seen: Callable[[NDArray[Any]], Floats]
    """Gives the values that the library compares with its thresholds."""


def import_forest(model: Any) -> Forest:
    imported = _treelite_model(model)
    header = imported.get_header_accessor().get_field
    if header("num_target")[0] != 1:
        raise Unsupported("the trees have several targets")
    trees = [imported.get_tree_accessor(t).get_field for t in range(imported.num_tree)]

    def field(name: str) -> NDArray[Any]:
        return np.concatenate([tree(name) for tree in trees])

    sizes = np.array([len(tree("cleft")) for tree in trees])
    roots = np.cumsum(sizes) - sizes
    left, right, operator = field("cleft"), field("cright"), field("cmp")
    is_leaf, on_levels = left < 0, field("node_type") == _ON_LEVELS
    if not np.isin(operator[~is_leaf & ~on_levels], [_LESS, _LESS_OR_EQUAL]).all():
        raise Unsupported("the trees use an unknown comparison")
    threshold = field("threshold").astype(float)
    nodes = np.zeros(len(left), NODE)
    nodes["threshold"] = np.where(operator == _LESS, np.nextafter(threshold, -np.inf), threshold)
    nodes["left"], nodes["right"] = left + np.repeat(roots, sizes), right + np.repeat(roots, sizes)
    nodes["column"] = np.where(is_leaf, -1, field("split_index"))
    nodes["missing_left"] = field("default_left")
    nodes["levels"] = -1
    members = _mark_levels(nodes, np.flatnonzero(on_levels), trees, roots)

    width, base = header("leaf_vector_shape")[1], header("base_scores").astype(float)
    leaves = field("leaf_value").astype(float)[:, None]
    if width > 1:
        lengths = np.array([len(tree("leaf_vector")) for tree in trees])
        begin = field("leaf_vector_begin").astype(np.intp) + np.repeat(
            np.cumsum(lengths) - lengths, sizes
        )
        leaves = field("leaf_vector").astype(float)[
            np.where(is_leaf, begin, 0)[:, None] + np.arange(width)
        ]
    if width == 2 and library(model) == "sklearn":  # the second class's share says it all
        leaves, base = leaves[:, 1:], base[1:]
    if header("average_tree_output")[0]:
        leaves = leaves / (len(trees) * leaves.shape[1] / len(base))
    return Forest(
        nodes=nodes,
        members=members,
        leaves=np.ascontiguousarray(leaves),
        roots=roots.astype(np.uint32),
        first_output=header("class_id").clip(0).astype(np.uint32),
        base=base,
        postprocessor=header("postprocessor"),
        as_seen=_as_seen(model),
    )


def _mark_levels(
    nodes: NDArray[Any], splits: NDArray[np.intp], trees: list[Any], roots: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """Rewrite the splits on levels so that the listed ones go left, and tabulate those."""
    tables, size = [np.zeros(0, bool)], 0
    owners = np.searchsorted(roots, splits, side="right") - 1
    for owner in np.unique(owners):
        tree, own = trees[owner], splits[owners == owner]
        local, codes = own - roots[owner], tree("category_list")
        begin, end = tree("category_list_begin")[local], tree("category_list_end")[local]
        count = int(codes.max(initial=0)) + 1
        table = np.zeros((len(own), count), bool)
        for row, span in enumerate(map(slice, begin, end)):
            table[row, codes[span]] = True
        nodes["levels"][own], nodes["threshold"][own] = size + count * np.arange(len(own)), count
        swapped = own[tree("category_list_right_child")[local] == 1]
        nodes["left"][swapped], nodes["right"][swapped] = (
            nodes["right"][swapped],
            nodes["left"][swapped],
        )
        nodes["missing_left"][swapped] ^= True
        tables.append(table.ravel())
        size += table.size
    return np.concatenate(tables)


def _treelite_model(model: Any) -> Any:
    if library(model) == "lightgbm":
        return treelite.frontend.from_lightgbm(getattr(model, "booster_", model))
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


def _as_seen(model: Any) -> Callable[[NDArray[Any]], Floats]:
    in_double = library(model) == "lightgbm" or (sklearn_name(model) or "").startswith("Hist")
    marker = getattr(model, "missing", None) if library(model) == "xgboost" else None

    def as_seen(values: NDArray[Any]) -> Floats:
        values = values.astype(np.float64 if in_double else np.float32, copy=False)
        if marker is not None and not np.isnan(marker):
            values = np.where(values == marker, np.nan, values)
        return np.ascontiguousarray(values, float)

    return as_seen
