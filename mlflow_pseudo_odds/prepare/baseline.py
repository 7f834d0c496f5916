"""Opening the baseline so that it explains the same classes as the model, in the same order."""

from dataclasses import replace
from typing import Any

from mlflow_pseudo_odds.data.feature import find
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.errors import PseudoOddsError, listing
from mlflow_pseudo_odds.models.adapters.base import Adapter
from mlflow_pseudo_odds.models.inputs import Layout
from mlflow_pseudo_odds.models.loading import Model
from mlflow_pseudo_odds.models.outputs.probing import CHECK_ROWS, probe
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
    if not predictor.has_odds or predictor.task != own.task:
        gives = f"is a {predictor.task} model" if predictor.has_odds else "gives only labels"
        raise PseudoOddsError(
            f"The baseline {gives}, so it cannot be compared with this {own.task} model."
        )
    if own.scale.regression:
        return replace(predictor, scale=own.scale)
    found = [find(label, predictor.reader.classes) for label in own.explained]
    positions = tuple(position for position in found if position is not None)
    if len(positions) < len(found):
        raise PseudoOddsError(
            f"The baseline's classes are {listing(predictor.reader.classes)}, but the model's are "
            f"{listing(own.reader.classes)}. Name them with label_list in baseline_options."
        )
    return replace(predictor, link=replace(predictor.link, explained=positions))


def _probed(
    adapter: Adapter, layout: Layout, rows: Rows, options: Options, own: Predictor
) -> Predictor:
    shared = {
        "model_type": "regressor" if own.scale.regression else "classifier",
        "pos_label": own.explained[0] if len(own.explained) == 1 else None,
    }
    errors = []
    for attempt in _readings(adapter, options):
        try:
            predictor = probe(adapter, layout, rows, Options.parse(shared | attempt))
        except PseudoOddsError as error:
            errors.append(error)
            continue
        if options.baseline_options is None and attempt.get("output_scale") == "log_odds":
            _refuse_if_it_may_be_a_probability(predictor, rows)
        return predictor
    raise PseudoOddsError(f"In the baseline: {errors[0]} (Its options go in baseline_options.)")


def _readings(adapter: Adapter, options: Options) -> list[dict[str, Any]]:
    """A baseline that does not say what it gives is most likely built like the model."""
    if options.baseline_options is not None:
        return [options.baseline_options]
    inherited = {name: getattr(options, name) for name in OUTPUT_OPTIONS}
    own = [{"label_list": options.label_list}, {}]
    return [inherited, *own] if adapter.scale is None else own


def _refuse_if_it_may_be_a_probability(predictor: Predictor, rows: Rows) -> None:
    scores = predictor.scores(predictor.layout.cast(rows.frame.iloc[:CHECK_ROWS]).copy())
    if 0 <= scores.min() < scores.max() <= 1:
        raise PseudoOddsError(
            "The baseline's outputs may be probabilities, or log-odds like the model's. Say which "
            "with output_scale in baseline_options."
        )
