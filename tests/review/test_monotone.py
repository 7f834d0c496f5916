"""`monotone` holds at every value and in every row, or the verdict says where it does not."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import coin_flips, numbers
from xgboost import XGBClassifier

from mlflow_pseudo_odds import PseudoOddsError, explain

RISING = {"monotone": "increasing"}


def verdict(model, data, rules, **options):
    """On the data's first column. A function gives log-odds."""
    if not hasattr(model, "fit"):
        options["output_scale"] = "log_odds"
    policy = {"features": {data.columns[0]: rules}}
    return explain(model, data, policy=policy, pairs=0, **options).to_dict()["policy"]


def random_trees(seed):
    """A model, its rows, its log-odds, and its thresholds on the first column."""
    random = np.random.default_rng(seed)
    X = numbers(300, seed=seed).astype("float32")
    if seed % 3 == 0:
        X["a"] = (10 * X.a).round().astype(int)
    y = coin_flips(3 * X.a / X.a.std() + X.b * X.c, seed)
    settings = {"n_estimators": int(random.integers(1, 9)), "max_depth": int(random.integers(1, 4))}
    if seed % 2:
        model = GradientBoostingClassifier(**settings, learning_rate=0.3, random_state=0).fit(X, y)
        trees = [each.tree_ for each in model.estimators_[:, 0]]
        cuts = np.concatenate([tree.threshold[tree.feature == 0] for tree in trees])
    else:
        X.loc[::17, "b"] = np.nan
        model = XGBClassifier(**settings, min_child_weight=0).fit(X, y)
        cuts = model.get_booster().trees_to_dataframe().query("Feature == 'a'").Split
    return model, X, np.asarray(cuts, "float32")


def reversals_by_brute_force(model, X, cuts):
    around = [np.nextafter(cuts, -np.inf), cuts, np.nextafter(cuts, np.inf)]
    if X.a.dtype.kind == "i":
        around = [np.floor(cuts) + step for step in (-1, 0, 1)]
    values = np.unique(around)
    changed = X.loc[X.index.repeat(len(values))].assign(a=np.tile(values, len(X)))
    curves = logit(model.predict_proba(changed)[:, 1].astype(float)).reshape(len(X), -1)
    return (np.maximum.accumulate(curves, axis=1) - curves).max(axis=1)


def test_random_trees_agree_with_brute_force_at_every_threshold():
    passes = []
    for seed in range(24):
        model, X, cuts = random_trees(seed)
        rows = X.iloc[:120]  # fewer than it was trained on, so some splits lie beyond them
        worst = reversals_by_brute_force(model, rows, cuts)
        rules = RISING | {"tolerance": 0, "max_row_share": 0}
        found = verdict(model, rows, rules, grid_points=5, pdp_rows=10)
        assert "both sides of every split" in found["coverage"]
        assert found["passed"] == (worst.max() < 1e-5), seed
        if not found["passed"]:
            shares = [each["size"] for each in found["breaches"] if each["rule"] == "max_row_share"]
            assert shares == pytest.approx([np.mean(worst > 1e-5)]), seed
            (breach,) = verdict(model, rows, RISING | {"tolerance": 0})["breaches"]
            assert breach["size"] >= np.exp(worst.max()) * (1 - 1e-4), seed
        passes.append(found["passed"])
    assert 5 <= sum(passes) <= 19


@pytest.mark.parametrize("engine", ["fast", "model"])
@pytest.mark.parametrize(
    "model",
    [
        XGBClassifier(n_estimators=30, monotone_constraints=(1, 0, 0)),
        HistGradientBoostingClassifier(max_iter=15, monotonic_cst=[1, 0, 0]),
        make_pipeline(
            StandardScaler(), XGBClassifier(n_estimators=30, monotone_constraints=(1, 0, 0))
        ),
    ],
    ids=["xgboost", "histogram", "pipeline"],
)
def test_a_constrained_booster_passes_at_zero_tolerance(model, engine):
    X = numbers(400)
    y = coin_flips(X.a + np.sin(4 * X.a) + X.a * X.b)
    X.loc[::9, "a"] = np.nan
    found = verdict(model.fit(X, y), X, RISING | {"tolerance": 0}, engine=engine)
    assert found["passed"]
    assert "a (not at missing)" in found["coverage"]
    assert "in each row, on both sides of every split" in found["coverage"]


def test_exactness_is_claimed_only_where_every_split_was_tried(monkeypatch):
    X = numbers(200).assign(a2=lambda rows: rows.a**2)
    model = XGBClassifier(n_estimators=5).fit(X, coin_flips(X.a))
    assert "exact" in verdict(model, X, RISING, derived={})["coverage"]
    assert "exact" not in verdict(model, X, RISING)["coverage"]  # the square has splits too
    monkeypatch.setattr("mlflow_pseudo_odds.engines.splits.MOST_SPLITS", 1)
    assert "exact" not in verdict(model, X, RISING, derived={})["coverage"]


