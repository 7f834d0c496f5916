"""One row: its reasons as bars, and its own ICE line over the PDP."""

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.describe.reasons import RowStories
from mlflow_pseudo_odds.report.charts.view import View
from mlflow_pseudo_odds.report.drawing.axis import effect_axis, response_axis, row_axis
from mlflow_pseudo_odds.report.drawing.marks import Mark, boxes, heights, level_line, paths
from mlflow_pseudo_odds.report.drawing.panel import Column, Label, Panel, Picture
from mlflow_pseudo_odds.report.drawing.style import BLUE, GREY, INK, ORANGE, SERIES
from mlflow_pseudo_odds.report.text import capitalised, shorten_apart
from mlflow_pseudo_odds.results.result import Result

MOST_BARS = 15


def reasons_picture(stories: RowStories, row: int, output: int) -> Picture:
    voice, effects = stories.voices[output], stories.reasons.effects[output, row]
    largest = np.argsort(-abs(effects), kind="stable")[:MOST_BARS]
    drawn = [each for each in stories.ranked(row, output).tolist() if each in largest]
    others = np.delete(effects, drawn)
    names = [stories.reasons.features[each].name for each in drawn]
    sizes = effects[drawn].tolist()
    if len(others):
        names.append(f"{len(others):,} others")
        sizes.append(others.sum())
    names.append("remainder")
    sizes.append(stories.reasons.remainder[output, row])

    figures, neutral = voice.scale.figures(sizes), voice.scale.figure(0)
    across, along = row_axis(names, "Feature"), effect_axis(figures, voice.scale)
    places = np.arange(len(names))
    colors = np.where(places >= len(drawn), GREY, np.where(figures > neutral, BLUE, ORANGE))
    marks = [level_line(across, neutral)]
    for color in dict.fromkeys(colors.tolist()):
        own = colors == color
        bars = boxes(places[own] - 0.3, places[own] + 0.3, neutral, figures[own])
        marks.append(Mark("area", bars, color))
    pairs = (shorten_apart(stories.comparison(row, each), 18) for each in drawn)
    compared = ["the same" if own == other else f"{own} vs {other}" for own, other in pairs]
    columns = [
        Column("this row vs reference", compared + [""] * (len(names) - len(drawn))),
        Column(voice.scale.figure_noun, [voice.effect(size) for size in sizes], INK),
    ]
    title = capitalised(f"{voice.quantity}, with one feature changed")
    panel = Panel(title, across, along, marks, columns=columns).turned()
    return Picture(stories.heading(row, output), stories.remainder(row, output), [panel])


def own_line_picture(
    stories: RowStories, row: int, output: int, position: int, result: Result, line: Floats
) -> Picture:
    """`result` explains that one feature, and `line` runs along its grid, then what is aside."""
    feature, voice = stories.reasons.features[position], stories.voices[output]
    curve = result.curves[feature.name]
    view = View(result, curve, [curve.outputs[output]])
    own = np.append(view.along(line), line[len(curve.grid) :])
    marks = view.trace(view.everywhere(view.lead, "pdp"), SERIES[0], "average (PDP)", 0)
    marks += view.trace(own, SERIES[1], "this row (ICE)", 0)
    text, labels = stories.comparison(row, position)[0], []
    prediction = stories.reasons.predictions[output, row]
    if (x := _place(view, stories, row, position)) is not None:
        marks.append(Mark("ring", paths(x, prediction), INK, 10, name="its own value"))
        labels.append(Label(x, prediction, voice.response(prediction)))
    name = capitalised(voice.scale.response_noun(voice.event))
    y = response_axis(np.append(heights(marks), prediction), voice.scale, name)
    note = f"Its {feature.name} is {text}" + (", which is not on this chart." if x is None else ".")
    return Picture(stories.heading(row, output), note, [view.panel(name, y, marks, labels)])


def _place(view: View, stories: RowStories, row: int, position: int) -> float | None:
    feature, frame = stories.reasons.features[position], stories.frame.iloc[[row]]
    if pd.isna(stories.values.iat[row, position]):
        return view.places.place.get(None)
    cell = int(feature.locate(frame)[0])
    if isinstance(feature, NumericFeature) and cell < feature.points:
        x, axis = float(feature.positions(frame)[0]), view.places.values_axis
        if not view.in_rows:
            return x if axis.start <= x <= axis.end else None
        cell = cell if feature.axis[cell] == x else -1
    return None if cell < 0 else view.places.place.get(feature.label(cell))
