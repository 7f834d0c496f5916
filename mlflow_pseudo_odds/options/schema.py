"""The options, declared once for the evaluator, `explain` and the command line."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from mlflow_pseudo_odds.errors import PseudoOddsError, unknown
from mlflow_pseudo_odds.options import limits
from mlflow_pseudo_odds.options.policy import Policy, read_policy_file
from mlflow_pseudo_odds.options.settings import Settings


def _plain(given: Any) -> Any:
    """NumPy and pandas values as Python's own. Dates stay dates: `tolist` makes them integers."""
    if getattr(getattr(given, "dtype", None), "kind", "") == "M" and given.ndim:
        return list(given)
    return given.tolist() if hasattr(given, "tolist") else given


def _one_or_many(given: Any) -> Any:
    return [given] if isinstance(given, str) else _plain(given)


Label = Annotated[bool | int | float | str, BeforeValidator(_plain)]
Name = Annotated[str, BeforeValidator(_plain)]
Names = Annotated[list[Name], BeforeValidator(_one_or_many)]
Values = Annotated[list[Any], BeforeValidator(_plain), Field(min_length=1)]

# How to read one model's output. A baseline may need its own.
OUTPUT_OPTIONS = ("output", "output_scale", "score", "predict_params", "label_list")


class Score(Settings):
    """At `points` the odds against the explained class are `odds`; `double` more doubles them."""

    points: float
    odds: float = Field(gt=0)
    double: float = Field(gt=0)


class Options(Settings):
    features: Names | None = Field(None, min_length=1)
    """The features to explain. Default: all of the model's inputs."""
    categorical: Names = Field(default_factory=list)
    """Columns of numeric codes to treat as levels."""
    one_hot: dict[Name, Names] | None = None
    """Dummy columns that move together, as {name: [columns]}. Default: detected; {} for none."""
    special_values: dict[Name, Annotated[list[Any], BeforeValidator(_plain)]] | None = None
    """Codes that are no quantity, as {feature: [values]}. Default: detected; {} for none."""
    derived: dict[Name, str | Callable[[Any], Any]] | None = Field(None, repr=False)
    """Columns that follow others, as {column: formula}. Default: detected; {} for none."""

    model_type: Literal["classifier", "regressor"] | None = None
    """What kind of model it is, where the model does not say."""
    pos_label: Label | None = None
    """The class to explain. Default: the greater of two labels, or each of many."""
    label_list: Annotated[list[Label], BeforeValidator(_plain)] | None = None
    """The classes, in the order of the model's output columns. Default: the model's."""
    sample_weights: Any = Field(None, repr=False)
    """A weight for each row, or the name of a column that holds them."""
    exposure: Any = Field(None, repr=False)
    """For a model of a rate: each row's exposure, or its column. The targets are then totals."""
    offset: Any = Field(None, repr=False)
    """Each row's offset on the link's scale, as in training, or its column."""
    held_out: bool | None = None
    """Whether the model has never seen these rows. Default: judged from its fit to them."""

    output: int | str | None = None
    """The column or key of the model's output to explain."""
    output_scale: Literal["probability", "log_odds", "rate", "log_rate", "value"] | None = None
    """What the model's output is, where the model does not say."""
    score: Score | None = None
    """The output is a scorecard's points, as {"points": 600, "odds": 50, "double": 20}."""
    predict_params: dict[str, Any] = Field(default_factory=dict, repr=False)
    """Parameters for the pyfunc's predict."""
    env_manager: Literal["local", "uv", "virtualenv", "conda"] = "local"
    """Serve models given by URI in their own environment."""

    max_rows: int | None = Field(10_000, ge=1)
    """How many rows to use, drawn at random. None means all."""
    pdp_rows: int | None = Field(2_000, ge=1)
    """How many of those rows give PDP and ICE. None means all."""
    ice_lines: int | None = Field(100, ge=0)
    """How many ICE lines to store. None means all."""
    min_rows: int = Field(5, ge=1)
    """Levels, groups and bins with fewer rows are not shown."""

    grid_points: int = Field(50, ge=2, le=limits.GRID_POINTS)
    """How many values or levels of each feature to try."""
    grids: dict[Name, Values] = Field(default_factory=dict)
    """The values to try, as {feature: [values]}."""
    references: dict[Name, Any] = Field(default_factory=dict)
    """The value at which the odds are 1, as {feature: value}."""
    recipe: Literal["standard", "published"] = "standard"
    """"published" adds the figures and charts of the original article."""
    seed: int = Field(0, ge=0)
    """Seeds the draw of the rows."""

    engine: Literal["auto", "fast", "model"] = "auto"
    """"model" always calls the model itself; "fast" walks trees even in a small job."""
    n_jobs: int | None = Field(None, ge=-1)
    """How many threads to use. Default, or -1: all cores."""
    progress: bool | None = None
    """Show a progress bar. Default: on a terminal or in a notebook."""

    pairs: Annotated[int, Field(ge=0, le=limits.PAIRS)] | list[tuple[Name, Name]] = 3
    """How many two-way effects to look for, or which, as [[a, b], ...]."""
    by: Name | None = None
    """A column whose groups each get their own odds curve."""
    baseline: Any = Field(None, repr=False)
    """A model or URI to compare with."""
    baseline_options: dict[str, Any] | None = Field(None, repr=False)
    """The baseline's own output, output_scale, score, predict_params or label_list."""
    policy: Policy | None = None
    """Rules to check, as a dict or the path of a YAML file."""

    charts: bool = True
    """Draw the charts and the report. False keeps the numbers only."""
    prefix: str = Field("pseudo_odds", pattern=r"^[\w-]+(/[\w-]+)*$", max_length=60)
    """The artifact folder and the prefix of the metrics."""

    @field_validator("policy", mode="before")
    @classmethod
    def _read_policy(cls, given: Any) -> Any:
        return read_policy_file(Path(given)) if isinstance(given, str | os.PathLike) else given

    @field_validator("pairs")
    @classmethod
    def _check_pairs(cls, pairs: int | list[tuple[str, str]]) -> int | list[tuple[str, str]]:
        if isinstance(pairs, list) and len(pairs) > limits.PAIRS:
            raise PseudoOddsError(f"Name at most {limits.PAIRS} pairs.")
        if isinstance(pairs, list) and any(first == second for first, second in pairs):
            raise PseudoOddsError("A pair needs two different features.")
        return pairs

    @field_validator("baseline_options")
    @classmethod
    def _check_baseline_options(cls, given: dict[str, Any] | None) -> dict[str, Any] | None:
        for key in (given or {}).keys() - OUTPUT_OPTIONS:
            raise unknown("option", key, OUTPUT_OPTIONS)
        cls.parse(given or {})
        return given

    @property
    def threads(self) -> int:
        return self.n_jobs if self.n_jobs and self.n_jobs > 0 else os.cpu_count() or 1
