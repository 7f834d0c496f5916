"""What users hold: a result to read, draw, save and log."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from mlflow_pseudo_odds.data.feature import find
from mlflow_pseudo_odds.errors import PseudoOddsError, unknown
from mlflow_pseudo_odds.results import storage, tables
from mlflow_pseudo_odds.results.folder import move_result
from mlflow_pseudo_odds.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class UnknownFeature(PseudoOddsError, KeyError):
    __str__ = Exception.__str__  # a KeyError would put the message in quotes


class Explanation:
    """The curves and figures of one model on one table. Index it by feature name."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.run_id: str | None = None
        """The run that `log` last wrote to."""

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each feature and class, by importance."""
        return pd.DataFrame(tables.summary_rows(self.result))

    def table(self) -> pd.DataFrame:
        """The odds table: a row for each level, missing, special value and cut of each feature."""
        return pd.DataFrame(tables.table_rows(self.result))

    @property
    def findings(self) -> list[dict[str, Any]]:
        """Most pressing first, each with its kind, feature and message."""
        return [finding.model_dump() for finding in self.result.summary.findings]

    @property
    def metrics(self) -> dict[str, float]:
        return tables.metrics(self.result)

    @property
    def passed(self) -> bool | None:
        """Whether the model obeys the policy, or None where there was none."""
        verdict = self.result.summary.policy
        return verdict.passed if verdict else None

    def to_dict(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return self.result.summary.as_stored(self.result.scale)

    def __iter__(self) -> Iterator[str]:
        return iter(self.result.curves)

    def __len__(self) -> int:
        return len(self.result.curves)

    def __getitem__(self, feature: object) -> "FeatureExplanation":
        name = str(feature)
        if name in self.result.curves:
            return FeatureExplanation(self.result, name)
        reasons = [each.reason for each in self.result.summary.skipped if each.feature == name]
        raise UnknownFeature(
            f"{name!r} was skipped. {reasons[0]}"
            if reasons
            else str(unknown("feature", name, self))
        )

    def plot(self, *, ax: "Axes | None" = None) -> "Figure":
        """The forest plot of all the features, in `ax` or in a new figure."""
        from mlflow_pseudo_odds.report.plots import plot_overview

        return plot_overview(self.result, ax=ax)

    def plot_pair(self, first: str, second: str, *, ax: "Axes | None" = None) -> "Figure":
        """Two features moved together, in `ax` or in a new figure."""
        from mlflow_pseudo_odds.report.plots import plot_pair

        for pair in self.result.summary.pairs:
            if set(pair.features) == {first, second}:
                return plot_pair(self.result, pair, ax=ax)
        raise PseudoOddsError(f"That pair was not computed. Pass pairs=[({first!r}, {second!r})].")

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the files directly in `folder`. Only an earlier result's files are replaced."""
        folder = Path(folder)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # All is written before anything is replaced, so that a failure loses nothing.
            with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as scratch:
                self._write(Path(scratch))
                move_result(Path(scratch), folder)
        except OSError as error:
            raise PseudoOddsError(
                f"Cannot write to {folder}: {error.strerror}. Choose another folder."
            ) from None

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Explanation":
        """Open a saved folder, or an artifact URI such as `runs:/<id>/pseudo_odds`."""
        if ":/" not in str(folder) or Path(folder).exists():
            return cls(storage.read_result(Path(folder)))
        from mlflow_pseudo_odds.tracking.runs import downloaded

        with downloaded(str(folder)) as local:
            return cls(storage.read_result(local))

    def log(self, run_id: str | None = None) -> str:
        """Log artifacts and metrics to the given run, the active or a new one; return its id."""
        from mlflow_pseudo_odds.tracking.runs import log_explanation

        self.run_id = log_explanation(self, run_id)
        return self.run_id

    def _write(self, folder: Path) -> None:
        storage.write_numbers(self.result, folder)
        if self.result.summary.provenance.charts:
            from mlflow_pseudo_odds.report.files import write_report

            write_report(self.result, folder)
        else:
            from mlflow_pseudo_odds.report.markdown import report_markdown

            page = folder / storage.front_page(self.result)
            page.write_text(report_markdown(self.result), encoding="utf-8")

    def __repr__(self) -> str:
        from mlflow_pseudo_odds.report.terminal import summary_text

        return summary_text(self.result)

    def _repr_html_(self) -> str:
        from mlflow_pseudo_odds.report.notebook import summary_html

        return summary_html(self.result)


class FeatureExplanation:
    """The curves of one feature."""

    def __init__(self, result: Result, feature: str) -> None:
        self._result, self._curve = result, result.curves[feature]

    def plot(
        self,
        kind: str = "odds",
        *,
        ax: "Axes | None" = None,
        centered: bool = True,
        target_class: Any = None,
        published: bool | None = None,
    ) -> "Figure":
        """Draw "odds", "pdp", "ice", "slopes", "rectangles", "derivative", "observed" or "groups".

        Args:
            ax: The Axes to draw in. Default: a new figure.
            centered: Draw PDP and ICE relative to the reference.
            target_class: The one class to draw. Default: a line for each.
            published: Draw the article's own chart. Default: under `recipe="published"`.
        """
        from mlflow_pseudo_odds.report.plots import plot

        if target_class is not None:
            classes = self._result.summary.provenance.classes
            position = find(target_class, classes)
            if position is None:
                raise unknown("explained class", target_class, classes)
            target_class = classes[position]
        feature = self._curve.feature
        return plot(
            self._result,
            feature,
            kind,
            ax=ax,
            centered=centered,
            target_class=target_class,
            published=published,
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each class and grid value. Missing has a row whose value is missing."""
        return pd.DataFrame(tables.curve_rows(self._curve, self._result.scale))

    def to_dict(self) -> dict[str, Any]:
        """The content of the curve file."""
        return self._curve.as_stored(self._result.scale)

    def __repr__(self) -> str:
        return "\n".join(" ".join(output.story) for output in self._curve.outputs)

    def _repr_html_(self) -> str:
        from mlflow_pseudo_odds.report.notebook import feature_html

        return feature_html(self._result, self._curve.feature)
