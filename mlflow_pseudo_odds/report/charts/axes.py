"""The range, the spacing and the ticks of an axis."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.scales import Scale
from mlflow_pseudo_odds.wording import number, roundest, value_text

Array = NDArray[np.float64]

_EPOCH = datetime(1970, 1, 1)
_MARGIN = 0.08
_CLOCK_STEPS = (  # in seconds
    *(n * unit for unit in (1, 60) for n in (1, 5, 15, 30)),
    *(hours * 3600 for hours in (1, 3, 6, 12, 24, 48, 7 * 24, 14 * 24, 28 * 24)),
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
    below: str = ""
    """A second line."""


@dataclass(frozen=True)
class Axis:
    start: float
    end: float
    ticks: Sequence[Tick]
    """Where two would overlap, the earlier one stays."""
    warp: Warp = LINEAR
    title: str = ""
    grid: bool = False
    rows: bool = False
    """A row per tick, from the top down."""

    def fraction(self, values: Any) -> Any:
        start, end = self.warp.forward(self.start), self.warp.forward(self.end)
        return (self.warp.forward(values) - start) / (end - start)

    def at(self, fraction: Any) -> Any:
        start, end = self.warp.forward(self.start), self.warp.forward(self.end)
        return self.warp.inverse(start + np.asarray(fraction) * (end - start))


def row_axis(names: Sequence[str], title: str = "") -> Axis:
    ticks = [Tick(row, name) for row, name in enumerate(names)]
    return Axis(len(names) - 0.4, -0.6, ticks, title=title, rows=True)


def value_axis(
    values: Any, text: Callable[[float], str], least_span: float = 0.0, floor: float = 0.0
) -> Axis:
    """A linear axis over the values. `floor` leaves that much of their span free beneath them."""
    low, high = _widened(float(np.min(values)), float(np.max(values)), least_span)
    margin = _MARGIN * (high - low)
    ticks = [Tick(value, text(value)) for value in round_values(low - margin, high + margin)]
    return Axis(low - margin - floor * (high - low), high + margin, ticks, grid=True)


def effect_axis(figures: Any, scale: Scale, floor: float = 0.0, least: float = 1.25) -> Axis:
    """Odds on a log axis, or differences. It covers `least` both ways, so flat looks flat."""
    reach = scale.threshold(least)
    effects = np.append(scale.effect(figures), [-reach, reach])
    axis = value_axis(effects, signed_text, floor=floor)
    if scale.regression:
        return axis
    margin = _MARGIN * np.ptp(effects)
    factors = _round_factors(effects.min() - margin, effects.max() + margin)
    ticks = [Tick(value, f"x{number(value, 6)}") for value in factors]
    return Axis(LOG.inverse(axis.start), LOG.inverse(axis.end), ticks, LOG, grid=True)


def plain_text(value: float) -> str:
    return number(value, 12)


def signed_text(value: float) -> str:
    return f"{'+' if value > 0 else ''}{plain_text(value)}"


def _widened(low: float, high: float, least_span: float) -> tuple[float, float]:
    span = max(high - low, least_span, 1e-9 * abs(high)) or 1.0
    spare = span - (high - low)
    start = max(low - spare / 2, 0.0) if low >= 0 else low - spare / 2
    return start, start + span


def round_values(low: float, high: float, most: int = 7, least_step: float = 0.0) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten."""
    rough = max((high - low) / most, least_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * m for m in (1, 2, 5, 10) if power * m >= rough * (1 - 1e-9))
    multiples = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return [float(f"{multiple * step:.14g}") for multiple in multiples]


def _round_factors(low: float, high: float) -> list[float]:
    """Factors whose logs lie between the two, nearest to 1 first."""
    span = high - low
    if span < 0.45:
        return round_values(math.exp(low), math.exp(high))
    if span < 1.7:
        factors = [0.25, 0.33, 0.5, 0.67, 0.8, 1, 1.25, 1.5, 2, 3, 4]
    elif span < 6.5:
        factors = [m * 10.0**power for power in range(-3, 3) for m in (1, 2, 5)]
    else:
        stride = math.ceil(span / math.log(10) / 6)
        factors = [10.0 ** (stride * n) for n in range(-6, 7) if abs(stride * n) < 305]
    inside = [factor for factor in factors if low <= math.log(factor) <= high]
    return sorted(inside, key=lambda factor: abs(math.log(factor)))


def spreading_warp(grid: Array) -> Warp:
    """Linear, unless that would crowd the grid into a corner: then long tails are compressed."""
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


def number_ticks(grid: Array, warp: Warp) -> list[Tick]:
    low, high = float(grid[0]), float(grid[-1])
    whole = bool(np.all(grid == np.round(grid)))
    if warp is LINEAR:
        values = round_values(low, high, least_step=float(whole))
    else:
        edges = Axis(low, high, (), warp).at(np.linspace(0, 1, 8))
        edges[0], edges[-1] = np.nextafter(low, -np.inf), high
        values = [_plainest(float(a), float(b)) for a, b in pairwise(edges) if a < b]
        values = [value for value in values if value == round(value) or not whole]
    return [Tick(value, value_text(value, "numeric", values)) for value in values]


def _plainest(low: float, high: float) -> float:
    """A 1, 2 or 5 with zeros where the range holds one."""
    if low > 0:
        power = 10.0 ** math.floor(math.log10(high))
        for multiple in (1, 5, 2):
            if low < multiple * power <= high:
                return multiple * power
    return roundest(low, high)


def date_ticks(days: Array, example: Value) -> list[Tick]:
    """Years, months, days or hours, whichever gives a handful, in the zone of `example`."""
    ahead = (datetime.fromisoformat(str(example)).utcoffset() or timedelta()) / timedelta(days=1)
    low, high = float(days[0]) + ahead, float(days[-1]) + ahead
    first, last = (_EPOCH + timedelta(days=day) for day in (low, high))
    if high - low > 90:
        months = (high - low) / 30.4
        stride = next((n for n in (1, 2, 3, 6, 12, 24, 60, 120, 240) if months / n <= 6), 1200)
        count = range(first.year * 12, last.year * 12 + 12)
        moments = [datetime(n // 12, n % 12 + 1, 1) for n in count if n % stride == 0]
        pattern = "%Y" if stride >= 12 else "%Y-%m"
    else:
        step = next(s for s in _CLOCK_STEPS if (high - low) * 86_400 / s <= 5)
        count = range(math.floor(low * 86_400 / step), math.ceil(high * 86_400 / step) + 1)
        moments = [_EPOCH + timedelta(seconds=n * step) for n in count]
        patterns = ((86_400, "%Y-%m-%d"), (6 * 3600, "%m-%d %H:%M"), (60, "%H:%M"), (1, "%H:%M:%S"))
        pattern = next(pattern for least, pattern in patterns if step >= least)
    ticks = [Tick((m - _EPOCH) / timedelta(days=1), m.strftime(pattern)) for m in moments]
    return [Tick(tick.value - ahead, tick.text) for tick in ticks if low <= tick.value <= high]
