"""A wrapper is a function of its members' scores, so each member is swept in its own best way."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.engines.blocks import Block
from mlflow_pseudo_odds.engines.interface import Scores
from mlflow_pseudo_odds.engines.moves import Mark, Move, Moves, Part
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.models.pipelines import members, sklearn_name
from mlflow_pseudo_odds.models.predictor import check_finite


@dataclass(frozen=True)
class Member:
    """Of two classes, its scores are those of the second."""

    estimator: Any
    method: str
    weight: float = 1.0
    after: Callable[[Floats], Floats] | None = None
    """What the wrapper makes of its scores, (row, output)."""
    columns: Sequence[int] | None = None
    """It gets an array of these columns, and not the rows as they are."""

    def share(self, scores: Floats) -> Floats:
        """What scores (..., output) add to the wrapper's."""
        if self.after is None or not scores.size:
            return self.weight * scores
        flat = np.asarray(self.after(scores.reshape(-1, scores.shape[-1], order="F")), float)
        check_finite(flat)
        return self.weight * flat.reshape(*scores.shape[:-1], -1, order="F")


def is_stack(model: Any) -> bool:
    return (sklearn_name(model) or "").startswith("Stacking")


def members_of(wrapper: Any, method: str) -> list[Member]:
    """Empty unless the method gives a weighted sum of the members' scores, or stacks them."""
    name, inner = sklearn_name(wrapper) or "", members(wrapper)
    if name == "CalibratedClassifierCV":
        found = [_calibrated(each, 1 / len(inner)) for each in wrapper.calibrated_classifiers_]
    elif name == "TransformedTargetRegressor":
        found = [Member(inner[0], method, after=wrapper.transformer_.inverse_transform)]
    elif name.startswith("Voting"):
        weights = np.ones(len(wrapper.estimators)) if wrapper.weights is None else wrapper.weights
        kept = np.array(weights, float)[[each != "drop" for _, each in wrapper.estimators]]
        found = [Member(e, method, w) for e, w in zip(inner, kept / kept.sum(), strict=True)]
    elif name.startswith("Bagging"):
        columns = [each.tolist() for each in wrapper.estimators_features_]
        pairs = zip(inner, columns, strict=True)
        found = [Member(each, method, 1 / len(inner), columns=own) for each, own in pairs]
    elif is_stack(wrapper):
        methods = [each for each in wrapper.stack_method_ if each != "drop"]
        found = [Member(each, own) for each, own in zip(inner, methods, strict=True)]
    else:
        return []
    gives_labels = [is_classifier(m.estimator) and m.method == "predict" for m in found]
    can_answer = all(hasattr(member.estimator, member.method) for member in found)
    is_voted = is_classifier(wrapper) and method == "predict"
    return found if can_answer and not is_voted and not any(gives_labels) else []


def second_of_two(scores: Floats) -> Floats:
    return scores[..., 1:] if scores.shape[-1] == 2 else scores


class _Scored(ClassifierMixin, BaseEstimator):
    """Stands in for a classifier whose scores are known: they are passed as its rows."""

    def __init__(self, classes: Any) -> None:
        self.classes_ = classes


class _ScoredByProbability(_Scored):
    def predict_proba(self, scores: Floats) -> Floats:
        return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores


class _ScoredByMargin(_Scored):
    def decision_function(self, scores: Floats) -> Floats:
        return scores[:, 0] if scores.shape[1] == 1 else scores


def _calibrated(pair: Any, weight: float) -> Member:
    """scikit-learn's own code calibrates, whichever way it was asked to."""
    from sklearn import calibration

    stand_ins = {"decision_function": _ScoredByMargin, "predict_proba": _ScoredByProbability}
    # From 1.10 it prefers probabilities. A wrong choice here would only fail the probe.
    preferred = getattr(calibration, "_CLASSIFIER_RESPONSE_METHODS", stand_ins)
    estimator = pair.estimator
    method = next(name for name in preferred if hasattr(estimator, name))
    calibrator = copy.copy(pair)
    calibrator.estimator = stand_ins[method](estimator.classes_)
    return Member(estimator, method, weight, lambda s: second_of_two(calibrator.predict_proba(s)))


@dataclass(frozen=True)
class Summed:
    """The weighted sum of what a wrapper makes of each member's scores."""

    members: Sequence[Member]
    parts: Sequence[Part]
    workers: Workers | None
    """None where the wrapper has code of the user's, which runs on the caller's thread."""

    @property
    def width(self) -> int:
        return max(part.width for part in self.parts)

    def score(self, rows: Block, moves: Moves) -> Scores:
        return self.combine((part.score(rows, moves) for part in self.parts), moves)

    def combine(self, scored: Any, moves: Moves) -> Scores:
        """Member by member, so that only one's scores are held at a time."""
        totals: dict[int, Any] = dict.fromkeys(moves, 0.0)

        def add(member: Member, scores: Scores, as_they_are: Floats, sweep: int) -> None:
            own, asked = scores.swept(sweep), moves[sweep].asked
            if member.after is None or asked.picks.wanted is None:
                totals[sweep] += member.share(own)
            else:
                totals[sweep] += asked.spread(member.share(asked.wanted(own)), as_they_are)

        each = self.workers.map if self.workers else lambda task, items: list(map(task, items))
        unchanged: Any = 0.0
        for member, scores in zip(self.members, scored, strict=True):
            unchanged += (as_they_are := member.share(scores.unchanged))
            each(partial(add, member, scores, as_they_are), moves)
        return Scores(unchanged, totals.__getitem__)

    def marks(self, moves: Moves) -> Iterator[Mark]:
        return (mark for part in self.parts for mark in part.marks(moves))


@dataclass(frozen=True)
class Stacked:
    """The members' scores are the columns of a final estimator, and vary from row to row."""

    parts: Sequence[Part]
    final: Part
    passthrough: bool
    workers: Workers

    @property
    def width(self) -> int:
        return self.final.width + sum(part.width for part in self.parts)

    def score(self, rows: Block, moves: Moves) -> Scores:
        scored = [part.score(rows, moves) for part in self.parts]
        return self.final.score(*stacked(scored, rows, moves, self.passthrough, self.workers))

    def marks(self, moves: Moves) -> Iterator[Mark]:
        yield from (mark for part in self.parts for mark in part.marks(moves))
        if self.passthrough:
            yield from (Mark(sweep, None) for sweep in moves)


def stacked(
    scored: Sequence[Scores], rows: Block, moves: Moves, passthrough: bool, workers: Workers
) -> tuple[Block, Moves]:
    """The final estimator's rows and moves."""
    scores = np.hstack([each.unchanged for each in scored])
    places = {p: [scores.shape[1] + p] for p in range(rows.width if passthrough else 0)}

    def restacked(sweep: int) -> Move:
        kept = moves[sweep].renumbered(places)
        columns = [c for each in scored for c in kept.asked.wanted(each.swept(sweep)).T]
        return Move(kept.asked, kept.alike, {**dict(enumerate(columns)), **kept.varied})

    table = np.hstack([scores, rows.native]) if passthrough else scores
    return Block(table), dict(zip(moves, workers.map(restacked, moves), strict=True))
