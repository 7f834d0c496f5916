"""Which rows are used, and in what order."""

import numpy as np
from numpy.typing import NDArray

_LARGEST_FULL_SHUFFLE = 20_000_000


def shuffled(total: int, most: int | None, seed: int) -> NDArray[np.int64]:
    """The first `most` positions of a seeded shuffle of `total` rows."""
    random = np.random.default_rng(seed)
    if most is not None and most < total and total > _LARGEST_FULL_SHUFFLE:
        return random.choice(total, most, replace=False)  # needs no index of all the rows
    return random.permutation(total)[:most]
