"""A feature's curve, told in a few sentences."""

import math

import numpy as np

from mlflow_pseudo_odds.describe.voice import Voice, sentence
from mlflow_pseudo_odds.effects import shapes
from mlflow_pseudo_odds.results.curve import Curve, Flag, Output, Rectangle
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.results.result import positions
from mlflow_pseudo_odds.wording import count, named, number, percent, value_text

_DATE_STEPS = {365.25: "year", 30.4375: "month", 7: "week", 1: "day", 1 / 24: "hour"}


class Teller:
    def __init__(self, curve: Curve, output: Output, voice: Voice, by: str | None = None) -> None:
        self._curve, self._output, self._voice, self._by = curve, output, voice, by
        self._name, self._scale = curve.feature, voice.scale

    def story(self) -> list[str]:
        """The main sentence first."""
        if self._output.pseudo_odds is None:
            return [self._share_of_labels(), *self._left_out()]
        flags, missing = self._output.flags, list(filter(None, [self.missing()]))
        if shape := self._shape():
            return [*shape, *missing, *map(self.caution, flags), *self._left_out()]
        if "both_ways" in flags:
            others = [self.caution(flag) for flag in flags if flag != "both_ways"]
            return [self.caution("both_ways"), *missing, *others, *self._left_out()]
        if len(self._curve.grid) == 1:
            return [*missing, *self._left_out()]
        # One short line will do, after what missing does if that is more.
        lead = missing if missing and self._missing_matters() else []
        return [*lead, self._directionless(), *self._left_out()]

    def _left_out(self) -> list[str]:
        share = self._curve.left_out_share
        return (
            [f"Levels that are not shown hold {percent(share)} of the rows."]
            if share >= 0.005
            else []
        )

    def headline(self) -> str:
        output, voice = self._output, self._voice
        assert output.odds_ratio is not None
        stands = voice.stands(output.odds_ratio)
        if output.less_clipped_odds_ratio is not None:
            here, further = np.log([output.odds_ratio, output.less_clipped_odds_ratio])
            if further * here > here**2:
                stands = f"are at {'least' if here > 0 else 'most'} {voice.size(output.odds_ratio)}"
        return f"With {self._comparison()}, {voice.subject} {stands}."

    def turn(self, turn: shapes.Turn) -> str:
        curve, voice, top = self._curve, self._voice, self._curve.grid[turn.position]
        assert self._output.pseudo_odds is not None
        figure = self._output.pseudo_odds[turn.position]
        size = f", {voice.size(figure)} against {self._text(curve.reference)}"
        matters = abs(self._scale.effect(figure)) > self._scale.threshold(shapes.FLAT)
        reach = voice.verb("peak") if turn.is_peak else f"{voice.verb('are')} lowest"
        then = voice.verb("fall" if turn.is_peak else "rise")
        is_plateau = turn.level_until - turn.position > len(curve.grid) / 10
        until = f" to {self._text(curve.grid[turn.level_until])}" if is_plateau else ""
        place = f"{self._at(top)}{until}{size if matters else ''}"
        return sentence(f"{voice.subject} {reach} at {place}, then {then}")

    def missing(self) -> str | None:
        missing, voice = self._output.missing, self._voice
        if missing is None or missing.pseudo_odds is None:
            return None
        rows, reference = count(self._curve.missing_rows, "row"), self._text(self._curve.reference)
        return (
            f"With {self._name} missing ({rows}) instead of {reference}, {voice.subject} "
            f"{voice.stands(missing.pseudo_odds)}."
        )

    def caution(self, flag: Flag) -> str:
        name, voice, output = self._name, self._voice, self._output
        match flag:
            case "both_ways":
                return (
                    f"{name} moves {voice.subject} strongly up in some rows and down in others, "
                    "so its average hides much of its effect."
                )
            case "views_differ":
                return (
                    f"{voice.for_class}{self._comparison()} gives "
                    f"{voice.size(output.odds_ratio or 0)} in "
                    f"rows near those values, but {voice.size(output.all_rows_odds_ratio or 0)} "
                    "over all rows."
                )
            case "clipped":
                return (
                    f"The figure for {name} rests on probabilities of exactly 0 or 1, which were "
                    "clipped: its size is uncertain."
                )
            case "few_rows":
                return f"The figure for {name} rests on fewer than 20 rows at one of its values."
            case "extrapolates":
                assert self._curve.dependence is not None
                partner = self._curve.dependence.partner
                start = f"{name} is largely determined by other features, chiefly {partner}, so its"
                if self._curve.kind == "categorical":
                    return f"{start} figures rest on rows that do not occur."
                curve = "effect" if self._scale.regression else "odds"
                return (
                    f"{start} PDP rests on rows that do not occur. The {curve} curve stays "
                    "near the data."
                )
            case "groups_differ":
                return self._groups_differ()

    def _shape(self) -> list[str]:
        """Nothing where the curve has no shape to tell."""
        curve, output, scale = self._curve, self._output, self._scale
        if output.odds_ratio is None or shapes.is_flat(output, scale):
            return []
        if shapes.is_noisy(curve, output, scale):
            return []
        headline = [self.headline(), *self._probabilities()]
        if turn := shapes.turn(curve, output, scale):
            return [self.turn(turn), self.arms(turn), *headline]
        span, largest = (
            np.ptp(scale.effect(output.pseudo_odds)),
            shapes.largest_rectangle(output, scale),
        )
        if largest is None:
            return headline
        step = shapes.is_step(curve, largest, span, scale)
        # A straight line's one rectangle would only say how far the column's tail reaches.
        if abs(scale.effect(output.odds_ratio)) < span / 4 and len(output.rectangles) > 1:
            return [self.stretch(largest, step), *headline]
        return headline + ([self.stretch(largest, step, lead=False)] if step else self._per_step())

    def _directionless(self) -> str:
        voice, output = self._voice, self._output
        if not shapes.is_flat(output, self._scale):
            assert output.pseudo_odds is not None
            low, high = (voice.size(extreme(output.pseudo_odds)) for extreme in (min, max))
            return (
                f"{self._name} moves {voice.subject} erratically ({low} to {high}), with no "
                "clear direction."
            )
        if (output.heterogeneity or 0) > self._scale.threshold(1.25) and not output.missing:
            return f"On average {self._name} hardly moves {voice.subject}, though single rows move."
        values = "The value of " if output.missing else ""
        values = "Among the levels shown, " if self._left_out() else values
        return f"{values}{self._name} hardly moves {voice.subject}."

    def _missing_matters(self) -> bool:
        assert self._output.missing is not None
        effect = self._scale.effect(self._output.missing.pseudo_odds)
        return abs(effect) > max(
            np.ptp(self._scale.effect(self._output.pseudo_odds)) / 2,
            self._scale.threshold(shapes.FLAT),
        )

    def _probabilities(self) -> list[str]:
        output, scale = self._output, self._scale
        if scale.regression or "views_differ" in output.flags:
            return []
        start, end = (output.pdp[position] for position in self._headline_positions())
        if (end - start) * scale.effect(output.odds_ratio) < 0 or percent(start) == percent(end):
            return []
        return [f"Average predicted probability goes from {percent(start)} to {percent(end)}."]

    def arms(self, turn: shapes.Turn) -> str:
        effects, voice = self._scale.effect(self._output.pseudo_odds), self._voice
        left, top, right = (
            self._text(self._curve.grid[p]) for p in (turn.left, turn.position, turn.right)
        )
        up, down = np.diff(effects[[turn.left, turn.position, turn.right]])
        return sentence(
            f"{voice.noun} {voice.moves(up)} from {left} to {top}, and "
            f"{voice.moves(down)} from there to {right}"
        )

    def stretch(self, box: Rectangle, is_step: bool, lead: bool = True) -> str:
        voice, left, right = self._voice, self._text(box.left), self._text(box.right)
        moves = voice.moves(self._scale.effect(box.total_odds_ratio))
        if not lead:
            return (
                f"Most of the change is one step: {voice.noun} {moves} between {left} and {right}."
            )
        where = (
            f"in one step between {self._at(box.left)} and"
            if is_step
            else f"from {self._at(box.left)} to"
        )
        return sentence(f"{voice.subject} {moves} {where} {right}")

    def _per_step(self) -> list[str]:
        """The odds ratio over a round step that suits the feature."""
        curve, output = self._curve, self._output
        distance = float(np.ptp(positions(curve.kind, curve.grid)[self._headline_positions()]))
        if curve.unit == "day":
            step, words = next(
                ((s, w) for s, w in _DATE_STEPS.items() if s <= distance), (distance, "")
            )
        else:
            step = 10.0 ** math.floor(math.log10(distance) + 1e-9)
            words = "unit" if step == 1 else f"{number(step)} units"
        if math.isclose(step, distance):
            return []
        figure = self._scale.figure(self._scale.effect(output.odds_ratio) * step / distance)
        voice = self._voice
        return [
            f"Between those values {voice.noun} {voice.verb('move')} {voice.size(figure)} "
            f"per {words}, on average."
        ]

    def _groups_differ(self) -> str:
        gap, voice = shapes.group_gap(self._curve, self._output, self._scale), self._voice
        assert gap is not None
        low, high = (voice.size(self._scale.figure(change)) for change in gap.changes)
        low_group, high_group = (value_text(g.group, "categorical") for g in (gap.low, gap.high))
        return (
            f"{voice.for_class}Groups differ: {self._at(gap.end)} instead of "
            f"{self._text(gap.start)} "
            f"gives {high} where {self._by} is {high_group}, but {low} where it is {low_group}."
        )

    def _share_of_labels(self) -> str:
        output, event = self._output, self._voice.event
        shares = [*output.pdp, *([output.missing.pdp] if output.missing else [])]
        values, low, high = (
            [*self._curve.grid, None],
            int(np.argmin(shares)),
            int(np.argmax(shares)),
        )
        if percent(shares[low]) == percent(shares[high]):
            return f"{self._name} hardly moves the share predicted as {event}."
        return (
            f"With {self._at(values[high])} instead of "
            f"{self._text(values[low])}, the "
            f"share predicted as {event} goes from {percent(shares[low])} to "
            f"{percent(shares[high])}."
        )

    def _headline_positions(self) -> list[int]:
        values = (self._output.from_value, self._output.to_value)
        return [self._curve.grid.index(value) for value in values if value is not None]

    def _comparison(self) -> str:
        return f"{self._at(self._output.to_value)} instead of {self._text(self._output.from_value)}"

    def _at(self, value: Value | None) -> str:
        return named(self._name, self._text(value))

    def _text(self, value: Value | None) -> str:
        text = value_text(value, self._curve.kind, self._curve.grid)
        is_duration = self._curve.unit and self._curve.kind == "numeric" and value is not None
        return f"{text} days" if is_duration else text
