"""When sweeps gain a few values, the rows that were already scored need only those."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.engines.interface import ALL, Engine, Picks, Scorer, Scores, Selected, Sweep


class Recall:
    """A scorer that keeps its first answer: one chunk's, so memory stays bounded."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._first: tuple[Selected, set[int], Scores] | None = None

    def __call__(
        self, frame: pd.DataFrame, picks: Sequence[Picks | None], part: Selected = ALL
    ) -> Scores:
        scores = self._scorer(frame, picks, part)
        if self._first is None:
            in_full = {sweep for sweep, own in enumerate(picks) if own and own.wanted is None}
            self._first = (part, in_full, scores)
        return scores

    def resumed(
        self, engine: Engine, sweeps: Sequence[Sweep], added: Mapping[int, Positions]
    ) -> Scorer:
        """A scorer of longer sweeps, for slices of the same frame, whose rows pick as before.

        For each sweep in turn, `added` has its earlier position, and its new shared values.
        """
        assert self._first is not None
        first_part, in_full, earlier = self._first
        afresh = engine.prepare(sweeps)
        if not added.keys() <= in_full:
            return afresh
        positions, news = zip(*added.items(), strict=True)
        only_new = [
            replace(sweep, values=sweep.values.take(new), shared=len(new), picked=0)
            for sweep, new in zip(sweeps, news, strict=True)
        ]

        def score(
            frame: pd.DataFrame, picks: Sequence[Picks | None], part: Selected = ALL
        ) -> Scores:
            if not isinstance(part, slice) or part != first_part:
                return afresh(frame, picks, part)
            none = Picks.none(len(earlier.unchanged))
            later = engine.prepare(only_new)(frame, [none] * len(only_new), part)
            return Scores(
                earlier.unchanged,
                lambda s: _merged(earlier.swept(positions[s]), later.swept(s), news[s]),
            )

        return score


def _merged(old: Floats, new: Floats, slots: Positions) -> Floats:
    outputs = min(old.shape[-1], new.shape[-1])  # either may give only the second of two classes
    before = slots - np.arange(len(slots))
    return np.insert(old.T[-outputs:], before, new.T[-outputs:], axis=1).T
