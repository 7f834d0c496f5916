"""Each fast engine equals the model itself, on random models and tables."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost as xgb
from agreement import assert_every_cell
from scipy import sparse
from sklearn import ensemble, linear_model, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from support import assert_same_curves, loans, pipeline

from mlflow_pseudo_odds import explain
from mlflow_pseudo_odds.engines import reading
from mlflow_pseudo_odds.engines.trees import branching
from mlflow_pseudo_odds.engines.trees.imports import import_trees
from mlflow_pseudo_odds.engines.trees.nodes import Forest

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

MODELS = {
    "xgboost": (xgb.XGBClassifier, xgb.XGBRegressor, {"n_estimators": 15}),
    "xgboost forest": (xgb.XGBRFClassifier, xgb.XGBRFRegressor, {"n_estimators": 5}),
    "lightgbm": (lgb.LGBMClassifier, lgb.LGBMRegressor, {"n_estimators": 15, "verbose": -1}),
    "forest": (
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        {"n_estimators": 7},
    ),
    "extra trees": (
        ensemble.ExtraTreesClassifier,
        ensemble.ExtraTreesRegressor,
        {"n_estimators": 7},
    ),
    "boosting": (
        ensemble.GradientBoostingClassifier,
        ensemble.GradientBoostingRegressor,
        {"n_estimators": 15},
    ),
    "histogram": (
        ensemble.HistGradientBoostingClassifier,
        ensemble.HistGradientBoostingRegressor,
        {"max_iter": 15},
    ),
}


def random_table(seed, missing):
    """Training rows, other rows that lie exactly on the thresholds between them, and a signal."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "even": random.integers(0, 8, 300) * 2,
            "tenths": random.integers(0, 30, 300) / 10,  # no float32 holds these
            "wide": random.lognormal(0, 2, 300),
            "flag": random.integers(0, 2, 300),
        }
    )
    signal = np.sin(X.even) + X.tenths * X.flag - np.log(X.wide) / 2 + random.normal(size=300)
    if missing:
        X["tenths"] = X.tenths.mask(random.random(300) < 0.1)
    between = X.assign(even=X.even + random.integers(0, 2, 300), tenths=X.tenths + 0.05 * X.flag)
    return X, between, signal


def assert_engine(name, model, X, tolerance=1e-8, **options):
    fast, slow = (explain(model, X, engine=engine, **options) for engine in ("fast", "model"))
    provenance = fast.to_dict()["provenance"]
    assert provenance["engine"] == name, provenance["engine_note"]
    assert_same_curves(fast, slow, tolerance, ignoring=["story"])
    for first, second in zip(fast.result.summary.pairs, slow.result.summary.pairs, strict=True):
        np.testing.assert_allclose(first.pdp, second.pdp, atol=tolerance * 10)
    return provenance["engine_note"]


@pytest.mark.parametrize("seed", range(3), ids=["binary", "multiclass", "regression"])
@pytest.mark.parametrize("name", MODELS)
def test_trees(name, seed):
    classifier, regressor, settings = MODELS[name]
    X, between, signal = random_table(seed, missing=name not in ("boosting", "extra trees"))
    y = signal if seed == 2 else pd.qcut(signal, seed + 2, labels=False)
    model = (regressor if seed == 2 else classifier)(random_state=seed, **settings).fit(X, y)
    tolerance = 1e-4 if "xgboost" in name else 1e-8
    assert_engine("trees", model, between, tolerance, grid_points=[20, 70, 150][seed], pdp_rows=120)


@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "histogram"])
def test_splits_on_native_categories(name):
    X, y = loans(500)
    X["region"] = pd.Categorical(X.age % 12, categories=range(11, -1, -1)).rename_categories(
        "r{}".format
    )
    X["job"] = X.job.astype("category")
    classifier, _, settings = MODELS[name]
    extra = {"enable_categorical": True} if name == "xgboost" else {}
    model = classifier(**settings, **extra).fit(X, y ^ (X.age % 3 == 0))
    assert_engine("trees", model, X, 1e-4)


