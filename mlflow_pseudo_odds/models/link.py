"""From a model's scores to probabilities and log-odds."""

from dataclasses import dataclass

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.models.adapters.base import OutputScale

NUDGE = 1e-6  # for a 0 or 1 from a model that gave none on the unchanged rows


@dataclass(frozen=True)
class Link:
    """Scores have the shape (..., output); results have the shape (explained class, ...).

    A single output is that of the second of two classes.
    """

    scale: OutputScale
    explained: tuple[int, ...] = (1,)
    clip: float | None = None
    one_against_all: bool = False
    """Each output is one class's against the rest, whatever the other outputs are."""

    def response(self, scores: Floats) -> Floats:
        """What PDP and ICE show: the probability, the share of a label, or the value."""
        if self.scale == "value":
            return np.moveaxis(scores, -1, 0)
        if self.scale != "log_odds":
            return self._own(scores)
        with np.errstate(over="ignore"):
            odds_against = np.exp(-self.log_odds(scores))
        odds_against += 1
        return np.reciprocal(odds_against, out=odds_against)

    def log_odds(self, scores: Floats) -> Floats:
        """Of each explained class against the rest. A regression's value stands in for it."""
        if self.scale == "value":
            return np.moveaxis(scores, -1, 0)
        if self.scale == "log_odds" and scores.shape[-1] == 1:
            return np.moveaxis(scores if self.explained == (1,) else -scores, -1, 0)
        if self.scale == "log_odds" and self.one_against_all:
            return self._own(scores)
        if self.scale == "log_odds":
            shares = np.exp(np.maximum(scores - scores.max(axis=-1, keepdims=True), -700))
            return np.log(self._own(shares) / self._rest(shares))
        own, rest = self._own(scores), self._rest(scores)
        if self.clip is not None:
            return np.log(own.clip(self.clip, 1 - self.clip) / rest.clip(self.clip, 1 - self.clip))
        return np.log(np.where(own > 0, own, NUDGE)) - np.log(np.where(rest > 0, rest, NUDGE))

    def _own(self, shares: Floats) -> Floats:
        shares = np.moveaxis(shares, -1, 0)
        if len(shares) == 1:
            return shares if self.explained == (1,) else 1 - shares
        return shares[list(self.explained)]

    def _rest(self, shares: Floats) -> Floats:
        """Adding up the other classes keeps the precision that `1 - p` loses near 1."""
        if self.one_against_all:
            return 1 - self._own(shares)
        shares = np.moveaxis(shares, -1, 0)
        if len(shares) == 1:
            return 1 - shares if self.explained == (1,) else shares
        rest = np.zeros(shares.shape)
        for position in range(1, len(shares)):
            rest[position] = rest[position - 1] + shares[position - 1]
        after = np.zeros(shares.shape[1:])
        for position in range(len(shares) - 2, -1, -1):
            after += shares[position + 1]
            rest[position] += after
        return rest[list(self.explained)]
