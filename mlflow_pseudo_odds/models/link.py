"""From a model's scores to its predictions, and to the scale on which its effects add up."""

from dataclasses import dataclass, replace

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.models.adapters.base import OutputScale, Transform
from mlflow_pseudo_odds.scales import Ratio

NUDGE = 1e-6  # for a 0 or 1 from a model that gave none on the unchanged rows


@dataclass(frozen=True)
class Link:
    """Scores have the shape (row, ..., output); results have (explained class, row, ...).

    A single output is that of the second of two classes, and so is an offset, which has a number
    for each row.
    """

    scale: OutputScale
    """What the scores are."""
    explained: tuple[int, ...] = (1,)
    clip: float | None = None
    one_against_all: bool = False
    """Each output is one class's against the rest, whatever the other outputs are."""
    slope: float = 1.0
    intercept: float = 0.0
    """They rescale points or logarithms, or take out what an offset replaces."""
    transform: Transform | None = None
    """The model's own link, where its offsets are on another scale than that of `linear`."""

    def response(
        self, scores: Floats, offset: Floats | None = None, linear: Floats | None = None
    ) -> Floats:
        """What PDP and ICE show: the probability, the share of a label, the rate or the value.

        `linear` spares computing that again.
        """
        if self.scale in ("probability", "label") and offset is None:
            return self._own(scores)
        linear = self.linear(scores, offset) if linear is None else linear
        if self.scale == "value":
            return linear
        if self.scale in ("rate", "log_rate"):
            return Ratio().inverse_link(linear)
        with np.errstate(over="ignore"):
            odds_against = -linear
            np.exp(odds_against, out=odds_against)
        odds_against += 1
        return np.reciprocal(odds_against, out=odds_against)

    def linear(self, scores: Floats, offset: Floats | None = None) -> Floats:
        """The log-odds of each explained class against the rest, the log rate, or the value."""
        if offset is None and not self.intercept and self.slope == 1:
            return self._unshifted(scores)
        shift = np.add(self.intercept, 0 if offset is None else offset)
        shift = shift.reshape(-1, *[1] * (scores.ndim - 2))
        if self.transform is not None:
            forward, inverse = self.transform
            return self._unshifted(inverse(forward(scores) + shift[..., None]))
        return self.slope * self._unshifted(scores) + (shift if self.explained == (1,) else -shift)

    def raised(self, by: float) -> "Link":
        return replace(self, intercept=self.intercept + by)

    def _unshifted(self, scores: Floats) -> Floats:
        if self.scale == "rate":
            if scores.min(initial=1) <= 0:
                raise PseudoOddsError(
                    "A ratio needs predictions above 0, and some are not. Pass "
                    'output_scale="value" for differences, or "log_rate" if they are logarithms.'
                )
            return np.log(np.moveaxis(scores, -1, 0))
        if self.scale in ("value", "log_rate"):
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
        if min(own.min(initial=1), rest.min(initial=1)) > 1e-300:
            return np.log(own / rest)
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
        others = 1 - np.eye(len(shares))[list(self.explained)]
        return np.tensordot(others, shares.swapaxes(1, -1), axes=1).swapaxes(1, -1)
