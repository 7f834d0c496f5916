"""Round numbers and the ends of the grid."""

import decimal

import numpy as np
import pandas as pd
import pytest
from planning import planned, reasons, select
from sklearn.linear_model import LogisticRegression
from support import coin_flips, explain_log_odds, numbers, output, row

from mlflow_pseudo_odds import explain
from mlflow_pseudo_odds.data.rulers import Ruler


def column(values, dtype=None):
    return pd.DataFrame({"x": pd.Series(values, dtype=dtype)})


def headline(feature):
    return [feature.label(cell) for cell in feature.headline]


def digits(number):
    return len(decimal.Decimal(repr(number)).normalize().as_tuple().digits) if number else 0


@pytest.mark.parametrize("scale", [-1000, 1, 1000])
def test_the_roundest_has_the_fewest_digits_and_is_then_the_nearest(scale):
    windows = np.sort(np.random.default_rng(0).integers(-50, 400, (60, 3)).cumsum(axis=1) / scale)
    low, near, high = windows.T
    found = Ruler(np.dtype(float), None).roundest(near, low, high)
    for each, (start, middle, end) in zip(found, windows, strict=True):
        ends = sorted([round(start * scale), round(end * scale)])
        every = [whole / scale for whole in range(ends[0], ends[1] + 1)]
        best = min(every, key=lambda value: (digits(value), abs(value - middle)))
        assert digits(float(each)) == digits(best)
        assert abs(each - middle) == pytest.approx(abs(best - middle))


def test_quartiles_that_one_row_holds_are_told_as_round_numbers():
    feature = planned(column(39_113 + 107 * np.arange(1_000)))
    assert headline(feature) == [66_000, 120_000]  # for 65,756 and 119,256
    assert feature.label(feature.reference) == 93_000  # for 92,506
    assert all(isinstance(value, int) and value % 100 == 0 for value in feature.grid)


def test_serial_numbers_lose_their_last_digit_but_years_keep_it():
    visits = np.repeat(np.arange(100), 3)
    assert planned(column(70_401 + visits)).grid == list(range(70_410, 70_500, 10))
    assert len(planned(column(1_921 + visits)).grid) > 30


def test_an_identifier_is_rounded_however_many_visits_share_it():
    patients = np.random.default_rng(0).choice(np.arange(1_000_001, 9_000_000, 10), 100)
    X = pd.DataFrame({"patient_id": np.repeat(patients, 8)})
    assert not set(planned(X, "patient_id").grid) & set(patients)


@pytest.mark.parametrize("days", [200, 365, 1_500])
def test_no_day_of_a_dense_column_of_dates_is_shown(days):
    feature = planned(column(pd.date_range("1950-01-09", periods=days).repeat(3)))
    narrowed = feature.with_points(feature.candidates(*feature.axis[[0, -1]], 100))
    assert len(feature.grid) >= 6
    assert all(value[7:10] == "-01" for value in narrowed.grid)


def test_a_step_is_narrowed_to_a_day_that_enough_rows_share():
    X = column(pd.date_range("2024-01-01", periods=400).repeat(5))
    result = explain_log_odds(lambda rows: 3.0 * (rows.x >= "2024-06-18"), X, pdp_rows=50)
    assert {"2024-06-17T00:00:00", "2024-06-18T00:00:00"} <= set(result["x"].to_dict()["grid"])


def test_text_that_most_rows_lack_is_no_identifier():
    X = column([f"C{n}" if n % 4 == 0 else None for n in range(200)]).assign(age=range(200))
    assert "identifier" not in reasons(select(X))["x"]


def test_a_value_stays_from_min_rows_rows():
    spread = np.linspace(0.01, 99.99, 100)
    assert planned(column([*spread, *[50.123] * 5])).median == 50.123
    assert 50.123 in planned(column([*spread, *[50.123] * 5])).grid
    assert 50.123 not in planned(column([*spread, *[50.123] * 4])).grid
    assert 50.123 in planned(column([*spread, *[50.123] * 4]), min_rows=4).grid


def test_given_values_stay_and_shifts_are_real():
    X = numbers().rename(columns={"a": "x"})
    feature = planned(X, grids={"x": [-9.87654, 0.12345]}, references={"x": X.x[0]})
    assert {-9.87654, 0.12345, X.x[0]} <= set(feature.grid)
    assert feature.label(feature.reference) == X.x[0]
    assert feature.values.x[feature.cells :].tolist() == sorted(X.x)


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata", "America/Sao_Paulo"])
def test_dates_are_the_first_of_a_year_or_month_on_the_local_clock(zone):
    seconds = np.random.default_rng(0).integers(0, 20 * 365 * 86_400, 400)
    moments = pd.Timestamp("1990-01-01", tz=zone) + pd.to_timedelta(seconds, "s")
    feature = planned(column(moments), grid_points=12)
    assert all(value[7:19] == "-01T00:00:00" for value in feature.grid)
    assert sum(value[4:10] == "-01-01" for value in feature.grid) >= 10
    assert [each.isoformat() for each in feature.values.x[: feature.points]] == feature.grid


def test_durations_are_whole_days_or_else_hours():
    seconds = np.random.default_rng(0).integers(0, 86_400, 400)
    long = planned(column(pd.to_timedelta(seconds * 900 + 1, "s")))
    short = planned(column(pd.to_timedelta(seconds * 4, "s")), grid_points=10)
    assert all(days % 1 == 0 for days in long.grid)
    assert all(each == each.round("h") for each in short.values.x[1 : short.points - 1])


