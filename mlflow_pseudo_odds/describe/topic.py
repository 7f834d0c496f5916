"""One feature and one class: what a story, a flag or a finding is about."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.describe.voice import Voice
from mlflow_pseudo_odds.effects.outcomes import Count, FeatureOutcomes
from mlflow_pseudo_odds.effects.profiles import FeatureNumbers, Profile, Response
from mlflow_pseudo_odds.results.summary import Finding, FindingKind
from mlflow_pseudo_odds.scales import Scale
from mlflow_pseudo_odds.wording import held, named, value_text

MINOR = 0.2  # of the top importance: such a feature's quirks are not worth the reader's time


@dataclass(frozen=True)
class Topic:
    numbers: FeatureNumbers
    position: int
    output: int
    voice: Voice
    by: str | None
    """The column of the subgroups."""
    outcomes: FeatureOutcomes | None
    counts: list[Count]
    """For the lines of the odds table."""
    enough_rows: int
    """A figure that rests on fewer is not to be relied on."""

    @property
    def feature(self) -> Feature:
        return self.numbers.feature

    @property
    def name(self) -> str:
        return self.feature.name

    @property
    def scale(self) -> Scale:
        return self.voice.scale

    @property
    def response(self) -> Response:
        return self.numbers.responses[self.output]

    @property
    def profile(self) -> Profile:
        return self.numbers.profiles[self.output]

    @property
    def in_days(self) -> bool:
        feature = self.feature
        return isinstance(feature, NumericFeature) and feature.rounder.ruler.measure != "number"

    @property
    def held(self) -> str:
        return held(self.feature.held)

    @property
    def rests_on_clipping(self) -> bool:
        if not (headline := self.profile.headline):
            return False
        return abs(headline.less_clipped - headline.effect) > max(
            np.log(2), abs(headline.effect) / 3
        )

    def finding(self, kind: FindingKind, message: str) -> Finding:
        return self.voice.finding(kind, self.name, message)

    def between(self, start: int, end: int) -> float:
        return float(self.profile.effects[end] - self.profile.effects[start])

    def backs(self, *cells: int) -> bool | None:
        """Whether the outcomes go the model's way from each cell to the next. None if unchecked."""
        if not self.outcomes:
            return None
        return all(self.outcomes.backs(*move) for move in pairwise(cells))

    def text(self, cell: int) -> str:
        """`169`, `30 days` or `missing`."""
        value = self.feature.label(cell)
        text = value_text(value, self.feature.kind, self.feature.grid)
        is_duration = self.in_days and self.feature.kind == "numeric" and value is not None
        return f"{text} days" if is_duration else text

    def at(self, cell: int) -> str:
        """`Income 169`"""
        return named(self.name, self.text(cell))

    def instead(self, start: int, end: int) -> str:
        """`Income 169 instead of 92`"""
        return f"{self.at(end)} instead of {self.text(start)}"
