"""The fast engines on CatBoost, and on the steps of other libraries."""

import category_encoders
import numpy as np
import pandas as pd
import pytest
import skrub
from agreement import assert_every_cell, sides
from catboost import CatBoostClassifier, CatBoostRanker, CatBoostRegressor, sum_models
from feature_engine import discretisation, encoding, imputation, outliers
from feature_engine.creation import RelativeFeatures
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support import loans, pipeline
from xgboost import XGBClassifier

from mlflow_pseudo_odds.engines.trees import oblivious
from mlflow_pseudo_odds.models.pipelines import Column, Trace

X, BAD = loans(400)
QUIET = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
LEVELS = X.assign(
    job=X.job.fillna("none"), region=X.age % 11, owner=np.where(X.income % 2 < 1, "yes", "no")
)
CATEGORIES = ["job", "region", "owner"]
SIGNAL = BAD + (LEVELS.region % 3 == 0) * (X.income > 90) + (LEVELS.owner == "yes") * (X.age > 40)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (CatBoostClassifier(30, **QUIET), BAD),
        (CatBoostClassifier(10, nan_mode="Max", depth=3, **QUIET), SIGNAL),
        (CatBoostClassifier(10, loss_function="MultiClassOneVsAll", **QUIET), SIGNAL),
        (CatBoostRegressor(30, **QUIET), SIGNAL),
        (CatBoostRegressor(30, loss_function="Poisson", **QUIET), SIGNAL),
    ],
    ids=["binary", "missing goes right", "one against all", "regression", "poisson"],
)
@pytest.mark.parametrize("categories", [[], CATEGORIES], ids=["numbers", "categories"])
def test_catboost(model, y, categories):
    table = LEVELS[["income", "age", "debt", *categories]]
    model = model.copy().fit(table[:300], y[:300], cat_features=categories)
    unseen = table.assign(job=table.job.mask(table.index > 380, "new")) if categories else table
    assert assert_every_cell("trees", model, unseen) is None


@pytest.mark.parametrize(
    "counters",
    [["Borders:TargetBorderCount=2", "Counter"], ["Buckets", "BinarizedTargetMeanValue"]],
)
def test_catboost_counters_of_levels_combined_with_numbers(counters):
    settings = {"simple_ctr": counters, "combinations_ctr": counters, "max_ctr_complexity": 4}
    model = CatBoostRegressor(200, **settings, **QUIET).fit(LEVELS, SIGNAL, cat_features=CATEGORIES)
    assert assert_every_cell("trees", model, LEVELS) is None
    found = sides(model, LEVELS, {"income": (None, None), "region": (None, None)})
    np.testing.assert_allclose(found["income"].after, model.get_borders()[0], rtol=1e-6)
    assert found["region"] is None


def in_one_row_of_a_thousand(rows):
    """Adds a ratio with gaps, and mixes two columns where hardly any row looks."""
    mixed = rows.income.mask(rows.index % 1000 == 777, rows.income + 3 * rows.age)
    return rows.assign(income=mixed, ratio=rows.debt / rows.age)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("call_cost", [0, 10**9], ids=["called where quicker", "walked"])
def test_random_catboost_models_behind_a_step_that_mixes_columns(monkeypatch, call_cost, seed):
    monkeypatch.setattr(oblivious, "CALL_COST", call_cost)
    random = np.random.default_rng(seed)
    table = pd.concat([LEVELS] * 2, ignore_index=True)
    categories = CATEGORIES[: seed % 3 * 2]
    table = table[["income", "age", "debt", *categories]]
    settings = {
        "depth": int(random.integers(1, 9)),
        "one_hot_max_size": int(random.choice([2, 5])),
        "nan_mode": str(random.choice(["Min", "Max"])),
        "border_count": int(random.choice([7, 400])),
    }
    trees = (CatBoostClassifier if seed % 2 else CatBoostRegressor)(
        40, cat_features=categories, random_seed=seed, **settings, **QUIET
    )
    model = make_pipeline(FunctionTransformer(in_one_row_of_a_thousand), trees)
    assert assert_every_cell("trees", model.fit(table, np.tile(SIGNAL, 2)), table) is None


