"""A rule that cannot be checked is an error before any work, never a pass."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, time
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mlflow_pseudo_odds.data.feature import Feature, find, plain
from mlflow_pseudo_odds.data.levels import LevelFeature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.data.selection import Selection
from mlflow_pseudo_odds.data.table import Table
from mlflow_pseudo_odds.engines.splits import Sides
from mlflow_pseudo_odds.errors import PseudoOddsError, listing
from mlflow_pseudo_odds.options import Options, Policy, Rules
from mlflow_pseudo_odds.prepare.review.forbidden import forbidden_trials
from mlflow_pseudo_odds.prepare.review.trials import Trial, along_axis, along_levels, splits_of
from mlflow_pseudo_odds.results.record import Value
from mlflow_pseudo_odds.scales import SCALES, Scale

if TYPE_CHECKING:
    from mlflow_pseudo_odds.prepare.study import Subject

DEFAULT_TOLERANCE = 0.05  # in log-odds
SPAN_RULES = [scale.span_rule for scale in SCALES.values() if scale.has_figures]
HEADLINE_RULES = [scale.headline_rule for scale in SCALES.values() if scale.has_figures]
BASELINE_RULES = ["max_baseline_change", "max_row_change"]
_ORDERED_WORDS = (["no", "yes"], ["false", "true"])


@dataclass(frozen=True)
class FeatureRules:
    rules: Rules
    order: list[int]
    """The points from least to greatest, where a rule needs a direction."""
    tolerance: float
    monotone: Trial | None
    span: Trial | None


@dataclass(frozen=True)
class Review:
    """What the policy asks to be tried."""

    output: int | None = None
    """The class that the rules are about. None where no rule is about one."""
    features: dict[str, FeatureRules] = field(default_factory=dict)
    forbidden: dict[str, list[Trial]] = field(default_factory=dict)

    @property
    def trials(self) -> list[Trial]:
        ruled = [trial for each in self.features.values() for trial in (each.monotone, each.span)]
        return [*filter(None, ruled), *(trial for own in self.forbidden.values() for trial in own)]


def plan_review(
    options: Options,
    table: Table,
    whole: Rows,
    selection: Selection,
    subject: "Subject",
    baseline: "Subject | None",
) -> Review:
    """Refuse what cannot be checked, and fix what will be tried."""
    policy = options.policy
    predictor = subject.predictor
    if policy is None:
        return Review()
    if not predictor.scale.has_figures:
        raise PseudoOddsError(
            "The model gives only labels, so no policy can be checked. Log it with probabilities."
        )
    for rule in BASELINE_RULES:
        if rule in policy.given:
            _check_baseline(rule, options, subject, baseline)
    if baseline and policy.max_baseline_change is not None:
        _check_none_is_skipped(selection, whole.frame, {*subject.inputs, *baseline.inputs})
    features = {name: selection.require(name, "policy") for name in policy.features}
    for name, rules in policy.features.items():
        _check_fits(features[name], rules, predictor.scale, whole.targets is not None)
    is_of_every_class = policy.given == ["forbidden"] and not policy.features
    output = None
    if policy.target_class is not None or not is_of_every_class:
        output = _ruled_output(policy, predictor.explained)
    sides = splits_of(subject, whole.frame, _along_splits(policy, features, subject, whole.frame))
    return Review(
        output=output,
        features={
            name: _planned(features[name], rules, whole.frame, sides.get(name), predictor.scale)
            for name, rules in policy.features.items()
        },
        forbidden=forbidden_trials(options, table.frame, whole.frame, subject, selection.followers),
    )


def _along_splits(
    policy: Policy, features: dict[str, Feature], subject: "Subject", whole: pd.DataFrame
) -> Iterator[str]:
    """Not a feature with followers, which have splits of their own. Nor one that has the model's
    code for missing on its axis, since the model leaves the splits there.
    """
    codes = subject.adapter.inputs.missing_codes(subject.predictor.layout.columns)
    for name, feature in features.items():
        if (
            {"monotone", *SPAN_RULES} & {*policy.features[name].given}
            and isinstance(feature, NumericFeature)
            and not (feature.follows or feature.derived)
            and codes.get(name, np.nan) not in feature.positions(whole)
        ):
            yield name


def _check_baseline(
    rule: str, options: Options, subject: "Subject", baseline: "Subject | None"
) -> None:
    if baseline is None:
        raise PseudoOddsError(f"The policy has {rule}, but there is no baseline. Pass one.")
    own, other = subject.model, baseline.model
    is_stored_twice = own.model_id is not None and own.model_id == other.model_id
    has_one_uri = own.name == other.name and "/" in own.name
    is_same = own.loaded is other.loaded or is_stored_twice or has_one_uri
    if is_same and options.baseline_options is None:
        raise PseudoOddsError(
            "The baseline is the model under review itself, so nothing would be compared. Pass "
            f"the model that it is to replace, or remove the baseline and {rule}."
        )
    if getattr(options.policy, rule) < subject.predictor.scale.figure(0):
        raise PseudoOddsError(f"{rule} is a factor: 1.5 means x1.5 either way. Give 1 or more.")


def _check_none_is_skipped(selection: Selection, whole: pd.DataFrame, inputs: set[str]) -> None:
    """`max_baseline_change` is about every feature. A follower moves with its leader."""
    # A column with one value in the drawn rows may have others in the whole table.
    constant = [c for c in selection.constant if c in whole and whole[c].nunique(dropna=False) == 1]
    exempt = {*constant, *selection.followers}
    for skipped in selection.skipped:
        if skipped.feature in inputs - exempt:
            raise PseudoOddsError(
                f"max_baseline_change cannot be checked on {skipped.feature!r}, which is skipped. "
                f"{skipped.reason} To leave it out of the rule, list only the others in features."
            )


def _ruled_output(policy: Policy, classes: list[Value | None]) -> int:
    if policy.target_class is None and len(classes) == 1:
        return 0
    position = None if policy.target_class is None else find(policy.target_class, classes)
    if position is None and classes == [None]:
        raise PseudoOddsError("The model is a regression. Remove the policy's target_class.")
    if position is None:
        raise PseudoOddsError(
            f"The policy's target_class must be an explained class: {listing(classes)}. "
            "Set it, or choose the class with pos_label."
        )
    return position


def _check_fits(feature: Feature, rules: Rules, scale: Scale, has_targets: bool) -> None:
    def refuse(rule: str, cause: str) -> None:
        if getattr(rules, rule) is not None:
            raise PseudoOddsError(f"{rule} on {feature.name!r} {cause}.")

    headline = scale.headline_rule
    for spellings, fitting in ((SPAN_RULES, scale.span_rule), (HEADLINE_RULES, headline)):
        for rule in spellings:
            if rule != fitting:
                refuse(rule, f"does not fit a model that gives {scale.figure_noun}s. Use {fitting}")
    least = np.floor(scale.figure(-np.inf))  # 0 for a factor, and none for a difference
    for rule in (headline, "missing"):
        bounds = getattr(rules, rule)
        if bounds and min(bounds.min or 0, bounds.max or 0) < least:
            refuse(rule, "is a factor, never below 0. Correct it")
    if isinstance(feature, LevelFeature):
        refuse("between", "is for numbers and dates, and this has levels. Remove it")
        if feature.points > 2:
            refuse(headline, f"has no direction among more than two levels. Use {scale.span_rule}")
    else:
        refuse("order", "is for levels. Remove it, or name the column in categorical")
    if len(feature.grid) < 2:
        for rule in ("monotone", headline):
            refuse(rule, "cannot be checked: it has one value here. Review on rows where it varies")
    if isinstance(feature, NumericFeature) and not feature.headline:
        refuse(headline, f"cannot be checked: too few rows differ. Use {scale.span_rule}")
    if not feature.has_missing:
        refuse("missing", "cannot be checked: no row lacks it. Review on data where some do")
    if not has_targets:
        refuse("support", "cannot be checked without the outcomes. Give the target")


def _planned(
    feature: Feature, rules: Rules, whole: pd.DataFrame, sides: Sides | None, scale: Scale
) -> FeatureRules:
    order, monotone, span = feature.order, None, None
    if isinstance(feature, NumericFeature):
        if rules.monotone:
            monotone = along_axis(feature, whole, sides, *_ends(feature, rules, whole))
        if scale.span_rule in rules.given and len(feature.grid) > 1:
            reach = np.append(feature.positions(whole), feature.axis)
            span = along_axis(feature, whole, sides, np.nanmin(reach), np.nanmax(reach))
    elif isinstance(feature, LevelFeature) and {"monotone", scale.headline_rule} & {*rules.given}:
        order = _order(feature, rules, scale)
        monotone = along_levels(feature, order) if rules.monotone else None
    tolerance = DEFAULT_TOLERANCE * scale.unit if rules.tolerance is None else rules.tolerance
    if monotone:
        most = np.inf if rules.max_row_share else tolerance + scale.rounding
        sign = -1 if rules.monotone == "decreasing" else 1
        monotone = replace(monotone, sign=sign, most_in_a_row=most)
    return FeatureRules(rules, order, tolerance, monotone, span)


def _ends(feature: NumericFeature, rules: Rules, whole: pd.DataFrame) -> tuple[float, float]:
    """Where `between` lies on the feature's axis. A duration's ends are in days."""
    ruler, is_date = feature.rounder.ruler, feature.kind == "datetime"

    def position(end: Any) -> float:
        if isinstance(end, date) != is_date:
            wanted = "dates, such as 2024-01-31" if is_date else "numbers"
            raise PseudoOddsError(f"between on {feature.name!r} needs two {wanted}.")
        if not is_date:
            # As the column holds it: a 32-bit 0.1 is a little more than the 0.1 that was typed.
            is_float = ruler.dtype.kind == "f"
            return float(pd.Series([end]).astype(ruler.dtype if is_float else float).iloc[0])
        moment = pd.Timestamp(end)
        if moment.tz is None:
            moment = moment.tz_localize(getattr(ruler.example, "tzinfo", None))
        return float(ruler.positions(pd.Series([moment]))[0])

    if not rules.between:
        return -np.inf, np.inf
    low, high = map(position, rules.between)
    if is_date and pd.Timestamp(rules.between[1]).time() == time():  # all of the last day counts
        positions = feature.positions(whole)
        high = positions[positions < high + 1].max(initial=high)
    return low, high


def _order(feature: LevelFeature, rules: Rules, scale: Scale) -> list[int]:
    """The cells of all the levels, from least to greatest."""
    column = feature.read(feature.values.iloc[: feature.points])
    levels = [plain(level) for level in column.tolist()]
    if rules.order is not None:
        found = [find(level, levels) for level in rules.order]
        order = [cell for cell in found if cell is not None]
        if len(set(order)) < len(order):
            raise PseudoOddsError(f"order on {feature.name!r} gives a level twice. Correct it.")
        if lacking := [cell for cell in range(len(levels)) if cell not in order]:
            shown = [levels[cell] for cell in lacking if feature.is_shown(cell)]
            raise PseudoOddsError(
                f"order on {feature.name!r} lacks {listing(shown) or 'a rare level'}. List every "
                "level in the data, from least to greatest."
            )
        return order
    if getattr(column.dtype, "ordered", False):
        return feature.order
    words = [str(level).casefold() for level in levels]
    if sorted(words) in _ORDERED_WORDS:
        return np.argsort(words).tolist()
    is_text = any(isinstance(level, str) for level in levels)
    if not is_text and (column.dtype != "category" or len(levels) == 2):
        return np.argsort(levels).tolist()
    raise PseudoOddsError(
        f"{'monotone' if rules.monotone else scale.headline_rule} on {feature.name!r} cannot be "
        f"checked: its levels ({listing(feature.grid)}) have no order. List them from least to "
        "greatest in the rule's order, or pass an ordered category."
    )