@pytest.mark.parametrize("kind", ["xgboost", "xgboost booster", "lightgbm", "lightgbm booster"])
def test_early_stopping(kind):
    X, _, signal = random_table(0, missing=True)
    train, held = (X[:200], signal[:200] > 1), [(X[200:], signal[200:] > 1)]
    if "xgboost" in kind:
        model = xgb.XGBClassifier(early_stopping_rounds=8).fit(*train, eval_set=held, verbose=False)
        model = model.get_booster() if "booster" in kind else model
    else:
        stop = [lgb.early_stopping(8, verbose=False)]
        model = lgb.LGBMClassifier(verbose=-1, learning_rate=0.5).fit(
            *train, eval_set=held, callbacks=stop
        )
        model = model.booster_ if "booster" in kind else model
    assert_engine("trees", model, X, 1e-4)


@pytest.mark.parametrize(
    "model",
    [
        xgb.XGBRegressor(n_estimators=10, objective="count:poisson"),
        xgb.XGBRegressor(n_estimators=10, missing=0),
        lgb.LGBMRegressor(n_estimators=10, objective="poisson", verbose=-1),
    ],
    ids=["log link", "zero for missing", "lightgbm log link"],
)
def test_settings_of_boosters(model):
    X, between, signal = random_table(1, missing=True)
    assert_engine("trees", model.fit(X, abs(signal)), between, 1e-4)


def test_what_a_sparse_matrix_leaves_out_is_missing_to_xgboost():
    X, y = loans()
    model = pipeline(xgb.XGBClassifier(n_estimators=15), impute=False)
    model.set_params(columntransformer__sparse_threshold=1).fit(X.assign(age=X.age - 30), y)
    assert_engine("trees", model, X.assign(age=X.age - 30), 1e-4)


@pytest.mark.parametrize(
    "model",
    [
        ensemble.ExtraTreesClassifier(7, random_state=0),
        ensemble.GradientBoostingClassifier(loss="exponential", n_estimators=10),
        lgb.LGBMClassifier(n_estimators=10, zero_as_missing=True, verbose=-1),
        lgb.LGBMClassifier(n_estimators=10, linear_tree=True, verbose=-1),
        lgb.LGBMClassifier(
            n_estimators=10, boosting_type="rf", subsample=0.5, subsample_freq=1, verbose=-1
        ),
        xgb.XGBClassifier(n_estimators=10, booster="dart", rate_drop=0.3),
        xgb.XGBClassifier(n_estimators=10, booster="gblinear"),
    ],
    ids=[
        "extra trees",
        "exponential",
        "zero as missing",
        "linear leaves",
        "bagged",
        "dart",
        "gblinear",
    ],
)
def test_models_that_an_importer_may_get_wrong_are_still_right(model):
    X, between, signal = random_table(2, missing=not hasattr(model, "loss"))
    model.fit(X, signal > 1)
    fast, slow = (explain(model, between, engine=engine) for engine in ("fast", "model"))
    assert_same_curves(fast, slow, 1e-4, ignoring=["story"])


def test_an_engine_that_differs_from_the_model_is_dropped_and_the_reason_recorded():
    X, _, signal = random_table(0, missing=False)
    model = linear_model.SGDClassifier(loss="modified_huber", alpha=1).fit(X, signal > 1)
    assert (
        assert_engine("model", model, X) == "the linear engine differed from the model on a probe"
    )


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (linear_model.LogisticRegression(), 2),
        (linear_model.LogisticRegression(), 4),
        (linear_model.SGDClassifier(loss="log_loss", alpha=1, random_state=0), 2),
        (linear_model.Ridge(), 9),
    ],
)
def test_linear_models_in_a_pipeline(model, classes):
    X, _ = loans()
    assert_engine("linear", pipeline(model).fit(X, X.age % classes), X)


def test_statsmodels_without_a_formula():
    X, _, signal = random_table(0, missing=False)
    X = sm.add_constant(X)
    assert_engine("linear", sm.Logit(signal > 1, X).fit(disp=0), X)


