"""What users hold after `explain_rows`. It is about individuals, so it is never logged."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.feature import find
from mlflow_pseudo_odds.describe.reasons import RowStories, label_text
from mlflow_pseudo_odds.errors import PseudoOddsError, unknown
from mlflow_pseudo_odds.report.text import one_line
from mlflow_pseudo_odds.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ROWS_SHOWN = 5


@dataclass(frozen=True)
class OwnCurve:
    """One feature explained on the data, and one row's line along it, as (class, value)."""

    result: Result
    line: Floats


class RowExplanation:
    """Why the model scores some rows as it does. A row is named by its index label."""

    def __init__(
        self, stories: RowStories, own_curve: Callable[[pd.DataFrame, str], OwnCurve]
    ) -> None:
        self.stories = stories
        self._own_curve = own_curve

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A line for each row and feature, with the reasons that raise the odds most first."""
        return self.stories.summary()

    @cached_property
    def totals(self) -> pd.DataFrame:
        """A line for each row: its prediction, its whole odds ratio, and the remainder."""
        return self.stories.totals()

    def story(self, row: Hashable, *, top: int = 4, target_class: Any = None) -> str:
        """A row's prediction and its main reasons, in sentences."""
        position = self._position(row)
        return self._told(position, self._output(position, target_class), top)

    def each_story(self, top: int = 4) -> Iterator[str]:
        for position in range(len(self)):
            yield self._told(position, self.stories.likeliest(position), top)

    def plot(
        self,
        row: Hashable,
        feature: object = None,
        *,
        target_class: Any = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """The row's reasons as bars or, given a feature, its own ICE line over the PDP."""
        from mlflow_pseudo_odds.report.charts.reasons import own_line_picture, reasons_picture
        from mlflow_pseudo_odds.report.drawing.figure import figure_of

        stories, position = self.stories, self._position(row)
        output = self._output(position, target_class)
        if feature is None:
            return figure_of(reasons_picture(stories, position, output), ax)
        names = list(stories.values.columns)
        if str(feature) not in names:
            raise unknown("feature", str(feature), names)
        own = self._own_curve(stories.frame.iloc[[position]], str(feature))
        column = names.index(str(feature))
        picture = own_line_picture(stories, position, output, column, own.result, own.line[output])
        return figure_of(picture, ax)

    def __len__(self) -> int:
        return len(self.stories.frame)

    def __repr__(self) -> str:
        more = [f"And {len(self) - _ROWS_SHOWN:,} more rows."] if len(self) > _ROWS_SHOWN else []
        return "\n\n".join([*islice(self.each_story(), _ROWS_SHOWN), *more])

    def _told(self, position: int, output: int, top: int) -> str:
        lines = [f"- {line}" for line in self.stories.sentences(position, output, top)]
        return "\n".join(map(one_line, [self.stories.heading(position, output), *lines]))

    def _position(self, row: Hashable) -> int:
        found = np.flatnonzero(self.stories.frame.index.to_flat_index().isin([row]))
        if len(found) != 1:
            raise PseudoOddsError(
                f"{len(found):,} of the rows have the index label {label_text(row)}. Name one by a "
                "label of its own."
            )
        return int(found[0])

    def _output(self, position: int, target_class: Any) -> int:
        """By default, the class that the row most likely has."""
        if target_class is None:
            return self.stories.likeliest(position)
        classes = [voice.target_class for voice in self.stories.voices]
        if (output := find(target_class, classes)) is None:
            raise unknown("explained class", target_class, classes)
        return output
