"""An ensemble as the flat arrays that the walk reads."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mlflow_pseudo_odds.arrays import Floats, Mask, Positions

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


@dataclass(frozen=True)
class LevelSplits:
    nodes: Positions
    go_right: Mask
    """Whether each one's listed levels go right."""
    counts: Positions
    codes: Positions
    """So many for each, end to end."""


@dataclass(frozen=True)
class Trees:
    """What an importer gives: a value for each node, with all the trees end to end."""

    sizes: Positions
    children: Positions
    """(left or right, node): positions in the node's own tree. Negative at a leaf."""
    column: Positions
    highest_left: Floats
    missing_left: Mask
    leaves: Floats
    """(value, node): one value, or one for each class."""
    first_output: Positions
    """The output that each tree adds its first value to."""
    base: Floats
    on_levels: LevelSplits | None = None


class Forest:
    """Keeps only the columns and the codes that the trees use, numbered anew."""

    def __init__(self, trees: Trees) -> None:
        self.roots = (np.cumsum(trees.sizes) - trees.sizes).astype(np.uint32)
        self.largest_tree = int(trees.sizes.max())
        self.leaves = np.ascontiguousarray(trees.leaves, float)
        self.first_output = trees.first_output.astype(np.uint32)
        self.base = np.asarray(trees.base, float)
        is_leaf = trees.children[0] < 0
        is_used = np.bincount(trees.column[~is_leaf], minlength=1) > 0
        self.columns: list[int] = np.flatnonzero(is_used).tolist()
        self.nodes = nodes = np.zeros(len(is_leaf), NODE)
        places = (np.cumsum(is_used) - 1).take(trees.column, mode="clip")
        nodes["column"] = np.where(is_leaf, len(self.columns), places)
        nodes["is_leaf"] = is_leaf
        # Missing fails every test, so where it goes left, the test is for going right.
        highest = np.asarray(trees.highest_left, float)
        lowest_right = np.where(highest == np.inf, np.nan, np.nextafter(highest, np.inf))
        nodes["threshold"] = np.where(trees.missing_left, -lowest_right, highest)
        nodes["sign"] = np.where(trees.missing_left, -1, 1)
        nodes["levels"] = -1
        passes_right = trees.missing_left.copy()
        self.members = np.zeros(0, bool)
        self.codes: dict[int, Positions] = {}
        if (splits := trees.on_levels) is not None:
            passes_right[splits.nodes] = splits.go_right
            self._mark_levels(splits, trees.missing_left[splits.nodes])
        left, right = trees.children + np.repeat(self.roots, trees.sizes)
        own = np.arange(len(is_leaf))
        nodes["children"][:, 0] = np.where(is_leaf, own, np.where(passes_right, left, right))
        nodes["children"][:, 1] = np.where(is_leaf, own, np.where(passes_right, right, left))

    @property
    def recoded(self) -> list[int]:
        return list(self.codes)

    def as_tested(self, place: int, values: Floats) -> Floats:
        """A column's values, with codes in their new numbers: -1 for one that no node lists."""
        if (codes := self.codes.get(place)) is None:
            return values
        ranks = np.searchsorted(codes, np.floor(values))
        is_listed = codes.take(ranks, mode="clip") == np.floor(values)
        return np.where(np.isnan(values), np.nan, np.where(is_listed, ranks, -1))

    def ranks(self, place: int, values: Floats) -> Positions:
        """Equal for a column's tested values only if no node tells them apart. Missing is -2."""
        ranks = values if place in self.codes else np.searchsorted(self._cuts[place], values)
        return np.where(np.isnan(values), -2, ranks).astype(np.intp)

    def first_splits(self) -> tuple[Positions, Floats]:
        children = self.nodes["children"]
        first = children[self.roots].ravel()
        nodes = self.nodes.take(np.concatenate([self.roots, first, children[first].ravel()]))
        nodes = nodes[~nodes["is_leaf"] & (nodes["levels"] < 0) & np.isfinite(thresholds(nodes))]
        return nodes["column"].astype(np.intp), thresholds(nodes)

    @cached_property
    def test_of(self) -> Positions:
        """Each node's number among the distinct tests. -1 at a leaf."""
        inner = np.flatnonzero(~self.nodes["is_leaf"])
        nodes = self.nodes.take(inner)
        # A node's own mark of levels says all; a threshold needs its column and its sign.
        numbers = pd.factorize(nodes["threshold"], use_na_sentinel=False)[0]
        keys = (numbers * len(self.columns) + nodes["column"]) * 2 + (nodes["sign"] < 0)
        test_of = np.full(len(self.nodes), -1)
        test_of[inner] = pd.factorize(np.where(nodes["levels"] < 0, keys, -1 - nodes["levels"]))[0]
        return test_of

    @cached_property
    def tests(self) -> NDArray[Any]:
        """A node for each distinct test."""
        examples = np.zeros(self.test_of.max() + 2, np.intp)
        examples[self.test_of] = np.arange(len(self.nodes))
        return self.nodes.take(examples[:-1])

    @cached_property
    def _cuts(self) -> list[Floats]:
        """Each column's thresholds, rising."""
        tests = self.tests.take(np.argsort(self.tests["column"]))
        ends = np.searchsorted(tests["column"], np.arange(1, len(self.columns)))
        return [np.sort(part) for part in np.split(thresholds(tests), ends)]

    def _mark_levels(self, splits: LevelSplits, missing_left: Mask) -> None:
        places = self.nodes["column"][splits.nodes]
        of_code, ranks = np.repeat(places, splits.counts), np.zeros(len(splits.codes), np.intp)
        widths = np.zeros(len(places), np.intp)
        for place in np.unique(places).tolist():
            own = of_code == place
            self.codes[place] = np.union1d(splits.codes[own], [0])
            ranks[own] = np.searchsorted(self.codes[place], splits.codes[own])
            widths[places == place] = len(self.codes[place])
        starts = np.cumsum(widths) - widths
        self.members = np.zeros(widths.sum(), bool)
        self.members[np.repeat(starts, splits.counts) + ranks] = True
        self.nodes["levels"][splits.nodes] = starts
        self.nodes["threshold"][splits.nodes] = widths
        self.nodes["sign"][splits.nodes] = np.where(splits.go_right != missing_left, -1, 1)


def thresholds(nodes: NDArray[Any]) -> Floats:
    """The highest value that goes left at nodes which split on numbers."""
    below = np.nextafter(-nodes["threshold"], -np.inf)
    return np.where(nodes["sign"] < 0, below, nodes["threshold"])
