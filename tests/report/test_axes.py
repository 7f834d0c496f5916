import numpy as np
import pytest

from mlflow_pseudo_odds.report.charts import axes
from mlflow_pseudo_odds.report.text import shorten, wrap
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
    assert texts(axes.effect_axis(odds, Odds()).ticks) == expected


def test_the_largest_storable_odds_fit_on_an_axis():
    odds = np.exp([-700.0, 700.0])
    low, high = axes.effect_axis(odds, Odds(), floor=0.2).fraction(odds)
    assert 0 <= low < high <= 1


@pytest.mark.parametrize(
    ("grid", "expected"),
    [
        ([0, 1, 2], ["0", "1", "2"]),
        ([1e-10, 2e-10, 3e-10], ["1e-10", "1.5e-10", "2e-10", "2.5e-10", "3e-10"]),
    ],
)
def test_ticks_suit_the_features_unit(grid, expected):
    assert texts(axes.number_ticks(np.array(grid, dtype=float), axes.LINEAR)) == expected


def test_a_sentinel_leaves_room_for_the_real_values():
    grid = np.array([*range(20), 999.0])
    assert axes.Axis(0, 999, (), axes.spreading_warp(grid)).fraction(19) > 0.3


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("2023-06-01", ["2020", "2021", "2022", "2023"]),
        ("2020-04-15", ["2020-01", "2020-02", "2020-03", "2020-04"]),
        ("2020-01-01T00:03:00", ["00:00", "00:01", "00:02", "00:03"]),
    ],
)
def test_dates_are_marked_in_the_unit_that_their_span_needs(last, expected):
    ticks = axes.date_ticks(positions("datetime", ["2020-01-01", last]), last)
    assert texts(ticks) == expected


def test_hours_are_marked_in_the_columns_own_zone():
    ends = ["2020-01-01T08:30:00+09:00", "2020-01-01T12:30:00+09:00"]
    first = axes.date_ticks(positions("datetime", ends), ends[0])[0]
    assert (first.text, first.value) == ("09:00", positions("datetime", ["2020-01-01"])[0])


def test_long_text_keeps_both_ends_or_wraps():
    assert shorten("payment_method_of_2019", 11, len) == "paymen…2019"
    assert wrap("one two three abcdefghij", 7, len) == ["one two", "three", "abcdefg", "hij"]
