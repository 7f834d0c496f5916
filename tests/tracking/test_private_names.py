"""Each private MLflow name in `mlflow_private.py`. These fail when MLflow changes one."""

import inspect
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
from mlflow.data.evaluation_dataset import EvaluationDataset
from mlflow.deployments import PredictionsResponse
from mlflow.models import Model
from mlflow.models.evaluation import base
from mlflow.utils import autologging_utils

import mlflow_pseudo_odds
from mlflow_pseudo_odds import mlflow_private


def test_the_call_that_names_the_evaluators():
    assert {"evaluators", "evaluator_config", "data"} <= set(
        inspect.signature(base.evaluate).parameters
    )
    assert mlflow_private.evaluate_arguments() == {}


def test_the_pause_of_autologging_nests():
    with mlflow_private.autologging_paused():
        with mlflow_private.autologging_paused():
            pass
        assert autologging_utils._AUTOLOGGING_GLOBALLY_DISABLED
    assert not autologging_utils._AUTOLOGGING_GLOBALLY_DISABLED


def test_a_served_model_s_client_has_the_whole_answer():
    class Client:
        def invoke(self, data, params=None):
            return PredictionsResponse.from_json('{"predictions": [[0.25, 0.75]]}')

    served = mlflow.pyfunc._ServedPyFuncModel(Model(), Client(), server_pid=7)
    assert mlflow_private.is_served(served)
    assert served.pid == 7
    assert mlflow_private.served_predictions(served, None, None) == [[0.25, 0.75]]


def test_the_loader_that_can_serve():
    parameters = inspect.signature(mlflow.pyfunc._load_model_or_server).parameters
    assert list(parameters)[:2] == ["model_uri", "env_manager"]


def test_the_dataset_s_spark_attributes():
    dataset = EvaluationDataset(pd.DataFrame({"a": range(10_000)}))
    assert dataset.SPARK_DATAFRAME_LIMIT == 10_000
    assert mlflow_private.was_cut_from_spark(dataset) is False


def test_no_other_module_imports_a_private_name():
    for path in Path(mlflow_pseudo_odds.__file__).parent.rglob("*.py"):
        imports = [
            line
            for line in path.read_text().splitlines()
            if line.strip().startswith("from mlflow.")
        ]
        assert path.name == "mlflow_private.py" or not any(
            " _" in line or "._" in line for line in imports
        )
