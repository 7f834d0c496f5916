"""A feature's entry in a summary table, for one class."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.report.text import shorten_apart
from mlflow_pseudo_odds.results.curve import Curve, Line, Missing, Output, Special
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.scales import Scale
from mlflow_pseudo_odds.wording import number, value_text

# What the dot and the whisker are called in every key.
THE_MODEL = "the model"
OUTCOMES = "the outcomes, 95% interval"


@dataclass(frozen=True)
class Entry:
    scale: Scale
    curve: Curve
    output: Output

    dots_name: ClassVar[str] = THE_MODEL
    _between: ClassVar[str] = "vs"

    @staticmethod
    def of(scale: Scale, curve: Curve, output: Output) -> "Entry":
        return (Entry if output.pseudo_odds else _ShareEntry)(scale, curve, output)

    @property
    def feature(self) -> str:
        return self.curve.feature

    @property
    def class_text(self) -> str:
        return value_text(self.output.target_class, "categorical")

    @property
    def compared(self) -> list[Value | None]:
        """The two values of the headline, in the order in which they are read."""
        return [end for end in (self.output.to_value, self.output.from_value) if end is not None]

    def sides(self, letters: int = 32) -> list[str]:
        """`169 vs` and `92`, with each value cut to so many letters."""
        beside = [end for end in self.compared if end is not None]
        texts = [value_text(end, self.curve.kind, beside) for end in dict.fromkeys(self.compared)]
        texts = shorten_apart(texts, letters)
        return [f"{texts[0]} {self._between}", texts[1]] if texts[1:] else []

    @property
    def values(self) -> str:
        return " ".join(self.sides())

    @property
    def dots(self) -> list[float]:
        """Where the forest plot has the model."""
        return [] if self.output.odds_ratio is None else [self.output.odds_ratio]

    @property
    def no_effect(self) -> float | None:
        """Where the forest plot has its line."""
        return self.scale.figure(0)

    @property
    def figure(self) -> str:
        return " to ".join(dict.fromkeys(map(self._text, self.dots))) or "-"

    @property
    def effect(self) -> float:
        """What the figure sorts by."""
        return float(self.scale.effect(self.dots).sum())

    @property
    def shape(self) -> Floats:
        """The curve against its reference, in units of an effect that clearly matters."""
        return self.scale.effect(self.output.pseudo_odds) / self.scale.threshold(2)

    @property
    def interval(self) -> tuple[float, float] | None:
        low, high = self.output.outcomes_low, self.output.outcomes_high
        return None if low is None or high is None else (low, high)

    @property
    def outcomes(self) -> str:
        return outcomes_text(self.scale, self.output)

    @property
    def curve_range(self) -> str:
        """Against the reference, where the curve has more to it than the headline's two values."""
        along = zip(self.curve.grid, self.output.pseudo_odds or [], strict=False)
        odds = [figure for value, figure in along if value not in self.curve.implied]
        return f"{self._text(min(odds))} to {self._text(max(odds))}" if len(odds) > 2 else ""

    @property
    def missing(self) -> str:
        return self._aside(self.output.missing) if self.output.missing else ""

    @property
    def special(self) -> list[tuple[str, str]]:
        """Each special value, and its figure."""
        kind = self.curve.kind
        return [(value_text(each.value, kind), self._aside(each)) for each in self.output.special]

    @property
    def importance(self) -> str:
        return "" if self.output.importance is None else spread(self.output.importance)

    def _aside(self, at: Missing | Special) -> str:
        return self._text(at.pdp if at.pseudo_odds is None else at.pseudo_odds)

    def _text(self, figure: float) -> str:
        return self.scale.size(figure)


class _ShareEntry(Entry):
    """A model of labels has no figure, only the lowest and highest share put in the class."""

    dots_name = f"{THE_MODEL}, lowest and highest"
    _between = "to"

    @property
    def compared(self) -> list[Value | None]:
        return [value for value, _ in self._extremes]

    @property
    def dots(self) -> list[float]:
        return [share for _, share in self._extremes]

    @property
    def _extremes(self) -> list[tuple[Value | None, float]]:
        output = self.output
        shares: list[tuple[Value | None, float]] = [
            *zip(self.curve.grid, output.pdp, strict=True),
            *((each.value, each.pdp) for each in output.special),
            *([(None, output.missing.pdp)] if output.missing else []),
        ]
        return [shares[place] for place in self.scale.extremes([share for _, share in shares])]

    @property
    def no_effect(self) -> None:
        return None

    @property
    def effect(self) -> float:
        return float(np.ptp(self.dots))

    @property
    def shape(self) -> Floats:
        at_reference = self.output.pdp[self.curve.grid.index(self.curve.reference)]
        return np.subtract(self.output.pdp, at_reference) / 0.1

    def _text(self, figure: float) -> str:
        return self.scale.response(figure)


def spread(size: float) -> str:
    """An importance or a heterogeneity."""
    return f"{size:.2f}" if 0.005 <= size < 10 else number(size, 3 if size > 1 else 1)


def outcomes_text(scale: Scale, of: Output | Line) -> str:
    """`x2.6 (1.9 to 3.6)`, or nothing where there is no interval."""
    if of.outcomes_estimate is None or of.outcomes_low is None or of.outcomes_high is None:
        return ""
    return scale.with_interval(of.outcomes_estimate, of.outcomes_low, of.outcomes_high)
