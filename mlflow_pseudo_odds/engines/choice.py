"""Choosing the fastest engine that gives the model's own answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from mlflow_pseudo_odds.engines import check
from mlflow_pseudo_odds.engines.batches import Called
from mlflow_pseudo_odds.engines.blocks import Block
from mlflow_pseudo_odds.engines.entry import Blocks, Entry, PartEngine
from mlflow_pseudo_odds.engines.formulas import has_formula
from mlflow_pseudo_odds.engines.interface import EngineName, Scorer, Sweep, Unsupported
from mlflow_pseudo_odds.engines.moves import Moves, Part
from mlflow_pseudo_odds.engines.parts import Builder, Linked, fast_engine, reason
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.models.pipelines import members, split
from mlflow_pseudo_odds.models.predictor import Predictor

# Rows x slots x trees that the model scores in a blink, and so without loading the compiled walk.
SMALL_JOB = 10_000_000
FASTEST_FIRST: list[EngineName] = ["trees", "linear", "encoded"]


@dataclass(frozen=True)
class Choice:
    engine: PartEngine
    scorer: Scorer
    """Already prepared for the sweeps."""
    note: str | None
    """Why no faster engine ran, for the model or for one of its members."""


def choose(
    predictor: Predictor, sweeps: Sequence[Sweep], rows: pd.DataFrame, mode: str, workers: Workers
) -> Choice:
    layout = predictor.layout
    entry = Entry(layout, sweeps)
    model = Called(
        predictor.scores,
        len(layout.columns),
        workers,
        predictor.reads_index,
        predictor.is_remote,
        shows_progress=True,
    )
    cells = len(rows) * sum(sweep.shared + sweep.picked for sweep in sweeps)
    builder = Builder(predictor, workers, SMALL_JOB / max(cells, 1) if mode == "auto" else 0)
    engine = PartEngine("model", Blocks(layout), model)
    try:
        _check_worth_trying(builder, mode)
        chosen, picks = check.probe(rows, sweeps)
        probe = engine.blocks.of(rows, chosen), entry.moves(rows, picks, chosen)
        if faster := _faster(builder, model, *probe):
            name, part = faster
            engine = PartEngine(name, engine.blocks, part, model)
    except Exception as error:  # the model itself is always a right answer
        builder.notes.append(reason(error))
    note = "; ".join(dict.fromkeys(builder.notes)) or None
    return Choice(engine, partial(engine.score, entry), note)


def _check_worth_trying(builder: Builder, mode: str) -> None:
    predictor = builder.predictor
    if mode == "model":
        raise Unsupported('engine="model"')
    if predictor.estimator is None:
        raise Unsupported("the model's structure is not known")
    steps, final = split(predictor.estimator)
    if not steps and not members(final) and not has_formula(final):
        fast_engine(final, predictor, builder.least_trees)


def _faster(
    builder: Builder, model: Called, rows: Block, moves: Moves
) -> tuple[EngineName, Part] | None:
    part, scores = builder.whole(rows, moves)
    name = next(name for name in FASTEST_FIRST if name in builder.names)
    if name == "encoded" and (not builder.stages or any(s.unknown_width for s in builder.stages)):
        return None  # nothing would be spared
    expected = check.answers(model.probed(rows, moves), moves)
    tolerance = max(builder.tolerance, builder.predictor.tolerance, check.precision(expected))
    link = check.link_to(expected, check.answers(scores, moves), tolerance, name)
    return name, Linked(part, link)
