"""Single rows: how far each feature moves a row from where its reference would put it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.effects.accumulate import chunk_size
from mlflow_pseudo_odds.engines.choice import choose
from mlflow_pseudo_odds.engines.interface import Picks, Sweep
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.prepare.study import Study


@dataclass(frozen=True)
class Reasons:
    features: list[Feature]
    predictions: Floats
    """(class, row)"""
    effects: Floats
    """(class, row, feature): the row as it is, against that feature at its reference."""
    total: Floats
    """(class, row): against every feature at its reference."""

    @property
    def remainder(self) -> Floats:
        return self.total - self.effects.sum(axis=-1)


def reasons(study: Study, rows: Rows, predictor: Predictor) -> Reasons:
    features = study.selection.features
    at_reference = [_sweep(feature, [feature.reference], rows) for feature in features]
    # A follower that is explained too still follows when everything moves.
    leaders_last = sorted(zip(features, at_reference, strict=True), key=lambda e: len(e[0].follows))
    values = {name: own for _, sweep in leaders_last for name, own in sweep.values.items()}
    derived = tuple(each for feature in features for each in feature.derived)
    sweeps = [*at_reference, Sweep(pd.DataFrame(values), 1, derived=derived)]
    scores = _scores(study, rows, predictor, sweeps)
    predictions = predictor.link.response(scores[:, 0], rows.offset)
    linear = predictor.link.linear(scores, rows.offset)
    effects = linear[..., :1] - linear[..., 1:]
    effects[abs(effects) < predictor.scale.rounding / 10] = 0
    return Reasons(features, predictions, effects[..., :-1], effects[..., -1])


def own_line(study: Study, row: Rows, predictor: Predictor, feature: Feature) -> Floats:
    """(class, cell): one row's ICE."""
    sweep = _sweep(feature, list(range(feature.cells)), row)
    return predictor.link.response(_scores(study, row, predictor, [sweep]), row.offset)[:, 0, 1:]


def _sweep(feature: Feature, cells: list[int], rows: Rows) -> Sweep:
    values = feature.values.take(cells).reset_index(drop=True)
    values = values.astype(rows.frame.dtypes[values.columns].to_dict())
    return Sweep(values, len(cells), derived=feature.derived)


def _scores(study: Study, rows: Rows, predictor: Predictor, sweeps: list[Sweep]) -> Floats:
    """(row, slot, output): the row as it is, then each sweep's values."""
    choice = choose(predictor, sweeps, rows.frame, study.options.engine, study.workers)
    size = chunk_size(len(sweeps), predictor, choice.engine.width)
    parts = []
    with study.workers.counting(len(rows), "Explaining the rows"):
        for start in range(0, len(rows), size):
            part = slice(start, min(start + size, len(rows)))
            picks = [Picks.none(part.stop - start)] * len(sweeps)
            scores = choice.scorer(rows.frame, picks, part)
            swept = study.workers.map(scores.swept, range(len(sweeps)))
            parts.append(np.concatenate([scores.unchanged[:, None], *swept], axis=1))
            study.workers.reach(part.stop)
    return np.concatenate(parts)
