"""Deciding what each column is, and which are explained."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from operator import itemgetter

from mlflow_pseudo_odds.data.columns import Column, Levels, Numbers, read_column, read_levels
from mlflow_pseudo_odds.data.derived import Derived, Link, leaders_of
from mlflow_pseudo_odds.data.feature import (
    Constant,
    Feature,
    Follower,
    Identifier,
    Request,
    Unexplainable,
)
from mlflow_pseudo_odds.data.levels import LevelFeature, level_feature
from mlflow_pseudo_odds.data.numeric import numeric_feature
from mlflow_pseudo_odds.data.one_hot import one_hot_groups
from mlflow_pseudo_odds.data.relations.declared import declared_followers
from mlflow_pseudo_odds.data.relations.finding import Relations, find_relations
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.data.special import with_special
from mlflow_pseudo_odds.errors import PseudoOddsError, unknown
from mlflow_pseudo_odds.options import Options, limits
from mlflow_pseudo_odds.results.summary import Skipped


@dataclass(frozen=True)
class Selection:
    features: list[Feature]
    skipped: list[Skipped]
    identifiers: list[str]
    """What looks like one: text, which is skipped, and numbers, which are explained."""
    constant: list[str]
    one_hot: dict[str, list[str]]
    followers: dict[str, Derived]
    """The columns that are recomputed when their `inputs` move."""
    links: list[Link]

    def without(self, name: str, reason: str) -> "Selection":
        """With a feature skipped after all, and so those of its followers that no other moves."""
        features = [feature for feature in self.features if feature.name != name]
        moved = {each.name for feature in features for each in (*feature.follows, *feature.derived)}
        stranded = {
            key: f"It is {each.words}, which is skipped. Name it in features to move it alone."
            for key, each in self.followers.items()
            if key not in moved and name in leaders_of(key, self.followers)
        }
        skipped = [
            *(
                Skipped(feature=s.feature, reason=stranded.get(s.feature, s.reason))
                for s in self.skipped
            ),
            Skipped(feature=name, reason=reason),
        ]
        return replace(self, features=features, skipped=skipped)

    def require(self, name: str, option: str) -> Feature:
        """The feature that an option names, or the reason why it is not explained."""
        for skipped in self.skipped:
            if skipped.feature == name:
                raise PseudoOddsError(
                    f"{option} names {name!r}, which is skipped. {skipped.reason}"
                )
        for feature in self.features:
            if feature.name == name:
                return feature
        raise unknown(f"feature in {option}", name, [feature.name for feature in self.features])


def select_features(
    whole: Rows,
    rows: Rows,
    inputs: list[str],
    options: Options,
    levels: Collection[str] = (),
    missing_codes: Mapping[str, float] | None = None,
) -> Selection:
    """Plan a feature for each of the model's `inputs` that the options ask for, in their order.

    The model takes the numbers in `levels` for levels, and those in `missing_codes` for missing.
    """
    derived = options.derived or {}
    _check_known("derived", derived, inputs)
    free = rows.frame[[name for name in inputs if name not in derived]]
    groups = {group.name: group for group in one_hot_groups(free, options.one_hot)}
    name_of = {column: name for name, group in groups.items() for column in group.columns}
    every_name = list(dict.fromkeys(name_of.get(column, column) for column in inputs))
    names = _chosen_names(every_name, name_of, options)

    as_levels = {*options.categorical, *levels}
    columns: dict[str, Column] = {}
    # The others are read only to find links, and so many would take longer than the job.
    for name in every_name if len(every_name) <= limits.FEATURES else names:
        if group := groups.get(name):
            columns[name] = read_levels(name, group.columns, group.read, rows.frame)
        elif column := read_column(name, rows.frame, name in as_levels):
            columns[name] = with_special(column, (missing_codes or {}).get(name), options)
    tried = whole if options.policy or options.baseline is not None else rows
    declared = declared_followers(rows.frame, options)
    relations = find_relations(list(columns.values()), declared, tried.frame, options)

    planned = _plan(names, columns, relations, whole, rows, options)
    reasons = {name: each for name, each in planned.items() if isinstance(each, Unexplainable)}
    features = [each for each in planned.values() if isinstance(each, Feature)]
    if not features:
        first = " ".join(f"{name!r}: {reason}" for name, reason in list(reasons.items())[:5])
        raise PseudoOddsError(f"No feature can be explained. {first}")
    return Selection(
        features=features,
        skipped=[Skipped(feature=name, reason=str(reason)) for name, reason in reasons.items()],
        identifiers=[
            name
            for name, each in planned.items()
            if isinstance(each, Identifier)
            or (isinstance(column := columns.get(name), Numbers) and column.is_identifier)
        ],
        constant=[name for name, reason in reasons.items() if isinstance(reason, Constant)],
        one_hot={n: g.named_columns(rows.frame, options.min_rows) for n, g in groups.items()},
        followers=relations.followers,
        links=relations.links,
    )


def _chosen_names(names: list[str], name_of: dict[str, str], options: Options) -> list[str]:
    _check_known("categorical", options.categorical, [*names, *name_of])
    _check_known("grids", options.grids, names)
    _check_known("references", options.references, names)
    _check_known("special_values", options.special_values or {}, names)
    if options.features is not None:
        _check_known("features", options.features, [*names, *name_of])
        names = list(dict.fromkeys(name_of.get(name, name) for name in options.features))
    if len(names) > limits.FEATURES:
        raise PseudoOddsError(
            f"There are {len(names):,} features; the limit is {limits.FEATURES:,}. "
            "Choose some with features."
        )
    return names


def _plan(
    names: list[str],
    columns: dict[str, Column],
    relations: Relations,
    whole: Rows,
    rows: Rows,
    options: Options,
) -> dict[str, Feature | Unexplainable]:
    """A follower is skipped only where some feature moves it, and no option names it."""
    ruled = {*options.policy.features, *options.policy.forbidden} if options.policy else set()
    pairs = options.pairs if isinstance(options.pairs, list) else []
    asked = ruled.union(options.features or [], options.grids, options.references, *pairs)
    leaders = [name for name in names if name not in relations.followers]
    inputs = {name for each in relations.followers.values() for name in each.inputs}
    planned: dict[str, Feature | Unexplainable] = {}
    moved: dict[str, Derived] = {}
    for name in [*leaders, *(name for name in relations.followers if name in names)]:
        if name in moved and name not in asked:
            planned[name] = Follower(moved[name])
            continue
        request = Request(
            grid_points=options.grid_points,
            min_rows=options.min_rows,
            named=options.features is not None,
            leads=name in inputs,
            grid=options.grids.get(name),
            reference=options.references.get(name),
            implied=relations.implied.get(name, {}),
            whole=whole.frame if options.baseline is not None or name in ruled else None,
        )
        try:
            planned[name] = feature = relations.attach(_feature(columns.get(name), rows, request))
            moved |= {each.name: each for each in (*feature.follows, *feature.derived)}
        except Unexplainable as reason:
            planned[name] = reason
    return {name: planned.get(name) or Follower(moved[name]) for name in [*names, *moved]}


def _feature(column: Column | None, rows: Rows, request: Request) -> Feature:
    if isinstance(column, Numbers):
        return numeric_feature(column, rows, request)
    if isinstance(column, Levels):
        return level_feature(column, rows, request)
    raise Unexplainable("Its cells are not single numbers, dates or levels.")


def subgroups(rows: Rows, options: Options) -> LevelFeature | None:
    """The groups of the `by` column."""
    if options.by is None:
        return None
    if (rows.frame[options.by].value_counts() >= options.min_rows).sum() > limits.GROUPS:
        raise PseudoOddsError(
            f"by={options.by!r} has over {limits.GROUPS} groups. Pass a column with fewer, "
            "such as bands made with `pandas.qcut`."
        )
    request = Request(grid_points=limits.GROUPS, min_rows=options.min_rows, named=True)
    column = read_levels(options.by, [options.by], itemgetter(options.by), rows.frame)
    try:
        return level_feature(column, rows, request)
    except Unexplainable as reason:
        raise PseudoOddsError(f"by={options.by!r} makes no groups. {reason}") from None


def _check_known(option: str, names: Iterable[str], known: list[str]) -> None:
    for name in set(names).difference(known):
        raise unknown(f"feature in {option}", name, known)
