import numpy as np
import pytest

from mlflow_pseudo_odds.report.drawing import axis
from mlflow_pseudo_odds.report.drawing.fonts import width_of
from mlflow_pseudo_odds.report.text import shorten, shorten_apart, wrap
from mlflow_pseudo_odds.results.result import positions
from mlflow_pseudo_odds.scales import Odds


def texts(ticks):
    return [tick.text for tick in sorted(ticks)]


@pytest.mark.parametrize(
    ("odds", "expected"),
    [
        ([1, 1], ["x0.8", "x1", "x1.25"]),
        ([0.4, 2.5], ["x0.5", "x1", "x2"]),
        ([0.01, 900], ["x0.01", "x0.1", "x1", "x10", "x100", "x1000"]),
    ],
)
def test_odds_are_marked_with_round_factors(odds, expected):
    assert texts(axis.effect_axis(odds, Odds()).ticks) == expected


def test_the_largest_storable_odds_fit_on_an_axis():
    odds = np.exp([-700.0, 700.0])
    low, high = axis.effect_axis(odds, Odds()).fraction(odds)
    assert 0 <= low < high <= 1


def test_a_wild_interval_does_not_squeeze_the_figures():
    drawn = axis.effect_axis([0.5, 3], Odds(), [(1e-9, 1e9)])
    assert np.ptp(drawn.fraction([0.5, 3])) > 0.4


def test_an_interval_far_from_the_figures_still_shows():
    assert axis.effect_axis([0.9, 1.1], Odds(), [(50, 5000)]).holds(60)


@pytest.mark.parametrize("seed", range(20))
def test_thinned_ticks_never_touch_and_keep_no_effect(seed):
    random = np.random.default_rng(seed)
    drawn = axis.effect_axis(np.exp(random.normal(size=3) * 10 ** random.uniform(-2, 1)), Odds())
    length = random.uniform(60, 400)
    kept = sorted(axis.thinned(drawn, length))
    centres = drawn.fraction([tick.value for tick in kept]) * length
    halves = np.array([width_of(tick.text) / 2 for tick in kept])
    assert (np.diff(centres) > halves[1:] + halves[:-1]).all()
    assert "x1" in texts(kept)


@pytest.mark.parametrize(
    ("grid", "expected"),
    [
        ([0, 1, 2], ["0", "1", "2"]),
        ([0.1, 0.2, 0.3], ["0.1", "0.15", "0.2", "0.25", "0.3"]),
    ],
)
def test_ticks_suit_the_features_unit(grid, expected):
    assert texts(axis.number_axis(np.array(grid, dtype=float), "").ticks) == expected


def test_a_long_tail_leaves_room_for_the_other_values():
    drawn = axis.number_axis(np.array([*range(20), 999.0]), "days")
    assert drawn.fraction(19) > 0.3
    assert drawn.title == "days (uneven scale)"
    assert {"0", "10", "100"} <= set(texts(drawn.ticks))


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("2023-06-01", ["2020", "2021", "2022", "2023"]),
        ("2020-04-15", ["2020-01", "2020-02", "2020-03", "2020-04"]),
        ("2020-01-01T00:03:00", ["00:00", "00:01", "00:02", "00:03"]),
    ],
)
def test_dates_are_marked_in_the_unit_that_their_span_needs(last, expected):
    ticks = axis.date_axis(positions("datetime", ["2020-01-01", last]), "", last).ticks
    assert texts(ticks) == expected


def test_hours_are_marked_in_the_columns_own_zone():
    ends = ["2020-01-01T08:30:00+09:00", "2020-01-01T12:30:00+09:00"]
    first = axis.date_axis(positions("datetime", ends), "", ends[0]).ticks[0]
    assert (first.text, first.value) == ("09:00", positions("datetime", ["2020-01-01"])[0])


def test_long_text_keeps_both_ends_or_wraps():
    assert shorten("payment_method_of_2019", 11) == "paymen…2019"
    assert wrap("one two three abcdefghij", 7, len) == ["one two", "three", "abcdefg", "hij"]


def test_long_levels_keep_the_part_where_they_differ():
    levels = [f"Customers who pay by {way} on the first of each month" for way in ("card", "cash")]
    card, cash = shorten_apart(levels, 20)
    assert "card" in card
    assert "cash" in cash
    assert max(len(card), len(cash)) <= 20


@pytest.mark.parametrize("seed", range(10))
def test_different_texts_never_get_the_same_label(seed):
    words = np.random.default_rng(seed).choice(["a long word ", "a long ward ", "x"], (30, 6))
    names = ["".join(each) for each in words]
    assert len(set(shorten_apart(names, 16))) == len(set(names))
