import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.svm import LinearSVC
from support import coin_flips, explain_log_odds, numbers

from mlflow_pseudo_odds import PseudoOddsError, explain

ROWS = np.arange(3000)
X = pd.DataFrame(
    {
        "income": ROWS % 30 * 10,
        "amount": np.random.default_rng(0).random(3000),
        "records": ROWS % 7 == 0,
        "region": np.where(ROWS < 3, "tiny island", np.array(["north", "south", "west"])[ROWS % 3]),
        "id": [f"A{row}" for row in ROWS],
    }
)


def breaches(model, features, **options):
    result = explain_log_odds(model, X, policy={"features": features}, pairs=0, **options)
    found = result.to_dict()["policy"]["breaches"]
    assert result.metrics["pseudo_odds/policy_violations"] == len(found)
    assert result.passed == (not found)
    assert [f["message"] for f in result.findings if f["kind"] == "policy"] == [
        b["message"] for b in found
    ]
    return found


def bump(rows):
    return np.interp(rows.income, [0, 150, 210, 290], [1, 0, np.log(1.4), -1])


def test_a_reversal_is_given_with_its_place_and_size():
    (breach,) = breaches(bump, {"income": {"monotone": "decreasing"}})
    assert "from income 150 to 210" in breach["message"]
    assert (breach["rule"], breach["size"]) == ("monotone", pytest.approx(1.4))


def test_the_tolerance_is_in_log_odds_and_on_the_whole_reversal():
    assert breaches(bump, {"income": {"monotone": "decreasing", "tolerance": 0.33}})
    assert not breaches(bump, {"income": {"monotone": "decreasing", "tolerance": 0.34}})
    assert not breaches(
        lambda rows: rows.income / 99, {"income": {"monotone": "increasing", "tolerance": 0}}
    )
    assert breaches(lambda rows: rows.income / 99, {"income": {"monotone": "decreasing"}})


def test_rows_may_reverse_while_the_average_does_not():
    def model(rows):
        return rows.income / 100 * np.where(rows.records, 1, -1)

    def rule(share):
        return {"income": {"monotone": "decreasing", "max_row_share": share}}

    (breach,) = breaches(model, rule(0.1), pdp_rows=None)
    assert (breach["rule"], breach["size"]) == ("max_row_share", pytest.approx(X.records.mean()))
    assert not breaches(model, rule(0.15), pdp_rows=None)


def test_a_reversal_beyond_the_grid_is_caught_and_the_extreme_not_named():
    (breach,) = breaches(
        lambda r: -r.amount + np.log(20) * (r.amount > 0.9993),
        {"amount": {"monotone": "decreasing"}},
        max_rows=300,
    )
    assert breach["size"] == pytest.approx(20, rel=0.01)
    assert "tail above" in breach["message"]
    assert "0.999" not in breach["message"]


def test_a_span_covers_rare_levels_without_naming_them():
    def model(rows):
        return np.log(2) * (rows.region == "tiny island")

    (breach,) = breaches(model, {"region": {"max_odds_span": 1.25}})
    assert breach["size"] == pytest.approx(2)
    assert "a rare level" in breach["message"]
    assert not breaches(model, {"region": {"max_odds_span": 2}})


@pytest.mark.parametrize(("ratio", "limit"), [(1.9, 2), (2, None), (8, None), (8.1, 8)])
def test_bounds_on_the_odds_ratio_are_inclusive(ratio, limit):
    found = breaches(
        lambda rows: np.log(ratio) * rows.records, {"records": {"odds_ratio": {"min": 2, "max": 8}}}
    )
    assert [breach["limit"] for breach in found] == ([limit] if limit else [])


def test_a_cap_on_the_change_from_the_baseline():
    def verdict(cap):
        policy = {"max_baseline_change": cap}
        return explain_log_odds(
            lambda r: 2.0 * r.records,
            X.drop(columns="id"),
            baseline=lambda r: 2.5 * r.records,
            policy=policy,
            max_rows=500,
        ).to_dict()["policy"]

    assert verdict(1.65)["passed"]
    assert [(b["feature"], round(b["size"], 3)) for b in verdict(1.64)["breaches"]] == [
        ("records", 1.649)
    ]
    assert "500 of 3,000 rows" in verdict(2)["coverage"]


def test_a_regression_s_rules_are_in_its_own_units():
    rules = {
        "income": {"monotone": "decreasing", "tolerance": 300, "max_effect_span": 1999},
        "records": {"effect": {"min": -50}},
    }
    result = explain(
        lambda rows: 1000 * bump(rows) - 60 * rows.records,
        X,
        output_scale="value",
        policy={"features": rules},
    )
    found = {each["rule"]: each["size"] for each in result.to_dict()["policy"]["breaches"]}
    assert found == pytest.approx(
        {"monotone": 1000 * np.log(1.4), "max_effect_span": 2000, "effect": -60}
    )


