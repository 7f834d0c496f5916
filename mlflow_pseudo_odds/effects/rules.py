"""Trying a policy's values in each row. Curves have the shape (class, row, value)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mlflow_pseudo_odds.arrays import Floats, Mask
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.effects.accumulate import chunk_size
from mlflow_pseudo_odds.effects.measured import Measured
from mlflow_pseudo_odds.engines.choice import choose
from mlflow_pseudo_odds.engines.interface import Picks, Scores
from mlflow_pseudo_odds.models.link import Link
from mlflow_pseudo_odds.prepare.plan import EVERYONE, FeaturePlan
from mlflow_pseudo_odds.prepare.study import Study
from mlflow_pseudo_odds.prepare.trials import Trial
from mlflow_pseudo_odds.scales import Scale

# Values times classes, for a trial on average, that an engine tries cheaply in any number of rows.
CHEAP_SCORES = {"trees": 500, "linear": 1_100}
MOST_SCORES = 12_000_000  # otherwise, rows beyond the PDP rows are checked only up to this


@dataclass(frozen=True)
class Move:
    """From one of a trial's values to a later one."""

    start: int
    end: int
    effect: float


@dataclass(frozen=True)
class Tried:
    """What a trial showed."""

    curve: Floats
    """The odds curve at each value, from 0 at the first."""
    moves: Floats
    """Each row's worst reversal. Where no direction is asked for, its range in any class."""
    weights: Floats
    worst_row: Floats
    """The own curve of the row that moves most."""

    def share_over(self, effect: float) -> float:
        return float(np.average(self.moves > effect, weights=self.weights))


def reversals(curves: Floats, sign: int) -> Floats:
    """How far each value lies on the wrong side of any before it."""
    furthest = (np.maximum if sign > 0 else np.minimum).accumulate(curves, axis=-1)
    return np.abs(np.subtract(furthest, curves, out=furthest), out=furthest)


def worst_reversal(curve: Floats, sign: int, scale: Scale) -> Move:
    sizes = reversals(curve, sign)
    end = scale.first_highest(sizes)
    start = end - scale.first_highest(sign * curve[end::-1])  # the last of equally high values
    return Move(start, end, -sign * float(sizes.max()))


def run_trials(study: Study, model: Measured) -> dict[Trial, Tried]:
    tallies = list(_tallies(study, model))
    if not tallies:
        return {}
    predictor, workers = study.subject.predictor, study.workers
    sweeps = [tally.trial.sweep for tally in tallies]
    choice = choose(predictor, sweeps, study.rows.frame, study.options.engine, workers)
    per_row = sum(sweep.shared for sweep in sweeps) * len(model.classes)
    rows = study.rows
    if per_row > CHEAP_SCORES.get(choice.engine.name, 0) * len(sweeps):
        rows = rows[: max(model.plan.pdp_rows, MOST_SCORES // per_row)]

    def run(chunk: Rows) -> list[_Part]:
        scores = choice.scorer(chunk.frame, [Picks.none(len(chunk))] * len(sweeps))
        return workers.map(
            lambda position: tallies[position].of(chunk, scores, position), range(len(sweeps))
        )

    size = chunk_size(sum(sweep.shared for sweep in sweeps), predictor, choice.engine.width)
    with workers.counting(len(rows), "Checking the policy"):
        totals = run(rows[:size])
        for start in range(size, len(rows), size):
            workers.reach(start)
            parts = run(rows[start : start + size])
            totals = [total + part for total, part in zip(totals, parts, strict=True)]
    return {
        tally.trial: total.finished(rows.weights)
        for tally, total in zip(tallies, totals, strict=True)
    }


@dataclass(frozen=True)
class _Part:
    """A trial on some of the rows."""

    steps: Floats
    """The weighted sum of each step from one value to the next."""
    weight: Floats
    moves: list[Floats]
    worst: float
    worst_row: Floats

    def __add__(self, other: "_Part") -> "_Part":
        return replace(
            other if other.worst > self.worst else self,
            steps=self.steps + other.steps,
            weight=self.weight + other.weight,
            moves=self.moves + other.moves,
        )

    def finished(self, weights: Floats) -> Tried:
        curve = np.cumsum([0, *(self.steps / np.where(self.weight > 0, self.weight, 1))])
        return Tried(curve, np.concatenate(self.moves), weights, self.worst_row)


@dataclass(frozen=True)
class _Tally:
    trial: Trial
    link: Link
    output: int
    sign: int = 0
    plan: FeaturePlan | None = None

    def of(self, rows: Rows, scores: Scores, position: int) -> _Part:
        curves = self.link.linear(scores.swept(position), rows.offset)
        own = curves[self.output]
        if self.sign:
            moves = reversals(own, self.sign).max(axis=1)
        else:  # the row's own value may not be among those tried
            as_it_is = self.link.linear(scores.unchanged, rows.offset)[..., None]
            moves = np.ptp(np.concatenate([curves, as_it_is], axis=2), axis=2).max(axis=0)
        weights = self._measuring(rows) * rows.weights[:, None]
        worst = int(moves.argmax())
        return _Part(
            steps=np.einsum("rs,rs->s", weights, np.diff(own)),
            weight=weights.sum(axis=0),
            moves=[moves],
            worst=moves[worst],
            worst_row=own[worst].copy(),
        )

    def _measuring(self, rows: Rows) -> Mask:
        """(row, step): the rows behind the drawn curve's step there, so that the two agree."""
        plan, ends = self.plan, self.trial.places[1:]
        if plan is None or not isinstance(feature := plan.feature, NumericFeature):
            return np.ones((len(rows), len(ends)), bool)
        drawn_steps = np.searchsorted(feature.axis, ends).clip(1, feature.points - 1) - 1
        return plan.windows[EVERYONE].hold(feature.positions(rows.frame))[:, drawn_steps]


def _tallies(study: Study, model: Measured) -> Iterator[_Tally]:
    review = study.review
    link = study.subject.predictor.link
    output = review.output or 0
    for plan in model.plan.features:
        if ruled := review.features.get(plan.feature.name):
            if ruled.monotone:
                yield _Tally(ruled.monotone, link, output, ruled.sign, plan)
            if ruled.span:
                yield _Tally(ruled.span, link, output, plan=plan)
    for trials in review.forbidden.values():
        yield from (_Tally(trial, link, output) for trial in trials)