@pytest.mark.parametrize(
    "dtype", ["float16", "float32", "Float64", "float[pyarrow]", object, pd.SparseDtype(float)]
)
def test_round_values_keep_the_column_s_dtype_and_read_as_round(dtype):
    X = column(np.random.default_rng(0).random(300), float).astype(dtype)
    feature = planned(X, grid_points=5)
    assert feature.values.x.dtype == X.x.dtype
    assert max(map(digits, feature.grid)) <= 2


@pytest.mark.parametrize("rows", [300, 2_000, 10_000])
def test_the_ends(rows):
    values = np.sort(np.random.default_rng(0).lognormal(3, 1, rows))
    grid = np.array(planned(column(values)).grid)
    assert values[4] <= grid[0]
    assert grid[-1] <= values[-5]
    assert grid[0] <= values[19]
    assert values[-20] <= grid[-1]
    if rows == 10_000:
        assert np.count_nonzero(grid > values[-100]) >= 3


def test_a_danger_above_the_99th_percentile_is_on_the_curve():
    X = column(np.random.default_rng(0).normal(size=6_000))
    result = explain_log_odds(lambda rows: 3.0 * (rows.x > 2.55), X, pdp_rows=50)
    assert (X.x > 2.55).mean() < 0.007
    assert max(output(result, "x")["pseudo_odds"]) == pytest.approx(np.exp(3))


def test_a_column_of_few_values_keeps_each_that_enough_rows_share():
    values = np.repeat([0, 1, 2, 17, 1_717], [5_000, 4_000, 990, 5, 1])
    assert planned(column(values)).grid == [0, 1, 2, 17]


@pytest.mark.parametrize(
    ("values", "grid"),
    [
        ([0] * 99 + [1], [0, 1]),
        ([0] * 99 + [1_717], [0, 1_000]),
        ([5_000] * 98 + [1_717] * 2, [2_000, 5_000]),
        ([0] * 94 + [311, 427, 583, 649, 771, 893], [0, 400]),
        ([np.nan] * 99 + [1_717], [1_000]),
    ],
)
def test_a_column_that_would_have_one_value_gets_a_round_second(values, grid):
    feature = planned(column(values))
    assert feature.grid == grid
    assert feature.reference == 0


@pytest.mark.parametrize("stray", [9_999, -4_321, 10**12])
def test_a_stray_extreme_does_not_move_importance(stray):
    X = numbers(300).assign(kids=np.arange(300) % 4)
    model = LogisticRegression().fit(X, coin_flips(X.a + 0.1 * X.kids))
    clean = explain(model, X)
    strayed = explain(model, X.assign(kids=[stray, *X.kids[1:]]))
    assert strayed["kids"].to_dict()["grid"] == [0, 1, 2, 3]
    assert row(strayed, "kids").importance == pytest.approx(row(clean, "kids").importance, rel=0.02)


def test_points_that_narrow_a_step_are_round_and_run_out():
    X = column(np.random.default_rng(0).uniform(0, 100, 2_000)).assign(square=lambda X: X.x**2)
    feature = before = planned(X, grid_points=5)
    for _ in range(10):
        above = feature.axis.searchsorted(45.7)
        new = feature.candidates(*feature.axis[above - 1 : above + 1], 7)
        feature = feature.with_points(new)
    assert not len(new)
    assert feature.axis[above] - feature.axis[above - 1] < 0.5
    assert max(map(digits, feature.grid)) <= 4
    assert feature.values.x[: feature.points].tolist() == feature.grid
    assert feature.values.square.to_numpy() == pytest.approx(feature.values.x**2)
    assert headline(feature) == headline(before)
    assert feature.label(feature.reference) == before.label(before.reference)


def test_the_published_recipe_keeps_the_real_values():
    X = column(np.random.default_rng(0).normal(size=60))
    rounded, exact = (
        output(explain_log_odds(lambda r: r.x**2, X, recipe="published", min_rows=least), "x")
        for least in (5, 1)
    )
    assert rounded["published"] == exact["published"]


def test_distinct_whole_numbers_are_explained_and_only_some_look_like_identifiers():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "sum_insured": random.choice(np.arange(50_000, 900_000), 300, replace=False),
            "row": random.permutation(300),
            "account": random.integers(10**9, 10**10, 300),
            "patient_id": random.permutation(np.arange(300) // 3 * 17),
        }
    )
    selection = select(X)
    assert [feature.name for feature in selection.features] == list(X)
    assert selection.identifiers == ["row", "account", "patient_id"]


def test_numbers_that_the_model_takes_for_levels_are_levels():
    feature = planned(column([10, 20, 30] * 20 + [1_717]), levels={"x"})
    assert (feature.kind, feature.grid) == ("categorical", [10, 20, 30])


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("2024-03-{day:02} 10:{n:02}:00", "timestamps"),
        ("{day}/{day}/19{n:02}", "timestamps"),
        ("customer rang about order {n}", "free text"),
        ("{n}.25", "numbers as text"),
        ("AB-{n:04}", "identifier"),
        ("Smith{n}, Mr. John Henry", "identifier"),
    ],
)
@pytest.mark.parametrize("repeats", [1, 3])
def test_text_of_many_values_is_skipped_as_what_it_is(form, words, repeats):
    texts = [form.format(n=n, day=n % 12 + 1) for n in range(60)] * repeats
    selection = select(column(texts).assign(other=np.arange(len(texts)) % 7))
    assert words in reasons(selection)["x"]
    assert selection.identifiers == ["x"] * (words == "identifier")
