"""Both sides of every split, in the raw column's own values."""

import numpy as np
import pandas as pd
import pytest
from agreement import sides
from lightgbm import LGBMRegressor
from sklearn import ensemble, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"size": RANDOM.lognormal(size=300), "count": RANDOM.integers(1, 900, 300)})
Y = np.sin(3 * np.log(X["size"])) + np.cos(X["count"] / 100)
EVERYWHERE = dict.fromkeys(X, (None, None))

STEPS = {
    "none": lambda: "passthrough",
    "scaled": lambda: make_pipeline(SimpleImputer(), preprocessing.StandardScaler()),
    "log": lambda: preprocessing.FunctionTransformer(np.log),
    "power": preprocessing.PowerTransformer,
    "bins": lambda: preprocessing.KBinsDiscretizer(9, strategy="uniform", encode="onehot-dense"),
}
MODELS = {
    "xgboost": lambda: XGBRegressor(n_estimators=4, max_depth=3),
    "voting": lambda: ensemble.VotingRegressor(
        [
            ("a", LGBMRegressor(n_estimators=3, verbose=-1)),
            ("b", ensemble.RandomForestRegressor(2, max_depth=3, random_state=0)),
        ]
    ),
}


@pytest.mark.parametrize("final", MODELS)
@pytest.mark.parametrize("step", STEPS)
def test_the_model_changes_only_between_the_sides(step, final):
    model = make_pipeline(STEPS[step](), MODELS[final]()).fit(X, Y)
    for name, found in sides(model, X, EVERYWHERE).items():
        before, after = found.before.to_numpy(), found.after.to_numpy()
        assert before.dtype == X[name].dtype
        assert (after == (before + 1 if name == "count" else np.nextafter(before, np.inf))).all()
        dense = np.linspace(X[name].min(), X[name].max(), 500).astype(before.dtype)
        values = np.concatenate([before, after, dense])
        rows = X.iloc[np.repeat(range(12), len(values))].assign(**{name: np.tile(values, 12)})
        scores = pd.DataFrame(model.predict(rows).reshape(12, -1).T)
        assert scores.groupby(np.searchsorted(before, values)).nunique().max().max() == 1
        assert scores.nunique().max() > 1


def test_each_threshold_of_a_tree_is_found_once_and_a_range_leaves_others_out():
    model = DecisionTreeRegressor(max_depth=4).fit(X, Y)
    thresholds = np.unique(model.tree_.threshold[model.tree_.feature == 0])
    np.testing.assert_allclose(sides(model, X, EVERYWHERE)["size"].before, thresholds, rtol=1e-6)
    inside = thresholds[(thresholds > 0.5) & (thresholds < 2)]
    np.testing.assert_allclose(sides(model, X, {"size": (0.5, 2)})["size"].after, inside, rtol=1e-6)


def test_splits_beyond_the_rows_are_found():
    model = make_pipeline(STEPS["log"](), MODELS["xgboost"]()).fit(X, Y)
    narrow = X[X["size"].between(0.9, 1.1)]
    expected = sides(model, X, EVERYWHERE)["size"].after
    pd.testing.assert_series_equal(sides(model, narrow, EVERYWHERE)["size"].after, expected)


def test_dates():
    table = X.assign(count=pd.Timestamp("2020-01-01") + pd.to_timedelta(X["count"], "D"))
    steps = make_column_transformer((preprocessing.StandardScaler(), ["count"]))
    model = make_pipeline(steps, DecisionTreeRegressor(max_depth=1)).fit(table, X["count"] > 400)
    (after,) = sides(model, table, {"count": (None, None)})["count"].after
    assert abs(after - pd.Timestamp("2020-01-01") - pd.Timedelta(400, "D")) < pd.Timedelta(9, "D")


@pytest.mark.parametrize(
    "model",
    [
        Ridge(),
        make_pipeline(PCA(2), DecisionTreeRegressor()),
        make_pipeline(preprocessing.FunctionTransformer(np.sin), DecisionTreeRegressor()),
        make_pipeline(preprocessing.SplineTransformer(), DecisionTreeRegressor()),
        ensemble.VotingRegressor([("a", Ridge()), ("b", DecisionTreeRegressor())]),
    ],
    ids=["linear", "mixing", "waves", "splines", "partly linear"],
)
def test_nothing_is_claimed_where_the_model_may_change_anywhere(model):
    assert sides(model.fit(X, Y), X, EVERYWHERE) == dict.fromkeys(X)


def test_an_unknown_branch_costs_only_its_own_columns():
    steps = make_column_transformer((PCA(1), ["size"]), remainder="passthrough")
    found = sides(make_pipeline(steps, MODELS["xgboost"]()).fit(X, Y), X, EVERYWHERE)
    assert found["size"] is None
    assert len(found["count"].after)


def test_nothing_is_claimed_where_a_sparse_matrix_makes_zero_missing():
    step = preprocessing.OneHotEncoder(handle_unknown="ignore")
    steps = make_column_transformer((step, ["count"]), remainder="passthrough")
    assert sides(make_pipeline(steps, MODELS["xgboost"]()).fit(X, Y), X, EVERYWHERE)["size"] is None


def test_a_column_with_too_many_splits_is_given_up(monkeypatch):
    monkeypatch.setattr("mlflow_pseudo_odds.engines.splits.MOST_SPLITS", 20)
    assert sides(DecisionTreeRegressor().fit(X, Y), X, EVERYWHERE) == dict.fromkeys(X)
