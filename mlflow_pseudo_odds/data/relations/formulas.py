"""Finding the columns that are a formula of one other, such as a square or a logarithm."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.polynomial import Polynomial
from scipy.optimize import linprog

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.data import grids
from mlflow_pseudo_odds.data.columns import FEW_VALUES, Numbers, Precision
from mlflow_pseudo_odds.data.derived import Derived, leaders_of
from mlflow_pseudo_odds.data.rulers import Ruler

BY_CHANCE = 1e-6
SCREENED_ROWS = 24


@dataclass(frozen=True)
class _Family:
    """A polynomial in a transform of the leader."""

    words: str
    transform: Callable[[Floats], Floats]
    degree: int = 1


_FAMILIES = (
    _Family("a linear function of", np.positive),
    _Family("a quadratic function of", np.positive, 2),
    _Family("a logarithm of", np.log),
    _Family("a logarithm of", np.log1p),
    _Family("a square root of", np.sqrt),
    _Family("a reciprocal of", np.reciprocal),
)


@dataclass(frozen=True)
class _Formula:
    """A follower's very own value where a row has the leader's, and a polynomial's elsewhere."""

    leader: str
    ruler: Ruler
    known: pd.Series
    family: _Family
    polynomial: Polynomial
    decimals: int | None
    """What the column is rounded to, unless the polynomial gives it exactly."""

    def __call__(self, frame: pd.DataFrame) -> Floats:
        positions = self.ruler.positions(frame[self.leader])
        fitted = self.polynomial(self.family.transform(positions))
        fitted = fitted if self.decimals is None else fitted.round(self.decimals)
        place = self.known.index.get_indexer(pd.Index(positions))
        return np.where(place >= 0, self.known.to_numpy()[place], fitted)


def find_formulas(columns: list[Numbers], taken: dict[str, Derived]) -> dict[str, Derived]:
    """`taken` are followers already. Of two that fix each other, the fewer digits lead."""
    leaders = [column for column in columns if len(column.values) > FEW_VALUES]
    followers = [
        column
        for column in columns
        if len(column.values) > 5 and column.ruler.measure == "number" and column.name not in taken
    ]
    if not leaders or not followers:
        return {}
    found: dict[str, Derived] = {}
    for leader, likely in sorted(_screen(leaders, followers), key=lambda each: _digits(each[0])):
        above = leaders_of(leader.name, taken | found)
        for follower in likely:
            is_free = follower.name not in found and follower.name not in above
            if is_free and (derived := _verify(leader, follower)):
                found[follower.name] = derived
    return found


def _digits(column: Numbers) -> int:
    """A date has none: a count of days follows it."""
    return column.precision.digits if column.ruler.measure == "number" else 0


def _screen(
    leaders: list[Numbers], followers: list[Numbers]
) -> Iterator[tuple[Numbers, list[Numbers]]]:
    """On a few of each leader's rows, which columns does some blend of the families give?"""
    rows = np.array([_spread_rows(leader) for leader in leaders])
    needed, place = np.unique(rows, return_inverse=True)
    table = np.ascontiguousarray(np.array([follower.at(needed) for follower in followers]).T)
    slack = np.array([_slack(follower) for follower in followers])
    leeway = np.sqrt(SCREENED_ROWS) * slack
    sizes = np.array([len(follower.distinct) for follower in followers])
    x = np.array([leader.at(own) for leader, own in zip(leaders, rows, strict=True)])
    for leader, directions, places in zip(
        leaders, _unexplained_directions(x), place.reshape(rows.shape), strict=True
    ):
        y = table[places]
        # One direction clears most columns, and a wide table has millions of pairs.
        left_over = abs(np.einsum("r,rc->c", directions[0], y))
        chosen = np.flatnonzero((left_over <= leeway) & (sizes <= len(leader.distinct) + 1))
        y = y[:, chosen]
        fits = abs(directions @ y).max(axis=0) <= leeway[chosen]
        fits &= (y[1:] != y[0]).any(axis=0) & (np.ptp(y, axis=0) >= 8 * slack[chosen])
        if likely := [followers[p] for p in chosen[fits] if followers[p] is not leader]:
            yield leader, likely


