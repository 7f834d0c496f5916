"""Trying a policy's values in each row. Curves have the shape (class, row, value)."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.effects.accumulate import chunk_size
from mlflow_pseudo_odds.effects.comparison import Gap, Shift, gaps, shifts
from mlflow_pseudo_odds.effects.curves import Measured
from mlflow_pseudo_odds.engines.choice import choose
from mlflow_pseudo_odds.engines.interface import Picks, Scores
from mlflow_pseudo_odds.models.link import NUDGE
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.prepare.plan import EVERYONE
from mlflow_pseudo_odds.prepare.review.trials import Trial
from mlflow_pseudo_odds.prepare.study import Study

# Values times classes, for a trial on average, that an engine tries cheaply in any number of rows.
CHEAP_SCORES = {"trees": 500, "linear": 1_100}
MOST_SCORES = 12_000_000  # otherwise, rows beyond the PDP rows are checked only up to this
TELLING_ROWS = 200  # where even the PDP rows take more, a breach in so many ends the trial


@dataclass(frozen=True)
class Tried:
    """What a trial showed on the first rows."""

    moves: Floats
    """Each row's worst reversal. Where no direction is asked for, its range in any class."""
    worst_row: Floats
    """The own curve of the row that moves most."""
    steps: Floats
    """(2, step): the weighted sum of each step from one value to the next, and its weight."""

    @property
    def curve(self) -> Floats:
        """The odds curve at each value, from 0 at the first."""
        sums, weights = self.steps
        return np.cumsum([0, *(sums / np.where(weights > 0, weights, 1))])

    def __add__(self, later: "Tried") -> "Tried":
        worst = later if later.moves.max() > self.moves.max() else self
        return Tried(np.append(self.moves, later.moves), worst.worst_row, self.steps + later.steps)


@dataclass(frozen=True)
class ReviewNumbers:
    model: Measured
    tried: dict[Trial, Tried]
    shifts: list[Shift]
    """For each class. Empty without a baseline, as `gaps` is."""
    gaps: list[Gap]


def measure_review(study: Study, model: Measured, baseline: Measured | None) -> ReviewNumbers:
    return ReviewNumbers(
        model=model,
        tried=_run_trials(study, model) if study.review.trials else {},
        shifts=shifts(model, baseline) if baseline else [],
        gaps=gaps(model, baseline) if baseline else [],
    )


def reversals(curves: Floats, sign: int) -> Floats:
    """How far each value lies on the wrong side of any before it."""
    furthest = (np.maximum if sign > 0 else np.minimum).accumulate(curves, axis=-1)
    return np.abs(np.subtract(furthest, curves, out=furthest), out=furthest)


def _run_trials(study: Study, model: Measured) -> dict[Trial, Tried]:
    predictor = study.subject.predictor
    workers = study.workers
    rows = study.rows
    trials = study.review.trials
    sweeps = [trial.sweep for trial in trials]
    choice = choose(predictor, sweeps, rows.frame, study.options.engine, workers)
    values = sum(sweep.shared for sweep in sweeps)
    per_row = values * len(model.classes)
    is_cheap = per_row <= CHEAP_SCORES.get(choice.engine.name, 0) * len(sweeps)
    is_costly = not is_cheap and model.plan.pdp_rows * per_row > MOST_SCORES
    rows = rows if is_cheap else rows[: max(model.plan.pdp_rows, MOST_SCORES // per_row)]
    size = chunk_size(values, predictor, choice.engine.width)
    size = min(size, TELLING_ROWS) if is_costly else size

    tried: dict[Trial, Tried] = {}
    open_trials = trials
    with workers.counting(len(rows), "Checking the policy"):
        for start in range(0, len(rows), size):
            if is_costly and start >= TELLING_ROWS:
                open_trials = [t for t in open_trials if tried[t].moves.max() <= t.most_in_a_row]
            if not open_trials:
                break
            workers.reach(start)
            chunk = rows[part := slice(start, min(start + size, len(rows)))]
            picks = [Picks.none(len(chunk)) if trial in open_trials else None for trial in trials]
            on_chunk = partial(
                _try, study, model, chunk, choice.scorer(study.rows.frame, picks, part)
            )
            for trial, own in zip(open_trials, workers.map(on_chunk, open_trials), strict=True):
                tried[trial] = tried[trial] + own if start else own
    return tried


def _try(study: Study, model: Measured, rows: Rows, scores: Scores, trial: Trial) -> Tried:
    predictor = study.subject.predictor
    swept = scores.swept(study.review.trials.index(trial))
    own = predictor.link.linear(swept, rows.offset)[study.review.output or 0]
    if trial.sign:
        moves = reversals(own, trial.sign).max(axis=1)
    else:  # the row's own value may not be among those tried
        moves = _ranges(predictor, np.hstack([scores.unchanged[:, None], swept]), rows)
    weights = np.broadcast_to(rows.weights[:, None], (len(rows), own.shape[1] - 1))
    plan = next((p for p in model.plan.features if p.feature.name == trial.name), None)
    if len(trial.places) and plan and isinstance(feature := plan.feature, NumericFeature):
        # Each step is measured by the rows behind the drawn curve there, so that the two agree.
        drawn = np.searchsorted(feature.axis, trial.places[1:]).clip(1, feature.points - 1) - 1
        weights = weights * plan.windows[EVERYONE].hold(feature.positions(rows.frame))[:, drawn]
    steps = np.stack([np.einsum("rs,rs->s", weights, np.diff(own)), weights.sum(axis=0)])
    return Tried(moves, own[moves.argmax()].copy(), steps)


def _ranges(predictor: Predictor, scores: Floats, rows: Rows) -> Floats:
    """A dependence may hide in a class that is not explained, or in shares that are clipped."""
    link = replace(predictor.link, clip=predictor.link.clip and NUDGE)
    if predictor.task == "multiclass":
        link = replace(link, explained=tuple(range(scores.shape[-1])))
    return np.ptp(link.linear(scores, rows.offset), axis=2).max(axis=0)
