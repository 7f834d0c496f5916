"""The scales that figures are on. Each owns its link, figures, stored keys, nouns and axis.

An *effect* is a difference on the link's scale, such as log-odds: effects add up. A *figure* is
the same effect as it is stored and shown, such as an odds ratio.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from scipy.special import expit, logit, stdtrit

from mlflow_pseudo_odds.wording import change, factor, number, percent, signed

ScaleName = Literal["odds", "ratio", "difference", "share"]
Family = Literal["rate", "mean", "hazard", "time"]

Z95 = 1.959963984540054
LARGEST_LOG = 700.0  # its exponential is still a finite float


def _keys(figure: str) -> dict[str, str]:
    """The code keeps the names of the odds. Files get the ones that fit."""
    with_figure = ["odds_ratio_per_unit", "odds_ratio"]
    with_figure += [f"{of}_odds_ratio" for of in ("all_rows", "less_clipped", "missing", "total")]
    extremes = [f"odds_{end}{at}" for end in ("min", "max") for at in ("", "_at")]
    return {
        "pseudo_odds": f"{figure}_curve",
        **{name: name.replace("odds_ratio", figure) for name in with_figure},
        **{name: name.replace("odds", figure) for name in extremes},
    }


@dataclass(frozen=True)
class Scale:
    """What the scales share. By default figures multiply, and the prediction is a number."""

    unit: float = 1.0
    """The effect that counts as one unit of log-odds in every threshold."""
    family: Family | None = None
    """What a ratio is a ratio of."""

    name: ClassVar[ScaleName]
    keys: ClassVar[dict[str, str]] = {}
    """The stored keys that differ from the code's."""
    span_rule: ClassVar[str]
    headline_rule: ClassVar[str]
    """The policy's names for its limits on a curve's range, and on the headline figure."""
    has_figures: ClassVar[bool] = True
    has_classes: ClassVar[bool] = False
    """Predictions are then shares between 0 and 1."""
    multiplies: ClassVar[bool] = True
    """Figures are then factors, and their axis is logarithmic."""
    effect_units: ClassVar[str]
    source_noun: ClassVar[str] = "predictions"
    output_scale: ClassVar[str | None] = None
    """The option that puts any regression on this scale."""
    response_unit: ClassVar[tuple[float, str, str]] = (1, "", "")
    """On an axis of predictions: their multiplier, their sign, and the name of a change."""
    response_range: ClassVar[tuple[float, float]] = (-np.inf, np.inf)
    reading: ClassVar[str] = ""
    """How to read a figure, where that is easily got wrong."""
    pronoun: ClassVar[str] = "it"
    dominance: ClassVar[tuple[float, float]] = (3, 2)
    """A feature may leak the outcome at so many times the next one's importance, and this size."""
    least_target: ClassVar[float] = 0
    widest_error: ClassVar[float] = 1.35
    """Of an effect that gets an interval. Its ends are then x200 apart."""

    # Numbers

    def link(self, predictions: Any, clip: float | None = None) -> Any:
        """`clip` keeps shares that far from 0 and 1."""
        return predictions

    def inverse_link(self, linear: Any) -> Any:
        return linear

    def variance(self, predictions: Any) -> Any:
        """Of an outcome, up to a constant. It is also the slope of `inverse_link`."""
        return np.ones_like(predictions)

    def least_variance(self, predictions: Any) -> Any:
        """Of an outcome, where the prediction alone tells it. Else the outcomes must show it."""
        return np.zeros_like(predictions)

    def dispersion(self, pearson: float) -> float:
        """The constant that `variance` leaves open, given Pearson's estimate of it."""
        return pearson

    @property
    def uneven_scatter(self) -> float:
        """The p-value at which the outcomes overrule `variance`: 0 is never, and 1 always."""
        return 0.0

    @property
    def counts_events(self) -> bool:
        """Whether the targets add up to a number of events."""
        return self.has_classes or self.family == "rate"

    def reach(self, freedom: int) -> float:
        """The standard errors from a fitted effect to either end of its 95% interval."""
        return Z95

    def interval(self, mean: Any, error: Any, rows: Any) -> tuple[Any, Any]:
        """The 95% interval of a mean outcome, from its standard error and its effective rows."""
        return mean - Z95 * error, mean + Z95 * error

    def figures(self, effects: Any) -> Any:
        return np.exp(np.minimum(np.maximum(effects, -LARGEST_LOG), LARGEST_LOG), dtype=float)

    def figure(self, effect: Any) -> Any:
        """A float, or a nested list of them."""
        return self.figures(effect).tolist()

    def effect(self, figure: Any) -> Any:
        """The inverse of `figure`, as a NumPy value."""
        return np.log(np.asarray(figure, dtype=float))

    def holds(self, effect: float) -> bool:
        """Whether the effect has a figure, short of overflow."""
        return abs(effect) < LARGEST_LOG

    def threshold(self, times: float) -> float:
        """The effect that counts as multiplying the odds so many times."""
        return float(np.log(times)) * self.unit

    @property
    def rounding(self) -> float:
        """Effects this close are equal, so that rounding in an engine never breaks a tie."""
        return 1e-5 * self.unit

    def first_highest(self, effects: Any) -> int:
        return int(np.argmax(effects >= np.max(effects) - self.rounding))

    def extremes(self, values: Any) -> tuple[int, int]:
        """The positions of the first lowest and the first highest."""
        return self.first_highest(np.negative(values)), self.first_highest(np.asarray(values))

    def key(self, name: str) -> str:
        return self.keys.get(name, name)

    # Words

    @property
    def figure_noun(self) -> str:
        """`odds ratio`"""
        raise NotImplementedError

    @property
    def noun(self) -> str:
        """What the features move: `odds`."""
        return "prediction"

    @property
    def has_level(self) -> bool:
        """A Cox model leaves the overall level open."""
        return self.family != "hazard"

    @property
    def gives(self) -> str:
        """What a model and its baseline must both give. A rate and a mean are alike."""
        return f"a {self.noun}" if self.family in ("hazard", "time") else self.source_noun

    @property
    def notes(self) -> list[str]:
        """What a report's heading must say."""
        sooner = (
            "The model gives a relative hazard: a higher one means that the event comes sooner."
        )
        return [sooner] if self.family == "hazard" else []

    @property
    def observed_noun(self) -> str:
        return "rate" if self.has_classes or self.family == "rate" else "mean"

    def quantity(self, of: str | None) -> str:
        """`odds of bad`, or `prediction of price`."""
        return f"{self.noun} of {of}" if of else self.noun

    def response_noun(self, of: str | None) -> str:
        """What PDP and ICE show: `probability of bad`."""
        return self.quantity(of)

    def verb(self, plural: str) -> str:
        """In agreement with `noun`: odds rise, a prediction rises."""
        return "is" if plural == "are" else f"{plural}s"

    def size(self, figure: float) -> str:
        """`x0.35`"""
        return factor(figure)

    def fine(self, figure: float) -> str:
        """With the digits that a figure near 1 needs: `x1.00123`."""
        if not 0.8 < figure < 1.25:
            return self.size(figure)
        return f"x{number(1 + float(f'{figure - 1:.3g}'), 12)}"

    def with_interval(self, estimate: float, low: float, high: float) -> str:
        """`x2.6 (1.9 to 3.6)`, from figures."""
        ends = (self.size(end).replace("x", "") for end in (low, high))
        return f"{self.size(estimate)} ({' to '.join(ends)})"

    def exact(self, figure: float) -> str:
        """A limit as the user wrote it: `x1.125`."""
        return f"x{number(figure, 6)}"

    def amount(self, effect: float) -> str:
        """A size without its direction: `x1.40`."""
        return self.size(self.figure(abs(effect))).lstrip("+")

    def moves(self, effect: float) -> str:
        """`rise 16-fold`, `fall by 29%`"""
        return f"{self.verb('rise' if effect > 0 else 'fall')} {change(self.figure(effect))}"

    def stands(self, figure: float) -> str:
        """`are x0.35`"""
        return f"{self.verb('are')} {self.size(figure)}"

    def response(self, mean: float) -> str:
        """An average prediction."""
        return number(mean)


