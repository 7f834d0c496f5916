"""A scratch MLflow store."""

import tempfile
import warnings
from contextlib import contextmanager
from pathlib import Path

import mlflow

warnings.filterwarnings("ignore", "Hint: Inferred schema")


@contextmanager
def scratch_store():
    with tempfile.TemporaryDirectory() as folder:
        mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")  # child processes inherit it
        mlflow.set_experiment(
            experiment_id=mlflow.create_experiment("bench", f"{folder}/artifacts")
        )
        yield Path(folder)


def logged(flavor, model, **arguments):
    if flavor in (mlflow.sklearn, mlflow.lightgbm):
        arguments["serialization_format"] = "cloudpickle"
    if flavor is mlflow.pyfunc:
        arguments["python_model"] = model
    with mlflow.start_run():
        given = () if flavor is mlflow.pyfunc else (model,)
        return flavor.log_model(*given, name="model", pip_requirements=[], **arguments).model_uri


def evaluate(uri, X, y, model_type="classifier", **options):
    with mlflow.start_run():
        return mlflow.models.evaluate(
            uri,
            X.assign(target=y),
            targets="target",
            model_type=model_type,
            evaluators=["pseudo_odds"],
            evaluator_config={"pseudo_odds": options},
        )
