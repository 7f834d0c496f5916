"""How the columns depend on one another, and so what moves or is held when a feature moves."""

from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

import pandas as pd

from mlflow_pseudo_odds.data.columns import Column, Levels, Numbers
from mlflow_pseudo_odds.data.derived import Derived, Link, leaders_of, with_followers
from mlflow_pseudo_odds.data.feature import Feature
from mlflow_pseudo_odds.data.relations.formulas import find_formulas
from mlflow_pseudo_odds.data.relations.matches import Matcher
from mlflow_pseudo_odds.data.relations.triples import find_triples
from mlflow_pseudo_odds.errors import PseudoOddsError, listing
from mlflow_pseudo_odds.options import Options


@dataclass(frozen=True)
class Relations:
    followers: dict[str, Derived]
    """Each after all that it follows."""
    links: list[Link]
    implied: dict[str, dict[int, str]]
    group_of: dict[str, str]
    """Each one-hot column's feature."""

    def attach(self, feature: Feature) -> Feature:
        """The feature with its followers, and with what is held although it is linked."""
        if not (self.followers or self.links):
            return feature
        fixed = set(feature.columns)
        moved = set(fixed)
        follows, derived = [], []
        for follower in self.followers.values():
            if fixed.issuperset(follower.inputs):
                follows.append(follower)
                fixed.add(follower.name)
            elif not moved.isdisjoint(follower.inputs):
                derived.append(follower)
            else:
                continue
            moved.add(follower.name)
        moved.add(feature.name)
        linked = [link.columns for link in self.links if not moved.isdisjoint(link.columns)]
        if own := self.followers.get(feature.name):  # it was named, and moves alone
            linked.insert(0, tuple(self.group_of.get(name, name) for name in own.inputs))
        held = [name for names in linked for name in names if name not in moved]
        if not (follows or derived or held):
            return feature
        return replace(
            feature,
            values=with_followers(feature.values, follows),
            follows=tuple(follows),
            derived=tuple(derived),
            held=list(dict.fromkeys(held)),
        )


def find_relations(
    columns: list[Column], declared: dict[str, Derived], every_row: pd.DataFrame, options: Options
) -> Relations:
    """`every_row` holds all the levels that may be tried."""
    matcher, followers, links = Matcher(columns), _in_order(declared), []
    if options.derived != {}:
        numbers = [column for column in columns if isinstance(column, Numbers)]
        for code in matcher.codes(every_row, options.min_rows):
            above = set().union(*(leaders_of(name, followers) for name in code.inputs))
            if code.name not in followers and code.name not in above:
                followers[code.name] = code
        followers = _in_order(followers | find_formulas(numbers, followers))
        found = [*find_triples(numbers), *matcher.bands(numbers, followers)]
        links = [link for link in found if not _is_kept_up(link, followers)]
    groups = [column for column in columns if isinstance(column, Levels)]
    group_of = {name: group.name for group in groups for name in group.columns}
    return Relations(followers, links, matcher.implied(followers), group_of)


def _is_kept_up(link: Link, followers: dict[str, Derived]) -> bool:
    """Whether the followers already say how these columns move together."""
    roots = [leaders_of(name, followers) - followers.keys() for name in link.columns]
    return any(all(others <= own for others in roots) for own in roots)


def _in_order(followers: dict[str, Derived]) -> dict[str, Derived]:
    graph = {name: follower.inputs for name, follower in followers.items()}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        raise PseudoOddsError(
            f"derived computes {listing(dict.fromkeys(error.args[1]))} in a circle. "
            "Leave one of them out, to lead."
        ) from None
    return {name: followers[name] for name in order if name in followers}
