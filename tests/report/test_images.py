"""The PNG files as they ship, read back pixel by pixel."""

import itertools
import re
import subprocess
import sys
import warnings

import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageColor
from scipy import ndimage

from mlflow_pseudo_odds.report import images
from mlflow_pseudo_odds.report.drawing import fonts, png
from mlflow_pseudo_odds.report.drawing.style import BLUE, INK, SKY
from mlflow_pseudo_odds.report.files import write_report


def pixels_of(path, color):
    image = np.asarray(Image.open(path).convert("RGB")).astype(int)
    return np.abs(image - ImageColor.getrgb(color)).max(axis=2) < 12


@pytest.fixture(scope="module")
def folder(known, tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    write_report(known, folder)
    return folder


def test_every_feature_and_pair_gets_an_image_with_words_and_colour(any_result, tmp_path):
    with warnings.catch_warnings(action="error"):
        write_report(any_result, tmp_path)
    expected = {"overview.png"}
    expected |= {f"charts/{curve.slug}.png" for curve in any_result.curves.values()}
    expected |= {f"pairs/{pair.slug}.png" for pair in any_result.summary.pairs}
    assert {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.png")} == expected
    for name in expected:
        image = np.asarray(Image.open(tmp_path / name).convert("RGB"))
        assert (image[0] == 255).all()
        assert (image[:60].max(axis=2) < 100).sum() > 300, f"{name} has no title"
        assert (np.ptp(image, axis=2) > 60).sum() > 150, f"{name} has no marks"


def test_the_overview_has_each_dot_and_whisker_where_its_figure_lies(known, folder):
    rows = known.summary.features
    halves = ndimage.binary_closing(pixels_of(folder / "overview.png", SKY), np.ones((5, 5)))
    dots, count = ndimage.label(halves)
    found = [
        (across, down) for down, across in ndimage.find_objects(dots) if down.stop - down.start > 10
    ]
    x, y = np.array(
        [[(each.start + each.stop) / 2 for each in dot] for dot in found[1:]]
    ).T  # less the key
    assert len(x) == len(rows) < count
    slope, origin = np.polyfit(np.log([row.odds_ratio for row in rows]), x, 1)
    assert slope > 20
    assert x == pytest.approx(origin + slope * np.log([row.odds_ratio for row in rows]), abs=1.5)

    dark = np.asarray(Image.open(folder / "overview.png").convert("L")) < 110
    for row, height in zip(rows, y.astype(int), strict=True):
        runs, _ = ndimage.label(dark[height - 1 : height + 1].any(axis=0))
        (run,) = ndimage.find_objects(runs)[
            runs[int(origin + slope * np.log(row.outcomes_estimate))] - 1
        ]
        ends = origin + slope * np.log([row.outcomes_low, row.outcomes_high])
        assert [run.start, run.stop] == pytest.approx(ends, abs=3)


def test_a_features_image_has_the_shape_of_its_curve(known, folder):
    curve = known.curves["wave"]
    path = folder / "charts" / "wave.png"
    # The whiskers cross the line, and so are counted in to keep it whole.
    blue = pixels_of(path, BLUE)
    shapes, _ = ndimage.label(ndimage.binary_dilation(blue | pixels_of(path, INK), np.ones((3, 9))))
    first = next(
        n
        for n, box in enumerate(ndimage.find_objects(shapes), 1)
        if blue[box].shape[1] > 300 and blue[box].shape[0] > 100
    )
    down, across = np.nonzero(blue & (shapes == first))
    wave = np.interp(across, [across.min(), across.max()], [curve.grid[0], curve.grid[-1]])
    assert np.corrcoef(np.sin(wave), -down)[0, 1] > 0.95


def test_the_users_matplotlib_settings_neither_matter_nor_change(regression, tmp_path):
    write_report(regression, tmp_path / "plain")
    settings = {"text.usetex": True, "figure.facecolor": "black", "path.simplify_threshold": 1}
    with matplotlib.rc_context(settings):
        write_report(regression, tmp_path / "styled")
        assert {name: matplotlib.rcParams[name] for name in settings} == settings
    plain, styled = (tmp_path / name / "charts" / "bmi.png" for name in ("plain", "styled"))
    assert plain.read_bytes() == styled.read_bytes()


def test_drawing_loads_neither_pyplot_nor_mlflow():
    code = (
        "import sys, mlflow_pseudo_odds.report.terminal;"
        "assert 'matplotlib' not in sys.modules;"
        "import mlflow_pseudo_odds.report.files, mlflow_pseudo_odds.report.plots;"
        "assert not {'matplotlib.pyplot', 'mlflow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_no_text_in_an_image_is_cut_off_or_covers_another(any_result):
    pictures = [images.feature_picture(any_result, curve) for curve in any_result.curves.values()]
    pictures += [images.pair_picture(any_result, pair) for pair in any_result.summary.pairs]
    for picture in [images.overview_picture(any_result), *pictures]:
        drawn, boxes = png.stacked(picture), []
        for text in filter(lambda text: not text.slanted, drawn.texts):
            anchor = {"start": "ls", "middle": "ms", "end": "rs"}[text.anchor]
            box = fonts.font(fonts.MAIN_FAMILY, 10 * text.size).getbbox(text.text, anchor=anchor)
            boxes.append((text.text, np.reshape(box, (2, 2)) / 10 + (text.x, text.y)))
        page = np.array([(-png.MARGIN, 0), (drawn.width + png.MARGIN, drawn.height)])
        assert [text for text, box in boxes if (box < page[0]).any() or (box > page[1]).any()] == []
        assert [
            (first, second)
            for (first, a), (second, b) in itertools.combinations(boxes, 2)
            if (a[0] < b[1]).all() and (b[0] < a[1]).all()
        ] == []


def test_a_word_that_no_font_can_draw_becomes_its_slug():
    assert re.fullmatch(r"With a-[0-9a-f]{8} 3, café", fonts.drawable("With a\U000e0fff 3, café"))