@pytest.mark.parametrize(
    "step",
    [
        preprocessing.MinMaxScaler(),
        preprocessing.RobustScaler(),
        preprocessing.PowerTransformer(),
        preprocessing.QuantileTransformer(n_quantiles=20),
        preprocessing.SplineTransformer(),
        preprocessing.KBinsDiscretizer(4, strategy="uniform"),
        preprocessing.FunctionTransformer(np.log1p),
        SelectKBest(k=2),
        make_union(preprocessing.StandardScaler(), preprocessing.Binarizer(threshold=40)),
    ],
    ids=lambda step: type(step).__name__,
)
@pytest.mark.parametrize(
    "encoder",
    [
        preprocessing.OneHotEncoder(drop="first", max_categories=3),
        preprocessing.OrdinalEncoder(encoded_missing_value=-1),
        preprocessing.TargetEncoder(),
    ],
    ids=lambda step: type(step).__name__,
)
def test_steps_that_treat_each_column_alone(step, encoder):
    X, y = loans(200)
    numeric = make_pipeline(SimpleImputer(add_indicator=True), step)
    columns = make_column_transformer(
        (numeric, ["income", "age", "debt"]),
        (encoder, [3]),
        (MissingIndicator(), slice("age", "debt")),
    )
    model = make_pipeline(columns, linear_model.LogisticRegression()).fit(X, y)
    assert_engine("linear", model, X, grid_points=8)


@pytest.mark.parametrize("final", [GaussianNB(), MLPClassifier(8, max_iter=20, random_state=0)])
@pytest.mark.parametrize("output", ["default", "pandas"])
def test_any_other_final_estimator_gets_rows_that_are_encoded_once(final, output):
    X, y = loans(200)
    model = pipeline(final).set_params(columntransformer__text__sparse_output=False)
    assert_engine("encoded", model.set_output(transform=output).fit(X, y), X, 1e-6)


def test_a_search_is_looked_through():
    X, y = loans(200)
    search = GridSearchCV(
        pipeline(linear_model.LogisticRegression()), {"logisticregression__C": [1, 2]}, cv=2
    )
    assert_engine("linear", search.fit(X, y), X)


@pytest.mark.parametrize(
    "step",
    [
        PCA(2),
        preprocessing.PolynomialFeatures(),
        preprocessing.Normalizer(),
        preprocessing.FunctionTransformer(lambda X: X * 2),
    ],
    ids=lambda step: type(step).__name__,
)
def test_a_step_that_may_mix_columns_is_run_on_every_changed_row(step):
    X, _, signal = random_table(0, missing=False)
    model = make_pipeline(step, linear_model.Ridge()).fit(X, signal)
    assert_engine("linear", model, X, 1e-6)


def test_a_small_job_skips_the_compiled_walk():
    X, _, signal = random_table(0, missing=False)
    provenance = explain(xgb.XGBRegressor(n_estimators=5).fit(X, signal), X).to_dict()["provenance"]
    assert (provenance["engine"], provenance["engine_note"]) == (
        "model",
        "the job is too small to repay loading the tree engine",
    )


