"""Choosing the fastest engine that gives the model's own answers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.engines.batches import ModelEngine
from mlflow_pseudo_odds.engines.encoded import EncodedEngine
from mlflow_pseudo_odds.engines.encoding import Encoder
from mlflow_pseudo_odds.engines.interface import Engine, Picks, Scorer, Scores, Sweep, Unsupported
from mlflow_pseudo_odds.engines.linear import LinearEngine, is_linear
from mlflow_pseudo_odds.engines.trees import tree_count
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.models.pipelines import split
from mlflow_pseudo_odds.models.predictor import Predictor

SMALL_JOB = 10_000_000  # rows x slots x trees: less than it costs to load the compiled walk
PROBE_ROWS = 48
PROBES_PER_VALUE = 2


@dataclass(frozen=True)
class Choice:
    engine: Engine
    scorer: Scorer
    """Already prepared for the sweeps."""
    note: str | None
    """Why no faster engine ran."""


def choose(
    predictor: Predictor, sweeps: Sequence[Sweep], rows: pd.DataFrame, mode: str, workers: Workers
) -> Choice:
    model = ModelEngine(predictor, workers)
    model_scorer = model.prepare(sweeps)
    reasons: list[str] = []
    check = None
    for build in _candidates(predictor, sweeps, rows, mode, workers, reasons):
        check = check or _Check(model_scorer, predictor, sweeps, rows)
        try:
            engine = build()
            scorer = engine.prepare(sweeps)
            if check.passes(scorer):
                return Choice(engine, scorer, _note(reasons))
            reasons.append(f"the {engine.name} engine differed from the model on a probe")
        except Unsupported as reason:
            reasons.append(str(reason))
        except Exception as error:  # the model itself is always a right answer
            reasons.append(f"a faster engine could not take the model ({type(error).__name__})")
    return Choice(model, model_scorer, _note(reasons))


def _note(reasons: list[str]) -> str | None:
    return "; ".join(dict.fromkeys(reasons)) or None


def _candidates(
    predictor: Predictor,
    sweeps: Sequence[Sweep],
    rows: pd.DataFrame,
    mode: str,
    workers: Workers,
    reasons: list[str],
) -> Iterator[Callable[[], Engine]]:
    """The engines worth trying, fastest first."""
    if mode == "model" or predictor.estimator is None:
        reasons.append(
            'engine="model"' if mode == "model" else "the model's structure is not known"
        )
        return
    steps, final = split(predictor.estimator)

    def encoder() -> Encoder:
        names = getattr(steps[0], "feature_names_in_", None) if steps else None
        columns = predictor.layout.columns if names is None else list(map(str, names))
        return Encoder(predictor.layout, columns, steps, final, rows)

    def trees() -> Engine:
        from mlflow_pseudo_odds.engines.trees.engine import TreeEngine

        return TreeEngine(encoder(), final, predictor.scale.regression, workers)

    work = len(rows) * sum(sweep.shared + sweep.picked for sweep in sweeps) * tree_count(final)
    if not predictor.has_odds:
        reasons.append("the model gives only labels")
    elif is_linear(final):
        yield lambda: LinearEngine(encoder(), final)
    elif not work:
        reasons.append(f"{type(final).__name__} is neither linear nor a known tree ensemble")
    elif work < SMALL_JOB and mode == "auto":
        reasons.append("the job is too small to repay loading the tree engine")
    else:
        yield trees
    if steps:
        yield lambda: EncodedEngine(predictor, encoder(), final, rows, workers)


class _Check:
    """The model's own answers on a probe: every value in a few rows, and missing in many."""

    def __init__(
        self, model: Scorer, predictor: Predictor, sweeps: Sequence[Sweep], rows: pd.DataFrame
    ) -> None:
        gaps = rows.iloc[:10_000].isna().to_numpy()
        first_gaps = gaps.argmax(axis=0)[gaps.any(axis=0)][:PROBE_ROWS]
        self._rows = rows.take(np.union1d(np.arange(min(len(rows), PROBE_ROWS)), first_gaps))
        random = np.random.default_rng(0)
        self._picks = [self._draw(sweep, random) for sweep in sweeps]
        self._expected = model(self._rows, self._picks)
        self._tolerance = predictor.tolerance

    def _draw(self, sweep: Sweep, random: np.random.Generator) -> Picks:
        count, slots = len(self._rows), sweep.shared + sweep.picked
        wanted = np.zeros((count, slots), bool)
        wanted[random.integers(count, size=(PROBES_PER_VALUE, slots)), np.arange(slots)] = True
        wanted[: count // 2, sweep.shared - 1] = True  # missing, where there is any, comes last
        return Picks(random.integers(len(sweep.values), size=(count, sweep.picked)), wanted)

    def passes(self, scorer: Scorer) -> bool:
        actual, expected = (
            self._wanted(s) for s in (scorer(self._rows, self._picks), self._expected)
        )
        if expected.shape[1] == 2:  # an engine may give only the second of two classes
            expected = expected[:, -actual.shape[1] :]
        return actual.shape == expected.shape and bool(
            abs(actual - expected).max() <= self._tolerance
        )

    def _wanted(self, scores: Scores) -> np.ndarray:
        swept = [scores.swept(position)[pick.wanted] for position, pick in enumerate(self._picks)]
        return np.concatenate([scores.unchanged, *swept])
