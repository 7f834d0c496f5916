"""Calibration, voting, stacking, bagging and target transforms sweep each member on its own."""

import cloudpickle
import numpy as np
import pytest
from agreement import assert_every_cell
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from support import assert_pdp, loans, pipeline
from xgboost import XGBClassifier

from mlflow_pseudo_odds import explain
from mlflow_pseudo_odds.engines.choice import choose
from mlflow_pseudo_odds.engines.interface import Picks
from mlflow_pseudo_odds.options import Options
from mlflow_pseudo_odds.prepare.study import prepare

X, BAD = loans(200)
TARGETS = {"binary": BAD, "three classes": BAD + (X.age > 50)}
AMOUNT = X.income / 50 + BAD + np.sin(X.age) ** 2


def booster():
    return LGBMClassifier(n_estimators=8, verbose=-1)


def mixed_members():
    return [
        ("booster", booster()),
        ("dropped", "drop"),
        ("linear", LogisticRegression()),
        ("forest", ensemble.RandomForestClassifier(3, random_state=0)),
    ]


CLASSIFIERS = {
    "calibrated pipelines": lambda: CalibratedClassifierCV(pipeline(booster()), cv=2),
    "isotonic": lambda: pipeline(CalibratedClassifierCV(booster(), method="isotonic", cv=2)),
    "voting": lambda: pipeline(
        ensemble.VotingClassifier(mixed_members(), voting="soft", weights=[3, 9, 1, 2])
    ),
    "voting pipelines": lambda: ensemble.VotingClassifier(
        [("a", pipeline(booster(), impute=False)), ("b", pipeline(LogisticRegression()))],
        voting="soft",
    ),
    "stacking": lambda: pipeline(ensemble.StackingClassifier(mixed_members(), cv=2)),
    "stacking with the columns": lambda: pipeline(
        ensemble.StackingClassifier(
            [("a", LinearSVC()), ("b", booster())], booster(), cv=2, passthrough=True
        )
    ),
    "bagged trees": lambda: pipeline(
        ensemble.BaggingClassifier(DecisionTreeClassifier(), 4, max_features=0.6, random_state=0)
    ),
    "bagged boosters": lambda: pipeline(
        ensemble.BaggingClassifier(booster(), 2, bootstrap_features=True, random_state=0)
    ),
    "calibrated voting": lambda: pipeline(
        CalibratedClassifierCV(
            ensemble.VotingClassifier(mixed_members(), voting="soft"), cv=2, ensemble=False
        )
    ),
}


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifiers(name, target):
    model = CLASSIFIERS[name]().fit(X, TARGETS[target])
    assert assert_every_cell("trees", model, X) is None


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize(
    "wrapper",
    [
        lambda trees: ensemble.VotingRegressor([("a", trees), ("b", Ridge())], weights=[2, 1]),
        lambda trees: ensemble.StackingRegressor([("a", trees), ("b", Ridge())], cv=2),
        lambda trees: ensemble.BaggingRegressor(trees, 2, max_features=0.8, random_state=0),
        lambda trees: TransformedTargetRegressor(trees, func=np.log1p, inverse_func=np.expm1),
        lambda trees: TransformedTargetRegressor(trees, func=np.log, inverse_func=np.exp),
    ],
    ids=["voting", "stacking", "bagging", "log1p", "log"],
)
def test_regressors(wrapper):
    model = pipeline(wrapper(LGBMRegressor(n_estimators=8, verbose=-1))).fit(X, AMOUNT)
    assert assert_every_cell("trees", model, X) is None


def test_a_member_with_no_fast_engine_is_called_and_named():
    members = [("a", GaussianNB()), ("b", LogisticRegression())]
    model = pipeline(ensemble.VotingClassifier(members, voting="soft")).fit(X, BAD)
    assert "GaussianNB" in assert_every_cell("linear", model, X)


def test_a_steep_calibration_of_single_precision_scores_keeps_the_fast_engine():
    fitted = pipeline(XGBClassifier(n_estimators=30)).fit(X[:100], BAD[:100])
    model = CalibratedClassifierCV(FrozenEstimator(fitted), method="isotonic").fit(X, BAD)
    result = explain(model, X, engine="fast", grid_points=8)
    assert result.to_dict()["provenance"]["engine"] == "trees"
    assert_pdp(result, lambda rows: model.predict_proba(rows)[:, 1], X, atol=1e-5)


def test_a_vote_on_labels_is_left_to_the_wrapper():
    model = pipeline(ensemble.VotingClassifier(mixed_members()[2:])).fit(X, BAD)
    assert_every_cell("encoded", model, X)


def test_an_engine_can_be_shipped_to_another_process():
    model = CLASSIFIERS["calibrated pipelines"]().fit(X, BAD)
    with prepare(model, X, None, Options.parse({"grid_points": 5})) as study:
        sweeps, rows = study.plan.sweeps, study.rows.frame
        choice = choose(study.subject.predictor, sweeps, rows, "fast", study.workers)
        picks = [Picks(np.zeros((len(rows), sweep.picked), int)) for sweep in sweeps]
        expected = choice.scorer(rows, picks).swept(0)
    shipped = cloudpickle.loads(cloudpickle.dumps(choice.engine))
    np.testing.assert_array_equal(shipped.prepare(sweeps)(rows, picks).swept(0), expected)