def test_a_dip_between_grid_points_is_found_and_no_single_row_s_value_named():
    X = numbers(900)
    dip = np.sort(X.a)[456]
    found = verdict(lambda rows: rows.a - np.log(3) * (rows.a == dip), X, RISING, grid_points=4)
    (breach,) = found["breaches"]
    assert breach["size"] == pytest.approx(3, rel=0.02)
    assert f"{dip:.3g}" not in breach["message"]
    assert "at every value in the data" in found["coverage"]
    assert "exact" not in found["coverage"]


def test_an_infinite_value_in_the_data_is_tried_too():
    X = pd.DataFrame({"ratio": [0, 1, 2, np.inf] * 25})
    (breach,) = verdict(lambda rows: rows.ratio.replace(np.inf, 1), X, RISING)["breaches"]
    assert "from ratio 2 to its tail above 2" in breach["message"]


def test_many_values_are_thinned_and_the_verdict_says_so():
    found = verdict(lambda rows: rows.a, numbers(1500), RISING, max_rows=100)
    assert found["coverage"] == (
        "Checked on 100 of 1,500 rows: monotone for a, on average and in each row, at 1,000 of the "
        "data's values, from the least to the greatest, allowing a reversal of x1.05."
    )


def test_each_row_is_held_to_the_rule_by_default_and_not_only_the_pdp_rows():
    X = pd.DataFrame({"x": [0, 1] * 200, "odd": np.arange(400) < 100})

    def model(rows):
        return rows.x * np.where(rows.odd, np.log(0.3), 2)

    (breach,) = verdict(model, X, RISING, pdp_rows=1)["breaches"]
    assert (breach["rule"], breach["size"]) == ("monotone", pytest.approx(1 / 0.3))
    assert "100 of 400 rows" in breach["message"]
    assert verdict(model, X, RISING | {"max_row_share": 0.25})["passed"]
    assert not verdict(model, X, RISING | {"max_row_share": 0.24})["passed"]


def test_a_slow_model_is_checked_on_fewer_rows_and_the_verdict_says_so(monkeypatch):
    monkeypatch.setattr("mlflow_pseudo_odds.effects.review.MOST_SCORES", 1_000)
    X = numbers(300)
    linear = LogisticRegression().fit(X, coin_flips(X.a))
    assert "on all 300 rows" in verdict(linear, X, RISING, pdp_rows=50)["coverage"]
    slow = verdict(linear, X, RISING, pdp_rows=50, engine="model")
    assert "on 50 of 300 rows" in slow["coverage"]


def test_the_average_is_the_drawn_curve_in_any_number_of_chunks(monkeypatch):
    X = numbers(600).assign(a=lambda rows: (2 * (rows.a + rows.b)).round().clip(-4, 4))
    policy = {"features": {"a": RISING | {"max_row_share": 1}}}
    monkeypatch.setattr("mlflow_pseudo_odds.effects.accumulate.CHUNK_VALUES", 500)
    result = explain(lambda r: r.a * r.b, X, output_scale="log_odds", policy=policy).to_dict()
    drawn = next(row for row in result["features"] if row["feature"] == "a")
    odds = explain(lambda r: r.a * r.b, X, output_scale="log_odds")["a"].to_dict()["outputs"][0]
    (breach,) = result["policy"]["breaches"]
    assert breach["size"] == pytest.approx(odds["pseudo_odds"][0] / drawn["odds_min"])


@pytest.mark.parametrize("trees", [False, True])
@pytest.mark.parametrize(("ends", "passes"), [([0, 20], True), ([0, 21], False), ([21, 99], True)])
def test_between_holds_the_rule_to_a_stretch(trees, ends, passes):
    X = pd.DataFrame({"x": np.arange(400) % 40})
    model = lambda rows: -1.0 * (rows.x > 20)  # noqa: E731
    if trees:
        model = XGBClassifier(n_estimators=2).fit(X, X.x <= 20)
    found = verdict(model, X, RISING | {"between": ends})
    assert found["passed"] == passes
    assert f"x (only from {ends[0]} to {ends[1]})" in found["coverage"]
    assert passes or "from x 20 to 21" in found["breaches"][0]["message"]


