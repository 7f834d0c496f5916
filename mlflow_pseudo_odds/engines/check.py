"""Holding a fast way of scoring to the model's own answers before it is trusted."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy import special

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.engines.blocks import MOST_VALUES
from mlflow_pseudo_odds.engines.interface import Picks, Scores, Sweep, Unsupported
from mlflow_pseudo_odds.engines.moves import Moves

PROBE_ROWS = 128
ROWS_PER_VALUE = 2

Link = Callable[[Floats], Floats]


def _unchanged(scores: Floats) -> Floats:
    return scores


def _logistic(scores: Floats) -> Floats:
    with np.errstate(over="ignore"):  # several times as fast as `special.expit`
        odds_against = np.negative(scores)
        np.exp(odds_against, out=odds_against)
    odds_against += 1
    return np.reciprocal(odds_against, out=odds_against)


def _softmax(scores: Floats) -> Floats:
    return special.softmax(scores, axis=-1)


def _one_against_all(scores: Floats) -> Floats:
    shares = _logistic(scores)
    return shares / shares.sum(axis=-1, keepdims=True)


# What libraries do between the sum of trees or terms and their answer.
LINKS: list[Link] = [
    _unchanged,
    _logistic,
    _softmax,
    np.exp,
    np.log,
    _one_against_all,
    special.ndtr,
]


def probe_rows(frame: pd.DataFrame) -> Positions:
    """The first few, and the first with a gap in each column."""
    gaps = frame.iloc[:10_000].isna().to_numpy()
    first_gaps = gaps.argmax(axis=0)[gaps.any(axis=0)][:PROBE_ROWS]
    return np.union1d(np.arange(min(len(frame), PROBE_ROWS)), first_gaps)


def probe(frame: pd.DataFrame, sweeps: Sequence[Sweep]) -> tuple[Positions, list[Picks]]:
    """Every value and level in a few rows, and missing in many. On a wide table, a sample."""
    rows = probe_rows(frame)
    random = np.random.default_rng(0)
    most = max(MOST_VALUES // (frame.shape[1] * max(len(sweeps), 1)), 1)

    def draw(sweep: Sweep) -> Picks:
        slots = sweep.shared + sweep.picked
        wanted = np.zeros((len(rows), slots), bool)
        wanted[random.integers(len(rows), size=(ROWS_PER_VALUE, slots)), np.arange(slots)] = True
        if pd.isna(sweep.values.iat[sweep.shared - 1, 0]):  # missing, if there is any, comes last
            wanted[: len(rows) // 2, sweep.shared - 1] = True
        wanted.flat[random.permutation(np.flatnonzero(wanted))[most:]] = False
        return Picks(random.integers(len(sweep.values), size=(len(rows), sweep.picked)), wanted)

    return rows, [draw(sweep) for sweep in sweeps]


def answers(scores: Scores, moves: Moves) -> Floats:
    """(row or cell, output)"""
    swept = [move.asked.wanted(scores.swept(sweep)) for sweep, move in moves.items()]
    return np.concatenate([scores.unchanged, *swept])


def precision(expected: Floats) -> float:
    """How far apart two ways to these scores may end, given the precision that they have."""
    with np.errstate(over="ignore"):
        is_single = (expected.astype(np.float32) == expected).all()
    return float((1e-5 if is_single else 1e-9) * abs(expected).max())


def link_to(expected: Floats, actual: Floats, tolerance: float, name: str) -> Link:
    """The function that turns a fast way's answers into the model's."""
    if expected.shape[1] == 2:  # it may give only the second of two classes
        expected = expected[:, -actual.shape[1] :]
    if actual.shape == expected.shape:
        # The tolerance grows with the largest score, and one outlier must not excuse the others.
        sizes = abs(expected)
        leeway = np.minimum(tolerance, 1e-3 * np.maximum(sizes, max(np.median(sizes), 1)))
        with np.errstate(all="ignore"):
            gaps = {link: abs(link(actual) - expected) for link in LINKS}
        if close := [link for link, gap in gaps.items() if (gap <= leeway).all()]:
            return min(close, key=lambda link: gaps[link].max())
    raise Unsupported(f"the {name} engine differed from the model on a probe")
