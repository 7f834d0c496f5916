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

# A value goes to `children[1]` if it passes the node's test, else to `children[0]`. On a number,
# the test is `value * sign <= threshold`, which missing fails. On levels, a code passes if it is
# marked in the forest's `members`, of which the node has `threshold` from position `levels` on;
# missing passes if `sign` is negative. A leaf is its own child, and tests a spare last column.
NODE = np.dtype(
    [
        ("threshold", "f8"),
        ("children", "u4", 2),
        ("column", "u4"),
        ("levels", "i4"),  # -1 at a split on a number
        ("sign", "f4"),
        ("is_leaf", "?"),
    ],
    align=True,
)
_ON_LEVELS, _LESS, _LESS_OR_EQUAL = 2, 2, 3  # treelite's node type and operators


@dataclass(frozen=True)
class Forest:
    nodes: NDArray[Any]
    members: NDArray[np.bool_]
    leaves: Floats
    """(value, node): one value, or one for each class."""
    roots: NDArray[np.uint32]
    first_output: NDArray[np.uint32]
    """The output that each tree adds its first value to."""
    base: Floats
    postprocessor: str
    as_seen: Callable[[NDArray[Any]], Floats]
    """Gives the values that the library compares with its thresholds."""


class _Fields:
    """treelite's arrays, with all the trees end to end."""

    def __init__(self, imported: Any) -> None:
        self.header = imported.get_header_accessor().get_field
        self.trees = [imported.get_tree_accessor(t).get_field for t in range(imported.num_tree)]
        self.sizes = np.array([len(tree("cleft")) for tree in self.trees])
        self.roots = np.cumsum(self.sizes) - self.sizes

    def __getitem__(self, name: str) -> NDArray[Any]:
        return np.concatenate([tree(name) for tree in self.trees])

    def positions(self, name: str, lengths: NDArray[np.intp]) -> NDArray[np.intp]:
        """A field of positions in each tree's own array of so many entries, in the joined one."""
        return self[name].astype(np.intp) + np.repeat(np.cumsum(lengths) - lengths, self.sizes)

    def lengths(self, name: str) -> NDArray[np.intp]:
        return np.array([len(tree(name)) for tree in self.trees])


def import_forest(model: Any, columns: int) -> Forest:
    fields = _Fields(_treelite_model(model))
    if fields.header("num_target")[0] != 1 or fields.header("num_feature")[0] != columns:
        raise Unsupported("the trees have several targets, or other columns than expected")
    nodes, members = _nodes(fields, columns)
    width, base = fields.header("leaf_vector_shape")[1], fields.header("base_scores").astype(float)
    if width == 1:
        leaves = fields["leaf_value"][None]
    else:
        first = fields.positions("leaf_vector_begin", fields.lengths("leaf_vector"))
        leaves = fields["leaf_vector"][first * nodes["is_leaf"] + np.arange(width)[:, None]]
    if width == 2 and library(model) == "sklearn":  # the second class's share says it all
        leaves, base = leaves[1:], base[1:]
    voters = (
        len(fields.trees) * len(leaves) / len(base)
        if fields.header("average_tree_output")[0]
        else 1
    )
    return Forest(
        nodes=nodes,
        members=members,
        leaves=np.ascontiguousarray(leaves, float) / voters,
        roots=fields.roots.astype(np.uint32),
        first_output=fields.header("class_id").clip(0).astype(np.uint32),
        base=base,
        postprocessor=fields.header("postprocessor"),
        as_seen=_as_seen(model),
    )


def _nodes(fields: _Fields, columns: int) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    kind, operator, missing_left = fields["node_type"], fields["cmp"], fields["default_left"] == 1
    is_leaf, on_levels = kind == 0, np.flatnonzero(kind == _ON_LEVELS)
    if not np.isin(operator[kind == 1], [_LESS, _LESS_OR_EQUAL]).all():
        raise Unsupported("the trees use an unknown comparison")
    highest_left = fields["threshold"].astype(float)
    highest_left = np.where(operator == _LESS, np.nextafter(highest_left, -np.inf), highest_left)
    # Missing fails every test, so where it goes left, the test is for going right.
    lowest_right = np.where(highest_left == np.inf, np.nan, np.nextafter(highest_left, np.inf))
    passes_right = missing_left.copy()

    nodes, members = np.zeros(len(kind), NODE), np.zeros(0, bool)
    nodes["threshold"] = np.where(missing_left, -lowest_right, highest_left)
    nodes["sign"], nodes["levels"] = np.where(missing_left, -1, 1), -1
    if len(on_levels):
        passes_right[on_levels] = fields["category_list_right_child"][on_levels]
        nodes["sign"][on_levels] = np.where((passes_right != missing_left)[on_levels], -1, 1)
        members = _mark_levels(fields, nodes, on_levels)
    left, right = (fields.positions(name, fields.sizes) for name in ("cleft", "cright"))
    children = np.where(passes_right, [left, right], [right, left])
    nodes["children"] = np.where(is_leaf, np.arange(len(kind)), children).T
    nodes["column"], nodes["is_leaf"] = np.where(is_leaf, columns, fields["split_index"]), is_leaf
    return nodes, members


def _mark_levels(
    fields: _Fields, nodes: NDArray[Any], splits: NDArray[np.intp]
) -> NDArray[np.bool_]:
    codes, lengths = fields["category_list"], fields.lengths("category_list")
    begin, end = (fields.positions(f"category_list_{e}", lengths)[splits] for e in ("begin", "end"))
    members = np.zeros((len(splits), int(codes.max(initial=0)) + 1), bool)
    for marks, span in zip(members, map(slice, begin, end), strict=True):
        marks[codes[span]] = True
    nodes["levels"][splits] = members.shape[1] * np.arange(len(splits))
    nodes["threshold"][splits] = members.shape[1]
    return members.ravel()


def _treelite_model(model: Any) -> Any:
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


def _as_seen(model: Any) -> Callable[[NDArray[Any]], Floats]:
    in_double = library(model) == "lightgbm" or (sklearn_name(model) or "").startswith("Hist")
    marker = getattr(model, "missing", None) if library(model) == "xgboost" else None

    def as_seen(values: NDArray[Any]) -> Floats:
        values = values.astype(np.float64 if in_double else np.float32, copy=False)
        if marker is not None and not np.isnan(marker):
            values = np.where(values == marker, np.nan, values)
        return np.ascontiguousarray(values, float)

    return as_seen
