"""What one model library can tell about a model."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from scipy.special import expit, logit

from mlflow_pseudo_odds.models.inputs import Inputs
from mlflow_pseudo_odds.scales import Family

OutputScale = Literal["probability", "log_odds", "rate", "log_rate", "value", "label"]
Transform = tuple[Callable[[Any], Any], Callable[[Any], Any]]  # a link, and its inverse

LOGIT: Transform = (logit, expit)
WITHOUT_CLASSES = ("rate", "log_rate", "value")


@dataclass(frozen=True)
class Offset:
    """How a model takes an offset. By default it adds to the log-odds, log rate or value."""

    fitted: int = 0
    """How many of an offset and an exposure the fit is known to have had."""
    is_known: bool = True
    transform: Transform | None = None
    replaces: Callable[[], float] | None = None
    """Gives the part of the margin that an offset takes the place of."""


@dataclass(frozen=True)
class Adapter:
    predict: Callable[[Any], Any]
    source: str
    """Where the outputs come from, in words."""
    scale: OutputScale | None = None
    classes: list[Any] | None = None
    family: Family | None = None
    """What the model multiplies, by its objective, family or target transform."""
    log_base: float = math.e
    """Of a "log_rate"."""
    offset: Offset = Offset()
    margin: Callable[[Any], Any] | None = None
    """May give log-odds or log rates. It is used only where it reproduces the predictions."""
    column_per_target: bool = False
    """Several output columns would be separate targets, not the classes of one."""
    one_against_all: bool = False
    """Each column is one class's against the rest, so that they need not sum to 1."""
    predicts_target: bool = True
    """False for a rank, say, which is not on the target's scale."""
    finds_outliers: bool = False
    prediction_column: str | None = None
    """The output column that `mlflow.evaluate` was told of, which may be a mere label."""
    voters: int | None = None
    is_remote: bool = False
    """Each call goes to a server or a cluster, and costs much however few its rows."""
    inputs: Inputs = field(default_factory=Inputs)
    estimator: Any = None
    """The object that fast engines may look into. None where the model has code of its own."""
    pipeline: "tuple[list[Any], Adapter] | None" = None
    """The steps that `predict` and `margin` both begin with, and the estimator behind them."""
    registered: "Adapter | None" = None
    """The pyfunc that this model was taken out of, which has the last word."""
    labels: Callable[[Any], Any] | None = None
    """A classifier's own labels, which a threshold may part from its likeliest class."""
