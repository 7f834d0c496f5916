"""What a chart shows, in the data's own coordinates and for any renderer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from mlflow_pseudo_odds.report.drawing.axis import Axis
from mlflow_pseudo_odds.report.drawing.marks import Mark
from mlflow_pseudo_odds.report.drawing.style import INK, MUTED, Shape


class Label(NamedTuple):
    """Words beside a point. The layout finds them a free side, or leaves them out."""

    x: float
    y: float
    text: str
    color: str = INK
    under: bool = False
    """Try beneath the point first."""


class Column(NamedTuple):
    """A text for each row, to the right of the plot."""

    heading: str
    texts: Sequence[str]
    color: str = MUTED


@dataclass(frozen=True)
class Panel:
    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    labels: Sequence[Label] = ()
    columns: Sequence[Column] = ()
    lanes: int = 1
    """How many series share each row."""

    @property
    def key(self) -> dict[str, list[Mark]]:
        """For each name, a mark of each shape that bears it. What is faint comes last."""
        named: dict[str, dict[Shape, Mark]] = {}
        for mark in sorted(self.marks, key=lambda mark: mark.opacity < 1):
            if mark.name and mark.points.size:
                named.setdefault(mark.name, {}).setdefault(mark.shape, mark)
        return {name: list(shapes.values()) for name, shapes in named.items()}

    def turned(self) -> "Panel":
        """With x and y swapped."""
        marks = [replace(mark, points=mark.points[..., ::-1]) for mark in self.marks]
        labels = [label._replace(x=label.y, y=label.x) for label in self.labels]
        return replace(self, x=self.y, y=self.x, marks=marks, labels=labels)

    def spelt(self, spell: Callable[[str], str]) -> "Panel":
        """With every text that may hold a user's words passed through `spell`."""

        def spelt_axis(axis: Axis) -> Axis:
            ticks = [tick._replace(text=spell(tick.text)) for tick in axis.ticks]
            return replace(axis, ticks=ticks, title=spell(axis.title))

        return replace(
            self,
            title=spell(self.title),
            x=spelt_axis(self.x),
            y=spelt_axis(self.y),
            marks=[replace(mark, name=spell(mark.name)) for mark in self.marks],
            columns=[each._replace(texts=list(map(spell, each.texts))) for each in self.columns],
        )


class Picture(NamedTuple):
    """Panels under a finding."""

    title: str
    note: str
    panels: Sequence[Panel]
