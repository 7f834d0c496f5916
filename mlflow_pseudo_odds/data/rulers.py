"""Numbers, dates and durations as positions on an axis, and which positions are round."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mlflow_pseudo_odds.results.record import Value

Floats = NDArray[np.float64]

_EPOCH = pd.Timestamp(0, unit="s", tz="UTC").as_unit("s")
_DAY = pd.Timedelta(days=1).as_unit("s")
_MICROSECONDS = 86_400e6  # in a day
_TICKS = np.array([1, 24, 144, 1_440, 8_640, *(86_400 * 10.0 ** np.arange(7))])  # in a day
_DIGITS = np.arange(15)
_SIDES = np.arange(2)  # below and above


@dataclass(frozen=True)
class Ruler:
    """Numbers lie at their own value."""

    dtype: Any
    example: Any
    """A value of the column, for its type and time zone."""

    @staticmethod
    def floats(column: pd.Series) -> Floats:
        positions = column.to_numpy(float, na_value=np.nan)
        # `nan_to_num` and some databases write infinity as the largest float, whose sums overflow.
        huge = abs(positions) > 1e150
        return (
            np.where(huge, np.copysign(np.inf, positions), positions) if huge.any() else positions
        )

    def positions(self, column: pd.Series) -> Floats:
        """NaN for missing."""
        return self.floats(column)

    def values(self, positions: Floats) -> Any:
        """An array in the column's dtype."""
        if self.dtype == object:  # Python's own numbers, or decimals
            kind = type(self.example) if (positions % 1 == 0).all() else float
            kind = type(self.example) if hasattr(self.example, "quantize") else kind
            numbers = [kind(repr(p).removesuffix(".0")) for p in positions.tolist()]
            return pd.Series(numbers, dtype=object).array
        return pd.Series(positions).astype(self.dtype).array

    def labels(self, values: Any) -> list[Value]:
        """As JSON holds them."""
        if values.dtype.kind in "iu":
            return [int(value) for value in values.tolist()]
        narrow = self._narrow_float
        positions = self.positions(pd.Series(values, copy=False))
        return [float(str(p)) for p in positions.astype(narrow)] if narrow else positions.tolist()

    def roundest(self, near: Floats, low: Floats, high: Floats) -> Floats:
        """The roundest position from each `low` to `high`, then the nearest. NaN if none."""
        rungs = self._rungs(near)
        inside = (rungs >= low[:, None, None]) & (rungs <= high[:, None, None])
        each = np.arange(len(near))
        rung = inside.any(axis=2).argmax(axis=1)
        pair = np.where(inside[each, rung], rungs[each, rung], np.inf)
        nearest = pair[each, abs(pair - near[:, None]).argmin(axis=1)]
        return np.where(np.isfinite(nearest), nearest, np.nan)

    def _rungs(self, near: Floats) -> Floats:
        """(position, roundness, 2): the neighbours below and above, the roundest first."""
        rungs = _by_digits(near)
        with np.errstate(over="ignore"):
            return rungs.astype(self._narrow_float or float).astype(float)

    @property
    def _narrow_float(self) -> Any:
        dtype = getattr(self.dtype, "numpy_dtype", self.dtype)
        return dtype if dtype in (np.float16, np.float32) else None


class DurationRuler(Ruler):
    """In days. Whole days are roundest, then hours, minutes and seconds."""

    def positions(self, column: pd.Series) -> Floats:
        return self.floats(pd.to_timedelta(_unwrapped(column)) / _DAY)

    def values(self, positions: Floats) -> Any:
        return pd.Series(_microseconds(positions).astype("m8[us]")).astype(self.dtype).array

    def _rungs(self, near: Floats) -> Floats:
        days = _by_digits(near)
        return np.hstack([np.where(days % 1 == 0, days, np.nan), _by_ticks(near)])


class DateRuler(Ruler):
    """In days since 1970. The first of a year is roundest, then of a month, on the local clock."""

    def positions(self, column: pd.Series) -> Floats:
        moments = pd.to_datetime(_unwrapped(column), utc=True, cache=False)
        return self.floats((moments - _EPOCH) / _DAY)

    def values(self, positions: Floats) -> Any:
        moments = self._local(positions)
        if not hasattr(self.example, "hour"):
            return pd.Series(moments.date, dtype=self.dtype).array
        return pd.Series(moments).astype(self.dtype).array

    def labels(self, values: Any) -> list[Value]:
        return [pd.Timestamp(value).isoformat() for value in values]

    def _local(self, positions: Floats) -> pd.DatetimeIndex:
        moments = pd.DatetimeIndex(_microseconds(positions).astype("M8[us]"), tz="UTC")
        return moments.tz_convert(getattr(self.example, "tzinfo", None))

    def _rungs(self, near: Floats) -> Floats:
        local = self._local(near)
        clock = local.tz_localize(None).to_numpy()
        firsts = [clock.astype(f"M8[{unit}]")[:, None] + _SIDES for unit in "YM"]
        days = np.stack([first.astype("M8[D]").astype(float) for first in firsts], axis=1)
        rungs = np.hstack([days, _by_ticks(clock.astype(np.int64) / _MICROSECONDS)])
        if local.tz is None:
            return rungs
        clocks = pd.DatetimeIndex(_microseconds(rungs.ravel()).astype("M8[us]"))
        moments = clocks.tz_localize(local.tz, ambiguous="NaT", nonexistent="NaT")
        return self.positions(pd.Series(moments)).reshape(rungs.shape)


def _unwrapped(column: pd.Series) -> pd.Series:
    return column.astype(object) if isinstance(column.dtype, pd.ArrowDtype) else column


def _microseconds(days: Floats) -> NDArray[np.int64]:
    """Days of a float are exact only to about a microsecond, so whole seconds are kept whole."""
    exact = days * _MICROSECONDS
    seconds = (exact / 1e6).round().astype(np.int64) * 1_000_000
    return np.where(abs(exact - seconds) <= 4 * np.spacing(exact), seconds, exact.round()).astype(
        np.int64
    )


def _by_ticks(days: Floats) -> Floats:
    return (np.floor(days[:, None] * _TICKS)[..., None] + _SIDES) / _TICKS[:, None]


def _by_digits(near: Floats) -> Floats:
    """Zero, then the neighbours of one significant digit, of two, and so on."""
    size = np.floor(np.log10(np.maximum(abs(near), 1e-290)))
    exponents = (size[:, None] - _DIGITS)[..., None]
    # Dividing by 10 gives the float that "0.3" means; multiplying by 0.1 does not.
    up, down = 10.0 ** exponents.clip(min=0), 10.0 ** (-exponents).clip(min=0)
    rungs = (np.floor(near[:, None, None] * down / up) + _SIDES) * up / down
    return np.hstack([np.zeros((len(near), 1, 2)), rungs])
