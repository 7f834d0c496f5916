"""The one cut of a second feature that best sorts rows by how a first feature moves them."""

from dataclasses import dataclass, replace

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.effects.measured import Measured
from mlflow_pseudo_odds.effects.moments import Moments
from mlflow_pseudo_odds.effects.profiles import Headline
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.wording import roundest

SMALLEST_SIDE = 0.03


@dataclass(frozen=True)
class Split:
    move: list[int]
    """The two cells that the first feature moves between."""
    at_least: Value | None
    """A numeric feature is inside from this value up."""
    levels: list[Value | None]
    """Otherwise these levels are inside. None is missing."""
    inside: float
    outside: float
    """The mean change in log-odds of the rows on each side."""
    share: float
    """Of the variance of the changes, that the cut accounts for."""


def clearest_split(
    measured: Measured, moved: int, switch: int, output: int, headline: Headline | None
) -> Split | None:
    plan = measured.plan.features[moved]
    reference = plan.feature.reference
    # The headline's values may miss the interaction, as around a peak: then try the others.
    moves = [[headline.start, headline.end]] if headline else []
    moves += [[reference, cell] for cell in plan.watched[:12] if cell != reference]
    best = None
    for move in moves:
        changes = measured.row_changes(moved, output, move)
        split = _best_split(changes, measured.feature(switch), measured.rows[: len(changes)])
        if split and (best is None or split.share > best.share):
            best = replace(split, move=move)
        if best and best.share > 0.3:
            break
    return best


def _best_split(changes: Floats, feature: Feature, rows: Rows) -> Split | None:
    cells = feature.locate(rows.frame)
    splits = [_split(changes, rows, cells == feature.points, None, [None])]
    if isinstance(feature, NumericFeature):
        splits.append(_on_an_axis(changes, feature, rows))
    else:
        moments = Moments.by(cells, changes[None], rows.weights, feature.cells)
        order = [cell for cell in np.argsort(moments.mean[0]).tolist() if moments.rows[cell]]
        cut = _best_cut(
            moments.mean[0, order], moments.weight[order], np.ones(len(order) - 1, bool)
        )
        if cut is not None:
            inside = sorted(order[cut:] if 2 * cut >= len(order) else order[:cut])
            splits.append(
                _split(
                    changes, rows, np.isin(cells, inside), None, [feature.label(c) for c in inside]
                )
            )
    return max(filter(None, splits), key=lambda split: split.share, default=None)


def _on_an_axis(changes: Floats, feature: NumericFeature, rows: Rows) -> Split | None:
    positions = feature.positions(rows.frame)
    order = np.argsort(positions)[: np.count_nonzero(~np.isnan(positions))]
    ranked = positions[order].clip(feature.distinct[0], feature.distinct[-1])
    cut = _best_cut(changes[order], rows.weights[order], np.diff(ranked) > 0)
    if cut is None:
        return None
    # Any cut within half a percent of the rows is as good: take the one a person would name.
    leeway = len(ranked) // 200
    low, high = ranked[max(cut - 1 - leeway, 0)], ranked[min(cut + leeway, len(ranked) - 1)]
    is_exact = feature.kind == "datetime" or len(feature.distinct) <= 100
    edge = ranked[cut] if is_exact else roundest(low, high)
    return _split(changes, rows, positions >= edge, feature.stored(np.array([edge]))[0], [])


def _best_cut(changes: Floats, weights: Floats, allowed: np.ndarray) -> int | None:
    """How many of the ordered rows go below the cut."""
    if not len(allowed):
        return None
    shares = weights / weights.sum()
    below = np.cumsum(shares)[:-1]
    excess = np.cumsum(shares * (changes - shares @ changes))[:-1]
    allowed = allowed & (np.minimum(below, 1 - below) >= SMALLEST_SIDE)
    gains = np.where(allowed, excess**2 / np.maximum(below * (1 - below), 1e-12), -1)
    return int(gains.argmax()) + 1 if allowed.any() else None


def _split(
    changes: Floats,
    rows: Rows,
    inside: np.ndarray,
    at_least: Value | None,
    levels: list[Value | None],
) -> Split | None:
    sides = Moments.by(inside.astype(np.intp), changes[None], rows.weights, 2)
    shares, (outer, inner) = sides.weight / sides.weight.sum(), sides.mean[0]
    between = shares.prod() * (inner - outer) ** 2
    if shares.min() < SMALLEST_SIDE or between == 0:
        return None
    return Split(
        [], at_least, levels, inner, outer, between / (between + shares @ sides.variance[0])
    )
