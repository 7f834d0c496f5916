"""The rules that a reviewer writes, as a dict or a YAML file."""

from collections import Counter
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import Field, model_validator

from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.options.settings import Settings


class Bounds(Settings):
    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.min is None and self.max is None:
            raise PseudoOddsError("Give min, max or both.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise PseudoOddsError("min is above max. Swap them.")
        return self


class Rules(Settings):
    """What one feature must obey."""

    monotone: Literal["increasing", "decreasing"] | None = None
    """The direction that the curve must keep."""
    tolerance: float | None = Field(None, ge=0)
    """The reversal allowed, in log-odds (default 0.05), or in a regression's units."""
    max_row_share: float | None = Field(None, ge=0, le=1)
    """The share of ICE rows that may reverse by more than the tolerance."""
    max_odds_span: float | None = Field(None, ge=1)
    """The cap on the highest odds divided by the lowest."""
    odds_ratio: Bounds | None = None
    """Bounds on the headline odds ratio."""
    max_effect_span: float | None = Field(None, ge=0)
    """Regression: the cap on the highest effect less the lowest."""
    effect: Bounds | None = None
    """Regression: bounds on the headline effect."""

    @model_validator(mode="after")
    def _can_be_checked(self) -> Self:
        given = self.model_dump(exclude_none=True)
        if not given:
            raise PseudoOddsError("There is no rule. Add one, or remove the feature.")
        if self.monotone is None and given.keys() & {"tolerance", "max_row_share"}:
            raise PseudoOddsError("tolerance and max_row_share qualify monotone. Add monotone.")
        return self


class Policy(Settings):
    """What a model must obey to pass review."""

    target_class: bool | int | float | str | None = None
    """The class that the rules are about. Optional for two classes."""
    max_baseline_change: float | None = Field(None, ge=0)
    """The cap on the widest gap to the baseline's curve, on any feature."""
    features: dict[str, Rules] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_a_rule(self) -> Self:
        if self.max_baseline_change is None and not self.features:
            raise PseudoOddsError("There is no rule. Add features or max_baseline_change.")
        return self


class _TextLoader(yaml.BaseLoader):
    """Keeps `no` and `007` as text, and refuses a repeated key, which would drop a rule."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        for key, count in Counter(str(key.value) for key, _ in node.value).items():
            if count > 1:
                raise yaml.YAMLError(f"{key!r} is given twice; put its rules in one place")
        return super().construct_mapping(node, deep)


def read_policy_file(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), _TextLoader) or {}
    except (OSError, yaml.YAMLError) as error:
        raise PseudoOddsError(f"Cannot read {path}: {error}") from None
