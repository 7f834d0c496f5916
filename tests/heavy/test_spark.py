"""Real local Spark gives the single machine's figures."""

import os
import subprocess
import sys
from pathlib import Path

import mlflow
import numpy as np
import pytest
from pyspark.ml import Pipeline
from pyspark.ml.classification import LogisticRegression as SparkLogisticRegression
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.feature import Binarizer, SQLTransformer, StringIndexer, VectorAssembler
from pyspark.ml.regression import GeneralizedLinearRegression, LinearRegression
from pyspark.ml.tuning import TrainValidationSplit
from pyspark.sql import SparkSession, functions
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from support import (
    assert_pdp,
    assert_same_curves,
    explain_log_odds,
    loans,
    log_model,
    pipeline,
    register,
    row,
)
from xgboost import XGBClassifier

from mlflow_pseudo_odds import PseudoOddsError, PseudoOddsWarning, explain
from mlflow_pseudo_odds.data import spark as on_spark

X, y = loans(900)
DATA = X.assign(bad=y, weight=np.arange(900) % 3)
EVERY_ROW = {"max_rows": None, "pdp_rows": None, "engine": "fast", "pairs": 0}
# These rest on the first rows, or their order, which partitioning changes.
OF_THE_FIRST_ROWS = ("ice",)
MODELS = {
    "trees": pipeline(XGBClassifier(n_estimators=10), impute=False).fit(X, y),
    "linear": pipeline(LogisticRegression()).fit(X, y),
}


@pytest.fixture(scope="module")
def spark():
    os.environ["PYSPARK_PYTHON"] = sys.executable
    builder = SparkSession.builder.master("local[2,2]")  # two tries for each task
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
    }
    session = builder.config(map=settings | {"spark.sql.shuffle.partitions": "4"}).getOrCreate()
    yield session
    session.stop()


def partitioned(spark, count):
    """By age, of which there are 50, so that some of 64 partitions are empty."""
    return spark.createDataFrame(DATA).repartition(count, "age").cache()


@pytest.mark.parametrize(("partitions", "engine"), [(1, "trees"), (7, "trees"), (64, "linear")])
def test_any_partitioning_gives_the_same_figures(spark, partitions, engine):
    options = EVERY_ROW | {
        "sample_weights": "weight",
        "by": "job",
        "policy": {"features": {"age": {"monotone": "decreasing", "max_row_share": 0}}},
    }
    result = explain(MODELS[engine], partitioned(spark, partitions), "bad", **options)
    expected = explain(MODELS[engine], DATA, "bad", **options)
    assert result.to_dict()["provenance"]["engine"] == engine
    assert_same_curves(result, expected, 1e-9, ignoring=OF_THE_FIRST_ROWS)
    assert result.metrics == pytest.approx(expected.metrics, abs=1e-9)


def test_a_task_that_fails_once_and_is_retried_changes_nothing(spark, tmp_path):
    model, marker = MODELS["linear"], tmp_path / "failed"

    def flaky(rows):
        from pyspark import TaskContext

        task = TaskContext.get()
        if task is not None and task.partitionId() == 1 and task.attemptNumber() == 0:
            marker.touch()
            raise RuntimeError("lost executor")
        return model.predict_proba(rows[["income", "age", "debt", "job"]])

    result = explain(flaky, partitioned(spark, 3).drop("weight"), "bad", **EVERY_ROW)
    assert marker.exists()
    assert_same_curves(
        result,
        explain(flaky, DATA.drop(columns="weight"), "bad", **EVERY_ROW),
        ignoring=OF_THE_FIRST_ROWS,
    )


def test_the_plan_comes_from_a_sample_and_the_figures_from_every_row(spark, monkeypatch, store):
    monkeypatch.setattr(on_spark, "PLANNING_ROWS", 300)
    result = explain(MODELS["linear"], partitioned(spark, 5), "bad", **EVERY_ROW, charts=False)
    curve = result["job"].to_dict()
    assert curve["counts"] == X.job.value_counts().sort_index().tolist()
    expected = [
        MODELS["linear"].predict_proba(X.assign(job=job))[:, 1].mean() for job in curve["grid"]
    ]
    assert curve["outputs"][0]["pdp"] == pytest.approx(expected, abs=1e-9)
    assert store.get_run(result.log()).data.metrics["pseudo_odds/rows"] == 900


