"""What the accumulate phase leaves: moments by feature and statistic, and a few single rows."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.effects.moments import Moments
from mlflow_pseudo_odds.prepare.plan import EVERYONE


class Key(NamedTuple):
    feature: int
    statistic: str
    group: int = EVERYONE


NO_FEATURE = -1
ALL_ROWS = Key(NO_FEATURE, "rows")
GROUP_SIZES = Key(NO_FEATURE, "groups")


@dataclass
class Totals:
    every_row: dict[Key, Moments] = field(default_factory=dict)
    pdp_rows: dict[Key, Moments] = field(default_factory=dict)
    first_rows: dict[Key, list[Floats]] = field(default_factory=dict)
    """What is kept of single rows, as (class, row, ...) for each chunk."""

    def add(self, other: "Totals") -> None:
        for own, new in ((self.every_row, other.every_row), (self.pdp_rows, other.pdp_rows)):
            own.update({key: own[key] + more if key in own else more for key, more in new.items()})
        for key, kept in other.first_rows.items():
            self.first_rows.setdefault(key, []).extend(kept)

    def with_features(self, positions: list[int], again: "Totals") -> "Totals":
        """With the features at `positions` replaced by those of `again`, in that order."""

        def merged(own: dict[Key, Any], new: dict[Key, Any]) -> dict[Key, Any]:
            return {key: value for key, value in own.items() if key.feature not in positions} | {
                key._replace(feature=positions[key.feature]): value
                for key, value in new.items()
                if key.feature != NO_FEATURE
            }

        return Totals(
            merged(self.every_row, again.every_row),
            merged(self.pdp_rows, again.pdp_rows),
            merged(self.first_rows, again.first_rows),
        )

    def keep(self, key: Key, values: Any, start: int, most: int) -> None:
        """Of a chunk that begins at row `start`, keep those among the job's first `most` rows."""
        if start <= most:
            self.first_rows[key] = [values[:, : most - start].copy()]

    def get(self, feature: int, statistic: str, group: int = EVERYONE) -> Moments | None:
        key = Key(feature, statistic, group)
        return self.every_row.get(key) or self.pdp_rows.get(key)

    def __getitem__(self, key: tuple[int, str]) -> Moments:
        return self.every_row.get(Key(*key)) or self.pdp_rows[Key(*key)]

    def kept(self, feature: int, statistic: str) -> Any:
        parts = self.first_rows[Key(feature, statistic)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