class _OfClasses(Scale):
    """Predictions are shares, and outcomes are 0 or 1."""

    has_classes = True
    response_unit = (100, "%", ", in points")
    response_range = (0, 1)

    def link(self, predictions: Any, clip: float | None = None) -> Any:
        least = clip or 1e-12
        return logit(np.clip(predictions, least, 1 - least))

    def inverse_link(self, linear: Any) -> Any:
        return expit(linear)

    def variance(self, predictions: Any) -> Any:
        return predictions * (1 - predictions)

    def dispersion(self, pearson: float) -> float:
        return 1.0

    def least_variance(self, predictions: Any) -> Any:
        return self.variance(predictions)

    def interval(self, mean: Any, error: Any, rows: Any) -> tuple[Any, Any]:
        """Wilson's, which holds near 0 and 1."""
        extra = Z95**2 / rows
        reach = np.sqrt(extra * np.maximum(self.variance(mean), 0) + extra**2 / 4)
        low, high = ((mean + extra / 2 + side * reach) / (1 + extra) for side in (-1, 1))
        return np.clip(low, 0, mean), np.clip(high, mean, 1)

    def response(self, mean: float) -> str:
        return percent(mean)


class Odds(_OfClasses):
    name = "odds"
    span_rule = "max_odds_span"
    headline_rule = "odds_ratio"
    effect_units = "in log-odds"
    source_noun = "probabilities"
    figure_noun = "odds ratio"
    noun = "odds"
    pronoun = "them"
    reading = (
        "Odds are not probabilities. x2 doubles the odds: a probability of 10% becomes 18%, and "
        "one of 50% becomes 67%."
    )

    def response_noun(self, of: str | None) -> str:
        return f"probability of {of}"

    def verb(self, plural: str) -> str:
        return plural


