"""One row's reasons equal a plain loop over the model."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import logit
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.svm import LinearSVC
from support import coin_flips, loans, numbers, pipeline
from xgboost import XGBClassifier

from mlflow_pseudo_odds import PseudoOddsError, explain, explain_rows

X, y = loans(500)
BOOSTER = pipeline(XGBClassifier(n_estimators=30), impute=False).fit(X, y)


def log_odds(model, rows):
    return logit(model.predict_proba(rows)[:, 1].astype(float))


def by_feature(result, column="odds_ratio"):
    return result.summary.pivot(index="row", columns="feature", values=column)


@pytest.mark.parametrize("engine", ["fast", "model"])
def test_every_figure_is_that_of_a_plain_loop(engine):
    rows = loans(40, seed=1)[0].set_axis([f"id{n:02}" for n in range(40)])
    result = explain_rows(BOOSTER, rows, X, engine=engine)
    references = explain(BOOSTER, X).summary.set_index("feature").reference.to_dict()
    own, totals = log_odds(BOOSTER, rows), result.totals
    for name, reference in references.items():
        expected = np.exp(own - log_odds(BOOSTER, rows.assign(**{name: reference})))
        np.testing.assert_allclose(by_feature(result)[name], expected, rtol=1e-4)
        assert set(by_feature(result, "reference")[name]) == {reference}
    whole = np.exp(own - log_odds(BOOSTER, rows.assign(**references)))
    np.testing.assert_allclose(totals.odds_ratio, whole, rtol=1e-4)
    np.testing.assert_allclose(totals.remainder, whole / by_feature(result).prod(axis=1), rtol=1e-4)
    np.testing.assert_allclose(totals.prediction, BOOSTER.predict_proba(rows)[:, 1], atol=1e-6)
    assert by_feature(result, "value").job.dropna().tolist() == rows.job.dropna().tolist()
    assert result.summary.groupby("row").odds_ratio.is_monotonic_decreasing.all()


def test_a_logistic_regression_gives_its_coefficients_and_no_remainder():
    data = numbers()
    model = LogisticRegression().fit(data, coin_flips(data.a - data.b))
    result = explain_rows(model, data[:20], data)
    lines = result.summary
    coefficients = lines.feature.map(dict(zip(data, model.coef_[0], strict=True))).astype(float)
    expected = np.exp(coefficients * (lines.value - lines.reference))
    np.testing.assert_allclose(lines.odds_ratio, expected, rtol=1e-6)
    np.testing.assert_allclose(result.totals.remainder, 1)
    assert list(lines) == ["row", "feature", "value", "reference", "odds_ratio"]
    assert "large" not in result.story(0)


def test_the_words_rank_the_reasons_and_say_where_the_remainder_is_large():
    data = pd.DataFrame({"late": [0] * 80 + [1, 2, 3, 3] * 5, "job": ["a", "a", "a", "b"] * 25})

    def model(rows):
        return np.log(9.1) / 3 * rows.late * (rows.job == "b") + 0.2 * (rows.job == "b")

    story = explain_rows(model, data[99:], data, output_scale="log_odds").story(99).splitlines()
    assert story[1:3] == [
        "- With job b instead of a, this row's odds of class 1 are x11.",
        "- With late 3 instead of 0, this row's odds of class 1 are x9.1.",
    ]
    assert story[3].startswith("- The remainder is x0.11. That is large")


def test_a_row_may_have_gaps_and_levels_that_the_data_lacks():
    row = pd.DataFrame({"income": [50.0], "age": [None], "debt": [0.3], "job": ["pilot"]})
    result = explain_rows(BOOSTER, row, X)
    expected = BOOSTER.predict_proba(row.astype({"age": float}))[0, 1]
    assert result.totals.prediction[0] == pytest.approx(expected)
    assert "not on this chart" in " ".join(
        text.get_text() for text in result.plot(0, "job").findobj(lambda a: hasattr(a, "get_text"))
    )


def test_dummies_followers_and_codes_move_as_they_do_in_explain():
    data = pd.get_dummies(X[["age", "job"]].dropna(), dtype=float)
    data = data.assign(age2=data.age**2, days=np.where(data.index % 3, 999, data.index % 20))

    def model(rows):
        return rows.age2 / 1000 + rows.job_sales + 2.0 * (rows.days == 999)

    result = explain_rows(model, data, data.assign(bad=1), output_scale="log_odds")
    effects, age = np.log(by_feature(result)), by_feature(result, "reference").age.iloc[0]
    assert set(effects) == {"age", "job", "days"}
    np.testing.assert_allclose(effects.age, (data.age2 - age**2) / 1000, atol=1e-9)
    np.testing.assert_allclose(effects.job, data.job_sales, atol=1e-9)
    np.testing.assert_allclose(effects.days, 2 * (data.days == 999), atol=1e-9)


def test_each_scale_has_its_own_figure():
    data = numbers()
    for model, key, undo in (
        (LinearRegression().fit(data, data.a), "effect", lambda figure: figure),
        (PoissonRegressor().fit(data, np.exp(data.a)), "ratio", np.log),
    ):
        lines = explain_rows(model, data[:5], data).summary.query("feature == 'a'")
        np.testing.assert_allclose(
            undo(lines[key]), model.coef_[0] * (lines.value - lines.reference)
        )


def test_each_class_has_its_lines():
    data = numbers()
    model = LogisticRegression().fit(data, pd.cut(data.a, 3, labels=list("xyz")))
    result = explain_rows(model, data[:2], data)
    assert result.totals.target_class.tolist() == list("xyzxyz")
    np.testing.assert_allclose(result.totals.prediction, model.predict_proba(data[:2]).ravel())
    assert len(result.summary) == 18


def test_a_scorecard_s_reasons_are_in_points_too():
    data = numbers()
    score = {"points": 600, "odds": 50, "double": 20}
    result = explain_rows(lambda rows: 600 - 30 * rows.a, data[:3], data, score=score)
    lines = result.summary.query("feature == 'a'")
    np.testing.assert_allclose(lines.points, -30 * (lines.value - lines.reference))
    np.testing.assert_allclose(lines.odds_ratio, 2 ** (-lines.points / 20))
    assert " points)" in result.story(0)


def test_the_charts_draw_the_row_s_own_figures():
    result = explain_rows(BOOSTER, X[:3], X)
    ax = Figure().add_subplot()
    assert result.plot(1, ax=ax) is ax.figure
    ranked = result.summary.query("row == 1").feature.tolist()
    assert [tick.get_text() for tick in ax.get_yticklabels()] == [*ranked, "remainder"]

    grid = explain(BOOSTER, X, features=["age"])["age"].to_dict()["grid"]
    own = BOOSTER.predict_proba(X.loc[[1] * len(grid)].assign(age=grid))[:, 1]
    (line,) = [
        each for each in result.plot(1, "age").axes[0].lines if "this row" in each.get_label()
    ]
    drawn = dict(zip(line.get_xdata(), line.get_ydata(), strict=True))
    np.testing.assert_allclose([drawn[value] for value in grid], own, atol=1e-6)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: explain_rows(BOOSTER, X.drop(columns="age"), X), "lack the column 'age'"),
        (lambda: explain_rows(BOOSTER, X.assign(age="old"), X), "'age' is text in the rows"),
        (lambda: explain_rows(BOOSTER, X, X, by="job"), "does not apply to single rows"),
        (lambda: explain_rows(pipeline(LinearSVC()).fit(X, y), X, X), "only labels"),
        (lambda: explain_rows(BOOSTER, X.loc[[1, 1]], X).plot(1), "2 of the rows"),
    ],
)
def test_what_cannot_be_told_is_refused(call, words):
    with pytest.raises(PseudoOddsError, match=words):
        call()


def test_one_row_may_come_alone():
    X, y = loans(300)
    model = pipeline(LogisticRegression()).fit(X, y)
    expected = explain_rows(model, X.iloc[[7]], X).summary
    pd.testing.assert_frame_equal(explain_rows(model, X.iloc[7], X).summary, expected)
    for row in (X.iloc[7].to_dict(), [X.iloc[7].to_dict()]):
        assert explain_rows(model, row, X).summary.odds_ratio.equals(expected.odds_ratio)


def test_the_total_says_which_inputs_are_held():
    X, y = loans(300)
    model = pipeline(LogisticRegression()).fit(X, y)
    rows = X[:1].set_axis(pd.MultiIndex.from_tuples([("a", 1)]))
    words = explain_rows(model, rows, X, features=["income"]).story(("a", 1))
    assert words.startswith("Row (a, 1):")
    assert "held as they are" in words
