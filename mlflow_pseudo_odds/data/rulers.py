"""Numbers, dates and durations as positions on an axis, and which positions are round."""

from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.results.record import Value

_EPOCH = np.datetime64(0, "s")
_MICROSECONDS = 86_400e6  # in a day
# A day, an hour, ten minutes, a minute, then ten seconds down to a microsecond.
_TICKS = np.array([_MICROSECONDS, 3_600e6, 600e6, 60e6, *10.0 ** np.arange(7, -1, -1)])
_DIGITS = np.arange(15)
_NARROW = (np.float16, np.float32)
_POWERS = 10.0 ** np.arange(308)
_SIDES = np.arange(2)  # below and above


@dataclass(frozen=True)
class Ruler:
    """Numbers lie at their own value."""

    measure: ClassVar[str] = "number"
    dtype: Any
    example: Any
    """A value of the column, where its dtype does not say its type or its time zone."""

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        is_plain = column.dtype.kind in "iuf"
        return cls(column.dtype, None if is_plain else column.array[pd.isna(column.array).argmin()])

    def positions(self, column: pd.Series) -> Floats:
        """NaN for missing."""
        positions = column.to_numpy(float, na_value=np.nan)
        # `nan_to_num` and some databases write infinity as the largest float, whose sums overflow.
        huge = abs(positions) > 1e150
        return np.where(huge, np.copysign(np.inf, positions), positions)

    def values(self, positions: Floats) -> pd.Series:
        """In the column's dtype."""
        if self.dtype.kind in "iu":  # as a float, the greatest 64-bit integer overflows
            positions = positions.clip(max=np.nextafter(np.iinfo(self._numpy).max + 1.0, 0))
            return pd.Series(positions.astype(self._numpy), dtype=self.dtype)
        if self.dtype.kind == "f":
            return pd.Series(positions.astype(self._numpy), dtype=self.dtype)
        if isinstance(self.example, Decimal):
            return pd.Series([Decimal(f"{p:.15g}") for p in positions], dtype=self.dtype)
        are_whole = isinstance(self.example, Integral)
        numbers = [int(p) if are_whole and p % 1 == 0 else p for p in positions.tolist()]
        return pd.Series(numbers, dtype=self.dtype)

    def labels(self, positions: Floats) -> list[Value]:
        """As JSON holds them."""
        if self.dtype.kind in "iu":
            return [int(position) for position in positions]
        if self._numpy in _NARROW:  # 0.1, and not 0.10000000149
            return [float(str(position)) for position in positions.astype(self._numpy)]
        return list(positions.tolist())

    def roundest(self, near: Floats, low: Floats, high: Floats) -> Floats:
        """The roundest position from each `low` to `high`, then the nearest. NaN if none."""
        rungs = self._rungs(near)
        inside = (rungs >= low[:, None, None]) & (rungs <= high[:, None, None])
        each = np.arange(len(near))
        rung = inside.reshape(len(near), -1).argmax(axis=1) // 2
        pair = np.where(inside[each, rung], rungs[each, rung], np.inf)
        nearest = pair[each, abs(pair - near[:, None]).argmin(axis=1)]
        return np.where(np.isfinite(nearest), nearest, np.nan)

    def least_window(self, near: Floats, least: float, greatest: float) -> Floats:
        """Among serial numbers, even the roundest of a few neighbours is someone's in full."""
        could_be_years = least >= 1_800 and greatest <= 2_100
        return np.where((abs(near) >= 1_000) & (not could_be_years), 10.0, 0.0)

    def _rungs(self, near: Floats) -> Floats:
        """(position, roundness, 2): the neighbours below and above, the roundest first."""
        rungs = _by_digits(near)
        if self._numpy not in _NARROW:
            return rungs
        with np.errstate(over="ignore"):
            return rungs.astype(self._numpy).astype(float)

    @property
    def _numpy(self) -> Any:
        return getattr(self.dtype, "numpy_dtype", self.dtype.type)