def test_the_default_draw_is_seeded_and_random_not_the_first_rows(spark):
    data = spark.range(200_000, numPartitions=4).select(
        (functions.col("id") / 200_000 + 1e-7).alias("a")
    )
    first, second = (explain_log_odds(lambda rows: rows.a, data, max_rows=2000) for _ in range(2))
    assert first["a"].to_dict() == second["a"].to_dict()
    assert first["a"].to_dict()["reference"] == pytest.approx(0.5, abs=0.04)
    assert [first.to_dict()["provenance"][key] for key in ("rows", "total_rows")] == [2000, 200_000]


def test_a_model_s_fault_in_a_partition_is_named(spark):
    def model(rows):
        from pyspark import TaskContext

        return rows.age * (np.nan if TaskContext.get() else 1)

    with pytest.raises(PseudoOddsError, match="returned NaN"):
        explain_log_odds(model, partitioned(spark, 2), **EVERY_ROW)


def test_exposure_and_offset_columns_with_a_dot_in_their_names(spark):
    data = DATA[["income", "age"]].set_axis(["net.income", "age"], axis=1)
    model = PoissonRegressor().fit(data / 100, y)
    data = (data / 100).assign(**{"n.claims": y, "in.force": DATA.weight, "log.base": X.age / 70})
    options = EVERY_ROW | {"exposure": "in.force", "offset": "log.base"}
    result = explain(model, spark.createDataFrame(data).repartition(3), "n.claims", **options)
    expected = explain(model, data, "n.claims", **options)
    assert_same_curves(result, expected, 1e-9, ignoring=OF_THE_FIRST_ROWS)


CONNECT = """
import pandas as pd
from pyspark.sql import SparkSession
from mlflow_pseudo_odds import explain

spark = SparkSession.builder.remote("local[1]").config("spark.ui.enabled", "false").getOrCreate()
data = spark.createDataFrame(pd.DataFrame({"a": [0.0, 1.0] * 50, "b": range(100)})).repartition(2)
assert "connect" in type(data).__module__
options = {"output_scale": "value", "max_rows": None, "pdp_rows": None, "pairs": 0}
print(explain(lambda rows: rows.a + rows.b, data, **options)["a"].to_frame().pdp.round(6).tolist())
spark.stop()
"""


