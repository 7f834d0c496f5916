"""The record of what was explained, on what, and how."""

from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic_core import to_jsonable_python

from mlflow_pseudo_odds.effects.measure import Measurements
from mlflow_pseudo_odds.effects.totals import ALL_ROWS
from mlflow_pseudo_odds.prepare.study import Study
from mlflow_pseudo_odds.results.summary import Provenance

_LIBRARIES = ("mlflow-pseudo-odds", "mlflow", "numpy", "pandas", "scikit-learn", "xgboost")


def provenance_of(study: Study, numbers: Measurements) -> Provenance:
    model, predictor = study.subject.model, study.subject.predictor
    return Provenance(
        model=model.name,
        model_id=model.model_id,
        flavor=model.flavor,
        task=predictor.task,
        scale=predictor.scale.name,
        family=predictor.scale.family,
        labels_only=not predictor.scale.has_figures,
        classes=[label for label in predictor.explained if label is not None],
        target=study.target,
        probability_source=predictor.source,
        clip=predictor.link.clip,
        prediction_std=None if predictor.scale.unit == 1 else predictor.scale.unit,
        data=study.table.name,
        data_digest=study.rows.digest(),
        total_rows=study.total_rows,
        rows=numbers.model.totals.every_row[ALL_ROWS].rows,
        pdp_rows=numbers.model.totals[0, "response"].rows,
        one_hot=study.selection.one_hot,
        options=_recorded_options(study),
        by=study.options.by,
        some_features=study.options.features is not None,
        charts=study.options.charts,
        prefix=study.options.prefix,
        engine=numbers.choice.engine.name,
        engine_note=numbers.choice.note,
        versions=_versions(),
    )


def _recorded_options(study: Study) -> dict[str, Any]:
    """Those that differ from their defaults, less what may be private or changes no figure."""
    options = study.options
    described = {
        "sample_weights": options.sample_weights is not None,
        "exposure": _column_or_given(options.exposure),
        "offset": _column_or_given(options.offset),
        "predict_params": sorted(options.predict_params),
        "baseline": study.baseline and study.baseline.model.name,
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
