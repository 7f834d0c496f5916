"""Unknown code runs on every changed row, and the steps and models around it stay fast."""

import numpy as np
import pandas as pd
import pytest
from agreement import assert_every_cell
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from support import assert_same_curves, loans, numbers, pipeline
from xgboost import XGBClassifier

from mlflow_pseudo_odds import explain
from mlflow_pseudo_odds.engines import chains, stages

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

X, BAD = loans(200)
FINALS = {
    "linear": LogisticRegression,
    "trees": lambda: LGBMClassifier(n_estimators=10, min_child_samples=5, verbose=-1),
}


class Ratios(TransformerMixin, BaseEstimator):
    """A team's own step, which edits its input, and counts the rows that it gets."""

    rows = 0

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        Ratios.rows += len(X)
        X["burden"] = X.debt / X.income
        X["age"] = X.age**2 / 100
        return X


def by_columns(numeric, text=None):
    return make_column_transformer(
        (make_pipeline(SimpleImputer(), numeric), ["income", "debt"]),
        (text or OneHotEncoder(handle_unknown="ignore"), ["job"]),
        remainder=StandardScaler(),
    )


def with_band(rows):
    return rows.assign(band=np.where(rows.income > 2 * rows.age, rows.job.fillna("none"), "low"))


STEPS = {
    "own class": lambda: [Ratios(), pipeline(None)[0]],
    "new text": lambda: [FunctionTransformer(with_band), pipeline(None)[0]],
    "in a branch": lambda: [by_columns(PCA(2))],
    "after the encoding": lambda: [pipeline(None)[0], PCA(3), StandardScaler()],
    "in a union": lambda: [pipeline(None)[0], make_union(PCA(1), StandardScaler())],
    "two in a row": lambda: [Ratios(), FunctionTransformer(with_band), pipeline(None)[0]],
}


@pytest.mark.parametrize("engine", FINALS)
@pytest.mark.parametrize("steps", STEPS)
def test_an_unknown_step_anywhere(steps, engine):
    model = make_pipeline(*STEPS[steps](), FINALS[engine]()).fit(X.copy(), BAD)
    assert_every_cell(engine, model, X)


@pytest.mark.parametrize("engine", FINALS)
def test_in_small_batches_and_groups_with_more_values_than_a_mask_holds(monkeypatch, engine):
    monkeypatch.setattr(stages, "MOST_VALUES", 20_000)
    monkeypatch.setattr(chains, "MOST_VARIED", 50_000)
    model = make_pipeline(*STEPS["own class"](), FINALS[engine]()).fit(X.copy(), BAD)
    assert_every_cell(engine, model, X, grid_points=90, min_rows=1)


@pytest.mark.parametrize("engine", FINALS)
@pytest.mark.parametrize("seed", range(3))
def test_a_step_that_mixes_columns_in_one_row_of_a_thousand(seed, engine):
    table = numbers(1000, seed=seed)
    rare = table.c.iloc[np.random.default_rng(seed).integers(1000)]

    def mix(rows):
        return rows.assign(b=np.where(rows.c == rare, rows.b - 3 * rows.a, rows.b))

    model = make_pipeline(FunctionTransformer(mix), StandardScaler(), FINALS[engine]())
    assert_every_cell(engine, model.fit(table, table.b > 0.2 * table.a), table)


def test_a_branch_of_unknown_code_runs_only_for_its_own_columns():
    columns = make_column_transformer(
        (make_pipeline(Ratios(), SimpleImputer()), ["income", "debt", "age"]),
        (OneHotEncoder(), ["job"]),
    )
    model = make_pipeline(columns, LogisticRegression(max_iter=1000)).fit(X.copy(), BAD)

    def rows_given(feature):
        Ratios.rows = 0
        explain(model, X, features=[feature], pairs=0)
        return Ratios.rows

    assert rows_given("job") < 8 * len(X) < 40 * len(X) < rows_given("income")


def test_a_step_that_takes_one_dimension_and_gives_sparse_rows_to_xgboost():
    table = X.assign(job=X.job.fillna("no work"))
    columns = make_column_transformer(
        (CountVectorizer(), "job"), remainder="passthrough", sparse_threshold=1
    )
    model = make_pipeline(columns, XGBClassifier(n_estimators=10)).fit(table, BAD)
    assert_every_cell("trees", model, table, 1e-5)


def test_categories_that_a_step_makes_keep_their_training_codes():
    step = FunctionTransformer(lambda rows: rows.astype({"job": "category"}))
    final = LGBMClassifier(n_estimators=10, min_data_per_group=5, cat_smooth=1, verbose=-1)
    model = make_pipeline(step, final).fit(X, X.job == "self")
    assert_every_cell("trees", model, X[X.job != "office"])


def test_a_step_that_reads_the_index_gets_each_rows_own_label():
    table = numbers(200).set_axis(pd.Index(np.arange(200) * 7 % 200 + 1000))
    step = FunctionTransformer(lambda rows: rows.assign(d=rows.a * (rows.index % 2)))
    model = make_pipeline(step, Ridge()).fit(table, table.a * (table.index % 2))
    assert_every_cell("linear", model, table)
    curve = explain(model, table)["a"].to_dict()
    expected = [model.predict(table.assign(a=value)).mean() for value in curve["grid"]]
    np.testing.assert_allclose(curve["outputs"][0]["pdp"], expected)


def test_the_model_takes_over_where_a_step_changes_its_columns_after_the_probe():
    table = numbers(400)

    class Lenient(FunctionTransformer):
        def transform(self, rows):
            return rows[["a", "b"]].set_axis(["a", f"b{len(rows) > 3000}"], axis=1)

    model = make_pipeline(Lenient(), FunctionTransformer(np.asarray), Ridge()).fit(table, table.a)
    assert_same_curves(*(explain(model, table, engine=e) for e in ("fast", "model")))


@pytest.mark.parametrize("engine", FINALS)
def test_derived_columns_are_recomputed_in_each_changed_row(engine):
    table = X.assign(burden=X.debt / X.income, twice=2 * X.debt / X.income + X.age)
    derived = {"burden": "debt / income", "twice": "2 * burden + age"}
    model = pipeline(FINALS[engine]()).fit(table, BAD)
    assert_every_cell(engine, model, table, derived=derived)

    def mean_at(income):
        rows = table.assign(income=income, burden=table.debt / income)
        return model.predict_proba(rows.assign(twice=2 * rows.burden + rows.age))[:, 1].mean()

    curve = explain(model, table, derived=derived, engine="model", grid_points=5)[
        "income"
    ].to_dict()
    np.testing.assert_allclose(curve["outputs"][0]["pdp"], list(map(mean_at, curve["grid"])))


def test_a_column_that_known_and_unknown_branches_share_reaches_a_member_that_is_called():
    union = make_union(FunctionTransformer(lambda rows: rows * 2), StandardScaler())
    members = [("a", GaussianNB()), ("b", LogisticRegression())]
    table = numbers(60)
    model = make_pipeline(union, VotingClassifier(members, voting="soft"))
    assert_every_cell("linear", model.fit(table, table.a > table.b**2), table)