def _spread_rows(column: Numbers) -> Positions:
    """Rows from the least value to the greatest, and the first rows, which repeat values."""
    spread = column.holders[grids.thinned(len(column.values), SCREENED_ROWS // 2)]
    first = np.flatnonzero(~np.isnan(column.at(slice(SCREENED_ROWS))))
    return np.resize(np.append(spread, first), SCREENED_ROWS)


def _slack(column: Numbers) -> float:
    """At least the tolerance of any row, from a few of the values."""
    precision = column.precision
    ends = column.values[[0, -1]]
    return float((precision.rounding(ends) + 2 * precision.noise(ends)).max())


def _unexplained_directions(x: Floats) -> Floats:
    """(leader, direction, row): unit vectors at right angles to every family's terms."""
    with np.errstate(all="ignore"):
        terms = [family.transform(x) for family in _FAMILIES]
        terms = [
            (term - term[:, :1]) ** family.degree
            for term, family in zip(terms, _FAMILIES, strict=True)
        ]
    basis = np.stack([np.ones_like(x), *terms], axis=2)
    basis = np.where(np.isfinite(basis).all(axis=1, keepdims=True), basis, 0)
    return np.linalg.qr(basis, "complete").Q[..., basis.shape[2] :].transpose(0, 2, 1)


def _verify(leader: Numbers, follower: Numbers) -> Derived | None:
    """On every row."""
    # A row for each of the leader's values, then one for its gaps, whose code is -1.
    rows = np.append(leader.example, np.flatnonzero(leader.codes < 0)[:1])
    if (follower.codes[rows][leader.codes] != follower.codes).any():
        return None
    y = follower.at(leader.holders)
    if np.isnan(y).any():
        return None
    precision = Precision.of(np.unique(y))
    # An exact formula is told as what it is, before a simpler one that rounding would excuse.
    for rounded in (False, True) if _could_not_be_chance(leader, precision) else (False,):
        for family in _FAMILIES:
            if polynomial := _fit(family, leader.values, y, precision, rounded):
                decimals = -round(np.log10(precision.unit)) if rounded else None
                known = pd.Series(follower.positions(rows), leader.positions(rows))
                formula = _Formula(leader.name, leader.ruler, known, family, polynomial, decimals)
                words = f"{family.words} {leader.name}"
                whole = not (y % 1).any()
                return Derived(
                    follower.name, (leader.name,), words, formula, follower.series.dtype, whole
                )
    return None


def _could_not_be_chance(leader: Numbers, precision: Precision) -> bool:
    """Two columns that are merely sorted alike can lie within rounding of a curve."""
    size = len(precision.values)
    if 2 * size <= len(leader.values) and leader.counts_rows:
        return False  # equal groups in a sorted table, such as months, by row number
    each = min(
        size / (size + len(leader.values)), precision.unit / np.median(np.diff(precision.values))
    )
    return bool(size > FEW_VALUES and each ** (size - 3) < BY_CHANCE)


def _fit(
    family: _Family, x: Floats, y: Floats, precision: Precision, rounded: bool
) -> Polynomial | None:
    with np.errstate(all="ignore"):
        term = family.transform(x)
        centre = float(term[len(term) // 2])
        tolerance = precision.noise(y) + rounded * precision.rounding(y)
        design = np.vander(term - centre, family.degree + 1, increasing=True) / tolerance[:, None]
    if not np.isfinite(design).all():
        return None
    scales = abs(design).max(axis=0).clip(min=1e-300)
    design = design / scales
    coefficients = np.linalg.lstsq(design, y / tolerance)[0]
    errors = y / tolerance - design @ coefficients
    if rounded and 1 < abs(errors).max() < 2:
        correction = _minimax(design, errors)
        coefficients, errors = coefficients + correction, errors - design @ correction
    # Rounding moves rows by all amounts. Hardly any is a typo, and always the most is a coin.
    is_rounding = 0.05 < abs(errors).mean() < 0.8
    if abs(errors).max() > 1 + 1e-6 or (rounded and not is_rounding):
        return None
    return Polynomial(coefficients / scales, domain=[centre, centre + 1], window=[0, 1])


def _minimax(design: Floats, errors: Floats) -> Floats:
    """The correction that makes the worst error least, which least squares only comes near."""
    near = np.argsort(-abs(errors))[:500]
    signed = np.vstack([design[near], -design[near]])
    solution = linprog(
        np.append(np.zeros(design.shape[1]), 1),
        np.column_stack([signed, -np.ones(len(signed))]),
        np.append(errors[near], -errors[near]),
        bounds=(None, None),
    )
    return solution.x[:-1] if solution.success else np.zeros(design.shape[1])
