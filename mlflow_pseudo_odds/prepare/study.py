"""Everything that can be wrong with the input shows here, before any long work."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from mlflow_pseudo_odds.data.levels import LevelFeature
from mlflow_pseudo_odds.data.rows import Rows, draw, weighted_rows
from mlflow_pseudo_odds.data.selection import Selection, select_features, subgroups
from mlflow_pseudo_odds.data.table import Table
from mlflow_pseudo_odds.describe import notices
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.errors import PseudoOddsError, PseudoOddsWarning
from mlflow_pseudo_odds.models.adapters.base import Adapter
from mlflow_pseudo_odds.models.inputs import Layout
from mlflow_pseudo_odds.models.loading import Model, opened
from mlflow_pseudo_odds.models.outputs.probing import probe
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.prepare.baseline import baseline_adapter, baseline_predictor
from mlflow_pseudo_odds.prepare.sources import table_of
from mlflow_pseudo_odds.results.summary import Finding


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
        workers = stack.enter_context(Workers(options.threads, options.progress))
        own = stack.enter_context(opened(model, options.env_manager))
        other = None
        if options.baseline is not None:
            other = stack.enter_context(opened(options.baseline, options.env_manager))
        yield _job(own, other, data, y, options, workers)


def _job(
    model: Model, other: Model | None, data: Any, y: Any, options: Options, workers: Workers
) -> Job:
    adapter = model.adapter(options.predict_params)
    other_adapter = baseline_adapter(other, options) if other else None
    adapters = [adapter, other_adapter] if other_adapter else [adapter]
    table = table_of(data, y, adapters, options)
    spare = [name for name in (y, options.sample_weights) if isinstance(name, str)]

    def columns(of: Adapter) -> list[str]:
        return of.inputs.columns(table, spare, options.by)

    inputs = list(dict.fromkeys(name for each in adapters for name in columns(each)))
    by = [table.column(options.by, "by").name] if options.by and options.by not in inputs else []
    whole = weighted_rows(table, inputs + by, y, options.sample_weights)
    rows = draw(whole, table, options.max_rows, options.seed)
    selection = select_features(whole, rows, inputs, options)
    own_columns = set(columns(adapter))
    selection.features.sort(key=lambda feature: own_columns.isdisjoint(feature.columns))

    def layout(of: Adapter) -> Layout:
        tried = whole if options.policy or other else rows  # those take values from every row
        return of.inputs.layout(table, tried.frame[columns(of)])

    subject, baseline = (
        Subject(model, adapter, probe(adapter, layout(adapter), rows, options)),
        None,
    )
    _check_options_apply(subject.predictor, selection, options)
    if other and other_adapter:
        predictor = baseline_predictor(
            other_adapter, layout(other_adapter), rows, options, subject.predictor
        )
        baseline = Subject(other, other_adapter, predictor)

    found = _notices(table, rows, subject, selection, options)
    matched = all(finding.kind != "unmatched_targets" for finding in found)
    return Job(
        options=options,
        table=table,
        rows=rows if matched else replace(rows, targets=None),
        total_rows=table.drawn_from or len(whole),
        target=None
        if rows.targets is None or rows.targets.name is None
        else str(rows.targets.name),
        subject=subject,
        baseline=baseline,
        selection=selection,
        groups=subgroups(rows, options),
        notices=found,
        workers=workers,
    )


def _notices(
    table: Table, rows: Rows, subject: Subject, selection: Selection, options: Options
) -> list[Finding]:
    # A model that does not name its inputs is handed every column, and may ignore some.
    taken = subject.inputs if subject.adapter.inputs.names else []
    found = [
        *notices.about_the_job(
            table, subject.predictor, [n for n in selection.identifiers if n in taken]
        ),
        *notices.unseen_levels(rows, subject.predictor, selection.identifiers, options.min_rows),
        *notices.unmatched_targets(rows, subject.predictor),
    ]
    for finding in found:
        if finding.kind != "identifier":
            warnings.warn(finding.message, PseudoOddsWarning, stacklevel=6)
    return found


def _check_options_apply(predictor: Predictor, selection: Selection, options: Options) -> None:
    named_pairs = options.pairs if isinstance(options.pairs, list) else []
    for pair in named_pairs:
        for name in pair:
            selection.require(name, "pairs")
    asked = {"pairs": named_pairs, "by": options.by, "baseline": options.baseline is not None}
    if not predictor.has_odds and (option := next(filter(asked.get, asked), None)):
        raise PseudoOddsError(
            f"The model gives only labels, and {option} needs odds. Log it with probabilities, "
            f"or remove {option}."
        )
    if options.recipe == "published" and predictor.scale.regression:
        raise PseudoOddsError(
            'recipe="published" is about odds, and a regression has none. Remove it.'
        )
