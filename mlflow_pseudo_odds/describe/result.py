"""Gathering a job's figures into one result, with where they came from."""

from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic_core import to_jsonable_python

from mlflow_pseudo_odds.describe.comparison import baseline_curve
from mlflow_pseudo_odds.describe.findings import ranked_findings
from mlflow_pseudo_odds.describe.stories import Teller
from mlflow_pseudo_odds.describe.voice import Voice
from mlflow_pseudo_odds.effects.association import Association
from mlflow_pseudo_odds.effects.finish import Measured, finish
from mlflow_pseudo_odds.effects.totals import ALL_ROWS
from mlflow_pseudo_odds.engines.choice import Choice
from mlflow_pseudo_odds.prepare.study import Job
from mlflow_pseudo_odds.results.curve import Curve, Figures
from mlflow_pseudo_odds.results.result import Result
from mlflow_pseudo_odds.results.review import Comparison, Verdict
from mlflow_pseudo_odds.results.slugs import slugs
from mlflow_pseudo_odds.results.summary import (
    Pair,
    Provenance,
    Summary,
    SummaryRow,
)

_LIBRARIES = ("mlflow-pseudo-odds", "mlflow", "numpy", "pandas", "scikit-learn", "xgboost")


def provenance_of(job: Job, measured: Measured, choice: Choice) -> Provenance:
    model, predictor = job.subject.model, job.subject.predictor
    return Provenance(
        model=model.name,
        model_id=model.model_id,
        flavor=model.flavor,
        task=predictor.task,
        scale=predictor.scale.name,
        family=predictor.scale.family,
        labels_only=not predictor.has_odds,
        classes=[label for label in predictor.explained if label is not None],
        target=job.target,
        probability_source=predictor.source,
        clip=predictor.link.clip,
        prediction_std=predictor.scale.unit if predictor.scale.regression else None,
        data=job.table.name,
        data_digest=job.rows.digest(),
        total_rows=job.total_rows,
        rows=measured.totals.every_row[ALL_ROWS].rows,
        pdp_rows=measured.totals[0, "response"].rows,
        one_hot=job.selection.one_hot,
        options=_recorded_options(job),
        by=job.options.by,
        some_features=job.options.features is not None,
        charts=job.options.charts,
        prefix=job.options.prefix,
        engine=choice.engine.name,
        engine_note=choice.note,
        versions=_versions(),
    )


def _recorded_options(job: Job) -> dict[str, Any]:
    """Those that differ from their defaults, less what may be private or changes no figure."""
    options = job.options
    described = {
        "sample_weights": options.sample_weights is not None,
        "exposure": _column_or_given(options.exposure),
        "offset": _column_or_given(options.offset),
        "predict_params": sorted(options.predict_params),
        "baseline": job.baseline and job.baseline.model.name,
        "baseline_options": sorted(options.baseline_options or {}),
    }
    recorded = options.model_dump(exclude_defaults=True, exclude={*described, "n_jobs", "progress"})
    recorded |= {name: value for name, value in described.items() if value}
    return to_jsonable_python(recorded, fallback=_plain)


def _column_or_given(given: Any) -> str | bool:
    return given if isinstance(given, str) else given is not None


def _plain(value: Any) -> Any:
    return (
        value.item()
        if getattr(getattr(value, "dtype", None), "kind", "M") in "biuf"
        else str(value)
    )


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def curves_of(
    job: Job,
    measured: Measured,
    baseline: Measured | None,
    association: Association,
    voices: list[Voice],
) -> list[Curve]:
    """The model's curves in the plan's order, each with its story."""
    slug_of, dependence, curves = slugs(association.names), association.dependence(), []
    for position, name in enumerate(association.names):
        curve = finish(measured, position, slug_of[name], job.options)
        curve.columns = job.selection.one_hot.get(name, curve.columns)
        curve.dependence = dependence.get(name)
        for index, (output, voice) in enumerate(zip(curve.outputs, voices, strict=True)):
            if curve.dependence:
                output.flags.append("extrapolates")
            if baseline:
                output.baseline = baseline_curve(measured, baseline, position, index)
            output.story = Teller(curve, output, voice, job.options.by).story()
        curves.append(curve)
    return curves


def result_of(
    job: Job,
    provenance: Provenance,
    curves: list[Curve],
    explained_share: float | None,
    pairs: list[Pair],
    comparison: Comparison | None,
    verdict: Verdict | None,
) -> Result:
    rows = [
        SummaryRow(
            feature=curve.feature,
            slug=curve.slug,
            kind=curve.kind,
            reference=curve.reference,
            missing_odds_ratio=output.missing and output.missing.pseudo_odds,
            **{name: getattr(output, name) for name in Figures.model_fields},
        )
        for curve in curves
        for output in curve.outputs
    ]
    by_name = {curve.feature: curve for curve in curves}
    if provenance.labels_only:  # no importance: the widest spread of the PDP stands in
        rows.sort(
            key=lambda row: -max(max(o.pdp) - min(o.pdp) for o in by_name[row.feature].outputs)
        )
    else:
        rows.sort(key=lambda row: -(row.importance or 0))
    summary = Summary(
        provenance=provenance,
        features=rows,
        skipped=job.selection.skipped,
        findings=[],
        explained_share=explained_share,
        pairs=pairs,
        baseline=comparison,
        policy=verdict,
    )
    result = Result(summary, {row.feature: by_name[row.feature] for row in rows})
    summary.findings = ranked_findings(result, job.notices)
    return result
