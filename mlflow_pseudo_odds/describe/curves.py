"""A feature's numbers become the record of its curves."""

from typing import Any

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.data.numeric import NumericFeature
from mlflow_pseudo_odds.describe import outcomes
from mlflow_pseudo_odds.describe.flags import cautions
from mlflow_pseudo_odds.describe.stories import story
from mlflow_pseudo_odds.describe.topic import Topic
from mlflow_pseudo_odds.effects.curves import Measured
from mlflow_pseudo_odds.effects.groups import Subgroup
from mlflow_pseudo_odds.prepare.study import Study
from mlflow_pseudo_odds.results.curve import (
    BaselineCurve,
    Curve,
    Group,
    Missing,
    Output,
    Rectangle,
    Special,
)
from mlflow_pseudo_odds.results.record import Lines


def curve_of(topics: list[Topic], slug: str, study: Study, baseline: Measured | None) -> Curve:
    """`topics` holds the feature once for each class."""
    numbers, feature = topics[0].numbers, topics[0].feature
    rows = numbers.rows.tolist()
    is_weighted = study.options.sample_weights is not None or study.options.exposure is not None
    counts = [float(f"{weight:.12g}") for weight in numbers.weights] if is_weighted else rows
    return Curve(
        feature=feature.name,
        slug=slug,
        kind=feature.kind,
        unit="day" if topics[0].in_days else None,
        columns=study.selection.one_hot.get(feature.name, [feature.name]),
        reference=feature.label(feature.reference),
        grid=feature.grid,
        counts=counts[feature.shown],
        missing_count=counts[-1] if feature.has_missing else 0,
        rows=rows[feature.shown],
        missing_rows=rows[-1] if feature.has_missing else 0,
        special_rows=[rows[cell] for cell in feature.special_cells],
        discrete=_is_discrete(feature, study),
        implied=[feature.label(cell) for cell in feature.implied],
        followers=[each.name for each in (*feature.follows, *feature.derived)],
        held=feature.held,
        left_out_share=numbers.left_out_share,
        dependence=numbers.dependence,
        outputs=[_output(topic, baseline) for topic in topics],
    )


def _is_discrete(feature: Feature, study: Study) -> bool:
    if not isinstance(feature, NumericFeature) or feature.name in study.options.grids:
        return False
    return len(feature.distinct) < min(study.options.grid_points, 20)


def _output(topic: Topic, baseline: Measured | None) -> Output:
    response, shown, raised = topic.response, topic.feature.shown, cautions(topic)
    effects = topic.profile.effects if topic.numbers.profiles else None
    return Output(
        target_class=topic.voice.target_class,
        story=story(topic, raised),
        flags=list(raised),
        pdp=response.pdp[shown].tolist(),
        pdp_std=response.spread[shown].tolist(),
        pdp_centered_std=response.centred_spread[shown].tolist(),
        ice=Lines(response.ice),
        missing=_missing(topic, effects, response.pdp, response.spread),
        special=_special(topic, effects, response.pdp),
        observed=response.observed,
        baseline=baseline and _baseline_curve(topic, baseline),
        **({} if effects is None else _figures(topic) | _headline(topic) | outcomes.figures(topic)),
    )


def _missing(topic: Topic, effects: Floats | None, pdp: Floats, spread: Floats) -> Missing | None:
    if not topic.feature.has_missing:
        return None
    figure = None if effects is None else topic.scale.figure(effects[-1])
    return Missing(pseudo_odds=figure, pdp=pdp[-1], pdp_std=spread[-1])


def _special(topic: Topic, effects: Floats | None, pdp: Floats) -> list[Special]:
    return [
        Special(
            value=topic.feature.label(cell),
            pseudo_odds=None if effects is None else topic.scale.figure(effects[cell]),
            pdp=pdp[cell],
        )
        for cell in topic.feature.special_cells
    ]


def _figures(topic: Topic) -> dict[str, Any]:
    feature, profile, figure = topic.feature, topic.profile, topic.scale.figure
    gap = profile.group_gap
    return {
        "importance": profile.importance,
        "heterogeneity": profile.heterogeneity,
        "pseudo_odds": figure(profile.effects[feature.shown]),
        "standard_errors": _errors(feature, profile.errors),
        "odds_min": figure(profile.effects[profile.lowest]),
        "odds_min_at": feature.label(profile.lowest),
        "odds_max": figure(profile.effects[profile.highest]),
        "odds_max_at": feature.label(profile.highest),
        "slopes": profile.slopes,
        "published": profile.published,
        "rectangles": [
            Rectangle(
                left=feature.label(stretch.left),
                right=feature.label(stretch.right),
                slope=stretch.slope,
                total_odds_ratio=figure(stretch.effect),
                direction=stretch.direction,
                fast=stretch.fast,
                is_step=stretch.is_step,
            )
            for stretch in profile.shape.stretches
        ],
        "groups": [_group(topic, group) for group in profile.groups],
        "groups_cited": [gap.low.label, gap.high.label] if gap else [],
    }


def _headline(topic: Topic) -> dict[str, Any]:
    if not (headline := topic.profile.headline):
        return {}
    figure = topic.scale.figure
    return {
        "odds_ratio": figure(headline.effect),
        "from_value": topic.feature.label(headline.start),
        "to_value": topic.feature.label(headline.end),
        "odds_ratio_per_unit": _per_unit(topic, headline.effect),
        "all_rows_odds_ratio": figure(headline.over_all_rows),
        "less_clipped_odds_ratio": figure(headline.less_clipped)
        if topic.rests_on_clipping
        else None,
        "share_against": headline.share_against,
    }


def _group(topic: Topic, group: Subgroup) -> Group:
    feature, figure = topic.feature, topic.scale.figure
    effect = _across_headline(topic, group.effects)
    has_missing = feature.has_missing and not np.isnan(group.effects[-1])
    return Group(
        group=group.label,
        rows=group.rows,
        pseudo_odds=figure(group.effects[feature.shown]),
        standard_errors=_errors(feature, group.errors),
        missing_odds_ratio=figure(group.effects[-1]) if has_missing else None,
        odds_ratio=None if effect is None else figure(effect),
        odds_ratio_per_unit=None if effect is None else _per_unit(topic, effect),
    )


def _baseline_curve(topic: Topic, baseline: Measured) -> BaselineCurve:
    effects = baseline.effects(topic.position)[topic.output]
    response = baseline.totals[topic.position, "response"]
    pdp = response.mean[topic.output]
    effect = _across_headline(topic, effects)
    return BaselineCurve(
        pseudo_odds=topic.scale.figure(effects[topic.feature.shown]),
        pdp=pdp[topic.feature.shown].tolist(),
        missing=_missing(topic, effects, pdp, np.sqrt(response.variance[topic.output])),
        special=_special(topic, effects, pdp),
        odds_ratio=None if effect is None else topic.scale.figure(effect),
    )


def _across_headline(topic: Topic, effects: Floats) -> float | None:
    headline = topic.profile.headline
    return float(effects[headline.end] - effects[headline.start]) if headline else None


def _per_unit(topic: Topic, effect: float) -> float | None:
    if not isinstance(feature := topic.feature, NumericFeature):
        return None
    slope = effect / np.ptp(feature.axis[feature.headline])
    return topic.scale.figure(slope) if topic.scale.holds(slope) else None


def _errors(feature: Feature, errors: Floats) -> list[float]:
    """Along the grid, where no step leads to the first value."""
    first, *rest = errors[feature.shown].tolist()
    return [first if feature.kind == "categorical" else 0.0, *rest]
