"""What the SVG template needs of a panel: its layout, and its marks as short path data."""

from dataclasses import dataclass

import numpy as np

from mlflow_pseudo_odds.report.charts.axes import Array
from mlflow_pseudo_odds.report.charts.layout import Box, Placed, height_of, place
from mlflow_pseudo_odds.report.charts.panel import Mark, Panel

WIDTH = 400
_USUAL_HEIGHT = 236
_MOST_POINTS = 500  # on a line, which is more than it has pixels


@dataclass(frozen=True)
class Drawing:
    placed: Placed
    height: int
    width: int = WIDTH


def drawing(panel: Panel) -> Drawing:
    height = round(height_of(panel, _USUAL_HEIGHT))
    return Drawing(place(panel, Box(0, 0, WIDTH, height)), height)


def path_data(points: Array, closed: bool = False) -> list[str]:
    """A path for each row of points, as steps in whole tenths of a pixel: they are the shortest."""
    if not closed and points.shape[1] > _MOST_POINTS:
        points = points[:, np.linspace(0, points.shape[1] - 1, _MOST_POINTS).astype(int)]
    steps = np.diff(np.rint(points * 10).astype(int), axis=1, prepend=0)
    return [
        f"m{' '.join(map(str, path)).replace(' -', '-')}{'z' * closed}"
        for path in steps.reshape(len(steps), 2 * steps.shape[1]).tolist()
        if path
    ]


def markers(mark: Mark) -> list[tuple[int, int, str]]:
    """Each marker's place in tenths of a pixel, and its tooltip."""
    places = np.rint(mark.points[0] * 10).astype(int).tolist()
    if not mark.tips:  # of thousands of raw slopes, most would cover each other
        places = list({(x // 20, y // 20): (x, y) for x, y in places}.values())
    tips = mark.tips or [""] * len(places)
    return [(x, y, tip) for (x, y), tip in zip(places, tips, strict=True)]
