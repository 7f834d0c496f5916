"""The content of `summary.json`."""

from typing import Any, Literal

from pydantic import model_validator

from mlflow_pseudo_odds.results.curve import Figures, Kind
from mlflow_pseudo_odds.results.record import FORMAT_VERSION, FormatVersion, Record, Slug, Value
from mlflow_pseudo_odds.results.review import Comparison, Verdict
from mlflow_pseudo_odds.scales import Family, ScaleName

Task = Literal["binary", "multiclass", "regression"]


class Provenance(Record):
    """What was explained, on what, and how."""

    model: str
    """The model's URI, or its type where it has none."""
    model_id: str | None
    flavor: str
    task: Task
    scale: ScaleName
    family: Family | None = None
    """What a ratio is a ratio of."""
    predicts_target: bool = True
    """False where the output is not on the target's scale, as a rank or a hazard is not."""
    notes: list[str] = []
    """What a reader must know to read any figure, for the heading."""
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
    """Those that differ from their defaults, to repeat the call."""
    by: str | None
    """The column of the subgroups."""
    some_features: bool
    """Only the features that the caller chose were explained."""
    charts: bool
    prefix: str
    engine: Literal["trees", "linear", "encoded", "model"]
    engine_note: str | None
    """Why no faster engine ran."""
    versions: dict[str, str]

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, stored: Any) -> Any:
        """It had no field for the scale, and kept the settings only among the options."""
        if not isinstance(stored, dict) or "scale" in stored:
            return stored
        options = dict(stored["options"])
        scale = "share" if stored["labels_only"] else "odds"
        return stored | {
            "scale": "difference" if stored["task"] == "regression" else scale,
            "by": options.get("by"),
            "some_features": "features" in options,
            "charts": options.get("charts", True),
            "prefix": options.get("prefix", "pseudo_odds"),
        }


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
    "contradicted",
    "miscalibrated",
    "group_outcomes",
    "missing",
    "special",
    "both_ways",
    "groups_differ",
    "step",
    "turn",
    "overstated",
    "missed",
    "unproven",
    "linked",
    "clipped",
    "few_rows",
    "pair",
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
    grids: tuple[list[Value | None], list[Value | None]]
    """None is missing. It comes last, after any special values."""
    pdp: list[list[float]]
    pseudo_odds: list[list[float]]
    """Relative to both features at their references."""
    supported: list[list[bool]]
    """False where hardly any rows lie. Charts mask those cells."""
    backed: bool | None = None
    """Whether the outcomes bear the interaction out. None where there is no check."""


class Overall(Record):
    """The rows as they are: all of them, or one subgroup."""

    target_class: Value | None
    rows: int
    predicted: float
    observed: float | None
    """The rate of the class, or the mean target. None without targets."""


class GroupOverall(Overall):
    group: Value | None
    """None is the group whose value is missing."""


class OutcomesCheck(Record):
    """Whether the outcomes were asked if they bear the curves out."""

    checked: bool
    note: str
    """On how many rows and events, or else why not, for the heading."""


class Summary(Record):
    format_version: FormatVersion = FORMAT_VERSION
    provenance: Provenance
    features: list[SummaryRow]
    """A row per feature and class, by importance."""
    skipped: list[Skipped]
    findings: list[Finding]
    """Most pressing first."""
    explained_share: float | None
    """For several classes, the mean over them."""
    pairs: list[Pair]
    outcomes: OutcomesCheck | None = None
    overall: list[Overall] = []
    """For each class."""
    groups: list[GroupOverall] = []
    """For each subgroup and class."""
    baseline: Comparison | None = None
    policy: Verdict | None = None
