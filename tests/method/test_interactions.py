"""What the average hides."""

import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import partial_dependence
from support import coin_flips, explain_log_odds, numbers, output
from xgboost import XGBClassifier, XGBRegressor

from mlflow_pseudo_odds import PseudoOddsError, explain


def goldstein(rows):
    return 0.2 * rows.x1 - 5 * rows.x2 + 10 * rows.x2 * (rows.x3 >= 0)


def kinds(result):
    return {(finding["kind"], finding["feature"]) for finding in result.findings}


@pytest.mark.parametrize("form", ["regression", "log-odds", "trees"])
def test_an_effect_that_averages_to_nothing_is_flagged_and_its_switch_named(form):
    X = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (3000, 3)), columns=["x1", "x2", "x3"])
    if form == "trees":
        result = explain(XGBRegressor(n_estimators=60).fit(X, goldstein(X)), X)
    else:
        result = explain(goldstein, X, output_scale="value" if form == "regression" else "log_odds")
    pair = result.to_dict()["pairs"][0]
    assert "both_ways" in output(result, "x2")["flags"]
    assert ("both_ways", "x2") in kinds(result)
    assert list(result)[-1] == "x1"
    assert pair["features"] == ("x2", "x3")
    assert "raises" in pair["story"].partition("where x3 is 0 or more")[0]
    assert "lowers" in pair["story"].partition("where x3 is 0 or more")[2]
    assert pair["h"] > 0.9
    assert result.to_dict()["explained_share"] < 0.1


def test_the_two_way_pdp_equals_scikit_learns():
    X = numbers(300)
    model = XGBClassifier(n_estimators=20).fit(X, coin_flips(2 * X.a * X.b))
    for engine in ("fast", "model"):
        (pair,) = explain(model, X, pairs=[("a", "b")], engine=engine).to_dict()["pairs"]
        grids = dict(zip("ab", pair["grids"], strict=True))
        expected = partial_dependence(model, X, ["a", "b"], custom_values=grids, method="brute")
        np.testing.assert_allclose(pair["pdp"], expected["average"][0], atol=1e-6)


def test_two_way_odds_are_relative_to_both_references_and_empty_corners_are_masked():
    X = numbers(2000).assign(b=lambda frame: frame.a + 0.3 * frame.b)
    result = explain_log_odds(lambda rows: rows.a * rows.b, X, pairs=[("a", "b")])
    (pair,) = result.to_dict()["pairs"]
    origin = result["a"].to_dict()["reference"] * result["b"].to_dict()["reference"]
    np.testing.assert_allclose(
        np.log(pair["pseudo_odds"]), np.outer(*pair["grids"]) - origin, atol=1e-9
    )
    assert (pair["supported"][0][0], pair["supported"][0][-1]) == (True, False)


def test_the_strongest_pairs_come_first_and_additive_features_are_in_none():
    X = numbers(2000, 6).assign(f=lambda frame: np.where(frame.f > 0.5, "high", "low"))
    result = explain_log_odds(
        lambda r: 0.5 * r.a * r.b + 3 * r.c * (r.f == "high") + r.d**2 + r.e, X
    )
    first, second = result.to_dict()["pairs"]
    assert (first["features"], set(second["features"])) == (("c", "f"), {"a", "b"})
    assert "where f is high" in first["story"]


def test_a_named_pair_without_an_interaction_says_so():
    (pair,) = explain_log_odds(lambda r: r.a + r.b, numbers(), pairs=[("a", "b")]).to_dict()[
        "pairs"
    ]
    assert pair["h"] < 1e-9
    assert "act apart" in pair["story"]


def test_groups_get_their_own_curves_from_a_column_that_the_model_need_not_take():
    X = numbers(1000).assign(b=lambda frame: (frame.b > 0) * 1)
    model = XGBClassifier(n_estimators=30, max_depth=2).fit(X, coin_flips(X.a * (3 * X.b - 1)))
    result = explain(model, X.assign(sex=X.b.map({0: "f", 1: "m"})), by="sex")
    female, male = output(result, "a")["groups"]
    assert "sex" not in list(result)
    assert (female["rows"], male["rows"]) == ((X.b == 0).sum(), X.b.sum())
    assert female["odds_ratio"] < 0.5
    assert male["odds_ratio"] > 4
    assert ("groups_differ", "a") in kinds(result)


def test_groups_that_agree_are_no_finding_and_tiny_ones_are_not_named():
    X = numbers(500).assign(site=["north"] * 250 + ["south"] * 247 + ["tiny"] * 3)
    result = explain_log_odds(lambda rows: rows.a, X, by="site")
    assert [group["group"] for group in output(result, "a")["groups"]] == ["north", "south"]
    assert result.findings == []
    with pytest.raises(PseudoOddsError, match="over 20 groups"):
        explain_log_odds(lambda rows: rows.a, X.assign(site=np.arange(500) % 50), by="site")


def test_a_feature_that_another_determines_is_flagged_with_its_partner():
    X = (
        numbers(1000)
        .rename(columns={"a": "age"})
        .assign(service=lambda frame: frame.age + 0.3 * frame.b)
        .drop(columns="b")
    )
    result = explain_log_odds(lambda rows: rows.age + rows.service + rows.c, X)
    assert result["service"].to_dict()["dependence"]["partner"] == "age"
    assert output(result, "service")["flags"] == ["extrapolates"]
    assert output(result, "c")["flags"] == []


def test_views_differ_where_the_rows_near_the_values_move_otherwise_than_all_rows():
    X = numbers(2000).assign(b=lambda frame: frame.a + 0.5 * frame.b)
    result = explain_log_odds(lambda rows: rows.a * (rows.b**2 - 0.8), X)
    assert "views_differ" in output(result, "a")["flags"]
    assert not any("probability" in sentence for sentence in output(result, "a")["story"])


def test_a_miscalibrated_stretch_is_a_finding():
    X = numbers(4000)
    assert ("miscalibrated", "a") in kinds(
        explain_log_odds(lambda r: r.b, X, coin_flips(X.b + 3 * (X.a > 1)))
    )
    assert explain_log_odds(lambda r: r.b + r.a, X, coin_flips(X.b + X.a)).findings == []