def test_the_rules_of_a_multiclass_model_are_about_its_target_class():
    model, rules = (
        LogisticRegression().fit(X[["amount"]], pd.cut(X.amount, 3, labels=list("xyz"))),
        {"amount": {"monotone": "increasing"}},
    )
    assert [
        explain(model, X[:200], policy={"target_class": label, "features": rules}).passed
        for label in "xz"
    ] == [False, True]
    with pytest.raises(PseudoOddsError, match="target_class"):
        explain(model, X, policy={"features": rules})


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("features: {incom: {monotone: decreasing}}", "Did you mean 'income'"),
        ("features: {income: {monotonic: decreasing}}", "Did you mean 'monotone'"),
        ("feature: {income: {monotone: decreasing}}", "Did you mean 'features'"),
        ("features: {income: {monotone: down}}", "'increasing' or 'decreasing'"),
        ("features: {income: {tolerance: 0.1}}", "Add monotone"),
        ("features: {income: {}}", "no rule"),
        ("", "no rule"),
        ("features: {income: [", "Cannot read"),
        ("features:\n  income: {max_odds_span: 2}\n  income: {max_odds_span: 3}", "given twice"),
        ("features: {id: {max_odds_span: 2}}", "skipped"),
        ("features: {region: {odds_ratio: {max: 2}}}", "no direction"),
        ("features: {region: {monotone: increasing}}", "no order"),
        ("features: {income: {max_effect_span: 2}}", "Use max_odds_span"),
        ("features: {income: {ratio: {min: 2}}}", "Use odds_ratio"),
        ("features: {income: {between: [0, 9]}}", "Add monotone"),
        ("features: {income: {monotone: increasing, between: [90, 0]}}", "lower end first"),
        (
            "features: {income: {monotone: increasing, between: [2024-01-01, 2025-01-01]}}",
            "two num",
        ),
        ("features: {income: {monotone: increasing, order: [0, 10]}}", "is for levels"),
        ("features: {region: {monotone: increasing, between: [0, 1]}}", "numbers and dates"),
        ("features: {region: {monotone: increasing, order: [north, sout, west]}}", "lacks 'south'"),
        ("features: {region: {monotone: increasing, order: [north, south, west]}}", "a rare level"),
        ("features: {region: {monotone: increasing, order: [west, west]}}", "twice"),
        ("features: {income: {missing: {min: 1}}}", "no row lacks it"),
        ("features: {income: {support: backed}}", "Give the target"),
        ("forbidden: []", "no rule"),
        ("max_row_change: 3", "no baseline"),
        ("max_baseline_change: 1.5", "no baseline"),
        ("target_class: 0\nfeatures: {income: {max_odds_span: 2}}", "must be an explained class"),
    ],
)
def test_a_rule_that_cannot_be_checked_is_an_error_before_any_work(tmp_path, policy, message):
    def model(rows):
        assert len(rows) <= len(X)
        return bump(rows)

    (tmp_path / "policy.yaml").write_text(policy)
    with pytest.raises(PseudoOddsError, match=message):
        explain_log_odds(model, X, policy=tmp_path / "policy.yaml")


@pytest.mark.filterwarnings("ignore:The model gives only labels")
def test_a_model_without_odds_never_passes():
    with pytest.raises(PseudoOddsError, match="only labels"):
        explain(
            LinearSVC().fit(X[["amount"]], X.amount > 0.5),
            X,
            policy={"features": {"amount": {"max_odds_span": 9}}},
        )


@pytest.mark.parametrize(("reversal", "count"), [(0.049, 0), (0.051, 1)])
@pytest.mark.parametrize("unit", [None, 1000])
def test_the_default_tolerance_is_a_twentieth_in_log_odds_or_of_a_regression_s_spread(
    reversal, count, unit
):
    data = pd.DataFrame({"x": [0, 1] * 50, "big": [-1, -1, 1, 1] * 25})
    policy, scale = {"features": {"x": {"monotone": "decreasing"}}}, "value" if unit else "log_odds"
    result = explain(
        lambda r: (r.big + reversal * r.x) * (unit or 1), data, output_scale=scale, policy=policy
    )
    assert result.metrics["pseudo_odds/policy_violations"] == count


def test_monotone_follows_a_category_s_order_through_its_rare_levels():
    grade = pd.Categorical(
        ["low"] * 50 + ["mid"] * 2 + ["top"] * 50, ["low", "mid", "top"], ordered=True
    )
    policy = {"features": {"grade": {"monotone": "increasing", "max_row_share": 0}}}

    def broken(mid):
        result = explain_log_odds(
            lambda rows: np.array([0, mid, 2.0])[rows.grade.cat.codes],
            pd.DataFrame({"grade": grade}),
            policy=policy,
        )
        return [breach["rule"] for breach in result.to_dict()["policy"]["breaches"]]

    assert (broken(mid=1), broken(mid=3)) == ([], ["monotone", "max_row_share"])


