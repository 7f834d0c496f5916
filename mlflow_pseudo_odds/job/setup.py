"""Everything that can be wrong with the input shows here, before any long work."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from mlflow_pseudo_odds.data.features import Selection, select_features, subgroups
from mlflow_pseudo_odds.data.levels import LevelFeature
from mlflow_pseudo_odds.data.rows import Rows, draw, weighted_rows
from mlflow_pseudo_odds.data.table import Table
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.errors import PseudoOddsError, PseudoOddsWarning, listing
from mlflow_pseudo_odds.job.baseline import baseline_adapter, baseline_predictor
from mlflow_pseudo_odds.job.sources import table_of
from mlflow_pseudo_odds.models.classes import class_codes
from mlflow_pseudo_odds.models.loading import Model, opened
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.models.probing import probe
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.results.summary import Finding
from mlflow_pseudo_odds.review import notices

_WARNED = ("labels_only", "truncated", "unseen_levels", "unmatched_targets")


@dataclass(frozen=True)
class Subject:
    model: Model
    predictor: Predictor
    inputs: list[str]
    """The columns that it uses."""


@dataclass(frozen=True)
class Job:
    options: Options
    table: Table
    rows: Rows
    total_rows: int
    target: str | None
    subject: Subject
    baseline: Subject | None
    selection: Selection
    """The subject's own features first, then any that only the baseline has."""
    groups: LevelFeature | None
    notices: list[Finding]
    workers: Workers

    @property
    def own_features(self) -> int:
        columns = set(self.subject.predictor.layout.columns)
        return sum(not columns.isdisjoint(feature.columns) for feature in self.selection.features)


@contextmanager
def set_up(model: Any, data: Any, y: Any, options: Options) -> Iterator[Job]:
    with ExitStack() as stack:
        given = [model] if options.baseline is None else [model, options.baseline]
        models = [stack.enter_context(opened(each, options.env_manager)) for each in given]
        yield _job(
            models,
            data,
            y,
            options,
            stack.enter_context(Workers(options.threads, options.progress)),
        )


def _job(models: list[Model], data: Any, y: Any, options: Options, workers: Workers) -> Job:
    adapters = [models[0].adapter(options.predict_params)]
    adapters += [baseline_adapter(model, options) for model in models[1:]]
    table = table_of(data, y, adapters, options)
    spare = [name for name in (y, options.sample_weights) if isinstance(name, str)]
    columns = [adapter.inputs.columns(table, spare, options.by) for adapter in adapters]
    inputs = list(dict.fromkeys(name for each in columns for name in each))
    by = [table.column(options.by, "by").name] if options.by and options.by not in inputs else []
    whole = weighted_rows(table, inputs + by, y, options.sample_weights)
    rows = draw(whole, table, options.max_rows, options.seed)
    selection = select_features(whole, rows, inputs, options)

    # Rules and baselines try values from rows that were not drawn, too.
    reach = (rows if options.policy is None and options.baseline is None else whole).frame
    layouts = [a.inputs.layout(table, reach[own]) for a, own in zip(adapters, columns, strict=True)]
    used = [
        [n for n in own if n not in a.inputs.unused]
        for a, own in zip(adapters, columns, strict=True)
    ]
    predictor = probe(adapters[0], layouts[0], rows, options)
    _check_options_apply(predictor, selection, options)
    baseline = None
    if len(models) > 1:
        baseline = Subject(
            models[1],
            baseline_predictor(adapters[1], layouts[1], rows, options, predictor),
            used[1],
        )

    target = None if rows.targets is None or rows.targets.name is None else str(rows.targets.name)
    identifiers = [
        name for name in selection.identifiers if name in used[0] and adapters[0].inputs.names
    ]
    found = [
        *notices.about_the_job(table, predictor, identifiers),
        *notices.unseen_levels(rows, predictor, selection.identifiers, options.min_rows),
    ]
    if mismatch := _unmatched_targets(rows, predictor):
        found.append(mismatch)
        rows = replace(rows, targets=None)
    for finding in found:
        if finding.kind in _WARNED:
            warnings.warn(finding.message, PseudoOddsWarning, stacklevel=5)
    selection.features.sort(key=lambda feature: set(columns[0]).isdisjoint(feature.columns))
    return Job(
        options=options,
        table=table,
        rows=rows,
        total_rows=table.drawn_from or len(whole),
        target=target,
        subject=Subject(models[0], predictor, used[0]),
        baseline=baseline,
        selection=selection,
        groups=subgroups(rows, options),
        notices=found,
        workers=workers,
    )


def _check_options_apply(predictor: Predictor, selection: Selection, options: Options) -> None:
    named_pairs = options.pairs if isinstance(options.pairs, list) else []
    for pair in named_pairs:
        for name in pair:
            selection.require(name, "pairs")
    asked = {"pairs": named_pairs, "by": options.by, "baseline": options.baseline is not None}
    for option in filter(asked.get, asked):
        if not predictor.has_odds:
            raise PseudoOddsError(
                f"The model gives only labels, and {option} needs odds. Log it with probabilities, "
                f"or remove {option}."
            )
    if options.recipe == "published" and predictor.scale.regression:
        raise PseudoOddsError(
            'recipe="published" is about odds, and a regression has none. Remove it.'
        )


def _unmatched_targets(rows: Rows, predictor: Predictor) -> Finding | None:
    if rows.targets is None:
        return None
    if predictor.scale.regression:
        kind = "numbers"
        strays = pd.to_numeric(rows.targets, errors="coerce").isna() & rows.targets.notna()
    else:
        kind = f"the model's classes ({listing(predictor.reader.classes)}); label_list names them"
        strays = class_codes(rows.targets, predictor.reader.classes) == -2
    message = f"Observed is not compared with predicted, because the targets are not all {kind}."
    return (
        Finding(kind="unmatched_targets", feature=None, message=message) if strays.any() else None
    )
