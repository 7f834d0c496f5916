"""Spark DataFrames: plan on a sample, then run the same accumulate step on every partition."""

import pickle
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import DataFrame

from mlflow_pseudo_odds.data.rows import side_columns, weighted_rows
from mlflow_pseudo_odds.data.spark import quoted, to_frame
from mlflow_pseudo_odds.data.table import Table
from mlflow_pseudo_odds.effects.accumulate import accumulate
from mlflow_pseudo_odds.effects.totals import Totals
from mlflow_pseudo_odds.engines.interface import Engine
from mlflow_pseudo_odds.engines.workers import Workers
from mlflow_pseudo_odds.errors import PseudoOddsError, gist
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.prepare.plan import Plan

if TYPE_CHECKING:
    from mlflow_pseudo_odds.prepare.study import Study, Subject


@dataclass(frozen=True)
class _Task:
    """All that a partition needs."""

    plan: Plan
    predictor: Predictor
    engine: Engine
    example: pd.DataFrame
    """A planned row, with the columns and dtypes that the plan has."""
    target: str | None
    options: Options
    """Only those that name columns."""

    @property
    def columns(self) -> list[str]:
        return list(
            dict.fromkeys([*self.example.columns, *side_columns(self.target, self.options)])
        )

    def run(self, batches: Iterable[Any], workers: Workers) -> Totals:
        totals, engine = Totals(), self.engine
        scorer = engine.prepare(self.plan.sweeps)
        for batch in batches:
            table = Table(self._as_planned(to_frame(batch.rename_columns(self.columns))))
            rows = weighted_rows(table, list(self.example.columns), self.target, self.options)
            # Every row is a PDP row or none is; single rows were kept by the driver.
            plan = replace(self.plan, pdp_rows=len(rows) if self.plan.pdp_rows else 0)
            part = accumulate(plan, self.predictor, scorer, engine.width, rows, workers)
            totals.add(Totals(part.every_row, part.pdp_rows))
        return totals

    def _as_planned(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Arrow gives integers as floats, and booleans as objects, only in a batch with nulls.

        Text that the signature calls dates was parsed for the plan, too.
        """
        planned = self.example.dtypes.items()
        widened = {name: to for name, to in planned if to.kind in "fOM" and frame[name].dtype != to}
        return frame.astype(widened) if widened else frame


def over_all_partitions(
    study: "Study", subject: "Subject", plan: Plan, engine: Engine, on_driver: Totals
) -> Totals:
    """Replace the sample's moments with those of all the rows."""
    all_pdp, given = study.options.pdp_rows is None, study.options
    options = Options(
        sample_weights=given.sample_weights, exposure=given.exposure, offset=given.offset
    )
    target = None if study.rows.targets is None else study.target
    plan = replace(plan, pdp_rows=int(all_pdp), ice_lines=0)
    task = _Task(plan, subject.predictor, engine, study.rows.frame.iloc[:1], target, options)
    # By position, since `mapInArrow` takes a dot in a name for a field.
    data = study.table.spark.select(*map(quoted, task.columns))
    data = data.toDF(*(f"column_{position}" for position in range(len(task.columns))))
    try:
        if subject.predictor.is_remote:
            # Only the driver can call a Spark ML or served model, so the rows pass through it.
            batches = _gathered(data, lambda batches: batches)
            totals = task.run(batches, study.workers)
        else:
            totals = _on_executors(data, task)
    except PseudoOddsError:
        raise
    except Exception as error:
        raise PseudoOddsError(f"Spark could not score the partitions. {_cause(error)}") from error
    pdp_rows = totals.pdp_rows if all_pdp else on_driver.pdp_rows
    return replace(on_driver, every_row=totals.every_row, pdp_rows=pdp_rows)


def _on_executors(data: DataFrame, task: _Task) -> Totals:
    # Spark broadcasts a large function by itself. Spark Connect has no context to do it with.
    shipped = cloudpickle.dumps(task)

    def tally(batches: Iterable[Any]) -> list[Totals]:
        with Workers(1) as workers:  # Spark already runs a task on each core
            return [pickle.loads(shipped).run(batches, workers)]

    totals = Totals()
    for part in _gathered(data, tally):
        totals.add(part)
    return totals


def _gathered(
    data: DataFrame, summarise: Callable[[Iterable[Any]], Iterable[Any]]
) -> Iterator[Any]:
    """What each partition yields, one at a time. It is a task's output, so a retry counts once."""

    def in_partition(batches: Iterable[Any]) -> Iterator[pa.RecordBatch]:
        for item in summarise(batches):
            yield pa.record_batch({"item": pa.array([pickle.dumps(item)], pa.binary())})

    items = data.mapInArrow(in_partition, "item binary").persist()
    try:
        items.count()  # all partitions at once: the iterator would run them in turn
        yield from (pickle.loads(row.item) for row in items.toLocalIterator())
    finally:
        items.unpersist()


def _cause(error: Exception) -> str:
    """Our own message from inside an executor's traceback, if there is one."""
    ours = re.findall(r"(?:PseudoOddsError|ModelFailure): (.*)", str(error))
    return ours[-1] if ours else gist(error)
