"""Deciding what each column is, and which are explained."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from operator import itemgetter

import pandas as pd

from mlflow_pseudo_odds.data.derived import Derived, Link
from mlflow_pseudo_odds.data.feature import Constant, Feature, Identifier, Request, Unexplainable
from mlflow_pseudo_odds.data.levels import LevelFeature, level_feature
from mlflow_pseudo_odds.data.numeric import numeric_feature
from mlflow_pseudo_odds.data.one_hot import one_hot_groups
from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.errors import PseudoOddsError, unknown
from mlflow_pseudo_odds.options import Options, limits
from mlflow_pseudo_odds.results.summary import Skipped

# By what `pandas.api.types.infer_dtype` calls a column. Anything else has levels.
_MEASURES = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(["datetime64", "datetime", "date"], "date"),
    **dict.fromkeys(["timedelta64", "timedelta"], "duration"),
}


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
    groups = {group.name: group for group in one_hot_groups(rows.frame[inputs], options.one_hot)}
    name_of = {column: name for name, group in groups.items() for column in group.columns}
    names = list(dict.fromkeys(name_of.get(column, column) for column in inputs))
    _check_known("categorical", options.categorical, [*names, *name_of])
    _check_known("grids", options.grids, names)
    _check_known("references", options.references, names)
    if options.features is not None:
        _check_known("features", options.features, [*names, *name_of])
        names = list(dict.fromkeys(name_of.get(name, name) for name in options.features))
    if len(names) > limits.FEATURES:
        raise PseudoOddsError(
            f"There are {len(names):,} features; the limit is {limits.FEATURES:,}. "
            "Choose some with features."
        )

    features: list[Feature] = []
    reasons: dict[str, Unexplainable] = {}
    ruled = options.policy.features if options.policy else {}
    for name in names:
        request = Request(
            grid_points=options.grid_points,
            min_rows=options.min_rows,
            named=options.features is not None,
            grid=options.grids.get(name),
            reference=options.references.get(name),
            whole=whole.frame if options.baseline is not None or name in ruled else None,
        )
        try:
            if group := groups.get(name):
                feature: Feature = level_feature(name, group.columns, group.read, rows, request)
            else:
                feature = _column_feature(
                    name, name in {*options.categorical, *levels}, rows, request
                )
            features.append(feature)
        except Unexplainable as reason:
            reasons[name] = reason
    if not features:
        first = " ".join(f"{name!r}: {reason}" for name, reason in list(reasons.items())[:5])
        raise PseudoOddsError(f"No feature can be explained. {first}")
    return Selection(
        features=features,
        skipped=[Skipped(feature=name, reason=str(reason)) for name, reason in reasons.items()],
        identifiers=[name for name, reason in reasons.items() if isinstance(reason, Identifier)],
        constant=[name for name, reason in reasons.items() if isinstance(reason, Constant)],
        one_hot={n: g.named_columns(rows.frame, options.min_rows) for n, g in groups.items()},
        followers={},
        links=[],
    )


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
    try:
        return level_feature(options.by, [options.by], itemgetter(options.by), rows, request)
    except Unexplainable as reason:
        raise PseudoOddsError(f"by={options.by!r} makes no groups. {reason}") from None


def _column_feature(name: str, categorical: bool, rows: Rows, request: Request) -> Feature:
    column = rows.frame[name]
    content = pd.api.types.infer_dtype(column, skipna=True)
    if content in _MEASURES and not categorical:
        return numeric_feature(name, _MEASURES[content], rows, request)
    nested = content in ("mixed", "unknown-array") and not all(
        map(pd.api.types.is_hashable, column.tolist())
    )
    if nested or content == "complex":
        raise Unexplainable("Its cells are not single numbers, dates or levels.")
    return level_feature(name, [name], itemgetter(name), rows, request)


def _check_known(option: str, names: Iterable[str], known: list[str]) -> None:
    for name in set(names).difference(known):
        raise unknown(f"feature in {option}", name, known)
