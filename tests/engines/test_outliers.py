"""Extreme values, which a fast engine must treat as the model does."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from support import assert_pdp, numbers

from mlflow_pseudo_odds import PseudoOddsError, explain
from mlflow_pseudo_odds.engines.check import link_to, precision
from mlflow_pseudo_odds.engines.interface import Unsupported


def test_a_huge_value_does_not_swamp_the_rest_of_its_row():
    X = numbers(600)
    model = LogisticRegression().fit(X, X.a + X.b > X.c)
    X.loc[::100, "a"] = 3e38  # as `nan_to_num` leaves in single precision
    result = explain(model, X)
    assert result.to_dict()["provenance"]["engine"] == "linear"
    assert_pdp(result, lambda rows: model.predict_proba(rows)[:, 1], X, atol=1e-12)


def test_one_outlier_does_not_excuse_an_engine_that_differs():
    expected = np.array([[1e30], [0.2], [0.3]])
    assert link_to(expected, expected + 1e-9, precision(expected), "linear")(0.5) == 0.5
    with pytest.raises(Unsupported, match="differed"):
        link_to(expected, expected + 0.1, precision(expected), "linear")


def test_a_row_that_a_forest_refuses_is_refused():
    X = numbers(3000)
    model = RandomForestRegressor(3, random_state=0).fit(X, X.a)
    X.loc[2500, "b"] = np.inf
    with pytest.raises(PseudoOddsError, match="infinity"):
        explain(model, X, engine="fast")
