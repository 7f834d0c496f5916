"""Each documented threshold, from just either side of it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from support import coin_flips, explain_log_odds, numbers, output, row

from mlflow_pseudo_odds import explain

LINE = pd.DataFrame({"x": np.arange(1000) % 41})


def through(corners):
    """The figures of a curve through {x: log-odds}."""
    return output(
        explain_log_odds(
            lambda rows: np.interp(rows.x, list(corners), list(corners.values())), LINE
        ),
        "x",
    )


def corners(figures):
    return [box["right"] for box in figures["rectangles"]]


@pytest.mark.parametrize(("near", "ratio"), [(10, np.e), (9, np.exp(9 / 50))])
def test_a_window_widens_until_it_holds_a_tenth_of_the_rows(near, ratio):
    X = pd.DataFrame(
        {
            "x": [0] * 4 + [1] * (near - 4) + [2] * (50 - near) + [3] * 50,
            "b": [1] * near + [0] * (100 - near),
        }
    )
    odds = output(explain_log_odds(lambda rows: 1.0 * rows.x * rows.b, X, min_rows=1), "x")[
        "pseudo_odds"
    ]
    assert odds[1] / odds[0] == pytest.approx(ratio)


def test_a_cut_stays_if_it_moves_the_line_by_a_twentieth_of_the_range():
    assert corners(through({0: 0, 20: 1.11, 40: 2})) == [20, 40]
    assert corners(through({0: 0, 20: 1.09, 40: 2})) == [40]


def test_the_highest_point_stays_a_cut_however_little_it_moves_the_line():
    assert corners(through({0: 0, 10: 2, 25: 2.01, 40: 2})) == [10, 25, 40]


def test_a_rectangle_is_fast_at_three_times_the_average_slope():
    assert [through({0: 0, width: 2, 40: 2})["rectangles"][0]["fast"] for width in (13, 14)] == [
        True,
        False,
    ]


def test_a_turn_needs_arms_of_one_and_a_half_and_rows_on_each_side():
    def peaks(at, height):
        return "peak" in through({0: 0, at: np.log(height), 40: 0})["story"][0]

    assert [peaks(20, 1.51), peaks(20, 1.49), peaks(2, 9), peaks(1, 9)] == [
        True,
        False,
        True,
        False,
    ]


def test_a_bump_below_the_highest_point_is_no_peak_and_a_plateau_is_told_whole():
    assert "peak" not in " ".join(through({0: 3, 10: 0.1, 20: 1.5, 40: 0})["story"])
    assert "peak at x 10 to 30" in through({0: 0, 10: 2, 30: 2, 40: 0})["story"][0]


def test_missing_may_hold_the_highest_odds_and_counts_in_the_explained_share():
    result = explain_log_odds(lambda rows: rows.x.fillna(90) / 10, LINE.where(LINE.x > 3))
    figures = output(result, "x")
    assert (figures["odds_max"], figures["odds_max_at"]) == (
        figures["missing"]["pseudo_odds"],
        None,
    )
    assert row(result, "x").odds_max_at == "(missing)"
    assert result.to_dict()["explained_share"] == pytest.approx(1)


@pytest.mark.parametrize(("falling", "flags"), [(25, ["both_ways"]), (24, [])])
def test_rows_move_both_ways_from_a_quarter_on_each_side(falling, flags):
    X = pd.DataFrame({"a": [0, 1] * 50, "sign": [-1] * falling + [1] * (100 - falling)})
    assert (
        output(explain_log_odds(lambda rows: 0.7 * rows.a * rows["sign"], X), "a")["flags"] == flags
    )


@pytest.mark.parametrize(
    ("near", "overall", "flagged"),
    [(1, 1.42, True), (1, 1.39, False), (0.06, -0.06, True), (0.04, -0.06, False)],
)
def test_views_differ_by_one_and_a_half_or_in_sign(near, overall, flagged):
    """The quartiles are 1 and 2, and the rows at 0 and 3 are too far to measure that step."""
    x = np.repeat([0, 1, 2, 3], [20, 30, 30, 20])
    X = pd.DataFrame(
        {"x": x, "slope": np.where(np.isin(x, [1, 2]), near, (overall - 0.6 * near) / 0.4)}
    )
    figures = output(explain_log_odds(lambda rows: rows.x * rows.slope, X), "x")
    assert (figures["odds_ratio"], figures["all_rows_odds_ratio"]) == pytest.approx(
        np.exp([near, overall])
    )
    assert ("views_differ" in figures["flags"]) == flagged


@pytest.mark.parametrize(("noise", "flagged"), [(0.35, True), (0.7, False)])
def test_a_feature_is_determined_where_others_account_for_four_fifths(noise, flagged):
    X = numbers(1000, 2).assign(b=lambda frame: frame.a + noise * frame.b)
    assert (
        explain_log_odds(lambda rows: rows.a, X)["b"].to_dict()["dependence"] is not None
    ) == flagged


def test_levels_that_a_numeric_code_determines_are_flagged():
    code = np.random.default_rng(0).integers(0, 12, 600)
    X = pd.DataFrame({"years": code, "degree": np.array(list("abcdefghijkl"))[code]})
    assert (
        explain_log_odds(lambda rows: rows.years / 5, X, derived={})["degree"].to_dict()[
            "dependence"
        ]["partner"]
        == "years"
    )


def test_a_level_is_named_from_min_rows():
    X = pd.DataFrame({"level": ["a"] * 90 + ["five"] * 5 + ["four"] * 4, "n": range(99)})
    result = explain_log_odds(lambda rows: rows.n / 50, X)
    assert result["level"].to_dict()["grid"] == ["a", "five"]


def test_a_tied_value_is_compared_with_its_fuller_side_by_rows_not_by_values():
    X = pd.DataFrame({"x": [1] * 10 + [5] * 85 + [6, 7, 8, 9, 10]})
    assert tuple(
        row(explain_log_odds(lambda rows: rows.x / 9, X), "x")[["from_value", "to_value"]]
    ) == (1, 5)


def test_a_few_voters_are_clipped_at_one_percent():
    X = numbers()
    assert (
        explain(RandomForestClassifier(5).fit(X, X.a > 0), X).to_dict()["provenance"]["clip"]
        == 0.01
    )


def test_the_first_class_of_a_single_probability_column_is_its_complement():
    X = numbers()
    y = coin_flips(X.a)
    first, second = (
        output(explain(lambda rows: 1 / (1 + np.exp(-rows.a)), X, y, pos_label=label), "a")
        for label in (0, 1)
    )
    assert first["pseudo_odds"] == pytest.approx(1 / np.array(second["pseudo_odds"]))
    assert first["pdp"] == pytest.approx(1 - np.array(second["pdp"]))
    assert [each["observed"] for each in first["observed"]] == pytest.approx(
        [1 - each["observed"] for each in second["observed"]]
    )


def test_a_pair_s_table_is_of_its_own_class():
    X = numbers(200)
    model = LogisticRegression().fit(X, np.select([X.c < -0.5, X.a + X.b > 0], ["z", "y"], "x"))
    (pair,) = explain(model, X, pairs=[("a", "b")]).to_dict()["pairs"]
    column = "xyz".index(pair["target_class"])
    corner = model.predict_proba(X.assign(a=pair["grids"][0][0], b=pair["grids"][1][0]))[:, column]
    assert column > 0
    assert pair["pdp"][0][0] == pytest.approx(corner.mean())


def test_friedmans_h_respects_weights_and_cells_need_min_rows():
    X = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    weights = [20, 10, 30, 4]

    def pair(data, **options):
        return explain_log_odds(
            lambda r: r.a + 2.0 * r.a * r.b, data, pairs=[("a", "b")], **options
        ).to_dict()["pairs"][0]

    repeated = pair(X.loc[X.index.repeat(weights)])
    assert pair(X, sample_weights=weights)["h"] == pytest.approx(repeated["h"])
    assert repeated["supported"] == [[True, True], [True, False]]


def test_weights_of_a_tenth_are_no_weights_and_rows_are_still_counted_as_rows():
    X = numbers(200).assign(a=lambda frame: frame.a.mask(frame.index < 40))
    plain, tenths = (
        explain_log_odds(lambda r: r.a.fillna(3), X, sample_weights=w) for w in (None, [0.1] * 200)
    )
    assert row(tenths, "a").odds_ratio == pytest.approx(row(plain, "a").odds_ratio)
    assert "missing (40 rows)" in row(tenths, "a").story


def test_a_cliff_is_a_finding_and_a_straight_line_keeps_its_headline():
    X = np.exp(numbers(1000, 1) * 2)
    assert [
        each["kind"] for each in explain_log_odds(lambda rows: 3.0 * (rows.a > 20), X).findings
    ] == ["step"]
    assert output(explain_log_odds(lambda rows: rows.a / 9, X), "a")["story"][0].startswith(
        "With a "
    )


def test_a_flat_story_says_how_many_rows_its_levels_leave_out():
    X = pd.DataFrame({"z": np.repeat(list("abcd"), [40, 30, 20, 10])})
    story = output(explain_log_odds(lambda rows: 4.0 * (rows.z == "d"), X, grid_points=3), "z")[
        "story"
    ]
    assert story == [
        "Among the levels shown, z hardly moves the model's odds of class 1.",
        "Levels that are not shown hold 10% of the rows.",
    ]
