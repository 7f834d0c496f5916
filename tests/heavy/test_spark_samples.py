"""A Spark DataFrame that is sampled gets the verdict of the whole table."""

import os
import sys

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import SparkSession
from support import assert_same_curves, explain_log_odds

from mlflow_pseudo_odds.data import spark as on_spark
from mlflow_pseudo_odds.data.expected import Expected
from mlflow_pseudo_odds.data.shuffle import Draw

TABLE = pd.DataFrame({"x": np.linspace(0, 1, 30_000), "job": "a", "z": np.arange(30_000) % 4 * 1.0})
TABLE.loc[20_001] = [50.0, "rare", np.nan]
TABLE["w"] = np.arange(30_000) % 2
OPTIONS = {
    "max_rows": 200,
    "sample_weights": "w",
    "policy": {"features": {"x": {"monotone": "increasing"}}},
}


def falls_at_the_extreme(rows):
    return np.where(rows.x > 10, -2, rows.x)


@pytest.fixture(scope="module")
def data():
    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session.createDataFrame(TABLE)
    session.stop()


def test_a_table_that_the_driver_can_hold_gives_the_result_of_pandas(data):
    result = explain_log_odds(falls_at_the_extreme, data, **OPTIONS)
    assert result.metrics["pseudo_odds/policy_violations"] == 1
    assert_same_curves(result, explain_log_odds(falls_at_the_extreme, TABLE, **OPTIONS))


def test_a_larger_table_still_shows_every_level_extreme_and_gap(data, monkeypatch):
    monkeypatch.setattr(on_spark, "COLLECTED_CELLS", 0)
    result = explain_log_odds(falls_at_the_extreme, data, **OPTIONS)
    assert result.metrics["pseudo_odds/policy_violations"] == 1
    assert [result.to_dict()["provenance"][key] for key in ("rows", "total_rows")] == [200, 15_000]
    draw = Draw(200, 0, ("w",), every_value=True)
    frame = on_spark.sample(data, Expected(keep_others=True), draw, None).frame
    assert (frame.x.min(), set(frame.job), frame.z.hasnans) == (TABLE.x[1], {"a", "rare"}, True)
    assert len(frame) < 6000
