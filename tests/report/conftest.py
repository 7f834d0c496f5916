"""One real result of each kind, shared by the tests of everything that draws."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_wine
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder, StandardScaler
from xgboost import XGBRegressor

from mlflow_pseudo_odds import explain


@pytest.fixture(scope="session")
def loans():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "income": random.lognormal(4, 1, 900).round(),
            "age": random.integers(20, 70, 900).astype(float),
            "job": random.choice(["clerk", "manager", "sales"], 900),
            "owner": random.integers(0, 2, 900),
        }
    )
    X.loc[:99, "income"] = np.nan
    risk = (
        (4 - np.log(X.income)).fillna(2) + (X.job == "sales") + (X.owner - 0.5) * (X.age - 45) / 5
    )
    y = pd.Series(np.where(random.logistic(size=900) < risk, "bad", "good"), name="status")
    return X, y


def boosted(X, y, trees):
    encoder = make_column_transformer((OrdinalEncoder(), ["job"]), remainder="passthrough")
    booster = HistGradientBoostingClassifier(max_iter=trees, max_depth=3, learning_rate=0.3)
    return make_pipeline(encoder, booster).fit(X, y)


def explained(model, X, y=None, **options):
    with warnings.catch_warnings(action="ignore"):
        return explain(model, X, y, **{"engine": "model", "pdp_rows": 200} | options).result


@pytest.fixture(scope="session")
def binary(loans):
    pairs = [("age", "owner"), ("age", "income")]
    return explained(boosted(*loans, 15), *loans, pos_label="bad", pairs=pairs, grid_points=20)


@pytest.fixture(scope="session")
def reviewed(loans):
    options = {
        "baseline": boosted(*loans, 3),
        "policy": {"features": {"income": {"monotone": "increasing"}}},
        "by": "owner",
        "recipe": "published",
    }
    return explained(boosted(*loans, 15), *loans, pos_label="bad", grid_points=20, **options)


@pytest.fixture(scope="session")
def multiclass():
    X, y = load_wine(return_X_y=True, as_frame=True)
    X = X[["alcohol", "hue", "proline"]]
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
    return explained(model, X, y, grid_points=10)


@pytest.fixture(scope="session")
def regression():
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    X = X[["bmi", "sex", "bp"]]
    return explained(LinearRegression().fit(X, y), X, y, grid_points=10, pairs=[("bmi", "bp")])


@pytest.fixture(scope="session")
def labels_only(loans):
    return explained(lambda rows: np.where(rows.age > 50, "old", "young"), loans[0], grid_points=10)


@pytest.fixture(scope="session")
def awkward():
    random = np.random.default_rng(1)
    X = pd.DataFrame(
        {
            "<script>alert(1)</script>": random.choice(["<script>alert(1)</script>", "$x^$"], 600),
            "a | b --> [c](http://d.example)\x1b[31m\n# e": random.normal(size=600),
            "年収": random.lognormal(3, 2, 600),
            "opened": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(0, 1500, 600), "D"),
            "only one": np.where(random.random(600) < 0.3, np.nan, 1.0),
            "mostly zero": np.where(random.random(600) < 0.95, 0, random.lognormal(7, 1, 600)),
            "a very long name " * 8: random.choice([f"level {n:02} " * 9 for n in range(50)], 600),
        }
    )

    X["coded"] = random.choice([1, 2, 3, 4, 998, 999, np.nan], 600)

    def log_odds(rows):
        terms = [
            rows.iloc[:, 0] == "$x^$",
            2 * rows.iloc[:, 1],
            np.log(rows["年収"]) / 4,
            (rows.opened - pd.Timestamp("2022-01-01")).dt.days / 900,
            rows["only one"].isna(),
            rows["mostly zero"] > 500,
            rows.coded.fillna(0) % 3 / 2,
            rows.iloc[:, 6].str[6:8].astype(int) / 40,
        ]
        return sum(term.to_numpy(float) for term in terms) - 2

    return explained(log_odds, X, output_scale="log_odds", ice_lines=0)


@pytest.fixture(scope="session")
def known():
    """A wave, a step at 50 with the code 999, levels and a feature that the model has backwards."""
    random = np.random.default_rng(2)
    X = pd.DataFrame(
        {
            "wave": random.uniform(0, 6, 3000),
            "days": np.where(random.random(3000) < 0.2, 999, random.integers(0, 100, 3000)),
            "plan": random.choice(["basic", "missing", "plus", None], 3000),
            "wrong": random.normal(size=3000),
            "region": random.choice(list("abcdefghijkl"), 3000),
        }
    )

    def log_odds(rows):
        jump = np.where(rows.days == 999, -1, 2.5 * (rows.days >= 50))
        spread = np.where(rows.region == "k", 2.0, np.where(rows.region == "l", 0.0, 1.0))
        level = 0.5 * (rows.plan == "plus") - 0.7 * rows.plan.isna()
        return np.asarray(np.sin(rows.wave) * spread + jump + level - 0.6 * rows.wrong - 1)

    y = pd.Series(random.logistic(size=3000) < log_odds(X) + 1.2 * X.wrong, name="left") * 1
    options = {"by": "region", "pairs": 0, "pdp_rows": 600, "grid_points": 25, "held_out": True}
    return explained(log_odds, X, y, output_scale="log_odds", **options)


@pytest.fixture(scope="session")
def claims():
    random = np.random.default_rng(3)
    X = pd.DataFrame({"power": random.uniform(0, 3, 500), "urban": random.integers(0, 2, 500)})
    return X, pd.Series(random.poisson(np.exp(0.5 * X.power - X.urban)), name="claims")


@pytest.fixture(scope="session")
def rates(claims):
    return explained(PoissonRegressor(alpha=0).fit(*claims), *claims, grid_points=10)


@pytest.fixture(scope="session")
def hazards(claims):
    X, y = claims
    time = (1 / (1 + y)).rename("time")
    model = XGBRegressor(objective="survival:cox", n_estimators=5, max_depth=2).fit(X, time)
    return explained(model, X, time, grid_points=10, pairs=0)


@pytest.fixture(
    params=[
        "binary",
        "reviewed",
        "multiclass",
        "regression",
        "labels_only",
        "awkward",
        "known",
        "rates",
    ]
)
def any_result(request):
    return request.getfixturevalue(request.param)
