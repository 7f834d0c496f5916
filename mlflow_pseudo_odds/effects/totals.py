"""What the accumulate phase leaves: moments by feature and statistic, and a few single rows."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.effects.moments import Moments
from mlflow_pseudo_odds.prepare.plan import EVERYONE


class Key(NamedTuple):
    feature: int
    statistic: str
    group: int = EVERYONE


ALL_ROWS, GROUP_SIZES = Key(-1, "rows"), Key(-1, "groups")  # of no one feature


@dataclass
class Totals:
    every_row: dict[Key, Moments] = field(default_factory=dict)
    pdp_rows: dict[Key, Moments] = field(default_factory=dict)
    first_rows: dict[Key, list[Floats]] = field(default_factory=dict)
    """What is kept of single rows, as (class, row, cell) for each chunk."""
    log_odds: list[Floats] = field(default_factory=list)
    """Of the unchanged PDP rows, as (class, row) for each chunk."""

    def add(self, other: "Totals") -> None:
        for own, new in ((self.every_row, other.every_row), (self.pdp_rows, other.pdp_rows)):
            own.update({key: own[key] + more if key in own else more for key, more in new.items()})
        for key, kept in other.first_rows.items():
            self.first_rows.setdefault(key, []).extend(kept)
        self.log_odds.extend(other.log_odds)

    def get(self, feature: int, statistic: str, group: int = EVERYONE) -> Moments | None:
        key = Key(feature, statistic, group)
        return self.every_row.get(key) or self.pdp_rows.get(key)

    def __getitem__(self, key: tuple[int, str]) -> Moments:
        return self.every_row.get(Key(*key)) or self.pdp_rows[Key(*key)]

    def kept(self, feature: int, statistic: str) -> Floats:
        return np.concatenate(self.first_rows[Key(feature, statistic)], axis=1)
