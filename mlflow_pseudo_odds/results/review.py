"""The comparison with a baseline and the policy's verdict, as `summary.json` holds them."""

from typing import Literal

from mlflow_pseudo_odds.results.record import Record, Value


class Change(Record):
    """The widest gap between a feature's curve and the baseline's."""

    feature: str
    target_class: Value | None
    status: Literal["kept", "added", "dropped"]
    gap: float
    """A factor of 1 or more; for a regression, an absolute difference."""
    place: str
    """Where it falls, in words."""
    direction_changed: bool
    message: str


class Comparison(Record):
    model: str
    max_change: float
    """The widest gap between two curves. It is blind to the overall level."""
    added: list[str]
    dropped: list[str]
    changes: list[Change]
    """Largest first."""
    message: str = ""
    """How the overall level and single rows changed. It leads the comparison."""
    level_change: float | None = None
    """The overall level against the baseline's: a factor, or for a regression a difference.

    None for a hazard, which has no level.
    """
    row_change: float | None = None
    """The 95th percentile over rows of the change, either way."""


class Breach(Record):
    feature: str | None
    """None for the overall level, and for the change in single rows."""
    rule: str
    size: float
    """In the units of `limit`. `support` has no figure: its size is 1, and its limit 0."""
    limit: float
    message: str


class Verdict(Record):
    passed: bool
    target_class: Value | None
    coverage: str
    """What was tried, and on how many rows: a sentence for each rule."""
    breaches: list[Breach]
    """Largest first."""
    policy_name: str | None = None
    """The policy file's name, without its folder."""
    policy_digest: str | None = None
    """Of its rules, whatever the file's comments and layout."""
