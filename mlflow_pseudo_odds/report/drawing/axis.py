"""The range, the spacing and the ticks of an axis."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.dates import AutoDateLocator, num2date
from matplotlib.ticker import MaxNLocator

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.report.drawing.fonts import width_of
from mlflow_pseudo_odds.scales import Scale
from mlflow_pseudo_odds.wording import number, value_text

_MARGIN = 0.08
_DAY = 86_400
_DATE_PATTERNS = (  # by the least seconds from one tick to the next
    (365 * _DAY, "%Y"),
    (28 * _DAY, "%Y-%m"),
    (_DAY, "%Y-%m-%d"),
    (6 * 3600, "%m-%d %H:%M"),
    (60, "%H:%M"),
    (1, "%H:%M:%S"),
    (0, "%S.%f"),
)


class Warp(NamedTuple):
    """From values to evenly spaced positions, and back."""

    forward: Callable[[Any], Any]
    inverse: Callable[[Any], Any]


LINEAR = Warp(np.asarray, np.asarray)
LOG = Warp(np.log, lambda logs: np.exp(np.clip(logs, -708, 708)))


class Tick(NamedTuple):
    value: float
    text: str
    apart: bool = False
    """It is none of the evenly spaced ones."""


@dataclass(frozen=True)
class Axis:
    start: float
    end: float
    ticks: Sequence[Tick]
    """Where two would overlap, the earlier one stays."""
    warp: Warp = LINEAR
    title: str = ""
    grid: bool = False
    named: bool = False
    """Each tick names a row or a column, so none may be left out."""

    def fraction(self, values: Any) -> Any:
        start = self.warp.forward(self.start)
        return (self.warp.forward(values) - start) / (self.warp.forward(self.end) - start)

    def holds(self, value: float) -> bool:
        return self.start <= value <= self.end

    def at(self, fraction: Any) -> Any:
        start = self.warp.forward(self.start)
        span = self.warp.forward(self.end) - start
        return self.warp.inverse(start + np.asarray(fraction) * span)


def thinned(axis: Axis, length: float, size: Callable[[str], float] = width_of) -> list[Tick]:
    """The ticks that fit along so many pixels. Evenly spaced ones stay evenly spaced."""
    widest = max((size(tick.text) for tick in axis.ticks if not tick.apart), default=0)
    places = (axis.fraction([tick.value for tick in axis.ticks]) * length).tolist()
    kept: dict[Tick, tuple[float, float]] = {}
    for tick, place in zip(axis.ticks, places, strict=True):
        reach = (size(tick.text) if tick.apart else widest) / 2 + 2.5
        if all(abs(place - other) > reach + its for other, its in kept.values()):
            kept[tick] = (place, reach)
    return list(kept)


def row_axis(names: Sequence[str], title: str = "") -> Axis:
    """A row for each name, from the top down."""
    ticks = [Tick(row, name) for row, name in enumerate(names)]
    return Axis(len(names) - 0.4, -0.6, ticks, title=title, named=True)


def value_axis(
    values: Any, text: Callable[[float], str], title: str, least_span: float = 0.0
) -> Axis:
    """A linear axis over the values."""
    low = float(np.min(values))
    high = float(np.max(values))
    span = max(high - low, least_span, 1e-9 * abs(high)) or 1.0
    start = (low + high - span) / 2
    start = (max(start, 0.0) if low >= 0 else start) - _MARGIN * span
    end = start + (1 + 2 * _MARGIN) * span
    ticks = [Tick(value, text(value)) for value in sorted(round_values(start, end), key=abs)]
    return Axis(start, end, ticks, title=title, grid=True)


def effect_axis(figures: Any, scale: Scale, intervals: Any = (), least: float = 1.25) -> Axis:
    """Ratios on a log axis, or differences. It covers `least` both ways, so flat looks flat.

    It reaches into each (low, high) of `intervals`. A wide one must not squeeze the figures, so it
    may run off the axis.
    """
    effects = np.append(scale.effect(figures), scale.threshold(least) * np.array([-1, 1]))
    ends = scale.effect(np.reshape(intervals, (-1, 2)))
    effects = np.append(effects, np.clip(0, *ends.T))
    room = max(0.4 * np.ptp(effects), scale.threshold(2))
    ends = np.clip(ends, effects.min() - room, effects.max() + room)
    axis = value_axis(np.append(effects, ends), signed_text, scale.figure_noun.capitalize())
    if not scale.multiplies:
        return axis
    ticks = [
        Tick(factor, scale.exact(factor), apart=True)
        for factor in _round_factors(axis.start, axis.end)
    ]
    start, end = LOG.inverse([axis.start, axis.end])
    return replace(axis, start=start, end=end, ticks=ticks, warp=LOG)


def response_axis(values: Any, scale: Scale, title: str, centered: bool = False) -> Axis:
    """Predictions or their changes: for classes, in percent or percentage points."""
    times, sign, of_a_change = scale.response_unit
    least_span = 0.2 * min(np.abs(values).max(), scale.unit)
    if centered:
        return value_axis(values, lambda v: signed_text(times * v), title + of_a_change, least_span)
    axis = value_axis(values, lambda v: plain_text(times * v) + sign, title, least_span)
    low, high = scale.response_range
    return replace(axis, ticks=[tick for tick in axis.ticks if low <= tick.value <= high])


def number_axis(grid: Floats, title: str, warp: Warp | None = None) -> Axis:
    """Over a feature's sorted values. By default, long tails are compressed."""
    warp = warp or _spreading_warp(grid)
    whole = bool(np.all(grid == np.round(grid)))
    span = Axis(grid[0], grid[-1], (), warp)
    if warp is LINEAR:
        values = round_values(span.start, span.end, whole)
    else:
        title += " (uneven scale)"
        edges = pairwise(span.at(np.linspace(0, 1, 8)).clip(span.start, span.end))
        choices = [round_values(low, high, whole) for low, high in edges if low < high]
        plainest = dict.fromkeys(min(each, key=_plainness) for each in choices if each)
        values = sorted(plainest, key=_plainness)
    return _padded(span, [Tick(v, value_text(v, "numeric", values)) for v in values], title)


