"""What each level of each tree asks: is a column above a border?

After the rows' own columns come those that CatBoost makes of its categories. A counter may *rest
on* answers about numbers, so it gets a column for each set of those answers: the added columns
then depend on the categories alone.
"""

from collections.abc import Container

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.engines.trees.oblivious.cbm import Counter, Export, Level

Added = Level | tuple[Counter, int]  # a counter goes with the answers that it rests on, as bits

TEST = np.dtype([("place", "u4"), ("border", "f4")])
# Its own test is followed by so many that it rests on. Their answers are added to its place.
QUESTION = np.dtype([("tree", "u4"), ("bit", "u4"), ("test", "u4"), ("rests", "u4")])


class Questions:
    codes: Container[int] = ()

    def __init__(self, export: Export, width: int) -> None:
        self.added: list[Added] = list(export.one_hot)
        # For each split that a level may name, its own test and then those that it rests on.
        splits = [[(n.column, border)] for n in export.numbers for border in n.borders.tolist()]
        splits += [[(width + position, 0.5)] for position in range(len(self.added))]
        for counter, borders in export.counters:
            rests = [(export.numbers[n].column, border) for n, border in counter.combination.above]
            splits += [[(width + len(self.added), border), *rests] for border in borders.tolist()]
            self.added += [(counter, answers) for answers in range(2 ** len(rests))]
        self.tests = np.array([test for split in splits for test in split], TEST)
        own = np.unique(self.tests["place"][self.tests["place"] < width]).tolist()
        self.columns: list[int] = [*own, *range(width, width + len(self.added))]
        self.tests["place"] = np.searchsorted(self.columns, self.tests["place"])
        self._missing_passes = {n.column for n in export.numbers if n.missing_passes}
        self.recoded = range(len(own))

        sizes, depths = np.array([len(split) for split in splits], np.intp), export.depths
        self.levels = np.zeros(len(export.splits), QUESTION)
        self.levels["tree"] = np.repeat(np.arange(len(depths)), depths)
        self.levels["bit"] = _counted(depths)
        self.levels["test"] = (np.cumsum(sizes) - sizes)[export.splits]
        self.levels["rests"] = sizes[export.splits] - 1
        # Every test of every level, by place and then border.
        level_of = np.repeat(np.arange(len(self.levels)), sizes[export.splits])
        asked = self.tests[self.levels["test"][level_of] + _counted(sizes[export.splits])]
        order = np.lexsort([asked["border"], asked["place"]])
        self._level_of, self._borders = level_of[order], asked["border"][order].astype(float)
        self._starts = np.searchsorted(asked["place"][order], np.arange(len(self.columns) + 1))

    def as_tested(self, place: int, values: Floats) -> Floats:
        """Missing lies beyond every border, so that no NaN is left to compare."""
        side = np.inf if self.columns[place] in self._missing_passes else -np.inf
        return np.where(np.isnan(values), side, values)

    def ranks(self, place: int, values: Floats) -> Positions:
        return self.about(place)[1].searchsorted(values)

    def first_splits(self) -> tuple[Positions, Floats]:
        """Every row reaches every split. The outermost borders only set missing apart."""
        tests = self.tests[abs(self.tests["border"]) < np.finfo(np.float32).max]
        return tests["place"].astype(np.intp), tests["border"].astype(float)

    def about(self, place: int) -> tuple[Positions, Floats]:
        """The levels that test a column of numbers, and their rising borders."""
        span = slice(self._starts[place], self._starts[place + 1])
        return self._level_of[span], self._borders[span]


def _counted(sizes: Positions) -> Positions:
    """0, 1, 2... up to each size in turn."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
