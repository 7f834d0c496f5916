"""The main job from start to finish, on scikit-learn's diabetes data (Efron et al., 2004)."""

import warnings
from pathlib import Path

import mlflow
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split
from xgboost import XGBClassifier

from mlflow_pseudo_odds.explanation import Explanation

NAME = "diabetes"
EXPERIMENT = "pseudo-odds-demo"
TARGET = "progressed"
# So few rows cannot tell all six blood measurements apart, so the model takes two.
_COLUMNS = {
    "age": "age",
    "sex": "sex",
    "bmi": "bmi",
    "bp": "blood_pressure",
    "s3": "hdl",
    "s5": "log_triglycerides",
}


def run_demo(folder: Path) -> Explanation:
    _use_local_store(folder.resolve())
    X, progression = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    X = X[list(_COLUMNS)].rename(columns=_COLUMNS)
    y = (progression > progression.median()).astype(int)
    # Most rows are held out, since they give the intervals.
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.6, random_state=0)
    model = XGBClassifier(n_estimators=100, max_depth=2, learning_rate=0.05).fit(X_train, y_train)

    with mlflow.start_run(run_name="train"):
        logged = mlflow.xgboost.log_model(
            model,
            **{"artifact_path" if mlflow.__version__.startswith("2.") else "name": "model"},
            signature=mlflow.models.infer_signature(X_train),
            pip_requirements=["xgboost", "scikit-learn"],
            registered_model_name=NAME,
        )
    held_out = X_test.assign(**{TARGET: y_test})
    with mlflow.start_run(run_name="explain") as run, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Hint: Inferred schema")  # about the 0/1 target
        mlflow.models.evaluate(
            f"models:/{NAME}/{logged.registered_model_version}",
            held_out,
            targets=TARGET,
            model_type="classifier",
            evaluators=["pseudo_odds"],
        )
    explanation = Explanation.load(f"runs:/{run.info.run_id}/pseudo_odds")
    explanation.run_id = run.info.run_id
    return explanation


def _use_local_store(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    store = f"sqlite:///{(folder / 'mlflow.db').as_posix()}"
    mlflow.set_tracking_uri(store)
    mlflow.set_registry_uri(store)  # never the user's own registry
    if mlflow.get_experiment_by_name(EXPERIMENT) is None:
        mlflow.create_experiment(EXPERIMENT, (folder / "artifacts").as_uri())
    mlflow.set_experiment(EXPERIMENT)
