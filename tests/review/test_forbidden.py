"""`forbidden` is breached wherever the model's output depends on a column."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from support import coin_flips, numbers
from xgboost import XGBClassifier

from mlflow_pseudo_odds import PseudoOddsError, explain

X = numbers(400).assign(sex=np.random.default_rng(2).choice(["f", "m"], 400))
y = coin_flips(X.a + (X.sex == "m"))


def verdict(model, data=X, names=("sex",), **options):
    if not hasattr(model, "fit"):
        options.setdefault("output_scale", "log_odds")
    policy = {"forbidden": list(names)}
    return explain(model, data, policy=policy, pairs=0, **options).to_dict()["policy"]


def test_a_column_that_is_taken_but_changes_nothing_passes():
    found = verdict(lambda rows: rows.a)
    assert found["passed"]
    assert "on all 400 rows: forbidden for sex, in each row" in found["coverage"]


def test_an_effect_that_cancels_on_average_or_touches_one_row_is_found():
    assert not verdict(lambda rows: (rows.sex == "m") * np.sign(rows.a - X.a.median()))["passed"]
    found = verdict(lambda rows: 0.01 * (rows.sex == "m") * (rows.a == X.a[7]), pdp_rows=5)
    (breach,) = found["breaches"]
    assert (breach["feature"], breach["size"]) == ("sex", pytest.approx(np.exp(0.01)))
    assert "in 1 of 400 rows" in breach["message"]


def test_a_column_is_checked_though_it_is_skipped_or_not_among_the_features():
    data = X.assign(name=[f"person {row}" for row in range(400)])
    assert not verdict(lambda r: r.a + (r.name == "person 9"), data, ["name"])["passed"]
    assert not verdict(lambda r: r.a + (r.sex == "m"), features=["a"])["passed"]


def test_depending_only_on_whether_it_is_missing_counts():
    data = X.assign(b=X.b.mask(X.index == 3))
    assert not verdict(lambda rows: rows.a + rows.b.isna(), data, ["b"], max_rows=20)["passed"]


@pytest.mark.parametrize("form", ["frame", "csv", "parquet"])
def test_a_column_that_the_model_does_not_take_passes_in_any_form(form, tmp_path):
    data = X if form == "frame" else tmp_path / f"rows.{form}"
    if form != "frame":
        getattr(X, f"to_{form}")(data, index=False)
    found = verdict(LogisticRegression().fit(X[["a", "b"]], y), data)
    assert found["passed"]
    assert "does not take" in found["coverage"]


@pytest.mark.parametrize(("name", "hint"), [("Sex", "Did you mean 'sex'"), ("race", "add it")])
def test_a_name_that_is_nowhere_in_the_data_is_refused(name, hint):
    with pytest.raises(PseudoOddsError, match=hint):
        verdict(lambda rows: rows.a, names=[name])


@pytest.mark.parametrize("name", ["sex", "sex_m"])
def test_a_one_hot_group_or_one_of_its_columns(name):
    data = pd.get_dummies(X)
    assert not verdict(LogisticRegression().fit(data, y), data, [name])["passed"]
    assert verdict(lambda rows: rows.a, data, [name])["passed"]


def test_a_recoding_is_no_way_round():
    data = X.assign(is_male=(X.sex == "m") * 1)
    (breach,) = verdict(LogisticRegression().fit(data[["a", "is_male"]], y), data)["breaches"]
    assert "sex through is_male" in breach["message"]


def test_nor_is_a_follower():
    data = X.assign(b2=X.b**2)
    assert not verdict(lambda rows: rows.b2, data, ["b"])["passed"]
    assert verdict(lambda rows: rows.b, data, ["b2"])["passed"]


def test_rows_in_which_it_does_not_vary_prove_nothing_unless_the_splits_are_known():
    data = X.assign(sex=(X.sex == "m") * 1)
    men = data[data.sex == 1]
    with pytest.raises(PseudoOddsError, match="one value here"):
        verdict(LogisticRegression().fit(data, y), men)
    assert not verdict(XGBClassifier(n_estimators=5).fit(data, y), men)["passed"]


def test_nor_is_an_offset():
    with pytest.raises(PseudoOddsError, match="which is the offset"):
        verdict(lambda rows: rows.a, names=["b"], offset="b")


def test_every_class_counts():
    def shares(rows):
        move = 0.1 * (rows.sex == "m")
        return pd.DataFrame({"x": 0.2, "y": 0.4 + move, "z": 0.4 - move})

    found = verdict(shares, output_scale="probability")
    assert (found["passed"], found["target_class"]) == (False, None)
    assert not verdict(shares, output_scale="probability", pos_label="x")["passed"]


def test_a_dependence_is_found_where_probabilities_are_clipped():
    def shares(rows):
        return np.where(rows.a > 1, 1 - 1e-4 * (rows.sex == "m"), np.where(rows.a > 0, 0.9, 0))

    assert not verdict(shares, output_scale="probability")["passed"]


@pytest.mark.parametrize("made", [X.b**2, np.exp(X.b), (X.b > 0) * 1, X.b.between(0, 1) * 1])
def test_nor_are_a_number_s_square_or_bands_where_the_model_takes_only_those(made):
    data = X.assign(made=made)
    (breach,) = verdict(LogisticRegression().fit(data[["a", "made"]], y), data, ["b"])["breaches"]
    assert "b through made" in breach["message"]


def test_a_split_on_missing_is_found_though_no_row_here_is_missing():
    trained = X[["a"]].assign(age=np.where(X.sex == "m", np.nan, 1.0))
    model = HistGradientBoostingClassifier(max_iter=3).fit(trained, y)
    assert not verdict(model, trained.fillna(1.0), ["age"])["passed"]


def test_an_unrelated_input_is_not_taken_for_a_recoding():
    data = X.assign(flag=np.where(X.c > 0, 1, np.nan))
    assert verdict(lambda rows: rows.a + rows.flag.fillna(0), data, ["b"])["passed"]
