"""Plain text as one shape made of cached letters.

Matplotlib lays out and rasterises every letter of every text anew, which was over half of the time
that a chart took. ASCII needs neither shaping nor other fonts, so it can skip that.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from mlflow_pseudo_odds.report.charts.axes import Array
from mlflow_pseudo_odds.report.charts.fonts import MAIN_FAMILY
from mlflow_pseudo_odds.report.charts.layout import Text

ZOOM = 1.5  # an image's pixels to each of a sheet's
_SHARE_BEFORE_ANCHOR = {"start": 0.0, "middle": 0.5, "end": 1.0}


def outline(texts: Sequence[Text]) -> Path:
    """The letters of all the texts, in a sheet's pixels."""
    vertices, codes = [], []
    for text in texts:
        shapes, shape_codes, advances = zip(*map(_letter, text.text), strict=True)
        ends = np.cumsum(advances)
        starts = ends - advances - ends[-1] * _SHARE_BEFORE_ANCHOR[text.anchor]
        points = np.concatenate(shapes)
        points[:, 0] += np.repeat(starts, [len(shape) for shape in shapes])
        # On a whole pixel of the image, the baseline stays sharp.
        vertices.append(points * (text.size, -text.size) + (text.x, round(text.y * ZOOM) / ZOOM))
        codes += shape_codes
    return Path(np.concatenate(vertices), np.concatenate(codes))


@cache
def _letter(character: str) -> tuple[Array, np.ndarray, float]:
    """Its vertices, their codes and its advance, at a font size of 1."""
    font = FontProperties(family=[MAIN_FAMILY], size=1)
    vertices, codes = text_to_path.get_text_path(font, character)
    between, without = (
        text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
        for text in (f"|{character}|", "||")
    )
    points = np.reshape(vertices, (-1, 2)) / text_to_path.FONT_SCALE
    return points, np.array(codes, dtype=np.uint8), between - without
