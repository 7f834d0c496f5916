"""The reasons to read a curve with care: when each is raised, and its sentence."""

from collections.abc import Callable

from mlflow_pseudo_odds.describe.topic import Topic
from mlflow_pseudo_odds.describe.voice import if_thin
from mlflow_pseudo_odds.results.curve import Flag
from mlflow_pseudo_odds.wording import value_text


def _views_differ(topic: Topic) -> str | None:
    if not (headline := topic.profile.headline) or headline.rows < topic.enough_rows:
        return None
    near, overall, voice = headline.effect, headline.over_all_rows, topic.voice
    opposite = near * overall < 0 and min(abs(near), abs(overall)) > 0.05 * topic.scale.unit
    if not opposite and abs(near - overall) <= topic.scale.threshold(1.5):
        return None
    return (
        f"{voice.for_class}{topic.instead(headline.start, headline.end)} gives "
        f"{voice.effect(near)} in rows near those values, but {voice.effect(overall)} over all "
        "rows."
    )


def _both_ways(topic: Topic) -> str | None:
    if not topic.profile.headline or topic.profile.headline.share_both_ways < 0.25:
        return None
    return (
        f"{topic.name} moves {topic.voice.subject} strongly up in some rows and down in others, "
        "so its average hides much of its effect."
    )


def _clipped(topic: Topic) -> str | None:
    if not topic.rests_on_clipping:
        return None
    return (
        f"The figure for {topic.name} rests on probabilities of exactly 0 or 1, which were "
        "clipped: its size is uncertain."
    )


def _few_rows(topic: Topic) -> str | None:
    headline = topic.profile.headline
    if not headline or headline.rows >= topic.enough_rows:
        return None
    return (
        f"The figure for {topic.name} rests on fewer than {topic.enough_rows} rows at one of its "
        "values."
    )


def _groups_differ(topic: Topic) -> str | None:
    if not (gap := topic.profile.group_gap):
        return None
    low, high = (value_text(group.label, "categorical") for group in (gap.low, gap.high))
    return (
        f"{topic.voice.for_class}Groups differ: {topic.instead(gap.start, gap.end)} gives "
        f"{topic.voice.effect(gap.effect(gap.high))} where {topic.by} is {high}, but "
        f"{topic.voice.effect(gap.effect(gap.low))} where it is {low}{topic.held}."
        f"{if_thin(gap.rows, topic.enough_rows)}"
    )


def _extrapolates(topic: Topic) -> str | None:
    if not (dependence := topic.numbers.dependence):
        return None
    rests = "figures rest" if topic.feature.kind == "categorical" else "PDP rests"
    return (
        f"{topic.name} is largely determined by other features, chiefly {dependence.partner}, so "
        f"its {rests} on rows that seldom occur."
    )


_FLAGS: dict[Flag, Callable[[Topic], str | None]] = {
    "views_differ": _views_differ,
    "both_ways": _both_ways,
    "clipped": _clipped,
    "few_rows": _few_rows,
    "groups_differ": _groups_differ,
    "extrapolates": _extrapolates,
}


def cautions(topic: Topic) -> dict[Flag, str]:
    """The flags that are raised, each with its sentence."""
    asked = (flag for flag in _FLAGS if topic.numbers.profiles or flag == "extrapolates")
    return {flag: words for flag in asked if (words := _FLAGS[flag](topic))}
