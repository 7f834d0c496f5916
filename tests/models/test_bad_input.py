"""Bad input gets one error, which names the cause and the remedy."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from support import coin_flips, numbers

from mlflow_pseudo_odds import PseudoOddsError, explain

X = numbers(100).assign(n=np.arange(100) % 9)
MODEL = LogisticRegression().fit(X, coin_flips(X.a))
VALUE = {"output_scale": "value"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid_point": 3}, "Unknown option 'grid_point'. Did you mean 'grid_points'?"),
        ({"grid_points": 1001}, "grid_points.* 1000"),
        ({"max_rows": 0}, "max_rows"),
        ({"recipe": "article"}, "'standard' or 'published'"),
        ({"prefix": "../up"}, "prefix"),
        ({"features": ["A"]}, "Did you mean 'a'"),
        ({"categorical": ["z"]}, "Unknown feature in categorical 'z'"),
        ({"grids": {"n": [0.5]}}, "int64, cannot hold"),
        ({"grids": {"a": ["high"]}}, "cannot hold"),
        ({"references": {"n": 99}, "categorical": ["n"]}, "Unknown level of 'n'"),
        ({"one_hot": {"group": ["a", "b"]}}, "not 0/1 columns"),
        ({"pos_label": "bad"}, "Unknown pos_label 'bad'. Choose from: 0, 1"),
        ({"label_list": ["x", "y", "z"]}, "Remove label_list"),
        ({"sample_weights": [1, 2]}, "one value for each of the 100 rows"),
        ({"sample_weights": -np.ones(100)}, "0 or more"),
        ({"sample_weights": np.zeros(100)}, "weight of 0"),
        ({"y": "target"}, "Unknown target column"),
        ({"by": "sex"}, "Unknown by column"),
        ({"pairs": [("a", "z")]}, "Unknown feature in pairs"),
        ({"pairs": [("a", "a")]}, "two different"),
        ({"output_scale": "log_odds"}, "Remove output_scale"),
        ({"predict_params": {"x": 1}}, "takes no predict_params"),
    ],
)
def test_options(options, message):
    with pytest.raises(PseudoOddsError, match=message):
        explain(MODEL, X, **options)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (X[:0], "no rows"),
        (X[:1], "No feature can be explained"),
        (X.drop(columns="b"), "needs the column 'b'"),
        (X.set_axis(list("abbc"), axis=1), "repeats the column 'b'"),
        (X.a, "not Series"),
        (X.to_numpy()[:, :2], "needs the column"),
        (X.assign(a=X.a.mask(X.index == 77)), "The model failed on the data.*NaN"),
        (X.assign(a=np.where(X.a > 0, "x", "y")), "The model failed on the data"),
        ("no-such-file.csv", "no-such-file.csv"),
    ],
)
def test_data(data, message):
    with pytest.raises(PseudoOddsError, match=message):
        explain(MODEL, data)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (42, {}, "Cannot explain"),
        (LogisticRegression(), {}, "not fitted"),
        (lambda rows: 1 / (1 + np.exp(rows.a)), {}, "output_scale"),
        (lambda rows: rows.a, {"model_type": "classifier"}, "no probability.*output_scale"),
        (lambda rows: np.where(rows.a > 1, np.nan, 1.0), VALUE, "returned NaN"),
        (
            lambda rows: rows.a.where(rows.a + rows.b < X.eval("a + b").max() + 1e-9),
            VALUE,
            "returned NaN",
        ),
        (lambda rows: rows.a[1:], VALUE, "returned 99 rows for 100"),
        (lambda rows: np.random.default_rng().random(len(rows)), VALUE, "differently twice"),
        (lambda rows: rows.a - rows.a.mean(), VALUE, "depends on the others in its batch"),
        (lambda rows: rows.missing, VALUE, "The model failed on the data.*AttributeError"),
        (lambda rows: rows[["a", "b"]], {"output": "A"}, "Did you mean 'a'"),
        (lambda rows: np.full((len(rows), 101), 1 / 101), {}, "101 classes.*pos_label"),
    ],
)
def test_models(model, options, message):
    with pytest.raises(PseudoOddsError, match=message):
        explain(model, X, **options)


@pytest.mark.usefixtures("store")
def test_a_uri_that_does_not_resolve():
    with pytest.raises(PseudoOddsError, match="Cannot load the model models:/nobody/1"):
        explain("models:/nobody/1", X)


def test_too_many_features_are_refused_before_the_model_is_called():
    wide = pd.DataFrame(np.eye(3, 5001))
    with pytest.raises(PseudoOddsError, match=r"5,001 features.*Choose some with features"):
        explain(lambda rows: 1 / 0, wide)
