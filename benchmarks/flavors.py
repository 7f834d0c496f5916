"""A logged model of each flavor, fitted on numbers."""

import mlflow
import numpy as np
import statsmodels.api as sm
from scipy.special import expit

from benchmarks.cases import ESTIMATORS
from benchmarks.store import logged


class Scorecard(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        return expit(np.sin(model_input.to_numpy()).sum(axis=1) / 3)


def catboost(X, y):
    from catboost import CatBoostClassifier

    model = CatBoostClassifier(200, verbose=False, allow_writing_files=False)
    return logged(mlflow.catboost, model.fit(X, y))


def onnx(X, y):
    from skl2onnx import to_onnx

    matrix = X.to_numpy("float32")
    return logged(mlflow.onnx, to_onnx(ESTIMATORS["logistic regression"]().fit(matrix, y), matrix))


def pytorch(X, _):
    from torch import nn

    network = nn.Sequential(nn.Linear(X.shape[1], 32), nn.Tanh(), nn.Linear(32, 1), nn.Sigmoid())
    return logged(mlflow.pytorch, network, serialization_format="pickle")


FLAVORS = {
    "XGBoost": lambda X, y: logged(mlflow.xgboost, ESTIMATORS["XGBoost"]().fit(X, y)),
    "LightGBM": lambda X, y: logged(mlflow.lightgbm, ESTIMATORS["LightGBM"]().fit(X, y)),
    "random forest": lambda X, y: logged(mlflow.sklearn, ESTIMATORS["random forest"]().fit(X, y)),
    "statsmodels": lambda X, y: logged(mlflow.statsmodels, sm.Logit(y, X).fit(disp=0)),
    "CatBoost": catboost,
    "ONNX": onnx,
    "PyTorch": pytorch,
    "PythonModel": lambda X, y: logged(mlflow.pyfunc, Scorecard()),
}