def date_axis(days: Floats, title: str, example: str) -> Axis:
    """Over sorted days since 1970, marked in the time zone of `example`."""
    zone = datetime.fromisoformat(example).tzinfo or UTC
    epoch = datetime.fromtimestamp(0, UTC)
    ends = [(epoch + timedelta(days=day)).astimezone(zone) for day in (days[0], days[-1])]
    moments = num2date(AutoDateLocator(zone, minticks=3).tick_values(*ends), zone)
    step = np.diff([moment.timestamp() for moment in moments]).min()
    pattern = next(pattern for least, pattern in _DATE_PATTERNS if step >= least)
    inside = [moment for moment in moments if ends[0] <= moment <= ends[1]]
    ticks = [Tick(moment.timestamp() / _DAY, moment.strftime(pattern)) for moment in inside]
    return _padded(Axis(days[0], days[-1], ()), ticks, title)


def _padded(span: Axis, ticks: list[Tick], title: str) -> Axis:
    start, end = span.at([-0.03, 1.03])
    return Axis(start, end, ticks, span.warp, title)


def plain_text(value: float) -> str:
    return number(value, 12)


def signed_text(value: float) -> str:
    return f"{'+' if value > 0 else ''}{plain_text(value)}"


def round_values(low: float, high: float, whole: bool = False) -> list[float]:
    near = MaxNLocator(7, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1).tick_values(low, high)
    values = [float(f"{value:.14g}") * (abs(value) > 1e-9 * (high - low)) for value in near]
    return [value for value in values if low <= value <= high]


def _round_factors(low: float, high: float) -> list[float]:
    """Factors whose logs lie between the two, nearest to 1 first."""
    if high - low < 0.5:
        factors = round_values(math.exp(low), math.exp(high))
    elif high - low < 2:
        factors = [0.25, 0.33, 0.5, 0.67, 0.8, 1, 1.25, 1.5, 2, 3, 4, 6]
    elif high - low < 7:
        factors = [digit * 10.0**power for power in range(-3, 3) for digit in (1, 2, 5)]
    else:
        powers = round_values(low / math.log(10), high / math.log(10), whole=True)
        factors = [10.0**power for power in powers if abs(power) < 305]
    inside = [factor for factor in factors if low <= math.log(factor) <= high]
    return sorted(inside, key=lambda factor: abs(math.log(factor)))


def _spreading_warp(grid: Floats) -> Warp:
    """Linear, unless that would crowd the grid into a corner."""
    low, lower, median, upper, high = np.quantile(grid, [0, 0.25, 0.5, 0.75, 1])
    span = high - low
    if len(grid) < 4 or (upper - lower > 0.2 * span and 0.15 < (median - low) / span < 0.85):
        return LINEAR

    def unevenness(warp: Warp) -> float:
        spread = Axis(low, high, (), warp).fraction(grid)
        return float(np.abs(spread - np.linspace(0, 1, len(grid))).mean())

    around = [(low, median - low), (median, upper - lower), (high, high - median)]
    return min((_asinh(centre, width / 2) for centre, width in around), key=unevenness)


def _asinh(centre: float, width: float) -> Warp:
    return Warp(
        lambda values: np.arcsinh((np.asarray(values) - centre) / width),
        lambda spread: np.sinh(spread) * width + centre,
    )


def _plainness(value: float) -> tuple[int, bool]:
    """Less for fewer digits, and least for 0 and the powers of ten."""
    digits = f"{abs(value):.12e}".partition("e")[0].rstrip("0.")
    return len(digits), digits not in ("", "1")
