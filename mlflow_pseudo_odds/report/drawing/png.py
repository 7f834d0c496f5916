"""A picture as a PNG file: its panels one above the other, which suits MLflow's narrow pane.

Agg paints the marks and Pillow the words, with no artist or setting of matplotlib's in between.
"""

from functools import lru_cache
from itertools import accumulate, groupby
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgb
from matplotlib.path import Path as Outline
from matplotlib.transforms import Affine2D
from PIL import Image, ImageDraw

from mlflow_pseudo_odds.report.drawing import fonts, layout
from mlflow_pseudo_odds.report.drawing.layout import SLANT, SWATCH, Drawing, Text
from mlflow_pseudo_odds.report.drawing.marks import Mark
from mlflow_pseudo_odds.report.drawing.panel import Picture
from mlflow_pseudo_odds.report.drawing.style import CORNERS, INK, MUTED, RING_WIDTH, WHITE
from mlflow_pseudo_odds.report.text import shorten_apart

ZOOM = 1.5  # an image's pixels to each of a drawing's
MARGIN = 20
_SHARE_BEFORE_ANCHOR = {"start": 0.0, "middle": 0.5, "end": 1.0}
_TURN = np.linspace(0, 2 * np.pi, 17)
_CIRCLE = np.array([np.cos(_TURN), np.sin(_TURN)]).T / 2


def write_png(picture: Picture, path: Path) -> None:
    drawn = stacked(picture)
    size = round((drawn.width + 2 * MARGIN) * ZOOM), round(drawn.height * ZOOM)
    renderer = RendererAgg(*size, 72 * ZOOM)
    np.asarray(renderer.buffer_rgba()).fill(255)
    to_image = Affine2D().translate(MARGIN, 0).scale(ZOOM, -ZOOM).translate(0, renderer.height)
    for mark in filter(lambda mark: mark.opacity and mark.points.size, drawn.marks):
        _paint(renderer, mark, to_image)
    image = Image.frombytes("RGB", size, renderer.buffer_rgba(), "raw", "RGBX")
    for text in drawn.texts:
        _write(image, text)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.quantize(palette=_tints(drawn), dither=Image.Dither.NONE).save(path, compress_level=1)


def stacked(picture: Picture) -> Drawing:
    """The title and the note, then each panel under its own title and key."""
    width = layout.picture_width(picture) - 2 * MARGIN
    marks: list[Mark] = []
    texts: list[Text] = []
    y = MARGIN - 8.0

    def add_paragraph(words: str, size: float, color: str) -> None:
        nonlocal y
        for line in fonts.paragraph(words, width, size):
            y += size * 1.4
            texts.append(Text(0, y, line, color, size=size))

    add_paragraph(picture.title, 15, INK)
    y += 3
    add_paragraph(picture.note, fonts.SIZE, MUTED)
    for panel in (each.spelt(fonts.drawable) for each in picture.panels):
        y += 14
        add_paragraph(panel.title, 12.5, INK)
        key, x = panel.key, float(width)
        names = shorten_apart(list(key), width - 2 * SWATCH, fonts.width_of)
        for name, entry in zip(names, key.values(), strict=True):
            if x + SWATCH + 4 + fonts.width_of(name) > width:
                x = 0
                y += 18
            marks += [layout.swatch(mark, x, y - 4) for mark in entry]
            texts.append(Text(x + SWATCH + 4, y, name))
            x += SWATCH + fonts.width_of(name) + 16
        drawn = layout.drawing(panel, width, 210, top=y + 8)
        marks += drawn.marks
        texts += drawn.texts
        y = drawn.height
    return Drawing(width, y + 10, marks, texts)


def _paint(renderer: RendererAgg, mark: Mark, to_image: Affine2D) -> None:
    pen, color = renderer.new_gc(), (*to_rgb(mark.color), mark.opacity)
    pen.set_foreground(color)
    pen.set_linewidth({"line": mark.size, "ring": RING_WIDTH}.get(mark.shape, 0))
    pen.set_snap(None if mark.size == 1 else False)  # snapping would move dots off their line
    if mark.dashes:
        pen.set_dashes(0, mark.dashes)
    points = mark.points
    if mark.shape not in ("line", "area"):
        corners = CORNERS.get(mark.shape, _CIRCLE) * (mark.size - pen.get_linewidth())
        points = points[0, :, None] + corners
    codes = np.full(points.shape[:2], Outline.LINETO)
    codes[:, :1] = Outline.MOVETO
    # One path is the quickest, but faint lines go one by one, to darken where they meet.
    pieces = len(points) if mark.shape == "line" and mark.opacity < 1 else 1
    fill = {"line": None, "ring": to_rgb(WHITE)}.get(mark.shape, color)
    for part, its in zip(points.reshape(pieces, -1, 2), codes.reshape(pieces, -1), strict=True):
        outline = Outline(part, its)
        outline.should_simplify = False  # which would follow the user's settings
        renderer.draw_path(pen, outline, to_image, fill)


@lru_cache(256)
def _lettering(text: str, size: float) -> tuple[Image.Image, int]:
    """The words as a mask, each run in a font that has it, and how far down its baseline is."""
    runs = [
        ("".join(letters), fonts.font(family or fonts.MAIN_FAMILY, size))
        for family, letters in groupby(text, fonts.family_with)
    ]
    ends = list(accumulate((font.getlength(words) for words, font in runs), initial=0.0))
    mask, baseline = Image.new("L", (round(ends[-1]) + 1, round(1.6 * size))), round(1.2 * size)
    for (words, font), left in zip(runs, ends, strict=False):
        ImageDraw.Draw(mask).text((round(left), baseline), words, 255, font, "ls")
    return mask, baseline


def _write(image: Image.Image, text: Text) -> None:
    mask, down = _lettering(text.text, text.size * ZOOM)
    across = round(mask.width * _SHARE_BEFORE_ANCHOR[text.anchor])
    if text.slanted:  # turned about its anchor, which goes to the centre of a square
        reach = sum(mask.size)
        mask = mask.crop((across - reach, down - reach, across + reach, down + reach))
        mask = mask.rotate(SLANT, Image.Resampling.BICUBIC)
        across = down = reach
    corner = round((text.x + MARGIN) * ZOOM) - across, round(text.y * ZOOM) - down
    image.paste(text.color, corner, mask)


def _tints(drawn: Drawing) -> Image.Image:
    """A palette of each colour's blends with white. It saves far faster, at a third of the size."""
    colors = sorted({mark.color for mark in drawn.marks} | {text.color for text in drawn.texts})
    shares = np.linspace(0, 1, min(256 // len(colors), 24))[:, None, None]
    tints = 1 + shares * (np.array([to_rgb(color) for color in colors]) - 1)
    # Pillow matches colours to six bits, so a tint this near to white would be taken for it.
    tints[(tints > 0.96).all(axis=-1)] = 1
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.rint(255 * tints).astype(np.uint8).tobytes())
    return palette
