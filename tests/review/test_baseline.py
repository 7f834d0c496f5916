import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC
from support import coin_flips, explain_log_odds, loans, numbers, output, pipeline
from xgboost import XGBClassifier, XGBRegressor

from mlflow_pseudo_odds import PseudoOddsError, explain

X = numbers(2000)
y = coin_flips(X.a + X.b - X.c)


def changes(result):
    return {each["feature"]: each for each in result.to_dict()["baseline"]["changes"]}


def test_a_model_against_itself_changes_nothing():
    data, bad = loans()
    model = pipeline(XGBClassifier(n_estimators=10)).fit(data, bad)
    result = explain(model, data, bad, baseline=model)
    assert result.metrics["pseudo_odds/max_baseline_change"] == 1
    assert not any(each["direction_changed"] for each in changes(result).values())
    assert (
        output(result, "debt")["baseline"]["pseudo_odds"] == output(result, "debt")["pseudo_odds"]
    )
    assert "predicts the same as the baseline" in result.to_dict()["baseline"]["message"]
    assert "baseline" not in [finding["kind"] for finding in result.findings]


def test_another_flavor_with_other_columns_is_measured_out_to_the_extremes():
    new, old = (
        LogisticRegression().fit(X[["a", "b"]], y),
        LogisticRegression().fit(X[["c", "a"]], y),
    )
    result = explain(new, X, baseline=old, references=dict.fromkeys("abc", 0))
    reach = X.abs().max()
    gaps = {"a": new.coef_[0, 0] - old.coef_[0, 1], "b": new.coef_[0, 1], "c": old.coef_[0, 0]}
    assert {name: each["gap"] for name, each in changes(result).items()} == pytest.approx(
        {name: np.exp(abs(gap) * reach[name]) for name, gap in gaps.items()}
    )
    assert [result.to_dict()["baseline"][key] for key in ("added", "dropped")] == [["b"], ["c"]]
    assert set(result) == {"a", "b"}
    assert "tail" in changes(result)["b"]["place"]


def test_a_change_of_direction_is_told_for_values_and_for_missing():
    data = pd.DataFrame({"a": [0, 1] * 50, "b": [0, 0, 1, np.nan] * 25})
    result = explain_log_odds(
        lambda r: 2.0 * r.a + r.b.fillna(3), data, baseline=lambda r: -1.0 * r.a + r.b.fillna(-1)
    )
    assert [(c["direction_changed"], c["place"]) for c in changes(result).values()] == [
        (True, "missing"),
        (True, "1"),
    ]
    assert [c["gap"] for c in changes(result).values()] == pytest.approx(np.exp([4, 3]))
    assert [finding["feature"] for finding in result.findings[:3]] == [None, "b", "a"]


def test_classes_are_matched_by_name_not_by_column():
    model = LogisticRegression().fit(X, pd.cut(X.a + X.b, 3, labels=list("xyz")))
    result = explain(
        model,
        X,
        baseline=lambda rows: pd.DataFrame(model.predict_proba(rows), columns=list("xyz")).iloc[
            :, ::-1
        ],
    )
    assert result.metrics["pseudo_odds/max_baseline_change"] == pytest.approx(1)


def test_a_regression_s_gap_is_in_its_units():
    data = X.assign(a=(X.a > 0) * 1)
    result = explain(
        LinearRegression().fit(data, 30 * data.a), data, baseline=lambda rows: 18.0 * rows.a
    )
    assert result.metrics["pseudo_odds/max_baseline_change"] == pytest.approx(12)


def test_a_baseline_on_another_scale_must_say_so():
    def probability(rows):
        return expit(rows.a)

    with pytest.raises(PseudoOddsError, match="baseline_options"):
        explain_log_odds(lambda rows: rows.a, X, baseline=probability)
    result = explain_log_odds(
        lambda rows: rows.a,
        X,
        baseline=probability,
        baseline_options={"output_scale": "probability"},
    )
    assert result.metrics["pseudo_odds/max_baseline_change"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("baseline", "message"),
    [
        (LinearSVC().fit(X, y), "gives only labels"),
        (LinearRegression().fit(X, y), "is a regression"),
        (LogisticRegression().fit(X, np.where(y, "bad", "good")), "baseline"),
        (LogisticRegression().fit(X.assign(d=1), y), "needs the column 'd'"),
    ],
)
def test_a_baseline_that_cannot_be_compared_is_refused(baseline, message):
    with pytest.raises(PseudoOddsError, match=message):
        explain(LogisticRegression().fit(X, y), X, baseline=baseline)


def test_the_baseline_s_odds_ratio_is_between_the_model_s_two_values():
    figures = output(
        explain_log_odds(lambda rows: rows.a, X, baseline=lambda rows: -2 * rows.a), "a"
    )
    assert figures["baseline"]["odds_ratio"] == pytest.approx(figures["odds_ratio"] ** -2)


