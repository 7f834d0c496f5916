"""Everything that can be wrong with the input shows here, before any long work."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from mlflow_pseudo_odds.data.rows import Rows, draw, weighted_rows
from mlflow_pseudo_odds.data.selection import Selection, select_features, subgroups
from mlflow_pseudo_odds.data.table import Table
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.models.adapters.base import Adapter
from mlflow_pseudo_odds.models.inputs import Layout
from mlflow_pseudo_odds.models.loading import Model, opened
from mlflow_pseudo_odds.models.outputs.classes import class_codes
from mlflow_pseudo_odds.models.outputs.probing import probe
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.prepare.baseline import baseline_adapter, baseline_predictor
from mlflow_pseudo_odds.prepare.plan import Plan, make_plan
from mlflow_pseudo_odds.prepare.policy import check_gap_can_be_measured, monotone_rules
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
    has_stray_targets: bool
    """Targets were given, but some are not among the model's classes, or are no numbers."""
    subject: Subject
    baseline: Subject | None
    selection: Selection
    plan: Plan
    workers: Workers


@contextmanager
def prepare(model: Any, data: Any, y: Any, options: Options) -> Iterator[Study]:
    """Models that were served for the study, and its threads, stop on the way out."""
    with ExitStack() as stack:
        workers = stack.enter_context(Workers(options.threads, options.progress))
        own = stack.enter_context(opened(model, options.env_manager))
        other = None
        if options.baseline is not None:
            other = stack.enter_context(opened(options.baseline, options.env_manager))
        yield _study(own, other, data, y, options, workers)


def _study(
    model: Model, other: Model | None, data: Any, y: Any, options: Options, workers: Workers
) -> Study:
    adapters = [model.adapter(options.predict_params)]
    adapters += [baseline_adapter(other, options)] if other else []
    table = table_of(data, y, adapters, options)
    spare = [name for name in (y, options.sample_weights) if isinstance(name, str)]
    columns = [adapter.inputs.columns(table, spare, options.by) for adapter in adapters]
    inputs = list(dict.fromkeys(name for names in columns for name in names))
    by = [table.column(options.by, "by").name] if options.by and options.by not in inputs else []
    whole = weighted_rows(table, inputs + by, y, options.sample_weights)
    rows = draw(whole, table, options.max_rows, options.seed)
    selection = select_features(whole, rows, inputs, options)

    def layout(position: int) -> Layout:
        tried = whole if options.policy or other else rows  # those take values from every row
        return adapters[position].inputs.layout(table, tried.frame[columns[position]])

    predictor = probe(adapters[0], layout(0), rows, options)
    subject = Subject(model, adapters[0], predictor)
    _check_options_apply(predictor, selection, options)
    baseline = None
    if other:
        compared = baseline_predictor(adapters[1], layout(1), rows, options, predictor)
        baseline = Subject(other, adapters[1], compared)

    groups = subgroups(rows, options)
    monotone = monotone_rules(options, selection, predictor)
    if baseline and options.policy and options.policy.max_baseline_change is not None:
        check_gap_can_be_measured(selection, {*subject.inputs, *baseline.inputs})
    has_strays = _has_stray_targets(rows.targets, predictor)
    target = getattr(rows.targets, "name", None)
    return Study(
        options=options,
        table=table,
        rows=replace(rows, targets=None) if has_strays else rows,
        total_rows=table.drawn_from or len(whole),
        target=None if target is None else str(target),
        has_stray_targets=has_strays,
        subject=subject,
        baseline=baseline,
        selection=selection,
        plan=make_plan(selection.features, groups, rows, monotone, predictor, options),
        workers=workers,
    )


def _has_stray_targets(targets: pd.Series | None, predictor: Predictor) -> bool:
    if targets is None:
        return False
    if classes := predictor.reader.classes:
        return bool((class_codes(targets, classes) == -2).any())
    return bool((pd.to_numeric(targets, errors="coerce").isna() & targets.notna()).any())


def _check_options_apply(predictor: Predictor, selection: Selection, options: Options) -> None:
    named_pairs = options.pairs if isinstance(options.pairs, list) else []
    for name in (name for pair in named_pairs for name in pair):
        if set(selection.require(name, "pairs").columns).isdisjoint(predictor.layout.columns):
            raise PseudoOddsError(f"pairs names {name!r}, which only the baseline takes.")
    asked = {"pairs": named_pairs, "by": options.by, "baseline": options.baseline is not None}
    if not predictor.scale.has_figures and (option := next(filter(asked.get, asked), None)):
        raise PseudoOddsError(
            f"The model gives only labels, and {option} needs odds. Log it with probabilities, "
            f"or remove {option}."
        )
    if options.recipe == "published" and not predictor.reader.classes:
        raise PseudoOddsError(
            'recipe="published" is about odds, and a regression has none. Remove it.'
        )