def test_the_share_of_reversing_rows_is_weighted():
    rules, weights = {"income": {"monotone": "decreasing", "max_row_share": 0}}, 1 + X.records
    (breach,) = breaches(
        lambda r: r.income / 100 * np.where(r.records, 1, -1),
        rules,
        sample_weights=weights,
        pdp_rows=None,
    )
    assert breach["size"] == pytest.approx(np.average(X.records, weights=weights))


@pytest.mark.parametrize("feature", ["amount", "region"])
def test_a_span_covers_missing_even_where_its_one_row_is_not_drawn(feature, tmp_path):
    data = X.assign(**{feature: X[feature].mask(X.index == 1500)})
    result = explain_log_odds(
        lambda rows: 5.0 * rows[feature].isna(),
        data,
        max_rows=200,
        policy={"features": {feature: {"max_odds_span": 2}}},
    )
    assert result[feature].to_dict()["missing_rows"] == 0
    assert [each["size"] for each in result.to_dict()["policy"]["breaches"]] == pytest.approx(
        [np.exp(5)]
    )
    result.save(tmp_path)


def test_a_cap_on_the_baseline_gap_does_not_pass_over_a_skipped_feature():
    with pytest.raises(PseudoOddsError, match="cannot be checked on 'id'"):
        explain_log_odds(
            lambda r: r.id.str.len(),
            X,
            baseline=lambda r: -r.id.str.len(),
            policy={"max_baseline_change": 1.1},
        )


def test_a_cap_on_the_baseline_gap_is_about_the_target_class_and_says_so():
    def shares(move):
        return lambda rows: pd.DataFrame(
            {"x": 0.2, "y": 0.4 + move * rows.records, "z": 0.4 - move * rows.records}
        )

    def verdict(label):
        policy = {"max_baseline_change": 1.5, "target_class": label}
        return explain(shares(0.3), X[["records"]], baseline=shares(0), policy=policy).to_dict()[
            "policy"
        ]

    assert (verdict("x")["passed"], verdict("y")["passed"]) == (True, False)
    assert verdict("x")["coverage"].startswith("For x: ")


def test_a_span_sees_a_spike_between_grid_points():
    rules = {"income": {"max_odds_span": 2}}
    (breach,) = breaches(lambda rows: np.log(3) * (rows.income == 130), rules, grid_points=3)
    assert breach["size"] == pytest.approx(3)
    assert "highest near income 130" in breach["message"]


@pytest.mark.parametrize(("ratio", "passes"), [(0.5, False), (1, True), (4, True), (5, False)])
def test_bounds_on_the_odds_of_missing(ratio, passes):
    result = explain_log_odds(
        lambda rows: np.log(ratio) * rows.amount.isna() + rows.records,
        X.assign(amount=X.amount.mask(ROWS % 11 == 0)),
        policy={"features": {"amount": {"missing": {"min": 1, "max": 4}}}},
    )
    assert result.passed == passes


def test_breaches_are_listed_by_size_whatever_their_rule_or_direction():
    found = breaches(
        lambda rows: bump(rows) - 3 * rows.records + (rows.region == "west"),
        {
            "income": {"monotone": "decreasing"},
            "records": {"odds_ratio": {"min": 1}},
            "region": {"max_odds_span": 2},
        },
    )
    assert [breach["feature"] for breach in found] == ["records", "region", "income"]


def test_a_model_that_multiplies_has_rules_on_its_ratios():
    data = X[["records", "amount"]]
    model = PoissonRegressor(alpha=0, tol=1e-9).fit(data, 3.0**data.records)

    def sizes(rules):
        verdict = explain(model, data, policy={"features": {"records": rules}}).to_dict()["policy"]
        return [breach["size"] for breach in verdict["breaches"]]

    assert sizes({"ratio": {"max": 2}, "max_ratio_span": 2.5}) == pytest.approx([3, 3], rel=1e-4)
    assert sizes({"ratio": {"min": 2}, "max_ratio_span": 4}) == []
    with pytest.raises(PseudoOddsError, match="Use max_ratio_span"):
        sizes({"max_effect_span": 2})


@pytest.mark.parametrize(("held_out", "failing"), [(True, ["b", "c"]), (False, ["a", "b", "c"])])
def test_support_must_be_shown_and_is_never_assumed(held_out, failing):
    data = numbers(1500)
    verdict = explain_log_odds(
        lambda rows: rows.a + rows.b + rows.c,
        data,
        coin_flips(data.a - data.c),
        held_out=held_out,
        policy={"features": {name: {"support": "backed"} for name in "abc"}},
    ).to_dict()["policy"]
    assert [breach["feature"] for breach in verdict["breaches"]] == failing
    assert ("Not checked" in verdict["coverage"]) == (not held_out)


def test_the_verdict_names_its_policy_file(tmp_path):
    (tmp_path / "credit.yaml").write_text("forbidden: [region]")
    verdict = explain_log_odds(bump, X, policy=tmp_path / "credit.yaml").to_dict()["policy"]
    assert (verdict["policy_name"], len(verdict["policy_digest"])) == ("credit.yaml", 16)