@pytest.mark.parametrize("rule", ["max_baseline_change", "max_row_change"])
def test_a_model_is_no_baseline_for_a_rule_on_itself(rule):
    model = LogisticRegression().fit(X, y)
    with pytest.raises(PseudoOddsError, match="nothing would be compared"):
        explain(model, X, baseline=model, policy={rule: 2})


@pytest.mark.parametrize("times", [20, 1 / 20])
def test_a_shift_in_the_overall_level_leads_and_breaches(times):
    def explained(**options):
        return explain_log_odds(
            lambda rows: rows.a + np.log(times), X, baseline=lambda rows: rows.a, **options
        )

    result = explained()
    assert result.metrics["pseudo_odds/baseline_level_change"] == pytest.approx(times)
    assert result.metrics["pseudo_odds/baseline_row_change"] == pytest.approx(20)
    assert result.findings[0]["message"] == result.to_dict()["baseline"]["message"]
    assert "unchanged" not in str(result.to_dict())
    (breach,) = explained(policy={"max_baseline_change": 1.5}).to_dict()["policy"]["breaches"]
    assert (breach["feature"], breach["size"]) == (None, pytest.approx(20))


def test_a_hazard_has_no_level_to_compare():
    new, old = (
        XGBRegressor(objective="survival:cox", n_estimators=3, base_score=level).fit(X, np.exp(X.a))
        for level in (20, 1)
    )
    policy = {"max_baseline_change": 1.1, "max_row_change": 1.1}
    result = explain(new, X, baseline=old, policy=policy)
    assert np.median(new.predict(X) / old.predict(X)) == pytest.approx(20, rel=0.01)
    assert result.passed
    assert "pseudo_odds/baseline_level_change" not in result.metrics
    assert "Not checked: max_baseline_change for the overall level" in str(result.to_dict())


def test_a_refit_with_balanced_classes_fails():
    rare = coin_flips(X.a - 3.5)
    champion = LogisticRegression().fit(X, rare)
    balanced = LogisticRegression(class_weight="balanced").fit(X, rare)
    result = explain(balanced, X, baseline=champion, policy={"max_baseline_change": 5})
    level = np.exp(np.mean(balanced.decision_function(X) - champion.decision_function(X)))
    assert [b["size"] for b in result.to_dict()["policy"]["breaches"]] == pytest.approx([level])


def test_the_change_in_rows_is_a_weighted_percentile_that_sees_what_no_curve_shows():
    data = pd.DataFrame({"a": [-1, 1] * 200, "b": [-1, -1, 1, 1] * 100, "c": np.arange(400) < 12})

    def explained(weights):
        return explain_log_odds(
            lambda rows: rows.a * rows.b * np.where(rows.c, 2, 0.5),
            data,
            baseline=lambda rows: 0.0 * rows.a,
            sample_weights=weights,
            policy={"max_row_change": 3},
        )

    even, uneven = explained(None), explained(1 + 2 * data.c)
    assert even.metrics["pseudo_odds/max_baseline_change"] == pytest.approx(1)
    assert even.metrics["pseudo_odds/baseline_row_change"] == pytest.approx(np.exp(0.5))
    assert uneven.metrics["pseudo_odds/baseline_row_change"] == pytest.approx(np.exp(2))
    assert (even.passed, uneven.passed) == (True, False)


def test_the_verdict_says_which_curves_were_compared():
    result = explain_log_odds(
        lambda rows: rows.a + rows.a2,
        X.assign(a2=X.a**2),
        baseline=lambda rows: rows.a + rows.a2,
        features=["a", "b"],
        policy={"max_baseline_change": 1.1},
    )
    assert "2 features (a2 following, not c)" in result.to_dict()["policy"]["coverage"]


def test_a_follower_is_compared_through_its_leader():
    result = explain_log_odds(
        lambda rows: rows.a + 0.1 * (rows.a2 - 1),
        X.assign(a2=X.a**2),
        baseline=lambda rows: rows.a,
        policy={"max_baseline_change": 1.5},
    )
    assert [breach["feature"] for breach in result.to_dict()["policy"]["breaches"]] == ["a"]


def test_a_change_between_the_grid_s_points_breaches():
    result = explain_log_odds(
        lambda rows: rows.a + np.log(20) * rows.b.between(0.3, 0.35),
        X,
        baseline=lambda rows: rows.a,
        grids={"b": [-1, 0, 1]},
        policy={"max_baseline_change": 1.5},
    )
    (breach,) = result.to_dict()["policy"]["breaches"]
    assert (breach["feature"], breach["size"]) == ("b", pytest.approx(20))
    assert "near b 0.3" in breach["message"]


def test_a_column_that_varies_only_beyond_the_drawn_rows_is_not_passed_over():
    with pytest.raises(PseudoOddsError, match="cannot be checked on 'flag'"):
        explain_log_odds(
            lambda rows: rows.a + 9 * rows.flag,
            X.assign(flag=(X.index == 7) * 1),
            baseline=lambda rows: rows.a,
            max_rows=50,
            policy={"max_baseline_change": 1.5},
        )
