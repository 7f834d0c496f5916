"""Calling a model on a few rows, to find the most precise sound way to its answers."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.models.adapters.base import Adapter
from mlflow_pseudo_odds.models.layout import Layout
from mlflow_pseudo_odds.models.link import Link
from mlflow_pseudo_odds.models.outputs.columns import Columns, Parts
from mlflow_pseudo_odds.models.outputs.meaning import interpret, predicts_target
from mlflow_pseudo_odds.models.outputs.registered import differs_from_pyfunc
from mlflow_pseudo_odds.models.outputs.told import as_told, with_offset
from mlflow_pseudo_odds.models.pipelines import prepared
from mlflow_pseudo_odds.models.predictor import (
    ROUNDING,
    ModelFailure,
    Predictor,
    Reader,
    naming_gaps,
    running_the_model,
)
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.scales import Difference, Odds, Ratio, Scale, Share

PROBE_ROWS = 10_000
PROBE_CELLS = 4_000_000
CHECK_ROWS = 200


def probe_rows(layout: Layout) -> int:
    return min(PROBE_ROWS, max(CHECK_ROWS, PROBE_CELLS // max(len(layout.columns), 1)))


@dataclass(frozen=True)
class _Trial:
    """A model's first answers."""

    predictor: Predictor
    frame: pd.DataFrame
    """The cast rows."""
    scores: Floats
    margins: Any = None
    """As the adapter's `margin` gave them."""

    def differ(self, first: Floats, second: Floats) -> bool:
        leeway = max(self.predictor.tolerance, 1e-5 * self.scores.std())
        return bool(abs(first - second).max(initial=0) > leeway)


def probe(adapter: Adapter, layout: Layout, rows: Rows, options: Options) -> Predictor:
    """The unwrapped model's predictor, or its pyfunc's where only that works or the two differ."""
    try:
        trial, predictor = _under_any_index(as_told(adapter, options), layout, rows, options)
    except ModelFailure:
        with suppress(PseudoOddsError):
            if adapter.registered is not None:
                return probe(adapter.registered, layout, rows, options)
        raise
    if adapter.registered and differs_from_pyfunc(
        adapter, trial.predictor, trial.frame.iloc[:CHECK_ROWS], trial.scores[:CHECK_ROWS]
    ):
        return probe(adapter.registered, layout, rows, options)
    return predictor


def _under_any_index(
    adapter: Adapter, layout: Layout, rows: Rows, options: Options
) -> tuple[_Trial, Predictor]:
    """Rows keep their labels, as far as the model can take them and may read them."""
    fresh = replace(layout, index="fresh")
    if layout.as_array or adapter.inputs.is_rowwise:
        return _most_precise(adapter, fresh, rows, options)
    with suppress(PseudoOddsError):
        return _most_precise(adapter, layout, rows, options)
    try:
        unique = rows[np.flatnonzero(~rows.frame.index.duplicated())]
        trial, predictor = _most_precise(
            adapter, replace(layout, index="distinct"), unique, options
        )
    except PseudoOddsError:
        with suppress(PseudoOddsError):  # it may join its own columns to a new 0, 1, 2...
            return _most_precise(adapter, fresh, rows, options)
        raise
    with suppress(PseudoOddsError):  # batches without repeats are small, so do without if possible
        unlabelled = replace(trial.predictor, layout=fresh).scores(trial.frame.copy())
        if not trial.differ(unlabelled, trial.scores):
            return _most_precise(adapter, fresh, rows, options)
    return trial, replace(predictor, reads_index=True)


def _most_precise(
    adapter: Adapter, layout: Layout, rows: Rows, options: Options
) -> tuple[_Trial, Predictor]:
    sample = rows[: CHECK_ROWS if adapter.margin or adapter.voters else probe_rows(layout)]
    trial = _first_call(adapter, layout, sample, options)
    best = _through_margin(adapter, trial) if adapter.margin else trial
    if best is None:
        return _most_precise(replace(adapter, margin=None), layout, rows, options)
    return trial, best.predictor if adapter.inputs.is_rowwise else _asked_again(best, rows)


def _asked_again(trial: _Trial, rows: Rows) -> Predictor:
    """One call, with some rows in another order, and every row under its neighbour's label."""
    predictor = trial.predictor
    layout, known = predictor.layout, len(trial.scores)
    count = min(len(rows), probe_rows(layout)) if layout.index == "kept" else 0
    again = np.arange(min(known, CHECK_ROWS))[::-2]
    own = np.r_[again, known:count]
    frame = layout.cast(rows.frame.take(np.r_[own, :count]))
    scores = predictor.scores(
        frame.set_axis(rows.frame.index[np.r_[own, np.roll(np.r_[:count], 1)]])
    )
    repeated, later, relabelled = np.split(scores, [len(again), len(own)])
    if trial.differ(repeated, trial.scores[again]):
        raise PseudoOddsError(
            "The model answered the same rows differently twice: it is random, or a row's output "
            "depends on the others in its batch. Fix its seed, or put it in evaluation mode."
        )
    reads_index = trial.differ(relabelled, np.r_[trial.scores, later][:count])
    return replace(predictor, reads_index=reads_index or 0 < count < len(rows))


