"""What the options say of a model's output: its scale, a scorecard's points, an offset."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.models.adapters.base import LOGIT, WITHOUT_CLASSES, Adapter, Transform
from mlflow_pseudo_odds.models.link import Link
from mlflow_pseudo_odds.models.outputs.classes import class_codes, is_plainly_lower
from mlflow_pseudo_odds.options import Options, Score
from mlflow_pseudo_odds.results.record import Value

_RATES = ("rate", "log_rate")


def as_told(adapter: Adapter, options: Options) -> Adapter:
    """The options settle what the model does not, such as a custom objective."""
    if options.score and options.output_scale:
        raise PseudoOddsError("score already says what the output is. Remove output_scale.")
    own, told = adapter.scale, "log_odds" if options.score else options.output_scale
    if told in ("log_odds", *_RATES) and own in ("probability", "label"):
        what = "points" if options.score else {"log_odds": "log-odds"}.get(told, "rate")
        option = "score" if options.score else "output_scale"
        raise PseudoOddsError(
            f"{adapter.source} gives no {what}. Remove {option}, or put it in baseline_options if "
            "it is the baseline's."
        )
    if options.model_type == "regressor" and own == "probability" and not adapter.classes:
        told = told or "value"  # a logistic objective also serves to predict a share
    if options.model_type == "classifier" and own in WITHOUT_CLASSES and not told:
        raise PseudoOddsError(
            f"{adapter.source} is a regression's, but model_type is classifier. Pass "
            'model_type="regressor", or say what it gives with output_scale or score.'
        )
    if options.output is not None:
        adapter = replace(adapter, margin=None, estimator=None)
    if told in (None, own) or (told in _RATES and own in _RATES):
        return adapter
    if told == "value":
        return _as_value(adapter, options)
    if own == "value" and told in ("rate", "probability"):  # an offset still adds to that value
        transform = adapter.offset.transform or (np.asarray, np.asarray)
        adapter = replace(adapter, offset=replace(adapter.offset, transform=transform))
    # A logarithm or a scorecard is on the target's scale once it is converted.
    return replace(adapter, scale=told, margin=None, predicts_target=True)


def _as_value(adapter: Adapter, options: Options) -> Adapter:
    """Any model's own output, compared by difference. An offset still acts through its link."""
    links: dict[str, Transform] = {"probability": LOGIT, "rate": (np.log, np.exp)}
    is_of_ones = not adapter.classes or (
        adapter.classes == [0, 1] and options.pos_label in (None, 1) and options.output in (None, 1)
    )
    offset = replace(
        adapter.offset,
        transform=adapter.offset.transform or links.get(adapter.scale or ""),
        is_known=adapter.offset.is_known and is_of_ones and adapter.scale != "label",
    )
    is_logarithm = adapter.scale in ("log_odds", "log_rate")
    return replace(
        adapter,
        scale="value",
        margin=None,
        offset=offset,
        predicts_target=adapter.predicts_target and is_of_ones and not is_logarithm,
    )


def scorecard(
    link: Link, score: Score, points: Floats, classes: list[Value], targets: pd.Series | None
) -> Link:
    """More points mean longer odds against the explained class, whichever of the two that is."""
    if points.shape[1] > 1:
        raise PseudoOddsError("score needs one column of points. Choose it with output.")
    (position,) = link.explained
    if targets is not None:
        members = class_codes(targets, classes) == position
        if is_plainly_lower(-points[:, 0], members):
            raise PseudoOddsError(
                f"score gives the odds against {classes[position]!r}, but rows of that class have "
                "more points, not fewer. Name the class with the fewer points in pos_label."
            )
    per_point, sign = np.log(2) / score.double, 1 if position == 1 else -1
    intercept = score.points * per_point - np.log(score.odds)
    return replace(link, slope=-sign * per_point, intercept=sign * intercept)


def with_offset(link: Link, adapter: Adapter, classes: list[Value], rows: Rows) -> Link:
    """The link through which the rows' offsets, if any, act as they did in training."""
    if rows.exposure is not None and classes:
        raise PseudoOddsError(
            "exposure is for a model of a rate, and this one predicts classes. Pass it as "
            "sample_weights, or as an offset on the link's scale if the model was trained so."
        )
    if rows.offset is None:
        return link
    if link.scale == "label" or len(classes) > 2 or not adapter.offset.is_known:
        raise PseudoOddsError(
            f"It is not known how one offset for each row would move {adapter.source}. Remove "
            "offset, or pass a function that applies it."
        )
    replaced = adapter.offset.replaces() if adapter.offset.replaces else 0.0
    return replace(link.raised(-replaced), transform=adapter.offset.transform)
