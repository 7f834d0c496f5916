"""A known shape is told as that shape, and as no other."""

import numpy as np
import pandas as pd
import pytest
from support import coin_flips, explain_log_odds, numbers, output
from xgboost import XGBClassifier

from mlflow_pseudo_odds import explain
from mlflow_pseudo_odds.wording import factor, number, percent, value_text

X = pd.DataFrame({"x": np.arange(6000) % 101, "other": numbers(6000).a})
WORDS = {
    "step": "one step",
    "peak": "peak",
    "U": "lowest",
    "flat": "hardly",
    "noise": "erratically",
}
SHAPES = {
    "step": lambda x: 2.0 * (x >= 60),
    "peak": lambda x: -(((x - 30) / 30) ** 2).clip(0, 2),
    "U": lambda x: ((x - 50) / 30) ** 2,
    "flat": lambda x: 0.0 * x,
    "noise": lambda x: np.random.default_rng(3).normal(0, 0.3, 101)[x],
    "line": lambda x: x / 50,
}


def shapes_told(result, feature="x"):
    story = " ".join(output(result, feature)["story"])
    return [shape for shape, word in WORDS.items() if word in story]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_shape_given_as_a_formula(shape):
    result = explain_log_odds(lambda rows: SHAPES[shape](rows.x) + rows.other, X)
    assert shapes_told(result) == ([] if shape == "line" else [shape])
    assert len(output(result, "x")["story"]) == 1 or shape not in ("flat", "noise")


@pytest.mark.parametrize("shape", ["step", "peak", "U", "line"])
def test_a_shape_that_boosted_trees_have_learnt(shape):
    y = coin_flips(SHAPES[shape](X.x) + X.other - 1)
    model = XGBClassifier(n_estimators=100, max_depth=3, learning_rate=0.1).fit(X, y)
    assert shapes_told(explain(model, X)) == ([] if shape == "line" else [shape])


@pytest.mark.parametrize("seed", range(3))
def test_noise_that_boosted_trees_have_learnt_gets_one_line(seed):
    noise = numbers(2000, 5, seed)
    result = explain(XGBClassifier().fit(noise, coin_flips(2 * noise.a)), noise)
    told = [shapes_told(result, name) for name in "bcde"]
    assert shapes_told(result, "a") == []
    assert told.count(["noise"]) >= 3
    assert all(shapes in ([], ["noise"]) for shapes in told)  # noise may also drift one way


def test_a_plain_story_gives_the_odds_the_probability_and_a_round_step():
    result = explain_log_odds(
        lambda rows: 1 - rows.x / 50, X[["x"]], pd.Series(X.x % 2, name="BAD"), held_out=False
    )
    assert output(result, "x")["story"] == [
        "With x 75 instead of 24, the model's odds of BAD = 1 are x0.36.",
        "Average predicted probability goes from 63% to 38%.",
        "Between those values the odds move x0.82 per 10 units, on average.",
    ]


def test_a_step_outside_the_quartiles_leads():
    result = explain_log_odds(lambda rows: np.log(0.29) * (rows.x >= 90), X)
    assert output(result, "x")["story"][0] == (
        "The model's odds of class 1 fall 3.4-fold in one step between x 89 and 90."
    )


def test_missing_that_drives_the_score_is_told_and_found():
    gaps = X.assign(x=X.x.where(X.index % 5 > 0))
    result = explain_log_odds(lambda rows: np.log(4) * rows.x.isna() + rows.other, gaps)
    assert (
        output(result, "x")["story"][0]
        == "With x missing (1,200 rows) instead of 50, the model's odds of class 1 are x4.0."
    )
    assert [(each["kind"], each["feature"]) for each in result.findings] == [("missing", "x")]


def test_a_dominant_feature_suggests_leakage():
    result = explain_log_odds(lambda rows: 6 * rows.a + 0.3 * rows.b + 0.2 * rows.c, numbers())
    assert [(each["kind"], each["feature"]) for each in result.findings] == [("leakage", "a")]


def test_a_figure_on_few_rows_is_flagged():
    rare = pd.DataFrame({"a": [1] * 8 + [0] * 200})
    assert output(explain_log_odds(lambda rows: rows.a * 1.0, rare), "a")["flags"] == ["few_rows"]


def test_numbers_are_rounded_as_a_person_would():
    assert [factor(ratio) for ratio in (0.0351, 0.349, 1.204, 2.72, 41.3)] == [
        "x0.035",
        "x0.35",
        "x1.20",
        "x2.7",
        "x41",
    ]
    assert [number(value) for value in (0.12345, 34.818, 1987, 89231.4)] == [
        "0.123",
        "34.8",
        "1987",
        "89,231",
    ]
    assert [percent(share) for share in (0.351, 0.012, 0.9991)] == ["35%", "1.2%", "99.91%"]
    assert value_text(93.994, "numeric", [93.918, 93.994, 94.027]) == "93.99"
