"""The content of `curves/<slug>.json`.

Odds are factors, relative to the reference. For a regression the same fields hold differences in
the target's units. For a model that gives only labels they are None.
"""

from typing import Literal, Self

from pydantic import model_validator

from mlflow_pseudo_odds.results.record import (
    FORMAT_VERSION,
    FormatVersion,
    Lines,
    Record,
    Slug,
    Value,
)

Kind = Literal["numeric", "categorical", "datetime"]
Flag = Literal["views_differ", "both_ways", "clipped", "few_rows", "extrapolates", "groups_differ"]
Support = Literal["backed", "unproven", "contradicted"]


class Missing(Record):
    """The feature set to missing."""

    pseudo_odds: float | None
    pdp: float
    pdp_std: float


class Special(Record):
    """The feature set to a code, such as 999, that is no point on its axis."""

    value: Value
    pseudo_odds: float | None
    pdp: float


class Line(Record):
    """A line of the odds table: a level, a cut of the curve, a special value, or missing."""

    value: Value | None
    """None is missing."""
    rows: int
    """For a cut, the rows that lie nearer to it than to any other."""
    events: float | None
    """Those of the class, or the sum of a rate's totals."""
    odds_ratio: float
    """The model's figure against the reference."""
    outcomes_estimate: float | None = None
    """The same figure by the outcomes, with its 95% interval. None at the reference."""
    outcomes_low: float | None = None
    outcomes_high: float | None = None


class Slopes(Record):
    """Log-odds per unit (per day for dates), as at most 100 means."""

    values: list[Value]
    raw: list[float]
    smoothed: list[float]


class Rectangle(Record):
    """A stretch of the odds curve. Its height is `slope`, and its area the change in log-odds."""

    left: Value
    right: Value
    slope: float
    total_odds_ratio: float
    direction: Literal["flat", "rising", "falling"]
    fast: bool
    is_step: bool = False
    """The change is a jump between two values that lie close together."""


class PublishedRectangle(Record):
    left: float
    right: float
    height: float | None


class PublishedPoint(Record):
    x: float
    y: float | None


class Published(Record):
    """The figures of the original article. None marks an overflow; dates are days since 1970."""

    values: list[float]
    odds_ratio: list[float | None]
    smoothed: list[float | None]
    deviation: float | None
    """The rectangles are cut where `smoothed` crosses 1, or 1 plus or minus this."""
    rectangles: list[PublishedRectangle]
    odds: list[PublishedPoint]


class Observed(Record):
    """The rows as they are, in bins of neighbouring grid values, or a bin per level."""

    value: Value | None
    """The grid value at the middle of the bin. None is missing."""
    rows: int
    observed: float
    """The rate of the class, or the mean target."""
    predicted: float
    low: float | None = None
    """With `high`, the 95% interval of `observed`."""
    high: float | None = None


class Group(Record):
    """The odds curve of one subgroup, on the feature's grid and reference."""

    group: Value | None
    """None is the group whose value is missing."""
    rows: int
    pseudo_odds: list[float]
    standard_errors: list[float] = []
    missing_odds_ratio: float | None
    odds_ratio: float | None
    odds_ratio_per_unit: float | None


class BaselineCurve(Record):
    """The baseline model on the same rows, grid and reference."""

    pseudo_odds: list[float]
    pdp: list[float]
    missing: Missing | None
    special: list[Special] = []
    odds_ratio: float | None
    """Between the same two values as the explained model's."""


class Figures(Record):
    """The headline figures of a feature for one class."""

    target_class: Value | None
    importance: float | None = None
    """How far the feature moves a row's log-odds: a root mean variance."""
    odds_ratio: float | None = None
    """The odds at `to_value` against those at `from_value`."""
    from_value: Value | None = None
    to_value: Value | None = None
    support: Support | None = None
    """Whether the outcomes bear the curve out. None where there is no check."""
    outcomes_estimate: float | None = None
    """`odds_ratio` by the outcomes, with its 95% interval."""
    outcomes_low: float | None = None
    outcomes_high: float | None = None
    odds_ratio_per_unit: float | None = None
    odds_min: float | None = None
    odds_min_at: Value | None = None
    """None beside a figure means that it falls at missing."""
    odds_max: float | None = None
    odds_max_at: Value | None = None
    all_rows_odds_ratio: float | None = None
    """`odds_ratio` taken over all PDP rows, not only those near each value."""
    less_clipped_odds_ratio: float | None = None
    """`odds_ratio` with a tenth of the clip, where the figure rests on clipping."""
    heterogeneity: float | None = None
    """How far the rows' centred log-odds curves lie from their mean: the unshared importance."""
    share_against: float | None = None
    """The share of rows that move against the average between the two values."""
    story: list[str] = []
    """Sentences, the main one first."""
    flags: list[Flag] = []


class Output(Figures):
    """A feature's curves for one class. Arrays run along the grid."""

    pseudo_odds: list[float] | None = None
    standard_errors: list[float] | None = None
    """From row sampling, in log-odds: of the step from the previous value, or of a level."""
    pdp: list[float]
    pdp_std: list[float]
    pdp_centered_std: list[float]
    """The spread of the ICE lines once each is centred at the reference."""
    ice: Lines
    missing: Missing | None = None
    special: list[Special] = []
    table: list[Line] = []
    slopes: Slopes | None = None
    rectangles: list[Rectangle] = []
    published: Published | None = None
    observed: list[Observed] = []
    groups: list[Group] = []
    groups_cited: list[Value | None] = []
    """The two groups that the sentence on `groups_differ` names."""
    baseline: BaselineCurve | None = None


class Dependence(Record):
    """The other features largely determine this one."""

    partner: str
    share: float
    """The share of this feature's variation that its closest three features account for."""


class Curve(Record):
    """Everything computed for one feature."""

    format_version: FormatVersion = FORMAT_VERSION
    feature: str
    slug: Slug
    kind: Kind
    unit: Literal["day"] | None = None
    """Dates and durations are measured in days."""
    columns: list[str]
    """The table's columns that the feature sets: several for a one-hot group."""
    reference: Value
    grid: list[Value]
    discrete: bool = False
    """The column has few values, and the grid holds them, with nothing in between."""
    counts: list[int | float]
    """The rows nearest each value, weighted."""
    missing_count: int | float
    rows: list[int]
    """The same, counted as rows."""
    missing_rows: int
    special_rows: list[int] = []
    """For each of an output's special values."""
    implied: list[Value] = []
    """Levels that occur only with a level of another feature, and enter no headline."""
    followers: list[str] = []
    """The columns that are recomputed as this feature moves."""
    held: list[str] = []
    """The columns that are tied to this feature, yet held as they are."""
    left_out_share: float
    """The share of rows whose level is too rare to be on the grid."""
    dependence: Dependence | None = None
    outputs: list[Output]

    @model_validator(mode="after")
    def _runs_along_the_grid(self) -> Self:
        arrays = [
            self.counts,
            self.rows,
            *(a for o in self.outputs for a in (o.pdp, o.pseudo_odds, *o.ice[:1])),
        ]
        if any(array is not None and len(array) != len(self.grid) for array in arrays):
            raise ValueError("an array does not run along the grid")
        return self