def test_the_probe_finds_a_small_error_that_only_missing_in_some_rows_shows():
    X, _, signal = random_table(0, missing=True)
    model = xgb.XGBRegressor(n_estimators=5).fit(X, signal)
    predict = model.predict
    model.predict = lambda rows: (
        predict(rows)
        + 0.01
        * (rows.tenths.isna() & (rows.wide == X.wide[X.tenths.notna()].median())).to_numpy(
            "float32"
        )
    )
    wide = X.assign(
        wide=X.wide.where((X.index % 8 > 0) | X.tenths.isna(), X.wide[X.tenths.notna()].median())
    )
    assert (
        "differed"
        in explain(model, wide, engine="fast", features=["tenths"]).to_dict()["provenance"][
            "engine_note"
        ]
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("most_nodes", [0, 10**6], ids=["detours", "sieve"])
def test_both_walks_give_every_cell_of_random_ensembles(monkeypatch, most_nodes, seed):
    monkeypatch.setattr(branching, "MOST_SIFTED_NODES", most_nodes)
    X, between, signal = random_table(seed, missing=True)
    X, between = (pd.concat([each] * 2, ignore_index=True) for each in (X, between))
    y = np.tile(pd.qcut(signal, 2 + seed % 2, labels=False), 2)
    models = [
        ensemble.RandomForestClassifier(3, random_state=seed),
        lgb.LGBMClassifier(n_estimators=5, min_data_per_group=5, verbose=-1),
    ]
    own = {"categorical_feature": ["even"]} if seed > 1 else {}
    model = models[seed // 2].fit(X, y, **own)
    assert_every_cell("trees", model, between, grid_points=[5, 130][seed % 2], min_rows=1)


def timestamps():
    """Seconds so close together that single precision moves most of them across a split."""
    random = np.random.default_rng(0)
    X = np.column_stack([random.integers(0, 3000, 400) + 1_700_000_000, random.integers(0, 9, 400)])
    return X, lgb.train({"verbose": -1}, lgb.Dataset(X.astype(float), np.sin(X[:, 0] / 200)), 5)


def test_lightgbm_rounds_an_array_of_integers_to_single_precision():
    X, model = timestamps()
    assert assert_every_cell("trees", model, X) is None
    assert assert_every_cell("trees", model, X.astype(float)) is None


def test_the_probe_finds_other_rounding_that_no_row_or_grid_value_shows(monkeypatch):
    X, model = timestamps()
    X[:, 0] = X[:, 0] // 128 * 128  # single precision holds these
    monkeypatch.setattr(reading.Reading, "_numbers", lambda _, values: values.astype(float))
    grid = {"x0": np.unique(X[:, 0]).tolist()}
    assert "differed" in assert_every_cell(
        "model", model, X, grids=grid, references={"x0": X[0, 0]}
    )


def test_a_huge_category_code_takes_no_room():
    X = pd.DataFrame({"code": np.resize([1, 2, 7, 99_999], 400), "size": np.arange(400.0)})
    model = lgb.LGBMRegressor(n_estimators=3, min_data_per_group=5, verbose=-1)
    model.fit(X, (X.code == 99_999) + X["size"] / 900, categorical_feature=["code"])
    assert 0 < Forest(import_trees(model)).members.size < 100
    assert_every_cell("trees", model, X)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("trees", xgb.XGBRegressor(n_estimators=10)),
        ("trees", lgb.LGBMRegressor(n_estimators=10, verbose=-1)),
        ("linear", linear_model.Ridge()),
    ],
)
def test_sparse_input(name, model):
    X, _, signal = random_table(0, missing=False)
    X = sparse.csr_matrix(X.to_numpy())
    assert_every_cell(name, model.fit(X, signal), X, 1e-4)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("linear", linear_model.PoissonRegressor()),
        ("linear", linear_model.GammaRegressor()),
        ("linear", linear_model.TweedieRegressor(power=1.5)),
        ("trees", ensemble.HistGradientBoostingRegressor(loss="gamma", max_iter=5)),
        ("trees", xgb.XGBRegressor(n_estimators=5, objective="reg:tweedie")),
        ("trees", xgb.XGBRegressor(n_estimators=5, objective="survival:cox")),
        ("trees", lgb.LGBMRegressor(n_estimators=5, objective="gamma", verbose=-1)),
    ],
)
def test_log_links(name, model):
    X, between, signal = random_table(1, missing=False)
    assert_every_cell(name, model.fit(X, abs(signal)), between, 1e-5)


def test_accelerated_failure_times():
    X, between, signal = random_table(1, missing=True)
    times = xgb.DMatrix(X, label_lower_bound=abs(signal), label_upper_bound=abs(signal) + 1)
    assert_every_cell("trees", xgb.train({"objective": "survival:aft"}, times, 5), between, 1e-5)


FITS = {
    "logit": lambda terms, data: smf.logit(f"bad ~ {terms}", data).fit(disp=0),
    "probit": lambda terms, data: smf.probit(f"bad ~ {terms}", data).fit(disp=0),
    "poisson": lambda terms, data: smf.poisson(f"claims ~ {terms}", data).fit(disp=0),
    "gamma": lambda terms, data: smf.glm(
        f"I(claims + 1) ~ {terms}", data, family=sm.families.Gamma(sm.families.links.Log())
    ).fit(),
    "cox": lambda terms, data: smf.phreg(f"I(claims + debt) ~ {terms}", data).fit(),
}


@pytest.mark.parametrize("fit", FITS)
def test_statsmodels_with_a_formula(fit):
    X, y = loans(200, missing=False)
    data = X.assign(bad=y, claims=X.age % 4 + y)
    results = FITS[fit]("np.log(income) + age + I(age**2 / 100) + C(job) * debt", data)
    assert assert_every_cell("linear", results, X) is None


def test_statsmodels_counts_and_hazards_without_a_formula():
    X, _, signal = random_table(0, missing=False)
    counts = abs(signal).round()
    assert_every_cell("linear", sm.NegativeBinomial(counts**2, X).fit(disp=0), X)
    assert_every_cell("linear", sm.PHReg(abs(signal), X).fit(), X)