def _first_call(adapter: Adapter, layout: Layout, rows: Rows, options: Options) -> _Trial:
    frame = layout.cast(rows.frame)
    steps, final = adapter.pipeline or ([], adapter)
    with naming_gaps(adapter.predict, layout, frame), running_the_model():
        given = prepared(steps, layout.present(frame.copy()))
        output = final.predict(given)
        reader, link = interpret(adapter, output, len(frame), rows.targets, options)
        columns = reader.select(output)
        scores = reader.read(columns, len(frame))
        margins = final.margin(given) if adapter.margin and final.margin else None
    link = with_offset(link, adapter, reader.classes, rows)
    if link.scale == "probability":
        link = replace(link, clip=_clip(adapter.voters, scores))
    predictions = link.response(scores, rows.offset)
    scale = _scale(adapter, link, predictions, rows)
    if not scale.has_level and abs(level := link.linear(scores).mean()) > 100:
        link = link.raised(-level)  # it would overflow
    predictor = Predictor(
        predict=adapter.predict,
        reader=reader,
        layout=layout,
        link=link,
        scale=scale,
        source=adapter.source,
        uses_margin=False,
        is_remote=adapter.is_remote,
        tolerance=_tolerance(columns, scores),
        estimator=adapter.estimator,
        is_rowwise=adapter.inputs.is_rowwise,
        predicts_target=predicts_target(adapter, reader, predictions, rows.targets),
        lacks_offset=rows.offset is None and adapter.offset.fitted > (rows.exposure is not None),
    )
    return _Trial(predictor, frame, scores, margins)


def _scale(adapter: Adapter, link: Link, predictions: Floats, rows: Rows) -> Scale:
    if link.scale in ("rate", "log_rate"):
        per_exposure = adapter.family == "mean" and rows.exposure is not None
        return Ratio(family="rate" if per_exposure else adapter.family or "rate")
    if link.scale != "value":
        return Share() if link.scale == "label" else Odds()
    if np.ptp(predictions) <= 1e-100:
        return Difference()
    return Difference(float(np.sqrt(np.cov(predictions[0], aweights=rows.weights, ddof=0))))


def _tolerance(columns: Parts, scores: Floats) -> float:
    single = any(np.asarray(column).dtype == np.float32 for column in columns.values())
    return float((1e-5 if single else 1e-9) * np.abs(scores).max())


def _through_margin(adapter: Adapter, trial: _Trial) -> _Trial | None:
    """The same on the margin, which keeps precision, if that gives the predictions."""
    assert adapter.margin is not None
    predictor, classes = trial.predictor, trial.predictor.reader.classes
    reader = Reader(Columns().of, "log_odds" if classes else "log_rate", classes)
    columns = reader.select(trial.margins)
    if classes and max(len(columns), 2) != len(classes):  # as with a column for each pair of them
        return None
    margins = reader.read(columns, len(trial.scores))
    link = replace(predictor.link, scale=reader.scale, clip=None)
    expected = replace(predictor.link, intercept=0).response(trial.scores)
    leeway = 1e-5 * np.minimum(expected, 1 - expected) + 3e-7 if classes else 1e-5 * expected
    if (abs(replace(link, intercept=0).response(margins) - expected) > leeway).any():
        return None
    predictor = replace(
        predictor,
        predict=adapter.margin,
        reader=reader,
        link=link,
        source=f"{adapter.source}, through its margin",
        uses_margin=True,
        tolerance=_tolerance(columns, np.append(margins, 1)),
    )
    return _Trial(predictor, trial.frame, margins)


def _clip(voters: int | None, probabilities: Floats) -> float | None:
    """How far to keep probabilities from 0 and 1. Machine epsilon would give odds of 1e26."""
    if voters:
        return min(0.5 / voters, 0.01)
    distances = np.minimum(probabilities, 1 - probabilities)
    # A unanimous vote, added up, may miss 0 by a few last bits of 1, far short of a single vote.
    tiny = distances[distances < 10 * ROUNDING]
    is_rounding = (tiny < 1e-13) | ((tiny < ROUNDING) & (tiny * 2**24 % 1 == 0))
    floor = ROUNDING if is_rounding.all() else 0
    if (distances > floor).all():
        return None
    return float(np.clip(distances[distances > floor].min(initial=1) / 2, 1e-6, 0.01))
