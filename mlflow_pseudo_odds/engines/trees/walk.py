"""What the engine asks of a way to walk an ensemble."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.engines.blocks import Remembering
from mlflow_pseudo_odds.engines.interface import Scores
from mlflow_pseudo_odds.engines.moves import Asked


class Alike(Remembering):
    """The values that some places take in every row. All chunks share what is made of them."""

    def __init__(self, values: dict[int, Floats], ranks: list[Positions], count: int) -> None:
        self.values = values
        self.kinds = np.zeros(count, np.intp)
        """Values that no split tells apart are of one kind. Kinds rise with the values."""
        for own in ranks:
            joint = self.kinds * (np.ptp(own) + 1) + own
            self.kinds = pd.factorize(joint, sort=True)[0]
        self.examples = np.zeros((len(values), self.kinds.max() + 1))
        """(place, kind)"""
        for examples, own_values in zip(self.examples, values.values(), strict=True):
            examples[self.kinds] = own_values


@dataclass(frozen=True)
class Tested:
    """A move as the splits test it."""

    asked: Asked
    alike: Alike
    varied: dict[int, Floats]
    """(row, slot)"""


class Splits(Protocol):
    """An ensemble's. A *place* is a position among the `columns` that it uses."""

    columns: list[int]

    @property
    def codes(self) -> Container[int]:
        """The places whose values have no order."""

    @property
    def recoded(self) -> Iterable[int]:
        """The places whose values `as_tested` may change."""

    def as_tested(self, place: int, values: Floats) -> Floats: ...

    def ranks(self, place: int, values: Floats) -> Positions:
        """Equal for a place's tested values only if no split tells them apart."""

    def first_splits(self) -> tuple[Positions, Floats]:
        """The places and thresholds of the splits on numbers that most rows reach."""


class Walk(Protocol):
    @property
    def splits(self) -> Splits: ...

    def score(self, rows: Floats, moves: Mapping[int, Tested]) -> Scores:
        """`rows` is (row, place), as tested."""
