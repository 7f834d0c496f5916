"""How finely a column's numbers are written, and so how closely a formula must give them."""

from dataclasses import dataclass

import numpy as np

from mlflow_pseudo_odds.arrays import Floats

FEW_VALUES = 10  # a column of no more is too coarse for its rounding to excuse anything
_PLACES = 10.0 ** np.arange(16)


@dataclass(frozen=True)
class Precision:
    unit: float
    """The last decimal place that any value uses."""
    digits: int
    """The most significant digits that any value has."""
    epsilon: float
    values: Floats

    @classmethod
    def of(cls, values: Floats) -> "Precision":
        """`values` are distinct, finite and ascending."""
        with np.errstate(over="ignore"):
            is_narrow = (values % 1).any() and (values.astype(np.float32) == values).all()
        epsilon = float(np.finfo(np.float32 if is_narrow else float).eps)
        sizes = abs(values[abs(values) > 1e-290])
        leading = _leading_place(sizes)
        scaled = (sizes / leading)[:, None] * _PLACES
        decimals = (abs(scaled - scaled.round()) <= 2 * epsilon * scaled).argmax(axis=1)
        unit = (leading / _PLACES[decimals]).min(initial=np.inf)
        return cls(float(unit), int(decimals.max(initial=0)) + 1, epsilon, values)

    def noise(self, at: Floats) -> Floats:
        """What arithmetic in floats may be off by."""
        lower, middle, upper = self.values[np.arange(1, 4) * len(self.values) // 4]
        return 1e-6 * (abs(at - middle) + upper - lower) + 4 * self.epsilon * abs(at)

    def rounding(self, at: Floats) -> Floats:
        """What rounding, to so many decimals or so many digits, may have moved a value by."""
        if len(self.values) <= FEW_VALUES:
            return np.zeros_like(at)
        return np.maximum(self.unit, _leading_place(abs(at)) / 10.0 ** (self.digits - 1)) / 2

    def tolerance(self, at: Floats) -> Floats:
        """For a formula of several columns, each of which may have been rounded since."""
        return 1e-3 * abs(at) + self.rounding(at) + self.noise(at)


def _leading_place(sizes: Floats) -> Floats:
    return 10.0 ** np.floor(np.log10(np.maximum(sizes, 1e-290)))
