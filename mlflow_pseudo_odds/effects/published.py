"""The recipe of Markwell and Amunategui's article, as its listing computes it."""

from itertools import pairwise

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.results.curve import Published, PublishedPoint, PublishedRectangle


def smooth(values: Floats) -> Floats:
    """A centred rolling mean over a fifth of the values, with its ends extended."""
    width = max(len(values) // 5, 1)
    # A window is the end of one block and the start of the next. Unlike the difference of two
    # running sums, that keeps its precision after a huge value.
    blocks = np.append(values, np.zeros(width - len(values) % width)).reshape(-1, width)
    sums = blocks[:-1, ::-1].cumsum(axis=1)[:, ::-1]
    sums[:, 1:] += blocks[1:, :-1].cumsum(axis=1)
    means = sums.ravel()[: len(values) - width + 1] / width
    return means[(np.arange(len(values)) - (width - 1) // 2).clip(0, len(means) - 1)]


@np.errstate(over="ignore", invalid="ignore")
def published(values: Floats, slopes: Floats, median: float) -> Published:
    ratios = np.exp(slopes)
    smoothed = smooth(ratios)
    deviation = smoothed.std(ddof=1)
    if len(values) == 2:
        edges, heights = np.array([values[0], values.mean(), values[1]]), smoothed
    else:
        cuts = [0, *_crossings(smoothed, deviation), len(values) - 1]
        stretches = [smoothed[left : right + 1] for left, right in pairwise(cuts)]
        *others, last = stretches  # the last takes its extreme, not its mean
        edges = values[cuts]
        heights = np.array([*map(np.mean, others), last.max() if last.mean() > 1 else last.min()])
    running = np.append(0, np.cumsum((heights - 1) * np.diff(edges)))
    odds = 1 + running - np.interp(median, edges, running)
    return Published(
        values=values.tolist(),
        odds_ratio=[_finite(ratio) for ratio in ratios],
        smoothed=[_finite(ratio) for ratio in smoothed],
        deviation=_finite(deviation),
        rectangles=[
            PublishedRectangle(left=left, right=right, height=_finite(height))
            for (left, right), height in zip(pairwise(edges), heights, strict=True)
        ],
        odds=[PublishedPoint(x=x, y=_finite(y)) for x, y in zip(edges, odds, strict=True)],
    )


def _crossings(smoothed: Floats, deviation: float) -> list[int]:
    """The values after which the ratio crosses 1, or one standard deviation either side of it."""
    gaps = smoothed - np.array([[1], [1 + deviation], [1 - deviation]])
    sides = np.where(abs(gaps) > 1e-13, np.sign(gaps), 0)  # touching a line is not crossing it
    return np.flatnonzero((sides[:, :-1] * sides[:, 1:] < 0).any(axis=0)).tolist()


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