def test_catboost_that_was_rescaled_cut_short_and_loaded(tmp_path):
    model = CatBoostRegressor(40, **QUIET).fit(LEVELS, SIGNAL, cat_features=CATEGORIES)
    model.shrink(25, ntree_start=5)
    model.set_scale_and_bias(-2.5, 7.0)
    model.save_model(str(tmp_path / "model"))
    loaded = CatBoostRegressor().load_model(str(tmp_path / "model"))
    assert assert_every_cell("trees", loaded, LEVELS) is None


def test_catboost_sums_rankers_and_true_or_false_categories():
    table = LEVELS.assign(owner=LEVELS.owner == "yes")
    given = {"cat_features": CATEGORIES, **QUIET}
    members = [CatBoostClassifier(10, random_seed=s, **given).fit(table, BAD) for s in (0, 1)]
    ranker = CatBoostRanker(10, **given).fit(table, BAD, group_id=np.arange(len(table)) // 10)
    for model in (sum_models(members, [0.5, 0.5]), ranker):
        assert assert_every_cell("trees", model, table) is None


def test_catboost_with_text_is_left_to_the_model():
    table = X[["age"]].assign(note=np.resize(["good fine day", "bad sad day"], len(X)))
    model = CatBoostClassifier(5, text_features=["note"], **QUIET).fit(table, BAD)
    assert "texts" in assert_every_cell("model", model, table)


def test_catboost_trees_that_are_not_symmetric_are_left_to_the_model():
    model = CatBoostRegressor(5, grow_policy="Lossguide", **QUIET).fit(X[["age", "debt"]], BAD)
    assert "symmetric" in assert_every_cell("model", model, X)


def test_a_sampler_does_nothing_at_prediction_time():
    steps = pipeline(None)[0], SMOTE(random_state=0), XGBClassifier(n_estimators=10)
    assert_every_cell("trees", make_sampling_pipeline(*steps).fit(X, BAD), X, 1e-5)


def filled():
    return [imputation.MeanMedianImputer(), imputation.CategoricalImputer()]


KNOWN_STEPS = {
    "target": lambda: [category_encoders.TargetEncoder()],
    "weight of evidence": lambda: [category_encoders.WOEEncoder()],
    "one-hot": lambda: [category_encoders.OneHotEncoder(use_cat_names=True)],
    "binary": lambda: [category_encoders.BinaryEncoder(return_df=False)],
    "catboost's": lambda: [category_encoders.CatBoostEncoder()],
    "feature-engine": lambda: [
        imputation.AddMissingIndicator(),
        *filled(),
        outliers.Winsorizer(variables=["income"], add_indicators=True),
        discretisation.EqualFrequencyDiscretiser(variables=["age"]),
        encoding.RareLabelEncoder(n_categories=2),
        encoding.OneHotEncoder(drop_last=True),
    ],
    "skrub": lambda: [skrub.TableVectorizer()],
}


@pytest.mark.parametrize("name", KNOWN_STEPS)
def test_steps_that_treat_each_column_alone(name):
    model = make_pipeline(*KNOWN_STEPS[name](), XGBClassifier(n_estimators=10)).fit(X, BAD)
    assert Trace().through([step for _, step in model.steps[:-1]], [*map(Column, range(4))])
    assert_every_cell("trees", model, X, 1e-5)


def test_steps_of_these_libraries_that_mix_columns_are_run_on_every_changed_row():
    ratio = RelativeFeatures(["debt"], ["income"], ["div"])
    hashing = category_encoders.HashingEncoder(n_components=3, max_process=1)
    model = make_pipeline(*filled(), ratio, hashing, LogisticRegression(max_iter=2000))
    assert_every_cell("linear", model.fit(X[:80], BAD[:80]), X[:80])


def test_a_column_named_like_the_level_of_another_is_not_guessed_at():
    table = pd.DataFrame({"a": np.resize(["b_c", "d"], 60), "a_b": np.resize(["c_", "e", "f"], 60)})
    step = category_encoders.OneHotEncoder(use_cat_names=True)
    model = make_pipeline(step, LogisticRegression()).fit(table, BAD[:60])
    assert Trace().through([step], [Column(0), Column(1)]) is None
    assert_every_cell("linear", model, table)
