"""Codes such as 999, which are no quantity."""

import numpy as np
import pandas as pd
import pytest
from planning import planned
from support import explain_log_odds, output

from mlflow_pseudo_odds import PseudoOddsError


def with_codes(others, codes, rows=5):
    return pd.DataFrame({"x": [*list(others) * 10, *codes * rows]})


@pytest.mark.parametrize(
    ("others", "codes"),
    [
        (range(22), [999]),
        (range(14), [96, 98]),
        (range(1, 4), [97, 98, 99]),
        (range(18, 91), [996, 9999]),
        (np.arange(30) / 2, [999.9]),
        (range(3), [-999]),
        (range(5), [-9, -8, -7]),
        (range(11), [-1]),
        (range(40), [-99, 99]),
        (range(-20, 20), [-999]),
        (range(-9_000, 0, 500), [365_243]),
        (range(5), [45]),
    ],
)
def test_codes_are_detected(others, codes):
    feature = planned(with_codes(others, codes))
    assert feature.special == codes
    assert min(others) <= feature.grid[0]
    assert feature.grid[-1] <= max(others)
    assert planned(with_codes(others, codes, rows=4)).special == []
    assert planned(with_codes(others, codes), special_values={}).special == []


@pytest.mark.parametrize(
    ("others", "values"),
    [
        (range(1, 81), [99]),  # hours in a week
        (range(50), [98]),
        ([0], [99]),  # a dose, or none
        (range(10), [-1]),
        (range(-6, 30), [-9]),  # degrees
        (range(5), [44]),
        (range(4), [500]),
        (range(1990, 2020), [0]),
    ],
)
def test_real_values_are_not_taken_for_codes(others, values):
    assert planned(with_codes(others, values)).special == []


def test_special_rows_have_their_own_cell_and_no_place_on_the_axis():
    X = with_codes(range(12), [999, -999, np.nan], rows=200)
    feature = planned(X, policy={"features": {"x": {"monotone": "increasing"}}})
    assert feature.axis.tolist() == feature.distinct.tolist() == list(range(12))
    assert [feature.label(cell) for cell in feature.headline] == [2, 8]
    assert [feature.label(cell) for cell in feature.apart] == [-999, 999, None]
    np.testing.assert_array_equal(feature.values.x.to_numpy()[feature.locate(X)], X.x)
    np.testing.assert_array_equal(feature.positions(X), X.x.where(X.x.abs() < 999))


def test_the_model_s_code_for_missing_is_special_in_any_number_of_rows():
    X = with_codes(range(-5, 5), [-2.5], rows=1)
    assert planned(X, missing_codes={"x": -2.5}).special == [-2.5]
    assert planned(X, missing_codes={"x": -77}).special == []


def test_given_values_replace_those_detected_in_that_column_only():
    X = with_codes(range(12), [999]).assign(y=lambda X: X.x[::-1].to_numpy())
    options = {"special_values": {"x": [0]}}
    assert planned(X, "x", **options).special == [0]
    assert planned(X, "y", **options).special == [999]
    assert planned(X, "x", special_values={"x": []}).special == []


def test_a_date_can_be_special():
    days = pd.date_range("2020-01-01", periods=30).tolist()
    X = with_codes(days, [pd.Timestamp("1900-01-01")])
    assert planned(X, special_values={"x": ["1900-01-01"]}).special == ["1900-01-01T00:00:00"]


def test_a_detected_code_that_is_given_as_the_reference_stays_on_the_axis():
    feature = planned(with_codes(range(12), [999]), references={"x": 999})
    assert (feature.special, feature.label(feature.reference)) == ([], 999)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"special_values": {"z": [9]}}, "Unknown feature in special_values"),
        ({"special_values": {"x": ["never"]}}, "cannot hold"),
        ({"special_values": {"x": [999]}, "categorical": ["x"]}, "levels"),
        ({"special_values": {"x": [999]}, "grids": {"x": [1, 999]}}, "same value"),
    ],
)
def test_bad_special_values(options, words):
    with pytest.raises(PseudoOddsError, match=words):
        planned(with_codes(range(12), [999]), **options)


def test_a_special_value_has_its_own_odds_and_breaks_no_rule():
    result = explain_log_odds(
        lambda rows: np.where(rows.x == 999, -2.0, rows.x / 10),
        with_codes(range(12), [999], rows=300),
        policy={"features": {"x": {"monotone": "increasing"}}},
    )
    (special,) = output(result, "x")["special"]
    assert (special["value"], special["pseudo_odds"]) == (999, pytest.approx(np.exp(-2.5)))
    assert output(result, "x")["odds_ratio_per_unit"] == pytest.approx(np.exp(0.1))
    assert result.passed