class DurationRuler(Ruler):
    """In days. Whole days are roundest, then hours, minutes and seconds."""

    measure = "duration"

    def positions(self, column: pd.Series) -> Floats:
        return _days(pd.to_timedelta(_unwrapped(column)).to_numpy())

    def values(self, positions: Floats) -> pd.Series:
        return pd.Series(_microseconds(positions).astype("m8[us]")).astype(self.dtype)

    def _rungs(self, near: Floats) -> Floats:
        days = _by_digits(near)
        return np.hstack([np.where(days % 1 == 0, days, np.nan), _by_ticks(near)])


class DateRuler(Ruler):
    """In days since 1970. The first of a year is roundest, then of a month, on the local clock."""

    measure = "date"

    def positions(self, column: pd.Series) -> Floats:
        moments = pd.DatetimeIndex(pd.to_datetime(_unwrapped(column), utc=True, cache=False))
        return _days(moments.tz_localize(None).to_numpy() - _EPOCH)

    def values(self, positions: Floats) -> pd.Series:
        moments = self._local(positions)
        if not hasattr(self.example, "hour"):
            return pd.Series(moments.date, dtype=self.dtype)
        return pd.Series(moments).astype(self.dtype)

    def labels(self, positions: Floats) -> list[Value]:
        return [moment.isoformat() for moment in self._local(positions)]

    def least_window(self, near: Floats, least: float, greatest: float) -> Floats:
        """Any day may be someone's birthday, so a long enough column is told in months."""
        return np.full_like(near, 32 if greatest - least >= 180 else 0)

    def _local(self, positions: Floats) -> pd.DatetimeIndex:
        moments = pd.DatetimeIndex(_microseconds(positions).astype("M8[us]"), tz="UTC")
        return moments.tz_convert(getattr(self.example, "tzinfo", None))

    def _rungs(self, near: Floats) -> Floats:
        local = self._local(near)
        clock = local.tz_localize(None).to_numpy()
        firsts = [clock.astype(f"M8[{unit}]")[:, None] + _SIDES for unit in "YM"]
        days = np.stack([first.astype("M8[D]").astype(float) for first in firsts], axis=1)
        rungs = np.hstack([days, _by_ticks(_days(clock - _EPOCH))])
        if local.tz is None:
            return rungs
        clocks = pd.DatetimeIndex(_microseconds(rungs.ravel()).astype("M8[us]"))
        moments = clocks.tz_localize(local.tz, ambiguous="NaT", nonexistent="NaT")
        return self.positions(pd.Series(moments)).reshape(rungs.shape)


def _unwrapped(column: pd.Series) -> pd.Series:
    return column.astype(object) if isinstance(column.dtype, pd.ArrowDtype) else column


def _days(durations: NDArray[np.timedelta64]) -> Floats:
    """The same float for the same length of time, in whatever unit it is held."""
    return durations.astype("m8[us]") / np.timedelta64(1, "D")


def _microseconds(days: Floats) -> NDArray[np.int64]:
    """Days in a float are exact only to about a microsecond, so whole seconds are kept whole."""
    exact = days * _MICROSECONDS
    seconds = (exact / 1e6).round().astype(np.int64) * 1_000_000
    is_whole = abs(exact - seconds) <= 4 * np.spacing(abs(exact))
    return np.where(is_whole, seconds, exact.round().astype(np.int64))


def _by_ticks(days: Floats) -> Floats:
    ticks = np.floor(days[:, None] * (_MICROSECONDS / _TICKS))[..., None] + _SIDES
    return ticks * _TICKS[:, None] / _MICROSECONDS


def _by_digits(near: Floats) -> Floats:
    """Zero, then the neighbours of one significant digit, of two, and so on."""
    size = np.floor(np.log10(np.maximum(abs(near), 1e-290))).astype(np.intp)
    exponents = size[:, None] - _DIGITS
    # Dividing by 10 gives the float that "0.3" means; multiplying by 0.1 does not.
    up, down = _POWERS.take(exponents, mode="clip"), _POWERS.take(-exponents, mode="clip")
    below = np.floor(near[:, None] * down / up)
    rungs = np.zeros((len(near), len(_DIGITS) + 1, 2))
    for side in _SIDES:
        rungs[:, 1:, side] = (below + side) * up / down
    return rungs
