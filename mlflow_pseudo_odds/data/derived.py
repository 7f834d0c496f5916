"""Columns that are computed from others, and columns that are only known to be linked."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.errors import PseudoOddsError, gist


@dataclass(frozen=True)
class Derived:
    name: str
    inputs: tuple[str, ...]
    """Columns. They may be the dummies of rare levels, so show `words` instead."""
    words: str
    """What it is, as in "a quadratic function of age" or "debt / income"."""
    function: Callable[[pd.DataFrame], Any]
    dtype: Any
    whole: bool = False
    """The column holds only whole numbers, as the model may require."""

    def compute(self, frame: pd.DataFrame) -> pd.Series:
        """The column for these rows, in its own dtype and with their index."""
        try:
            with np.errstate(all="ignore"):
                given = self.function(frame)
            raw = pd.Series(given, dtype=getattr(given, "dtype", None)).set_axis(frame.index)
            held = _held(raw.astype(float).round() if self.whole else raw, self.dtype)
            return held.rename(self.name)
        except Exception as error:  # the function may be the user's
            raise PseudoOddsError(
                f"{self.name!r} cannot be computed as {self.words}. {gist(error)}. Correct its "
                "formula in derived, or its dtype; derived={} holds it as it is."
            ) from error


def _held(raw: pd.Series, dtype: Any) -> pd.Series:
    """pandas wraps an integer that overflows, and drops a category that it does not know."""
    if isinstance(dtype, pd.CategoricalDtype) and not raw.dropna().isin(dtype.categories).all():
        raise ValueError("it gives a level that is not among the column's categories")
    held = raw.astype(dtype)
    if dtype.kind in "iu" and (held != raw).any():
        raise ValueError(f"it gives a number that {dtype} cannot hold")
    return held


def with_followers(values: pd.DataFrame, followers: Iterable[Derived]) -> pd.DataFrame:
    for follower in followers:
        values = values.assign(**{follower.name: follower.compute(values)})
    return values


def leaders_of(name: str, followers: dict[str, Derived]) -> set[str]:
    """The column, and all that it follows, however indirectly."""
    inputs = followers[name].inputs if name in followers else ()
    return {name}.union(*(leaders_of(each, followers) for each in inputs))


@dataclass(frozen=True)
class Link:
    """Columns that fix one another, with no evident leader: bands, or a formula of two."""

    columns: tuple[str, ...]
    words: str
    """As in "dti is debt / income" or "age_band is bands of age"."""
    expression: str | None
    """What `derived` could give for the first column. None for bands."""