class Ratio(Scale):
    """A model with a log link multiplies a rate, a mean, a hazard or a survival time."""

    name = "ratio"
    output_scale = "rate"
    keys = _keys("ratio")
    span_rule = "max_ratio_span"
    headline_rule = "ratio"
    effect_units = "on the log scale"

    @property
    def figure_noun(self) -> str:
        return "ratio" if self.family == "mean" else f"{self.family or 'rate'} ratio"

    @property
    def noun(self) -> str:
        nouns = {"mean": "prediction", "hazard": "hazard", "time": "survival time"}
        return nouns.get(self.family or "", "rate")

    @property
    def uneven_scatter(self) -> float:
        """Amounts, such as claim sizes, do not scatter as counts do."""
        return 0.0 if self.counts_events else 1.0

    def link(self, predictions: Any, clip: float | None = None) -> Any:
        return np.log(np.maximum(predictions, np.exp(-LARGEST_LOG)))

    def inverse_link(self, linear: Any) -> Any:
        return np.exp(np.minimum(linear, LARGEST_LOG))

    def variance(self, predictions: Any) -> Any:
        return predictions

    def interval(self, mean: Any, error: Any, rows: Any) -> tuple[Any, Any]:
        reach = np.exp(Z95 * np.minimum(error / np.where(mean > 0, mean, np.inf), 10))
        return mean / reach, mean * reach


class Difference(Scale):
    """A regression's effects add, and are their own figures."""

    name = "difference"
    output_scale = "value"
    keys = _keys("effect")
    span_rule = "max_effect_span"
    headline_rule = "effect"
    multiplies = False
    effect_units = "in the output's units"
    dominance = (10, 0.9)  # one feature often carries a regression
    figure_noun = "effect"
    least_target = -np.inf
    widest_error = np.inf
    uneven_scatter = 0.001

    def reach(self, freedom: int) -> float:
        return float(stdtrit(freedom, 0.975))

    def figures(self, effects: Any) -> Any:
        return np.asarray(effects, dtype=float)

    def effect(self, figure: Any) -> Any:
        return np.asarray(figure, dtype=float)[()]

    def holds(self, effect: float) -> bool:
        return True

    def size(self, figure: float) -> str:
        return signed(figure if abs(figure) > 1e-4 * self.rounding else 0)

    def fine(self, figure: float) -> str:
        return self.size(figure)

    def exact(self, figure: float) -> str:
        return number(figure, 6)

    def moves(self, effect: float) -> str:
        return f"{'rises' if effect > 0 else 'falls'} by {self.amount(effect)}"

    def stands(self, figure: float) -> str:
        if abs(figure) <= self.rounding:
            return "is the same"
        return f"is {self.amount(figure)} {'lower' if figure < 0 else 'higher'}"


class Share(_OfClasses):
    """A model that gives only labels has no figures, only the share of rows given a class."""

    name = "share"
    has_figures = False
    multiplies = False
    effect_units = "as a share"
    gives = "only labels"
    figure_noun = "share predicted"
    noun = "share"

    def quantity(self, of: str | None) -> str:
        return f"share predicted as {of}"


SCALES: dict[str, type[Scale]] = {scale.name: scale for scale in (Odds, Ratio, Difference, Share)}
