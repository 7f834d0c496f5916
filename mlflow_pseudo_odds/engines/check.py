"""Holding a fast engine to the model's own answers before it is trusted."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.engines.interface import Floats, Picks, Scorer, Scores, Sweep

PROBE_ROWS = 128
ROWS_PER_VALUE = 2


class Check:
    """The probe tries every value and level in a few rows, and missing in many."""

    def __init__(
        self, model: Scorer, sweeps: Sequence[Sweep], rows: pd.DataFrame, tolerance: float
    ) -> None:
        gaps = rows.iloc[:10_000].isna().to_numpy()
        first_gaps = gaps.argmax(axis=0)[gaps.any(axis=0)][:PROBE_ROWS]
        self._rows = rows.take(np.union1d(np.arange(min(len(rows), PROBE_ROWS)), first_gaps))
        random = np.random.default_rng(0)
        self._picks = [self._draw(sweep, random) for sweep in sweeps]
        self._expected = self._wanted(model(self._rows, self._picks))
        self._tolerance = tolerance

    def passes(self, scorer: Scorer) -> bool:
        actual, expected = self._wanted(scorer(self._rows, self._picks)), self._expected
        if expected.shape[1] == 2:  # an engine may give only the second of two classes
            expected = expected[:, -actual.shape[1] :]
        return actual.shape == expected.shape and abs(actual - expected).max() <= self._tolerance

    def _draw(self, sweep: Sweep, random: np.random.Generator) -> Picks:
        count, slots = len(self._rows), sweep.shared + sweep.picked
        wanted = np.zeros((count, slots), bool)
        wanted[random.integers(count, size=(ROWS_PER_VALUE, slots)), np.arange(slots)] = True
        wanted[: count // 2, sweep.shared - 1] = True  # missing, where there is any, comes last
        return Picks(random.integers(len(sweep.values), size=(count, sweep.picked)), wanted)

    def _wanted(self, scores: Scores) -> Floats:
        swept = [scores.swept(position)[pick.wanted] for position, pick in enumerate(self._picks)]
        return np.concatenate([scores.unchanged, *swept])
