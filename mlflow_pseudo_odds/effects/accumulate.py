"""The second phase: chunks of rows are scored, and become moments that merge."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.effects.moments import Moments
from mlflow_pseudo_odds.effects.statistics import Chunk, FeatureTally, Unchanged
from mlflow_pseudo_odds.effects.totals import ALL_ROWS, GROUP_SIZES, NO_FEATURE, Key, Totals
from mlflow_pseudo_odds.engines.interface import Scorer
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.models.outputs.classes import class_codes
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.prepare.plan import Plan

CHUNK_VALUES = 6_000_000  # bounds memory, whatever the number of rows


def chunk_size(slots: int, predictor: Predictor, width: int) -> int:
    outputs = len(predictor.reader.classes) if predictor.task == "multiclass" else 1
    return max(CHUNK_VALUES // (slots * outputs + width), 16)


def accumulate(
    plan: Plan, predictor: Predictor, scorer: Scorer, width: int, rows: Rows, workers: Workers
) -> Totals:
    """Tally all the rows, of which the first `plan.pdp_rows` also give PDP and ICE."""
    totals = Totals()
    size = chunk_size(sum(sweep.shared + sweep.picked for sweep in plan.sweeps), predictor, width)
    for part in _parts(len(rows), plan.pdp_rows, size):
        totals.add(_tally(Chunk.of(plan, predictor, rows[part], part.start), scorer, workers))
        workers.reach(part.stop)
    return totals


def _parts(rows: int, pdp_rows: int, size: int) -> Iterator[slice]:
    """No chunk mixes PDP rows with others."""
    for first, last in ((0, min(pdp_rows, rows)), (pdp_rows, rows)):
        for start in range(first, last, size):
            yield slice(start, min(start + size, last))


def _tally(chunk: Chunk, scorer: Scorer, workers: Workers) -> Totals:
    plan, link, rows, totals = chunk.plan, chunk.predictor.link, chunk.rows, Totals()
    features = [FeatureTally(chunk, position) for position in range(len(plan.features))]
    scores = scorer(rows.frame, [feature.picks for feature in features])
    predicted = link.response(scores.unchanged, rows.offset)
    linear = bare = predicted
    if chunk.predictor.scale.has_figures:
        linear, bare = link.linear(scores.unchanged, rows.offset), link.linear(scores.unchanged)
    unchanged = Unchanged(linear, predicted, observed_targets(rows.targets, chunk.predictor))
    for own in workers.map(lambda feature: feature.tally(scores, unchanged), features):
        totals.add(own)
    totals.every_row[ALL_ROWS] = Moments.of(predicted[..., None], rows.weights)
    if plan.groups is not None:
        group_of = plan.groups.locate(rows.frame)
        totals.every_row[GROUP_SIZES] = Moments.by(
            group_of, predicted, rows.weights, plan.groups.cells
        )
    for name, values in (("linear", bare), ("offsets", linear - bare), ("predicted", predicted)):
        totals.keep(Key(NO_FEATURE, name), values, chunk.start, plan.kept_rows)
    return totals


def observed_targets(targets: pd.Series | None, predictor: Predictor) -> Floats | None:
    """(class, row): the target, or whether it is each explained class. NaN where unknown."""
    if targets is None:
        return None
    if not predictor.reader.classes:
        values = pd.to_numeric(targets).to_numpy(float, na_value=np.nan)
        return np.where(np.isfinite(values), values, np.nan)[None]
    codes = class_codes(targets, predictor.reader.classes)
    return np.where(codes == -1, np.nan, codes == np.array(predictor.link.explained)[:, None])