@pytest.mark.parametrize(("end", "passes"), [("2024-02-01", True), ("2024-02-02", False)])
def test_between_takes_dates_on_the_column_s_clock(end, passes):
    days = pd.date_range("2024-01-01", periods=60, tz="Asia/Tokyo")
    found = verdict(
        lambda rows: -1.0 * (rows.day > days[31]),
        pd.DataFrame({"day": days.repeat(5)}),
        RISING | {"between": ["2024-01-01", end]},
    )
    assert found["passed"] == passes


@pytest.mark.parametrize("levels", [["low", "high"], ["normal", "abnormal"]])
@pytest.mark.parametrize("rules", [RISING, {"odds_ratio": {"min": 2}}])
def test_text_has_no_direction_until_it_is_given_one(levels, rules):
    X = pd.DataFrame({"risk": levels * 50})

    def passes(data, rules):
        models = (lambda r: 1.0 * (r.risk == levels[1]), lambda r: 1.0 * (r.risk == levels[0]))
        return [verdict(model, data, rules)["passed"] for model in models]

    with pytest.raises(PseudoOddsError, match="no order"):
        passes(X, rules)
    assert passes(X, rules | {"order": levels}) == [True, False]
    assert passes(X.astype(pd.CategoricalDtype(levels, ordered=True)), rules) == [True, False]


@pytest.mark.parametrize("levels", [["No", "yes"], ["false", "TRUE"], [False, True]])
def test_no_comes_before_yes_whatever_the_categories_order(levels):
    X = pd.DataFrame({"flag": pd.Categorical(levels * 50, levels[::-1])})
    assert verdict(lambda rows: 1.0 * (rows.flag == levels[1]), X, RISING)["passed"]
    assert not verdict(lambda rows: 1.0 * (rows.flag == levels[0]), X, RISING)["passed"]


@pytest.mark.parametrize("trees", [False, True])
def test_special_values_are_left_out_and_named(trees):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"days": random.permutation([*np.arange(1200) % 30, *[999] * 300])})
    model = lambda rows: np.where(rows.days == 999, -3, rows.days / 10)  # noqa: E731
    if trees:
        model = GradientBoostingClassifier(n_estimators=5).fit(X, X.days.between(15, 30))
    found = verdict(model, X, RISING)
    assert found["passed"]
    assert "days (not at 999)" in found["coverage"]
    assert not verdict(model, X, RISING, special_values={})["passed"]


def test_a_follower_moves_with_its_leader():
    X = pd.DataFrame({"age": np.arange(600) % 60 + 20.0}).assign(age2=lambda rows: rows.age**2)

    def model(rows):
        return -0.2 * rows.age + 0.002 * rows.age2

    found = verdict(model, X, {"monotone": "decreasing"})
    assert found["breaches"][0]["size"] == pytest.approx(np.exp(0.002 * 29**2))
    assert "age (age2 following)" in found["coverage"]


def test_a_formula_of_two_columns_is_recomputed_in_each_row():
    X = numbers(100).abs().assign(c=lambda rows: rows.b / rows.a)
    assert verdict(lambda rows: rows.c.clip(0, 9), X, RISING, derived={})["passed"]
    assert not verdict(lambda rows: rows.c.clip(0, 9), X, RISING, derived={"c": "b / a"})["passed"]


def test_between_includes_all_of_its_last_day():
    data = pd.DataFrame({"at": pd.date_range("2024-01-01 12:00", periods=40).repeat(5)})
    rules = RISING | {"between": ["2024-01-01", "2024-01-31"]}
    assert not verdict(lambda rows: -1.0 * (rows["at"] > "2024-01-31"), data, rules)["passed"]
    assert verdict(lambda rows: -1.0 * (rows["at"] > "2024-02-01"), data, rules)["passed"]


def test_a_code_for_missing_that_is_left_on_the_axis_is_tried():
    X = pd.DataFrame({"x": np.arange(400) % 20})
    model = XGBClassifier(n_estimators=3, missing=7, monotone_constraints=(1,))
    model.fit(X, (X.x > 14) | (X.x == 7))
    assert verdict(model, X, RISING)["passed"]
    assert not verdict(model, X, RISING, special_values={})["passed"]


def test_a_costly_trial_ends_early_only_once_it_is_breached(monkeypatch):
    monkeypatch.setattr("mlflow_pseudo_odds.effects.review.MOST_SCORES", 10)
    X = pd.DataFrame({"x": [0, 1] * 300, "z": [0, 0, 1, 1] * 150})
    policy = {"features": {"x": RISING, "z": RISING}}
    found = explain(lambda r: r.z - r.x, X, output_scale="log_odds", policy=policy).to_dict()
    assert [breach["feature"] for breach in found["policy"]["breaches"]] == ["x"]
    assert "200 of 600 rows: monotone for x" in found["policy"]["coverage"]
    assert "all 600 rows: monotone for z" in found["policy"]["coverage"]
