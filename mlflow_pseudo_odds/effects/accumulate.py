"""Chunks of rows are scored, and become moments that merge."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.effects.moments import Moments
from mlflow_pseudo_odds.effects.statistics import Chunk, FeatureTally, Unchanged
from mlflow_pseudo_odds.effects.totals import ALL_ROWS, GROUP_SIZES, NO_FEATURE, Key, Totals
from mlflow_pseudo_odds.engines.interface import Scorer, Scores
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.models.outputs.classes import class_codes
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.prepare.plan import Plan

CHUNK_VALUES = 6_000_000  # bounds memory, whatever the number of rows
LONG_CHUNK = 2_000  # rows
LONGEST_CHUNK = 10_000  # on a longer dot product, BLAS starts threads that compete with ours


def chunk_size(slots: int, predictor: Predictor, width: int) -> int:
    return min(max(CHUNK_VALUES // (slots * _outputs(predictor) + width), 16), LONGEST_CHUNK)


def _outputs(predictor: Predictor) -> int:
    return len(predictor.reader.classes) if predictor.task == "multiclass" else 1


def accumulate(
    plan: Plan, predictor: Predictor, scorer: Scorer, width: int, rows: Rows, workers: Workers
) -> Totals:
    """Tally all the rows, of which the first `plan.pdp_rows` also give PDP and ICE."""
    totals = Totals()
    slots = [sweep.shared + sweep.picked for sweep in plan.sweeps]
    # Each feature costs a little for each chunk, so a wide table is cut across as well as along,
    # and its rows may take twice the room.
    size = max(
        chunk_size(sum(slots), predictor, width),
        min(chunk_size(max(slots), predictor, width // 2), LONG_CHUNK),
    )
    room = CHUNK_VALUES // (size * _outputs(predictor))
    turn = (np.cumsum(slots) - 1) // max(room, 1)
    batches = [np.flatnonzero(turn == each).tolist() for each in np.unique(turn)]
    for part in _parts(len(rows), plan.pdp_rows, size):
        chunk = Chunk.of(plan, predictor, rows[part], part.start)
        _tally(totals, chunk, batches, partial(scorer, rows.frame, part=part), workers)
        workers.reach(part.stop)
    return totals


def _parts(rows: int, pdp_rows: int, size: int) -> Iterator[slice]:
    """No chunk mixes PDP rows with others."""
    for first, last in ((0, min(pdp_rows, rows)), (pdp_rows, rows)):
        for start in range(first, last, size):
            yield slice(start, min(start + size, last))


def _tally(
    totals: Totals,
    chunk: Chunk,
    batches: list[list[int]],
    score: Callable[..., Scores],
    workers: Workers,
) -> None:
    unchanged = None
    for batch in batches:
        features = {position: FeatureTally(chunk, position) for position in batch}
        asked = map(features.get, range(len(chunk.plan.features)))
        scores = score([each.picks if each else None for each in asked])
        unchanged = unchanged or _as_they_are(totals, chunk, scores.unchanged)
        tally = partial(FeatureTally.tally, scores=scores, unchanged=unchanged)
        cells = max(chunk.plan.features[position].feature.cells for position in batch)
        values = scores.unchanged.size * (cells if chunk.is_pdp else 1)
        for own in workers.map(tally, features.values(), values):
            totals.add(own)


def _as_they_are(totals: Totals, chunk: Chunk, scores: Floats) -> Unchanged:
    """Tally what belongs to no one feature."""
    plan, link, rows = chunk.plan, chunk.predictor.link, chunk.rows
    own = Totals()
    linear = bare = predicted = link.response(scores, rows.offset)
    if chunk.predictor.scale.has_figures:
        linear, bare = link.linear(scores, rows.offset), link.linear(scores)
    own.every_row[ALL_ROWS] = Moments.of(predicted[..., None], rows.weights)
    if plan.groups is not None:
        cells = plan.groups.locate(rows.frame)
        own.every_row[GROUP_SIZES] = Moments.by(cells, predicted, rows.weights, plan.groups.cells)
    for name, values in (("linear", bare), ("offsets", linear - bare), ("predicted", predicted)):
        own.keep(Key(NO_FEATURE, name), values, chunk.start, plan.kept_rows)
    totals.add(own)
    return Unchanged(linear, predicted, observed_targets(rows.targets, chunk.predictor))


def observed_targets(targets: pd.Series | None, predictor: Predictor) -> Floats | None:
    """(class, row): the target, or whether it is each explained class. NaN where unknown."""
    if targets is None:
        return None
    if not predictor.reader.classes:
        values = pd.to_numeric(targets).to_numpy(float, na_value=np.nan)
        return np.where(np.isfinite(values), values, np.nan)[None]
    codes = class_codes(targets, predictor.reader.classes)
    return np.where(codes == -1, np.nan, codes == np.array(predictor.link.explained)[:, None])
