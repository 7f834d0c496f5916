"""Choosing the fastest engine that gives the model's own answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from mlflow_pseudo_odds.engines.batches import ModelEngine
from mlflow_pseudo_odds.engines.check import Check
from mlflow_pseudo_odds.engines.encoded import EncodedEngine
from mlflow_pseudo_odds.engines.encoding import Encoder
from mlflow_pseudo_odds.engines.interface import Engine, EngineName, Scorer, Sweep, Unsupported
from mlflow_pseudo_odds.engines.linear import LinearEngine, is_linear
from mlflow_pseudo_odds.engines.trees import inner_steps, tree_cost
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.models.pipelines import split
from mlflow_pseudo_odds.models.predictor import Predictor

# Rows x slots x trees that the model scores in a blink, and so without loading the compiled walk.
SMALL_JOB = 10_000_000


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
    engine: Engine = ModelEngine(predictor, workers)
    scorer, check = engine.prepare(sweeps), None
    cells = len(rows) * sum(sweep.shared + sweep.picked for sweep in sweeps)
    reasons: list[str] = []
    for name in _worth_trying(predictor, cells, mode, reasons):
        check = check or Check(scorer, sweeps, rows, predictor.tolerance)
        try:
            faster = build(name, predictor, rows, workers)
            if check.passes(faster_scorer := faster.prepare(sweeps)):
                engine, scorer = faster, faster_scorer
                break
            reasons.append(f"the {name} engine differed from the model on a probe")
        except Unsupported as reason:
            reasons.append(str(reason))
        except Exception as error:  # the model itself is always a right answer
            reasons.append(f"the {name} engine could not take the model ({type(error).__name__})")
    return Choice(engine, scorer, "; ".join(dict.fromkeys(reasons)) or None)


def build(name: EngineName, predictor: Predictor, rows: pd.DataFrame, workers: Workers) -> Engine:
    """`rows` may be any of the data's."""
    if name == "model":
        return ModelEngine(predictor, workers)
    steps, final = split(predictor.estimator)
    if name == "trees":
        inner, final = inner_steps(final)
        steps += inner
    encoder = Encoder(predictor.layout, steps, final, rows)
    if name == "linear":
        return LinearEngine(encoder, final)
    if name == "encoded":
        return EncodedEngine(predictor, encoder, final, workers)
    from mlflow_pseudo_odds.engines.trees.engine import TreeEngine

    return TreeEngine(encoder, final, predictor.scale.regression, workers)


def _worth_trying(
    predictor: Predictor, cells: int, mode: str, reasons: list[str]
) -> Iterator[EngineName]:
    """Fastest first. Adds to `reasons` why any is not."""
    if mode == "model" or predictor.estimator is None:
        reasons.append(
            'engine="model"' if mode == "model" else "the model's structure is not known"
        )
        return
    steps, final = split(predictor.estimator)
    if not predictor.has_odds:
        reasons.append("the model gives only labels")
    elif is_linear(final):
        yield "linear"
    elif not (trees := tree_cost(final)):
        reasons.append(f"{type(final).__name__} is neither linear nor a known tree ensemble")
    elif cells * trees < SMALL_JOB and mode == "auto":
        reasons.append("the job is too small to repay loading the tree engine")
    else:
        yield "trees"
    if steps:
        yield "encoded"
