"""The record of what was explained, on what, and how."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic_core import to_jsonable_python

from mlflow_pseudo_odds.effects.measure import Measurements
from mlflow_pseudo_odds.effects.totals import ALL_ROWS
from mlflow_pseudo_odds.prepare.study import Study
from mlflow_pseudo_odds.results.summary import Provenance
from mlflow_pseudo_odds.wording import number

_BESIDE_THE_ROWS = ("sample_weights", "exposure", "offset")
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
        predicts_target=predictor.predicts_target,
        notes=list(_notes(study)),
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


def _notes(study: Study) -> Iterator[str]:
    predictor, options = study.subject.predictor, study.options
    if predictor.lacks_offset and predictor.scale.family == "rate":
        yield (
            "The model was fitted with an exposure or offset, and none was given: its predictions "
            "are per unit of exposure, and are not compared with the targets."
        )
    elif predictor.lacks_offset:
        yield (
            "The model was fitted with an offset, and none was given: its predictions are without "
            "the offset, and are not compared with the targets."
        )
    elif options.exposure is not None:
        yield "Predictions and observed rates are per unit of exposure."
    if score := options.score:
        yield (
            f"The model gives points, read as odds of {number(score.odds, 6)} to 1 against at "
            f"{number(score.points, 6)}, which each {number(score.double, 6)} more doubles."
        )
    yield from predictor.scale.notes


def _recorded_options(study: Study) -> dict[str, Any]:
    """Those that differ from their defaults, less what may be private or changes no figure."""
    options = study.options
    described = {
        **{name: _column_or_given(getattr(options, name)) for name in _BESIDE_THE_ROWS},
        "predict_params": sorted(options.predict_params),
        "baseline": study.baseline and study.baseline.model.name,
        "baseline_options": _with_names_only(options.baseline_options or {}),
    }
    recorded = options.model_dump(exclude_defaults=True, exclude={*described, "n_jobs", "progress"})
    recorded |= {name: value for name, value in described.items() if value}
    if options.derived:  # a function cannot be written down
        recorded["derived"] = {
            k: v if isinstance(v, str) else None for k, v in options.derived.items()
        }
    return to_jsonable_python(recorded, fallback=_plain)


def _with_names_only(given: dict[str, Any]) -> dict[str, Any]:
    return {key: sorted(each) if key == "predict_params" else each for key, each in given.items()}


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
