"""Followers, codes, bands, formulas of two columns, and implied levels."""

import numpy as np
import pandas as pd
import pytest
from planning import planned, reasons, select
from sklearn.linear_model import LogisticRegression
from support import coin_flips, explain_log_odds, output

from mlflow_pseudo_odds import PseudoOddsError, explain
from mlflow_pseudo_odds.options import limits

RANDOM = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "age": RANDOM.integers(18, 80, 400),
        "income": RANDOM.lognormal(10.5, 0.5, 400).round(),
        "debt": (RANDOM.lognormal(9, 1, 400) * (RANDOM.random(400) < 0.6)).round(),
        "job": RANDOM.choice(["clerk", "nurse", "sales", "smith"], 400),
        "owner": RANDOM.integers(0, 2, 400),
    },
    index=RANDOM.integers(0, 9, 400),
)
WITH_RATIO = PEOPLE.assign(dti=PEOPLE.debt / PEOPLE.income)


def leaders(X, **options):
    return {name: each.inputs for name, each in select(X, **options).followers.items()}


@pytest.mark.parametrize(
    ("leader", "formula", "off_by"),
    [
        ("age", lambda x: x**2, 0),
        ("age", lambda x: (x - 45) ** 2 / 100, 0),
        ("age", lambda x: 2024 - x, 0),
        ("age", lambda x: 1 / x, 0),
        ("income", lambda x: ((x - 4e4) / 2.1e4).astype("float32"), 1e-6),
        ("income", lambda x: np.log(x).round(2), 0.01),
        ("income", lambda x: np.sqrt(x).map("{:.4g}".format).astype(float), 0.1),
        ("income", lambda x: (x // 1_000).astype(int), 1),
        ("debt", np.log1p, 0),
    ],
)
def test_a_formula_of_one_column_follows_it(leader, formula, off_by):
    X = PEOPLE.assign(y=formula(PEOPLE[leader]))
    selection = select(X)
    values = selection.require(leader, "the test").values
    assert leader in reasons(selection)["y"]
    assert values.y.dtype == X.y.dtype
    np.testing.assert_allclose(values.y, formula(values[leader]), atol=off_by * 1.01 + 1e-8)
    assert leaders(X, derived={}) == {}


def test_a_u_shape_from_a_square_is_told_as_one():
    X = PEOPLE[["age"]].assign(age2=PEOPLE.age**2)
    result = explain_log_odds(lambda rows: 0.004 * rows.age2 - 0.38 * rows.age, X)
    curve = result["age"].to_dict()
    ages = np.array([curve["reference"], *curve["grid"]])
    log_odds = 0.004 * ages**2 - 0.38 * ages
    assert list(result) == ["age"]
    assert output(result, "age")["pseudo_odds"] == pytest.approx(np.exp(log_odds[1:] - log_odds[0]))


@pytest.mark.parametrize("derived", [None, {"y": "1 / x"}])
def test_a_divisor_is_not_rounded_to_a_zero_that_no_row_holds(derived):
    X = pd.DataFrame({"x": (PEOPLE.income - 36_000.5) / 1_000}).assign(y=lambda X: 1 / X.x)
    feature = planned(X, derived=derived)
    assert 0 in planned(X, derived={}).grid
    assert feature.followers == ["y"]
    assert np.isfinite(feature.values.y).all()


def test_the_fewer_digits_lead_or_else_the_earlier():
    assert leaders(pd.DataFrame({"square": PEOPLE.age**2, "age": PEOPLE.age})) == {
        "square": ("age",)
    }
    assert leaders(pd.DataFrame({"copy": PEOPLE.age, "age": PEOPLE.age})) == {"age": ("copy",)}


def test_gaps_and_special_values_follow_as_they_do_in_the_rows():
    age = PEOPLE.age.mask(PEOPLE.age < 22).mask(PEOPLE.age > 75, -999)
    feature = planned(pd.DataFrame({"x": age, "y": (age**2).mask(age < 0, -1).fillna(0)}))
    assert feature.values.y[feature.apart].tolist() == [-1, 0]


def test_a_count_of_days_follows_its_date():
    opened = pd.Timestamp("2020-01-01") + pd.to_timedelta(PEOPLE.income // 20, "D")
    X = pd.DataFrame({"days": (pd.Timestamp("2040-01-01") - opened).dt.days, "x": opened})
    values = planned(X).values
    assert (values.days == (pd.Timestamp("2040-01-01") - values.x).dt.days).all()


@pytest.mark.parametrize(
    "other",
    [
        lambda X: X.age**2 + (np.arange(400) == 200),
        lambda X: X.income + np.arange(400) % 2,
        lambda X: (X.age > 50) * 1,
        lambda X: X.age // 10,
        lambda X: X.job.map({"clerk": "in", "nurse": "in", "sales": "out", "smith": "out"}),
    ],
    ids=["one row off", "a coin", "a flag", "decades", "a lookup"],
)
def test_what_is_no_follower(other):
    assert leaders(PEOPLE.assign(y=other)) == {}


@pytest.mark.parametrize("rows", [36, 360])
def test_what_a_table_is_sorted_by_is_not_linked_to_its_row_numbers(rows):
    selection = select(pd.DataFrame({"row": range(rows), "month": np.arange(rows) * 12 // rows}))
    assert (selection.followers, selection.links) == ({}, [])


def test_a_follower_is_not_said_to_follow_a_leader_that_is_skipped_after_all():
    selection = select(PEOPLE.assign(age2=PEOPLE.age**2)).without("age", "The model fails.")
    assert "of age, which is skipped" in reasons(selection)["age2"]


def test_a_formula_needs_over_ten_values():
    for size, found in ((10, {}), (11, {"y": ("x",)})):
        assert (
            leaders(pd.DataFrame({"x": PEOPLE.age % size, "y": (PEOPLE.age % size) ** 2})) == found
        )


def test_a_code_follows_its_text_even_in_levels_that_were_not_drawn():
    years = {"clerk": 12, "nurse": 15, "sales": 10, "smith": 9, "judge": 20}
    X = pd.DataFrame({"years": 0, "x": [*PEOPLE.job, "judge", None]})
    X["years"] = X.x.map(years)
    values = planned(X, policy={"features": {"x": {"max_odds_span": 2}}}).values
    assert len(values) == 6
    pd.testing.assert_series_equal(values.years, values.x.map(years), check_names=False)


def test_two_flags_that_mirror_each_other_move_together():
    values = planned(PEOPLE.assign(tenant=PEOPLE.owner == 0), "owner").values
    assert values.tenant.tolist() == (values.owner == 0).tolist()


def test_a_code_follows_one_hot_columns():
    X = pd.get_dummies(PEOPLE[["job"]]).assign(grade=PEOPLE.job.map(lambda job: ord(job[1])))
    feature = planned(X, "job")
    assert feature.values.grade.tolist() == [ord(job[1]) for job in feature.grid]


def test_a_number_does_not_follow_text_that_is_skipped():
    patients = np.arange(300) // 3
    X = pd.DataFrame({"name": [f"P{n}" for n in patients], "x": patients**3})
    assert planned(X).points > 10


def test_a_few_rows_are_no_evidence_of_a_code():
    X = pd.DataFrame({"x": ["a", "b"] * 20, "y": [0, 1] * 20})
    assert leaders(X[:20]) == {}
    assert leaders(X) == {"y": ("x",)}


@pytest.mark.parametrize(
    "options",
    [{"features": ["age", "age2"]}, {"policy": {"features": {"age2": {"max_odds_span": 2}}}}],
)
def test_a_follower_that_is_named_is_also_moved_alone(options):
    X = PEOPLE.assign(age2=PEOPLE.age**2)
    alone = planned(X, "age2", **options)
    assert (alone.columns, alone.held) == (["age2"], ["age"])
    assert planned(X, "age", **options).followers == ["age2"]


@pytest.mark.parametrize(
    ("expression", "decimals"),
    [
        ("debt / income", 9),
        ("debt / income", 2),
        ("100 * debt / income", 1),
        ("income - debt", 0),
        ("income + debt", 0),
        ("age * owner", 0),
    ],
)
def test_a_formula_of_two_is_held_and_its_expression_recomputes_it(expression, decimals):
    X = PEOPLE.assign(y=PEOPLE.eval(expression).round(decimals))
    selection = select(X)
    link = selection.links[0]
    assert (link.expression, selection.followers) == (expression, {})
    for name in link.columns:
        assert set(planned(X, name).held) == set(link.columns) - {name}
    assert select(X, derived={"y": link.expression}).links == []


def test_a_formula_of_two_is_found_among_many_columns():
    X = pd.DataFrame(np.random.default_rng(0).lognormal(size=(200, 80))).add_prefix("column ")
    (link,) = select(X.assign(y=X["column 7"] / X["column 61"]), features=["y"]).links
    assert link.expression == "`column 7` / `column 61`"


def test_past_the_limit_on_features_only_those_named_are_read(monkeypatch):
    monkeypatch.setattr(limits, "FEATURES", 3)
    X = PEOPLE.assign(age2=PEOPLE.age**2)
    assert leaders(X, features=["age"]) == {}
    assert leaders(X, features=["age", "age2"]) == {"age2": ("age",)}


@pytest.mark.parametrize("formula", ["debt / income", lambda X: X.debt / X.income])
@pytest.mark.parametrize("engine", ["auto", "model"])
def test_the_odds_of_income_are_those_with_its_ratio_recomputed(formula, engine):
    X = WITH_RATIO[["income", "debt", "dti"]]
    model = LogisticRegression().fit(X / [1e4, 1e4, 1], coin_flips(2 * X.dti - 0.5))
    model.coef_ /= [1e4, 1e4, 1]
    figures = output(explain(model, X, derived={"dti": formula}, engine=engine), "income")
    low, high = (
        model.decision_function(X.assign(income=figures[end], dti=X.debt / figures[end])).mean()
        for end in ("from_value", "to_value")
    )
    assert figures["all_rows_odds_ratio"] == pytest.approx(np.exp(high - low))


def test_an_input_must_be_non_zero_in_twenty_rows():
    for rows, found in ((19, 0), (20, 1)):
        bonus = np.where(np.arange(400) < rows, 1_000 + np.arange(400), 0)
        assert len(select(PEOPLE.assign(bonus=bonus, pay=PEOPLE.income + bonus)).links) == found


def test_bands_are_held():
    X = PEOPLE.assign(band=pd.cut(PEOPLE.age, [0, 30, 50, 99], labels=["young", "mid", "old"]))
    assert [link.words for link in select(X).links] == ["band is bands of age"]
    assert (planned(X, "age").held, planned(X, "band").held) == (["band"], ["age"])
    assert select(PEOPLE.assign(ends=(PEOPLE.age - 50).abs() > 20)).links == []
    monthly = pd.DataFrame({"a": PEOPLE.age % 7, "b": PEOPLE.age * 3 % 7})
    assert [link.words for link in select(monthly).links] == ["b and a fix each other"]
    assert select(X[:9], min_rows=1).links == []


@pytest.mark.parametrize(
    "formula", ["debt / income", "exp(log(`debt`) - np.log(income))", lambda X: X.debt / X.income]
)
def test_derived_is_recomputed_from_each_input(formula):
    selection = select(WITH_RATIO, derived={"dti": formula})
    (derived,) = selection.require("income", "the test").derived
    changed = WITH_RATIO.assign(income=1_000.0)
    assert derived.inputs == ("debt", "income") or derived.inputs == ("income", "debt")
    pd.testing.assert_series_equal(derived.compute(changed), (changed.debt / 1_000).rename("dti"))
    assert "dti" in reasons(selection)
    assert selection.require("age", "the test").derived == ()


def test_derived_gives_bands_and_chains_and_leaves_detection_on():
    def band(rows):
        return pd.cut(rows.age, [0, 40, 99], labels=["young", "old"])

    X = PEOPLE.assign(band=band, age2=PEOPLE.age**2, senior=(PEOPLE.age > 40) * PEOPLE.income)
    feature = planned(X, "age", derived={"senior": "(band == 'old') * income", "band": band})
    assert sorted(feature.followers) == ["age2", "band"]
    assert [each.name for each in feature.derived] == ["senior"]
    assert feature.values.band.equals(band(feature.values))


@pytest.mark.parametrize(
    ("derived", "words"),
    [
        ({"dti": "income / debt"}, "differs from the column in 400 of 400"),
        ({"dti": "debt / incom"}, "Did you mean 'income'"),
        ({"dtx": "debt / income"}, "Did you mean 'dti'"),
        ({"dti": "debt / job"}, "cannot be computed"),
        ({"dti": lambda X: X.debts}, "cannot be computed"),
        ({"dti": "debt / income", "debt": "dti * income"}, "in a circle"),
        ({"dti": "dti"}, "in a circle"),
        ({"dti": "9 ** 9 ** 9 ** 9"}, "from no column"),
        ({"centred": lambda X: X.age - X.age.mean()}, "looks at other rows"),
        ({"dti": "debt +"}, "cannot read"),
        ({"dti": "debt.sum()"}, "cannot read"),
        ({"dti": "print(debt)"}, "cannot read"),
        ({"dti": "debt.real"}, "cannot read"),
        ({"dti": "[x for x in debt]"}, "cannot read"),
        ({"dti": "-" * 600 + "debt"}, "over 500 characters"),
    ],
)
def test_a_bad_derived_is_refused(derived, words):
    with pytest.raises(PseudoOddsError, match=words):
        select(WITH_RATIO.assign(centred=PEOPLE.age - PEOPLE.age.mean()), derived=derived)


def test_a_follower_that_its_dtype_cannot_hold_is_refused():
    X = pd.DataFrame({"x": PEOPLE.age, "y": PEOPLE.age.astype("int8") + 1})
    with pytest.raises(PseudoOddsError, match="int8 cannot hold"):
        select(X, grids={"x": [500]})


def test_an_implied_level_is_marked_and_is_not_the_reference():
    random = np.random.default_rng(0)
    internet = random.choice(["cable", "fibre", "no"], 300, p=[0.2, 0.2, 0.6])
    phone = random.choice([0, 1], 300)

    def add_on(without):
        return np.where(without, "n/a", random.choice(["no", "yes"], 300))

    X = pd.DataFrame({"lines": add_on(phone == 0), "internet": internet, "phone": phone})
    features = select(X.assign(backup=add_on(internet == "no"))).features
    implied = {f.name: {f.label(cell): by for cell, by in f.implied.items()} for f in features}
    assert implied == {
        "lines": {"n/a": "phone"},
        "internet": {},
        "phone": {},
        "backup": {"n/a": "internet"},
    }
    assert all(feature.reference not in feature.implied for feature in features)


def unrelated_table(seed):
    random = np.random.default_rng(seed)
    rows = random.choice([8, 12, 20, 40, 100, 500])
    makers = [
        lambda: np.arange(rows),
        lambda: random.normal(size=rows).round(random.integers(3)),
        lambda: random.integers(0, random.integers(2, 30), rows),
        lambda: random.lognormal(0, 3, rows).round(),
        lambda: random.zipf(1.5, rows),
        lambda: (random.random(rows) < random.choice([0.02, 0.5])) * 1,
        lambda: random.choice(list("abcd"), rows, p=random.dirichlet([0.5] * 4)),
    ]
    kinds = [0, *random.integers(1, len(makers), 7)]
    X = pd.DataFrame({f"c{n}": makers[kind]() for n, kind in enumerate(kinds)})
    return X.sort_values(["c1", "c2"]).assign(c0=np.arange(rows)) if seed % 2 else X


def test_nothing_is_found_in_a_hundred_tables_of_unrelated_columns():
    for seed in range(100):
        selection = select(unrelated_table(seed), grid_points=2)
        assert selection.followers == {}, seed
        assert not any(feature.implied for feature in selection.features), seed
        assert not any(link.expression for link in selection.links), seed
