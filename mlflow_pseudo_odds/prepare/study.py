"""Everything that can be wrong with the input shows here, before any long work."""

from collections.abc import Container, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.data.relations.declared import formula_columns
from mlflow_pseudo_odds.data.rows import Rows, draw, side_columns, weighted_rows
from mlflow_pseudo_odds.data.selection import Selection, select_features, subgroups
from mlflow_pseudo_odds.data.table import Table
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.errors import PseudoOddsError, listing
from mlflow_pseudo_odds.models.adapters.base import Adapter
from mlflow_pseudo_odds.models.layout import Layout
from mlflow_pseudo_odds.models.loading import Model, opened
from mlflow_pseudo_odds.models.outputs.classes import class_codes
from mlflow_pseudo_odds.models.outputs.probing import probe
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.prepare.baseline import baseline_adapter, baseline_predictor
from mlflow_pseudo_odds.prepare.lookups import without_lookups
from mlflow_pseudo_odds.prepare.plan import Plan, make_plan
from mlflow_pseudo_odds.prepare.review.policy import Review, plan_review
from mlflow_pseudo_odds.prepare.sources import table_of


@dataclass(frozen=True)
class Subject:
    """The model or the baseline, ready to score."""

    model: Model
    adapter: Adapter
    predictor: Predictor

    @property
    def inputs(self) -> list[str]:
        """The columns that it uses."""
        unused = self.adapter.inputs.unused
        return [name for name in self.predictor.layout.columns if name not in unused]


@dataclass(frozen=True)
class Study:
    """What is to be measured: on which rows, of which models, by what plan."""

    options: Options
    table: Table
    rows: Rows
    """The draw. It has targets only where the model's output can be compared with them."""
    total_rows: int
    target: str | None
    has_targets: bool
    """They were given, whether or not `rows` has them."""
    has_stray_targets: bool
    """Targets were given, but some are not among the model's classes, or are no numbers."""
    subject: Subject
    baseline: Subject | None
    selection: Selection
    plan: Plan
    review: Review
    workers: Workers


@contextmanager
def prepare(
    model: Any, data: Any, y: Any, options: Options, among: Container[str] | None = None
) -> Iterator[Study]:
    """Models that were served for the study, and its threads, stop on the way out.

    A model that does not name its inputs gets every column, or only those `among` these.
    """
    with ExitStack() as stack:
        workers = stack.enter_context(Workers(options.threads, options.progress))
        own = stack.enter_context(opened(model, options.env_manager))
        other = None
        if options.baseline is not None:
            other = stack.enter_context(opened(options.baseline, options.env_manager))
        yield _study(own, other, data, y, options, among, workers)


def _study(
    model: Model,
    other: Model | None,
    data: Any,
    y: Any,
    options: Options,
    among: Container[str] | None,
    workers: Workers,
) -> Study:
    adapters = [model.adapter(options.predict_params)]
    adapters += [baseline_adapter(other, options)] if other else []
    table = table_of(data, y, adapters, options)
    spare = side_columns(y, options)
    spare += [name for name in table.frame if among is not None and name not in among]
    columns = [adapter.inputs.columns(table, spare, options.by) for adapter in adapters]
    inputs = list(dict.fromkeys(name for names in columns for name in names))
    by = [table.column(options.by, "by").name] if options.by else []
    others = [name for name in _read_by_formulas(table, options) if name in table.frame]
    whole = weighted_rows(table, list(dict.fromkeys(inputs + by + others)), y, options)
    rows = draw(whole, table, options.max_rows, options.seed)
    known = adapters[0].inputs
    selection = select_features(
        whole,
        rows,
        inputs,
        options,
        known.level_columns(columns[0]),
        known.missing_codes(columns[0]),
    )

    def layout(position: int) -> Layout:
        tried = whole if options.policy or other else rows  # those take values from every row
        return adapters[position].inputs.layout(table, tried.frame[columns[position]])

    predictor = probe(adapters[0], layout(0), rows, options)
    subject = Subject(model, adapters[0], predictor)
    selection = without_lookups(selection, rows, predictor)
    _check_options_apply(predictor, selection, options)
    baseline = None
    if other:
        compared = baseline_predictor(adapters[1], layout(1), rows, options, predictor)
        baseline = Subject(other, adapters[1], compared)

    groups = subgroups(rows, options)
    review = plan_review(options, table, whole, selection, subject, baseline)
    comparable = predictor.predicts_target and not predictor.lacks_offset
    has_strays = comparable and _has_stray_targets(rows.targets, predictor)
    target = getattr(rows.targets, "name", None)
    return Study(
        options=options,
        table=table,
        rows=rows if comparable and not has_strays else replace(rows, targets=None),
        total_rows=table.drawn_from or len(whole),
        target=None if target is None else str(target),
        has_targets=rows.targets is not None,
        has_stray_targets=has_strays,
        subject=subject,
        baseline=baseline,
        selection=selection,
        plan=make_plan(selection.features, groups, rows, predictor, options),
        review=review,
        workers=workers,
    )


def _read_by_formulas(table: Table, options: Options) -> list[str]:
    """A function may read any column."""
    if any(map(callable, (options.derived or {}).values())):
        return list(table.frame.columns)
    return formula_columns(options)


def are_apart(first: Feature, second: Feature) -> bool:
    """Whether each can be set without moving the other."""
    moved = [{*each.columns, *(d.name for d in each.derived)} for each in (first, second)]
    return moved[0].isdisjoint(second.columns) and moved[1].isdisjoint(first.columns)


def _has_stray_targets(targets: pd.Series | None, predictor: Predictor) -> bool:
    if targets is None:
        return False
    if classes := predictor.reader.classes:
        return bool((class_codes(targets, classes) == -2).any())
    return bool((pd.to_numeric(targets, errors="coerce").isna() & targets.notna()).any())


def _check_options_apply(predictor: Predictor, selection: Selection, options: Options) -> None:
    named_pairs = options.pairs if isinstance(options.pairs, list) else []
    for pair in named_pairs:
        features = [selection.require(name, "pairs") for name in pair]
        for feature in features:
            if set(feature.columns).isdisjoint(predictor.layout.columns):
                raise PseudoOddsError(
                    f"pairs names {feature.name!r}, which only the baseline takes."
                )
        if not are_apart(*features):
            raise PseudoOddsError(f"pairs names {listing(pair)}, but one follows the other.")
    asked = {"pairs": named_pairs, "by": options.by, "baseline": options.baseline is not None}
    if not predictor.scale.has_figures and (option := next(filter(asked.get, asked), None)):
        raise PseudoOddsError(
            f"The model gives only labels, and {option} needs odds. Log it with probabilities, "
            f"or remove {option}."
        )
    if options.recipe == "published" and not predictor.scale.has_classes:
        raise PseudoOddsError(
            'recipe="published" is about odds, and a regression has none. Remove it.'
        )
