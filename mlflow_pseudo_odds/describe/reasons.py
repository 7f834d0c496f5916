"""Single rows' reasons, as tables and as sentences."""

import datetime
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.arrays import Floats, Positions
from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.data.levels import LevelFeature
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.describe.voice import Voice
from mlflow_pseudo_odds.effects.reasons import Reasons
from mlflow_pseudo_odds.effects.shapes import FLAT
from mlflow_pseudo_odds.prepare.study import Study
from mlflow_pseudo_odds.wording import count, held, named, number, value_text

LARGE_REMAINDER = 1.5


@dataclass(frozen=True)
class RowStories:
    """A row is named by its position here, and a class by its `output`."""

    reasons: Reasons
    frame: pd.DataFrame
    """The rows as the model got them, with any offset."""
    values: pd.DataFrame
    """A column for each feature."""
    references: list[Any]
    unexplained: list[str]
    """The model's inputs that no feature moves."""
    voices: list[Voice]
    points: float | None
    """Under `score`, the points that a unit of log-odds is worth."""

    @classmethod
    def of(cls, study: Study, rows: Rows, reasons: Reasons) -> "RowStories":
        predictor, options = study.subject.predictor, study.options
        target = study.target if predictor.predicts_target else None
        many = predictor.task == "multiclass"
        features = reasons.features
        offset = {} if rows.offset is None else {options.offset: rows.offset}
        moved = {name for each in features for name in each.values}
        moved |= {follower.name for each in features for follower in each.derived}
        return cls(
            reasons=reasons,
            frame=rows.frame.assign(**offset),
            values=pd.DataFrame({each.name: _read(each, rows.frame).array for each in features}),
            references=[_read(each, each.values).iloc[each.reference] for each in features],
            unexplained=[name for name in study.subject.inputs if name not in moved],
            voices=[Voice(predictor.scale, target, own, many) for own in predictor.explained],
            points=-options.score.double / np.log(2) if options.score else None,
        )

    def summary(self, top: int | None = None) -> pd.DataFrame:
        """By row and class, with the reasons that raise the odds most first."""
        effects = self.reasons.effects.swapaxes(0, 1)
        order = np.argsort(-effects, axis=-1, kind="stable")[..., :top]
        is_uniform = self.values.dtypes.nunique() == 1
        values = self.values.to_numpy(None if is_uniform else object)
        features = order.ravel()
        return self._labelled(order.shape[-1]).assign(
            feature=self.values.columns.take(features),
            value=np.take_along_axis(values[:, None], order, -1).ravel(),
            reference=np.array(self.references, values.dtype)[features],
            **self._figures("odds_ratio", np.take_along_axis(effects, order, -1).ravel()),
        )

    def totals(self) -> pd.DataFrame:
        return self._labelled(1).assign(
            prediction=self.reasons.predictions.T.ravel(),
            **self._figures("odds_ratio", self.reasons.total.T.ravel()),
            **self._figures("remainder", self.reasons.remainder.T.ravel()),
        )

    def _labelled(self, each: int) -> pd.DataFrame:
        """So many lines for each row and class."""
        labels = self.frame.index.to_flat_index()
        lines = pd.DataFrame({"row": labels.repeat(len(self.voices) * each)})
        if self.voices[0].many_classes:
            classes = pd.Index([voice.target_class for voice in self.voices]).repeat(each)
            lines["target_class"] = np.tile(classes, len(labels))
        return lines

    def _figures(self, name: str, effects: Floats) -> dict[str, Floats]:
        scale = self.voices[0].scale
        figures = {scale.key(name): scale.figures(effects)}
        if self.points:
            key = "points" if name == "odds_ratio" else f"{name}_points"
            figures[key] = effects * self.points + 0.0
        return figures

    def likeliest(self, row: int) -> int:
        return int(self.reasons.predictions[:, row].argmax())

    def ranked(self, row: int, output: int) -> Positions:
        return np.argsort(-self.reasons.effects[output, row], kind="stable")

    def heading(self, row: int, output: int) -> str:
        voice, total = self.voices[output], self.reasons.total[output, row]
        unexplained = held(self.unexplained)
        if len(self.unexplained) > 3:
            unexplained = f", with {len(self.unexplained):,} other columns held as they are"
        return (
            f"Row {label_text(self.frame.index[row])}: the model's "
            f"{voice.scale.response_noun(voice.event)} is "
            f"{voice.response(self.reasons.predictions[output, row])}. Against every feature at "
            f"its reference, {voice.noun} {self._stands(total, voice)}{unexplained}."
        )

    def sentences(self, row: int, output: int, top: int) -> list[str]:
        """The `top` reasons that raise the odds, then the one that lowers them most."""
        voice, effects = self.voices[output], self.reasons.effects[output, row]
        order, least = self.ranked(row, output), voice.scale.threshold(FLAT)
        told = [each for each in order[:top].tolist() if effects[each] > least]
        told += [int(order[-1])] if effects[order[-1]] < -least else []
        lines = [self._reason(row, each, effects[each], voice) for each in told]
        if others := int(np.count_nonzero(np.delete(effects, told))):
            rest = self._size(np.delete(effects, told).sum(), voice)
            which = count(others, "other feature" if told else "feature")
            lines.append(f"{which} {'together give' if others > 1 else 'gives'} {rest}.")
        return [*lines, self.remainder(row, output)]

    def remainder(self, row: int, output: int) -> str:
        voice, remainder = self.voices[output], self.reasons.remainder[output, row]
        words = f"The remainder is {self._size(remainder, voice)}."
        if abs(remainder) <= voice.scale.threshold(LARGE_REMAINDER):
            return words
        return (
            f"{words} That is large: each figure changes one feature with all else held, and in "
            "this row features interact, so the figures do not make up the total."
        )

    def comparison(self, row: int, position: int) -> tuple[str, str]:
        """The row's value and the reference, as text."""
        feature = self.reasons.features[position]
        own, reference = _stored(self.values.iat[row, position]), _stored(self.references[position])
        kind = "categorical" if feature.kind == "numeric" and isinstance(own, str) else feature.kind
        both = [each for each in (own, reference) if each is not None]
        return value_text(own, kind, both), value_text(reference, kind, both)

    def _reason(self, row: int, position: int, effect: float, voice: Voice) -> str:
        feature, (own, reference) = self.reasons.features[position], self.comparison(row, position)
        return (
            f"With {named(feature.name, own)} instead of {reference}, this row's {voice.quantity} "
            f"{self._stands(effect, voice)}{held(feature.held)}."
        )

    def _stands(self, effect: float, voice: Voice) -> str:
        return voice.scale.stands(voice.scale.figure(effect)) + self._in_points(effect)

    def _size(self, effect: float, voice: Voice) -> str:
        effect = effect if abs(effect) > voice.scale.rounding else 0
        return voice.effect(effect) + self._in_points(effect)

    def _in_points(self, effect: float) -> str:
        if not self.points:
            return ""
        points = round(effect * self.points, 1)
        return f" ({'+' if points > 0 else ''}{number(points, 4)} points)"


def label_text(label: Any) -> str:
    """An index label, which has parts where the index has several levels."""
    return f"({', '.join(map(str, label))})" if isinstance(label, tuple) else str(label)


def _read(feature: Feature, frame: pd.DataFrame) -> pd.Series:
    return feature.read(frame) if isinstance(feature, LevelFeature) else frame[feature.name]


def _stored(value: Any) -> Any:
    if pd.isna(value):
        return None
    if isinstance(value, datetime.timedelta):
        return f"{number(value / datetime.timedelta(days=1))} days"
    if isinstance(value, datetime.date):
        return value.isoformat()
    return value.item() if isinstance(value, np.generic) else value
