"""The rules that a reviewer writes, as a dict or a YAML file."""

import hashlib
import json
from collections import Counter
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from mlflow_pseudo_odds.errors import PseudoOddsError
from mlflow_pseudo_odds.options.settings import Settings

LARGEST_FILE = 200_000  # in bytes, and again in characters once its aliases are spelt out
DEEPEST_NESTING = 8

# What each of these says holds only beside one of the rules that it qualifies.
QUALIFIERS = {
    "tolerance": ("monotone",),
    "max_row_share": ("monotone",),
    "between": ("monotone",),
    "order": ("monotone", "odds_ratio", "ratio", "effect"),
}

Level = bool | int | float | str
End = Annotated[float | datetime | date, Field(union_mode="left_to_right")]
Columns = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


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
    """The direction that the curve must keep, on average and in each row."""
    tolerance: float | None = Field(None, ge=0)
    """The reversal allowed, in log-odds (default 0.05), or in a regression's units."""
    max_row_share: float | None = Field(None, ge=0, le=1)
    """The share of rows that may reverse by more than the tolerance (default 0)."""
    between: tuple[End, End] | None = None
    """The numbers or dates between which the direction must be kept."""
    order: list[Level] | None = Field(None, min_length=2)
    """The levels, from least to greatest."""
    max_odds_span: float | None = Field(None, ge=1)
    """The cap on the highest odds divided by the lowest."""
    odds_ratio: Bounds | None = None
    """Bounds on the headline odds ratio."""
    max_ratio_span: float | None = Field(None, ge=1)
    """A model that multiplies: the cap on the highest ratio divided by the lowest."""
    ratio: Bounds | None = None
    """A model that multiplies: bounds on the headline ratio."""
    max_effect_span: float | None = Field(None, ge=0)
    """Regression: the cap on the highest effect less the lowest."""
    effect: Bounds | None = None
    """Regression: bounds on the headline effect."""
    missing: Bounds | None = None
    """Bounds on the figure of a missing value against the reference."""
    support: Literal["backed"] | None = None
    """The outcomes must bear the curve out."""

    @property
    def given(self) -> list[str]:
        """The rules, without their qualifiers."""
        return [name for name, value in self if value is not None and name not in QUALIFIERS]

    @model_validator(mode="after")
    def _can_be_checked(self) -> Self:
        for name, rules in QUALIFIERS.items():
            if getattr(self, name) is not None and set(rules).isdisjoint(self.given):
                raise PseudoOddsError(f"{name} is no rule on its own. Add {rules[0]}.")
        if not self.given:
            raise PseudoOddsError("There is no rule. Add one, or remove the feature.")
        return self


class Policy(Settings):
    """What a model must obey to pass review."""

    target_class: Level | None = None
    """The class that the rules are about. Optional for two classes."""
    max_baseline_change: float | None = Field(None, ge=0)
    """The cap on the change from the baseline, in the overall level and on each curve."""
    max_row_change: float | None = Field(None, ge=0)
    """The cap on the 95th percentile, over rows, of the change from the baseline."""
    forbidden: Columns = Field(default_factory=list)
    """Columns on which the model's output must not depend."""
    features: dict[str, Rules] = Field(default_factory=dict)

    _file_name: str | None = PrivateAttr(None)

    @property
    def given(self) -> list[str]:
        """The rules that are about no one feature."""
        others = ("target_class", "features")
        return [name for name, value in self if value not in (None, []) and name not in others]

    @property
    def file_name(self) -> str | None:
        return self._file_name

    @property
    def digest(self) -> str:
        """A fingerprint of the rules, whatever the file's comments and layout."""
        rules = json.dumps(self.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
        return hashlib.sha256(rules.encode()).hexdigest()[:16]

    @model_validator(mode="after")
    def _has_a_rule(self) -> Self:
        if not self.given and not self.features:
            raise PseudoOddsError("There is no rule. Add features, or a rule such as forbidden.")
        return self


class _TextLoader(yaml.BaseLoader):
    """Keeps `no` and `007` as text, and refuses what would drop a rule or grow without bound."""

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self._depth = 0
        self._sizes: dict[yaml.Node, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        is_alias = self.check_event(yaml.AliasEvent)
        self._depth += 1
        if self._depth > DEEPEST_NESTING:
            raise yaml.YAMLError("it is nested more deeply than any rule is")
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if not is_alias:
            self._sizes[node] = 1 + self._size_of(node.value)
        # An alias of a node that is not finished lies inside that node.
        if node not in self._sizes or self._sizes[node] > LARGEST_FILE:
            raise yaml.YAMLError(
                f"its aliases expand to over {LARGEST_FILE:,} characters; write the rules out"
            )
        return node

    def _size_of(self, content: Any) -> int:
        if isinstance(content, yaml.Node):
            return self._sizes[content]
        return len(content) if isinstance(content, str) else sum(map(self._size_of, content))

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        if not all(isinstance(key, yaml.ScalarNode) for key, _ in node.value):
            raise yaml.YAMLError("a list or mapping stands where a name belongs")
        for key, count in Counter(key.value for key, _ in node.value).items():
            if count > 1:
                raise yaml.YAMLError(f"{key!r} is given twice; put its rules in one place")
        return super().construct_mapping(node, deep)


def read_policy_file(path: Path) -> Policy:
    try:
        with path.open("rb") as file:
            text = file.read(LARGEST_FILE + 1)
        if len(text) > LARGEST_FILE:
            raise yaml.YAMLError(f"a policy has at most {LARGEST_FILE:,} bytes; check the path")
        content = yaml.load(text, _TextLoader)
    except (OSError, yaml.YAMLError) as error:
        raise PseudoOddsError(f"Cannot read {path}: {error}") from None
    policy = Policy.parse(content or {})
    policy._file_name = path.name
    return policy
