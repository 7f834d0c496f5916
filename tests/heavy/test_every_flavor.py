"""Every flavor and wrapper, logged with a signature and without, from a frame and from a file."""

import lightgbm as lgb
import mlflow
import numpy as np
import pytest
import statsmodels.formula.api as smf
import torch
import xgboost as xgb
from catboost import CatBoostClassifier
from category_encoders import TargetEncoder
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as resampling
from mlflow.models import infer_signature
from skl2onnx import to_onnx
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    BaggingClassifier,
    HistGradientBoostingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from support import assert_pdp, loans, log_model, output, pipeline

from mlflow_pseudo_odds import explain

pytestmark = [pytest.mark.usefixtures("store"), pytest.mark.filterwarnings("ignore:Hint:")]

LOANS, BAD = loans(200, missing=False)
# A file does not say that these codes are text, and LightGBM respells the name with a space.
TEXT = LOANS.rename(columns={"income": "net income"}).assign(
    job=LOANS.job.map({"office": "001", "sales": "002", "self": "010"})
)
CATEGORIES = TEXT.astype({"job": "category"})
NUMBERS = (TEXT.drop(columns="job") / 50).astype("float32")


def linear():
    return pipeline(LogisticRegression())


def light(kind=lgb.LGBMClassifier):
    return kind(n_estimators=8, min_data_per_group=5, verbose=-1)


def boosted():
    return xgb.XGBClassifier(n_estimators=8, enable_categorical=True)


def cat():
    return CatBoostClassifier(10, cat_features=["job"], verbose=False, allow_writing_files=False)


def estimator(model, data=TEXT, flavor=mlflow.sklearn):
    """Its flavor, the fitted model, the rows as it was trained on them, and its own answers."""
    model.fit(data, BAD if hasattr(model, "predict_proba") else BAD + 1)
    if not hasattr(model, "predict_proba"):
        return flavor, model, data, model.predict
    return flavor, model, data, lambda rows: model.predict_proba(rows)[:, 1]


def booster(flavor, model):
    _, model, data, predict = estimator(model, CATEGORIES)
    return flavor, getattr(model, "booster_", None) or model.get_booster(), data, predict


def formula():
    fit = smf.logit('bad ~ Q("net income") + age + debt + job', TEXT.assign(bad=BAD)).fit(disp=0)
    return mlflow.statsmodels, fit, TEXT, fit.predict


def onnx():
    model = LogisticRegression().fit(NUMBERS.to_numpy(), BAD)
    converted = to_onnx(model, NUMBERS.to_numpy())
    return mlflow.onnx, converted, NUMBERS, lambda rows: model.predict_proba(rows.to_numpy())[:, 1]


def network():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(3, 1), torch.nn.Sigmoid())
    return (
        mlflow.pytorch,
        model,
        NUMBERS,
        lambda rows: model(torch.tensor(rows.to_numpy())).detach().numpy(),
    )


def python_model():
    _, inner, data, predict = estimator(linear(), LOANS)

    class Custom(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return inner.predict_proba(model_input)

    return mlflow.pyfunc, Custom(), data, predict


MODELS = {
    "pipeline": lambda: estimator(linear()),
    "poisson": lambda: estimator(pipeline(PoissonRegressor())),
    "histogram": lambda: estimator(HistGradientBoostingClassifier(max_iter=5), CATEGORIES),
    "search": lambda: estimator(GridSearchCV(linear(), {}, cv=2)),
    "threshold": lambda: estimator(TunedThresholdClassifierCV(linear(), cv=2, thresholds=5)),
    "calibration": lambda: estimator(CalibratedClassifierCV(light(), cv=2), CATEGORIES),
    "calibrated catboost": lambda: estimator(
        CalibratedClassifierCV(FrozenEstimator(cat().fit(TEXT, BAD)), cv=2)
    ),
    "voting": lambda: estimator(
        VotingClassifier([("a", light()), ("b", linear())], voting="soft"), CATEGORIES
    ),
    "stacking": lambda: estimator(
        StackingClassifier([("a", boosted()), ("b", linear())], cv=2), CATEGORIES
    ),
    "bagging": lambda: estimator(pipeline(BaggingClassifier(LogisticRegression(), 3))),
    "one against the rest": lambda: estimator(OneVsRestClassifier(linear())),
    "target transform": lambda: estimator(
        TransformedTargetRegressor(light(lgb.LGBMRegressor), func=np.log, inverse_func=np.exp),
        CATEGORIES,
    ),
    "resampling": lambda: estimator(resampling(linear()[0], SMOTE(), LogisticRegression())),
    "category encoder": lambda: estimator(make_pipeline(TargetEncoder(), boosted())),
    "xgboost": lambda: estimator(boosted(), CATEGORIES, mlflow.xgboost),
    "xgboost booster": lambda: booster(mlflow.xgboost, boosted()),
    "lightgbm": lambda: estimator(light(), CATEGORIES, mlflow.lightgbm),
    "lightgbm booster": lambda: booster(mlflow.lightgbm, light()),
    "catboost": lambda: estimator(cat(), TEXT, mlflow.catboost),
    "statsmodels": formula,
    "onnx": onnx,
    "pytorch": network,
    "python": python_model,
}


@pytest.mark.parametrize("signed", [True, False], ids=["signed", "unsigned"])
@pytest.mark.parametrize("kind", MODELS)
def test_the_logged_model_gives_a_plain_loop_s_curves(kind, signed, tmp_path):
    flavor, model, trained_on, predict = MODELS[kind]()
    logging = {"signature": infer_signature(trained_on) if signed else False}
    if kind == "pytorch":  # its other format insists on a signature
        logging["serialization_format"] = "pickle"
    loaded = mlflow.pyfunc.load_model(log_model(flavor, model, **logging).model_uri)
    data = (TEXT if trained_on is CATEGORIES else trained_on).assign(bad=BAD)
    data.to_csv(tmp_path / "rows.csv", index=False)
    for given in (data, tmp_path / "rows.csv"):
        result = explain(loaded, given, "bad", grid_points=3, pairs=0)
        assert set(result) == set(trained_on)
        assert_pdp(result, predict, trained_on, atol=1e-5)
        assert "differs" not in result.to_dict()["provenance"]["probability_source"]
        assert "job" not in result or np.ptp(output(result, "job")["pdp"]) > 0
