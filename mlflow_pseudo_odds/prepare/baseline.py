"""Opening the baseline so that it explains the same classes as the model, in the same order."""

from dataclasses import replace
from typing import Any

import numpy as np

from mlflow_pseudo_odds.data.feature import find
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.errors import PseudoOddsError, listing
from mlflow_pseudo_odds.models.adapters.base import WITHOUT_CLASSES, Adapter
from mlflow_pseudo_odds.models.layout import Layout
from mlflow_pseudo_odds.models.loading import Model
from mlflow_pseudo_odds.models.outputs.probing import CHECK_ROWS, probe, probe_rows
from mlflow_pseudo_odds.models.predictor import Predictor
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.options.schema import OUTPUT_OPTIONS


def baseline_adapter(model: Model, options: Options) -> Adapter:
    if options.baseline_options is not None:
        return model.adapter(options.baseline_options.get("predict_params", {}))
    return model.adapter(options.predict_params if model.takes(options.predict_params) else {})


def baseline_predictor(
    adapter: Adapter, layout: Layout, rows: Rows, options: Options, own: Predictor
) -> Predictor:
    predictor = _probed(adapter, layout, rows, options, own)
    if _kind(predictor) != _kind(own):
        raise PseudoOddsError(
            f"The baseline gives {_kind(predictor)}, so it cannot be compared with this model, "
            f"which gives {_kind(own)}."
        )
    if not own.scale.has_level:  # so the baseline takes the model's
        sample = rows[: probe_rows(layout)]
        gap = _level(own, sample) - _level(predictor, sample)
        predictor = replace(predictor, link=predictor.link.raised(gap))
    if not own.reader.classes:
        return replace(predictor, scale=own.scale)
    found = [find(label, predictor.reader.classes) for label in own.explained]
    positions = tuple(position for position in found if position is not None)
    if len(positions) < len(found):
        raise PseudoOddsError(
            f"The baseline's classes are {listing(predictor.reader.classes)}, but the model's are "
            f"{listing(own.reader.classes)}. Name them with label_list in baseline_options."
        )
    return replace(predictor, link=replace(predictor.link, explained=positions))


def _level(predictor: Predictor, rows: Rows) -> float:
    scores = predictor.scores(predictor.layout.cast(rows.frame).copy())
    return float(np.average(predictor.link.linear(scores, rows.offset)[0], weights=rows.weights))


def _kind(predictor: Predictor) -> str:
    return f"{predictor.scale.gives} ({predictor.task}, {predictor.scale.name} scale)"


def _probed(
    adapter: Adapter, layout: Layout, rows: Rows, options: Options, own: Predictor
) -> Predictor:
    shared: dict[str, Any] = {"model_type": "classifier" if own.reader.classes else "regressor"}
    if len(own.explained) == 1:
        shared["pos_label"] = own.explained[0] if own.reader.classes else options.pos_label
    if own.scale.output_scale:
        adapter = _as_regression(adapter, own)
        if adapter.scale in (None, *WITHOUT_CLASSES) or options.output_scale == "value":
            is_of_survival = adapter.scale == "log_rate" and adapter.family in ("hazard", "time")
            shared["output_scale"] = "rate" if is_of_survival else own.scale.output_scale
    errors = []
    for attempt in _readings(adapter, options):
        given = {name: value for name, value in attempt.items() if value is not None}
        try:
            predictor = probe(adapter, layout, rows, Options.parse(shared | given))
        except PseudoOddsError as error:
            errors.append(error)
            continue
        is_inherited = options.baseline_options is None
        if is_inherited and "score" in given and _may_be_a_probability(predictor, rows):
            continue  # no scorecard has points like these
        as_log_odds = given.get("output_scale") == "log_odds"
        if is_inherited and as_log_odds and _may_be_a_probability(predictor, rows):
            raise PseudoOddsError(
                "The baseline's outputs may be probabilities, or log-odds like the model's. Say "
                "which with output_scale in baseline_options."
            )
        return predictor
    raise PseudoOddsError(f"In the baseline: {errors[0]} (Its options go in baseline_options.)")


def _as_regression(adapter: Adapter, own: Predictor) -> Adapter:
    """In the model's units. One that does not say what it gives is of the model's family."""
    if adapter.scale is None:
        return replace(adapter, family=own.scale.family)
    has_log_target = adapter.scale == "log_rate" and adapter.family in ("rate", "mean")
    if not (has_log_target and own.link.scale == "value" and own.predicts_target):
        return adapter
    return Adapter(
        lambda rows: adapter.log_base ** np.asarray(adapter.predict(rows)),
        adapter.source,
        "rate",
        offset=adapter.offset,
    )


def _readings(adapter: Adapter, options: Options) -> list[dict[str, Any]]:
    """A baseline that does not say what it gives is most likely built like the model."""
    if options.baseline_options is not None:
        return [options.baseline_options]
    inherited = {name: getattr(options, name) for name in OUTPUT_OPTIONS}
    own = [{"label_list": options.label_list}, {}]
    may_be_alike = adapter.scale is None or (adapter.scale == "value" and options.score)
    return [inherited, *own] if may_be_alike else own


def _may_be_a_probability(predictor: Predictor, rows: Rows) -> bool:
    scores = predictor.scores(predictor.layout.cast(rows.frame.iloc[:CHECK_ROWS]).copy())
    return bool(0 <= scores.min() < scores.max() <= 1)
