"""Two features moved together: which pairs matter, their two-way curves, and the cut that tells."""

from dataclasses import dataclass

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.effects.association import Association
from mlflow_pseudo_odds.effects.curves import Measured
from mlflow_pseudo_odds.effects.groups import cell_rows, rows_behind
from mlflow_pseudo_odds.effects.pairs.splits import clearest_split
from mlflow_pseudo_odds.effects.pairs.two_way import FOUND, NAMED, Candidate, Crosser, TwoWay
from mlflow_pseudo_odds.effects.profiles import FeatureNumbers
from mlflow_pseudo_odds.engines.interface import Engine
from mlflow_pseudo_odds.engines.workers import one_blas_thread
from mlflow_pseudo_odds.prepare.study import Study, are_apart

WEAKEST = 0.05  # in log-odds
SEARCHED_FEATURES = 20


@dataclass(frozen=True)
class Interaction:
    candidate: Candidate
    two_way: TwoWay
    rows: int
    """The fewest behind either cell of the move, on either side of the cut."""


def interactions(
    study: Study,
    measured: Measured,
    features: list[FeatureNumbers],
    engine: Engine,
    association: Association,
) -> list[Interaction]:
    """The pairs that the options name, or the strongest, strongest first."""
    wanted = study.options.pairs
    if not wanted or not measured.scale.has_figures:
        return []
    search = _Search(measured, features, association)
    if isinstance(wanted, list):
        candidates = [search.named(*names) for names in dict.fromkeys(wanted)]
        effort, weakest = NAMED, -np.inf
    else:
        candidates = search.strongest(wanted)
        effort, weakest = FOUND, WEAKEST / 2 * measured.scale.unit
    if not candidates:
        return []
    crosser = Crosser(measured, study, engine)
    rows = [_rows_behind(measured, each) for each in candidates]
    found = map(Interaction, candidates, crosser.two_ways(candidates, effort), rows)
    strong = [pair for pair in found if pair.two_way.strength > weakest]
    return sorted(strong, key=lambda pair: -pair.two_way.strength)


def _rows_behind(measured: Measured, candidate: Candidate) -> int:
    if (split := candidate.split) is None:
        return 0
    moved, switch = candidate.positions
    inside = split.side.holds(measured.feature(switch), measured.kept_rows.frame)
    sides = (cell_rows(measured, moved, among) for among in (inside, ~inside))
    return min(rows_behind(measured.feature(moved), rows, *split.move) for rows in sides)


class _Search:
    """Which other feature best explains how rows depart from a feature's mean curve?"""

    def __init__(
        self, measured: Measured, features: list[FeatureNumbers], association: Association
    ) -> None:
        self._measured = measured
        self._features = features
        self._association = association

    def strongest(self, most: int) -> list[Candidate]:
        weakest = WEAKEST * self._measured.scale.unit
        spread = np.array([[p.heterogeneity for p in each.profiles] for each in self._features])
        searched = np.argsort(-spread, axis=None, kind="stable")[: max(SEARCHED_FEATURES, 2 * most)]
        found: dict[frozenset[int], tuple[float, int, int, int]] = {}
        for flat in searched[spread.ravel()[searched] >= weakest].tolist():
            position, output = divmod(flat, spread.shape[1])
            strengths = self._strengths(position, output)
            for partner in np.flatnonzero(strengths >= weakest).tolist():
                pair = frozenset((position, partner))
                is_new = pair not in found or strengths[partner] > found[pair][0]
                if is_new and are_apart(*map(self._measured.feature, pair)):
                    found[pair] = (strengths[partner], position, partner, output)
        ranked = sorted(found.values(), key=lambda entry: -entry[0])[:most]
        return [self._clearer_way_round(*entry[1:]) for entry in ranked]

    def named(self, first: str, second: str) -> Candidate:
        moved, switch = map(self._association.names.index, (first, second))
        outputs = range(len(self._measured.classes))
        output = max(outputs, key=lambda each: self._strengths(moved, each)[switch])
        return self._candidate(moved, switch, output)

    def _clearer_way_round(self, first: int, second: int, output: int) -> Candidate:
        """An interaction is mutual, but one feature is usually the plainer switch of the other."""
        both = self._candidate(first, second, output), self._candidate(second, first, output)
        return max(both, key=lambda each: round(each.split.share, 6) if each.split else 0)

    def _candidate(self, moved: int, switch: int, output: int) -> Candidate:
        headline = self._features[moved].profiles[output].headline
        split = clearest_split(self._measured, moved, switch, output, headline)
        return Candidate((moved, switch), output, split)

    def _strengths(self, position: int, output: int) -> Floats:
        plan = self._measured.plan.features[position]
        curves = self._measured.totals.kept(position, "watched")[output]
        shares = np.ones(curves.shape[1]) if plan.windows else plan.shares[plan.watched]
        shares = shares / shares.sum()
        departures = self._association.centred(curves - (curves @ shares)[:, None])
        with one_blas_thread():
            explained = self._association.explained_by_each(departures) @ shares
        explained[position] = 0
        return np.sqrt(explained.clip(0))
