"""The content of `summary.json`."""

from typing import Any, Literal

from mlflow_pseudo_odds.results.curve import Figures, Kind
from mlflow_pseudo_odds.results.record import FORMAT_VERSION, Record, Slug, Value

Task = Literal["binary", "multiclass", "regression"]


class Provenance(Record):
    """What was explained, on what, and how."""

    model: str
    """The model's URI, or its type where it has none."""
    model_id: str | None
    flavor: str
    task: Task
    labels_only: bool
    """The model gives no probabilities: PDP is the share predicted as the class."""
    classes: list[Value]
    """The explained classes. Empty for a regression."""
    target: str | None
    probability_source: str
    clip: float | None
    """Probabilities were kept this far from 0 and 1 before taking log-odds."""
    prediction_std: float | None
    """Regression: the effect that counts as one unit of log-odds in every threshold."""
    data: str | None
    data_digest: str
    """Of the rows used."""
    total_rows: int
    rows: int
    pdp_rows: int
    one_hot: dict[str, list[str]]
    options: dict[str, Any]
    """Those that differ from their defaults."""
    engine: Literal["trees", "linear", "encoded", "model"]
    engine_note: str | None
    """Why no faster engine ran."""
    versions: dict[str, str]


class Identity(Record):
    feature: str
    slug: Slug
    kind: Kind
    reference: Value


class SummaryRow(Figures, Identity):
    missing_odds_ratio: float | None


class Skipped(Record):
    feature: str
    reason: str


# In order of rank.
FindingKind = Literal[
    "truncated",
    "labels_only",
    "policy",
    "unseen_levels",
    "baseline",
    "leakage",
    "identifier",
    "missing",
    "both_ways",
    "groups_differ",
    "step",
    "turn",
    "clipped",
    "few_rows",
    "pair",
    "miscalibrated",
    "views_differ",
    "extrapolates",
    "unmatched_targets",
]


class Finding(Record):
    kind: FindingKind
    feature: str | None
    target_class: Value | None = None
    message: str


class Pair(Record):
    """Two features moved together. Tables have a row per value of the first feature."""

    features: tuple[str, str]
    slug: Slug
    target_class: Value | None
    h: float
    """Friedman's H, not squared."""
    strength: float
    """The root mean square of the interaction, in log-odds."""
    story: str
    rows: int
    grids: tuple[list[Value], list[Value]]
    pdp: list[list[float]]
    pseudo_odds: list[list[float]]
    """Relative to both features at their references."""
    supported: list[list[bool]]
    """False where hardly any rows lie. Charts mask those cells."""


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
    added: list[str]
    dropped: list[str]
    changes: list[Change]
    """Largest first."""


class Breach(Record):
    feature: str
    rule: str
    size: float
    limit: float
    message: str


class Verdict(Record):
    passed: bool
    target_class: Value | None
    coverage: str
    """Which rules and rows were checked, as a sentence."""
    breaches: list[Breach]


class Summary(Record):
    format_version: Literal[1] = FORMAT_VERSION
    provenance: Provenance
    features: list[SummaryRow]
    """A row per feature and class, by importance."""
    skipped: list[Skipped]
    findings: list[Finding]
    """Most pressing first."""
    explained_share: float | None
    """For several classes, the mean over them."""
    pairs: list[Pair]
    baseline: Comparison | None = None
    policy: Verdict | None = None
