"""Taking a model apart on a probe, and giving each piece the fastest way that equals it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.engines import check, formulas, trees, wrappers
from mlflow_pseudo_odds.engines.batches import Called
from mlflow_pseudo_odds.engines.blocks import WIDEST_SPARSE, Block
from mlflow_pseudo_odds.engines.chains import Prepared, chain, selecting
from mlflow_pseudo_odds.engines.interface import EngineName, Scores, Unsupported
from mlflow_pseudo_odds.engines.linear import Linear, is_linear
from mlflow_pseudo_odds.engines.moves import Mark, Moves, Part
from mlflow_pseudo_odds.engines.stages import Relabelling, Stage, output_of
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.models.adapters import adapt
from mlflow_pseudo_odds.models.pipelines import sklearn_name, split
from mlflow_pseudo_odds.models.predictor import Predictor, check_finite

WIDEST = 100_000  # encoded columns: a hashed text has a million, nearly all of them empty


class Built(NamedTuple):
    part: Part
    exact: Scores
    """Its scores on the probe, which the model's must equal.

    A wrapper may magnify rounding, so its members and what joins them are checked apart: these
    scores then rest on the members' own answers, in place of the fast ones.
    """


@dataclass(frozen=True)
class Linked:
    """A part, and the function from its scores to those asked for."""

    inner: Part
    link: check.Link

    @property
    def width(self) -> int:
        return self.inner.width

    def score(self, rows: Block, moves: Moves) -> Scores:
        return self.inner.score(rows, moves).then(self.link)

    def marks(self, moves: Moves) -> Iterator[Mark]:
        return self.inner.marks(moves)


@dataclass
class Builder:
    predictor: Predictor
    workers: Workers
    least_trees: float
    """Fewer do not repay loading the compiled walk."""
    names: set[EngineName] = field(default_factory=set)
    """Those of the final estimators' engines."""
    stages: list[Stage] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tolerance: float = 0.0

    def whole(self, rows: Block, moves: Moves) -> Built:
        """The predictor, from rows that are cast."""
        layout, scale = self.predictor.layout, self.predictor.link.scale
        method = "predict_proba" if scale == "probability" else "predict"
        if self.predictor.uses_margin and scale == "log_odds":
            method = "decision_function"
        inner = partial(self._model, self.predictor.estimator, method, True)
        stage: Stage = Relabelling(layout.present, rows.width)
        if layout.as_array or layout.sparse:
            stage = selecting(layout.present, range(rows.width), rows)
        return self._behind(stage, inner, rows, moves)

    def _model(self, model: Any, method: str, is_whole: bool, rows: Block, moves: Moves) -> Built:
        if formulas.has_formula(model):
            stage, terms = formulas.taken_apart(model, rows)
            return self._behind(stage, partial(self._final, terms, "predict", False), rows, moves)
        steps, final = split(model)
        own_steps, final = self._once(final, partial(trees.inner_steps, final), "steps")
        steps += own_steps
        inner = partial(self._final, final, method, is_whole)
        if not steps:
            return inner(rows, moves)
        held = [] if trees.tree_cost(final) else wrappers.members_of(final, method)
        for each in [member.estimator for member in held] or [final]:
            with suppress(Unsupported):
                if fast_engine(each, self.predictor, self.least_trees) == "trees":
                    self._forest(each)  # it is read while the steps run
        self.stages.append(stage := chain(steps, Block(rows.native)))
        return self._behind(stage, inner, rows, moves)

    def _behind(
        self, stage: Stage, inner: Callable[[Block, Moves], Built], rows: Block, moves: Moves
    ) -> Built:
        output = output_of(stage, rows)
        if output.width > WIDEST:
            raise Unsupported("the pipeline's encoded rows are too wide")
        part, exact = inner(output, stage.carry(moves, rows))
        return Built(Prepared(stage, part), exact)

    def _final(self, model: Any, method: str, is_whole: bool, rows: Block, moves: Moves) -> Built:
        if not trees.tree_cost(model) and (held := wrappers.members_of(model, method)):
            return self._wrapper(model, method, held, rows, moves)
        predict = self._predict(model) if is_whole else partial(_answer, model, method)
        called = Called(predict, rows.width, self.workers, self.predictor.reads_index)
        try:
            return self._fast(model, called, is_whole, rows, moves)
        except Exception as error:  # the estimator itself is always a right answer
            self.notes.append(reason(error))
        if rows.is_sparse and rows.width > WIDEST_SPARSE:
            raise Unsupported("the pipeline's encoded rows are wide and sparse")
        self.names.add("encoded")
        return Built(called, called.probed(rows, moves))

    def _fast(self, model: Any, called: Called, is_whole: bool, rows: Block, moves: Moves) -> Built:
        name = fast_engine(model, self.predictor, self.least_trees)
        part: Any
        if name == "linear":
            part, more = Linear(model, rows, self.workers), {}
        else:
            forest = self._forest(model)()
            part = self._once(
                model, lambda: trees.walked(model, forest, called, rows, self.workers)
            )
            more = part.at_thresholds(rows)
        checked = more if is_whole else {**moves, **more}  # the model itself will check the rest
        exact, fast = called.probed(rows, checked), part.score(rows, {**moves, **more})
        expected = check.answers(exact, checked)
        tolerance = max(check.precision(expected), self.predictor.tolerance * is_whole)
        link = check.link_to(expected, check.answers(fast, checked), tolerance, name)
        self.names.add(name)
        self.tolerance = max(self.tolerance, tolerance)
        return Built(Linked(part, link), fast.then(link) if is_whole else exact)

    def _wrapper(
        self, model: Any, method: str, held: Sequence[wrappers.Member], rows: Block, moves: Moves
    ) -> Built:
        parts, scored = zip(*(self._member(each, rows, moves) for each in held), strict=True)
        if wrappers.is_stack(model):
            stacked = wrappers.stacked(scored, rows, moves, model.passthrough, self.workers)
            final, exact = self._model(model.final_estimator_, method, False, *stacked)
            return Built(wrappers.Stacked(parts, final, model.passthrough, self.workers), exact)
        has_own_code = sklearn_name(model) == "TransformedTargetRegressor"
        summed = wrappers.Summed(held, parts, None if has_own_code else self.workers)
        return Built(summed, summed.combine(scored, moves))

    def _member(self, member: wrappers.Member, rows: Block, moves: Moves) -> Built:
        inner = partial(self._model, member.estimator, member.method, False)
        if (columns := member.columns) is None:
            return inner(rows, moves)
        stage = selecting(partial(_array_of, columns), columns, rows)
        return self._behind(stage, inner, rows, moves)

    def _forest(self, model: Any) -> Callable[[], Any]:
        return self._once(model, lambda: self.workers.begin(trees.forest_of, model), "forest")

    def _once(self, model: Any, make: Callable[[], Any], purpose: str = "trees") -> Any:
        """A job may choose an engine several times. The model is kept, so that its id stays its."""
        key = (purpose, id(self.predictor.layout), id(model))
        return self.workers.once(key, lambda: (self.predictor.layout, model, make()))[2]

    def _predict(self, final: Any) -> Callable[[Any], Floats]:
        adapter = adapt(final, {})
        own = adapter.margin if self.predictor.uses_margin and adapter.margin else adapter.predict
        return partial(self.predictor.reader.call, own)


def fast_engine(model: Any, predictor: Predictor, least_trees: float) -> EngineName:
    if not predictor.scale.has_figures:
        raise Unsupported("the model gives only labels")
    if is_linear(model):
        return "linear"
    if not (cost := trees.tree_cost(model)):
        raise Unsupported(f"{type(model).__name__} is neither linear nor a known tree ensemble")
    if cost < least_trees:
        raise Unsupported("the job is too small to repay loading the tree engine")
    return "trees"


def reason(error: Exception) -> str:
    if isinstance(error, Unsupported):
        return str(error)
    return f"no fast engine could take the model ({type(error).__name__})"


def _answer(model: Any, method: str, rows: Any) -> Floats:
    count = rows.shape[0]
    scores = np.asarray(getattr(model, method)(rows), float).reshape(count, -1)
    check_finite(scores)
    return wrappers.second_of_two(scores) if method == "predict_proba" else scores


def _array_of(columns: Sequence[int], rows: Any) -> Any:
    return (rows.tocsr() if hasattr(rows, "tocsr") else np.asarray(rows))[:, columns]