def test_spark_connect_scores_every_partition():
    """In a process of its own, since one cannot hold both kinds of session."""
    pytest.importorskip("grpc")
    environment = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    finished = subprocess.run(
        [sys.executable, "-c", CONNECT],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert "[49.5, 50.5]" in finished.stdout, finished.stderr[-3000:]


@pytest.fixture
def spark_ml(spark, store, monkeypatch):
    """A few rows to fit Spark ML models on."""
    # PySpark takes a main module without a file, as in a pytest-xdist worker, for its own doctests.
    monkeypatch.setattr(sys.modules["__main__"], "__file__", __file__, raising=False)
    return spark.createDataFrame(DATA[["income", "age", "bad"]][:300]).coalesce(1)


@pytest.mark.parametrize("after", ["a query", "a stage that the pyfunc renames"])
def test_a_spark_ml_stage_after_the_scorer_is_part_of_the_model(spark_ml, after):
    last = SQLTransformer(statement="SELECT *, exp(raw) AS prediction FROM __THIS__")
    if after != "a query":
        last = Binarizer(threshold=0.3, inputCol="raw", outputCol="high")
    assemble = VectorAssembler(inputCols=["income", "age"], outputCol="features")
    scorer = LinearRegression(labelCol="bad", predictionCol="raw")
    model = Pipeline(stages=[assemble, scorer, last]).fit(spark_ml)
    rows, fit = X[["income", "age"]][:100], model.stages[1]

    def predict(rows):
        raw = rows @ fit.coefficients.toArray() + fit.intercept
        return np.exp(raw) if after == "a query" else raw > 0.3

    result = explain(log_model(mlflow.spark, model).model_uri, rows, grid_points=3, pairs=0)
    assert_pdp(result, predict, rows)


def test_a_spark_ml_poisson_regression_gets_rate_ratios(spark_ml):
    assemble = VectorAssembler(inputCols=["income", "age"], outputCol="features")
    scorer = GeneralizedLinearRegression(labelCol="bad", family="poisson", maxIter=3)
    model = Pipeline(stages=[assemble, scorer]).fit(spark_ml)
    result = explain(model, X[["income", "age"]][:100], grid_points=3, pairs=0)
    (figures,) = result["age"].to_dict()["outputs"]
    assert figures["ratio_per_unit"] == pytest.approx(np.exp(model.stages[1].coefficients[1]))


def test_a_spark_ml_search_over_nested_pipelines(spark_ml):
    assemble = Pipeline(stages=[VectorAssembler(inputCols=["income", "age"], outputCol="features")])
    scorer = SparkLogisticRegression(labelCol="bad", threshold=0.2)
    search = TrainValidationSplit(
        estimator=Pipeline(stages=[assemble, Pipeline(stages=[scorer])]),
        estimatorParamMaps=[{scorer.regParam: 0.1}],
        evaluator=BinaryClassificationEvaluator(labelCol="bad"),
    ).fit(spark_ml)
    result = explain(log_model(mlflow.spark, search).model_uri, X[:100], grid_points=3, pairs=0)
    ratios = [row(result, name).odds_ratio_per_unit for name in ("income", "age")]
    coefficients = search.bestModel.stages[1].stages[0].coefficients.toArray()
    assert ratios == pytest.approx(np.exp(coefficients), rel=1e-6)


@pytest.mark.usefixtures("spark_ml")
@pytest.mark.parametrize("form", ["logged", "every row"])
def test_a_spark_ml_pipeline_is_explained_from_its_probability_column(spark, form):
    data = spark.createDataFrame(
        DATA[:300].assign(outcome=np.where(y[:300], "bad", "good"))
    ).coalesce(2)
    stages = [
        StringIndexer(inputCol="outcome", outputCol="label"),
        VectorAssembler(inputCols=["income", "age"], outputCol="features"),
    ]
    model = Pipeline(stages=[*stages, SparkLogisticRegression()]).fit(data)
    given = log_model(mlflow.spark, model).model_uri if form == "logged" else model
    result = explain(
        given,
        data,
        "outcome",
        pos_label="bad",
        grid_points=5,
        **({} if form == "logged" else EVERY_ROW),
    )
    sign = 1 if model.stages[0].labelsArray[0][1] == "bad" else -1
    ratios = [row(result, name).odds_ratio_per_unit for name in ("income", "age")]
    assert set(result) == {"income", "age"}
    assert ratios == pytest.approx(np.exp(sign * model.stages[-1].coefficients.toArray()), rel=1e-6)


@pytest.mark.filterwarnings("ignore:Hint:")
def test_the_manual_s_example(spark, store):
    manual = (Path(__file__).parents[2] / "docs/performance.md").read_text()
    code, variables = (
        manual.split("```python")[1].partition("```")[0],
        {"spark_df": partitioned(spark, 2)},
    )
    exec(code.replace("models:/credit/2", register(MODELS["linear"], X)), variables)
    assert store.get_run(variables["result"].run_id).data.metrics["pseudo_odds/rows"] == len(X)


@pytest.mark.filterwarnings("ignore:Hint:")
def test_the_evaluator_says_first_that_mlflow_cut_the_data(spark, store):
    def evaluate(rows):
        data = spark.range(rows).select((functions.col("id") % 9).alias("a"))
        config = {"pseudo_odds": {"output_scale": "value", "charts": False}}
        result = mlflow.models.evaluate(
            lambda frame: frame.a * 2.0,
            data,
            model_type="pseudo_odds",
            evaluators=["pseudo_odds"],
            evaluator_config=config,
        )
        return [
            finding["kind"]
            for finding in result.artifacts["pseudo_odds/summary.json"].content["findings"]
        ]

    with pytest.warns(PseudoOddsWarning, match="first 10,000 rows"):
        assert evaluate(10_001) == ["truncated"]
    assert evaluate(10_000) == []
