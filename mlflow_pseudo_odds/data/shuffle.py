"""Which rows are used, and in what order."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_LARGEST_FULL_SHUFFLE = 20_000_000


@dataclass(frozen=True)
class Draw:
    """What a source that is sampled as it is read must give, to match a table in memory."""

    max_rows: int | None = None
    seed: int = 0
    weights: tuple[str, ...] = ()
    """A row is left out first if any of these columns is 0."""
    every_value: bool = False
    """A policy or a baseline also needs the values of the rows that are not drawn."""


def shuffled(total: int, most: int | None, seed: int) -> NDArray[np.int64]:
    """The first `most` positions of a seeded shuffle of `total` rows."""
    random = np.random.default_rng(seed)
    if most is not None and most < total and total > _LARGEST_FULL_SHUFFLE:
        return random.choice(total, most, replace=False)  # needs no index of all the rows
    return random.permutation(total)[:most]
