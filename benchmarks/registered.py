"""The models that teams register, against scikit-learn's PDP and ICE. XGBoost has 300 trees."""

from catboost import CatBoostClassifier
from category_encoders import TargetEncoder
from feature_engine.encoding import MeanEncoder
from feature_engine.outliers import Winsorizer
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from skrub import TableVectorizer

from benchmarks.cases import ESTIMATORS, TABLES, usual_steps
from benchmarks.race import heading, race

xgboost = ESTIMATORS["XGBoost"]


def members():
    return [("trees", xgboost()), ("linear", ESTIMATORS["logistic regression"]())]


def catboost(categories=None):
    return CatBoostClassifier(cat_features=categories, verbose=False, allow_writing_files=False)


MODELS = {
    "SMOTE": lambda: make_sampling_pipeline(usual_steps(), SMOTE(random_state=0), xgboost()),
    "category-encoders": lambda: make_pipeline(TargetEncoder(), xgboost()),
    "feature-engine": lambda: make_pipeline(MeanEncoder(), Winsorizer(), xgboost()),
    "skrub": lambda: make_pipeline(TableVectorizer(), xgboost()),
    "calibrated, 3 folds": lambda: CalibratedClassifierCV(
        make_pipeline(usual_steps(), xgboost()), cv=3
    ),
    "soft voting": lambda: make_pipeline(usual_steps(), VotingClassifier(members(), voting="soft")),
    "stacking": lambda: make_pipeline(usual_steps(), StackingClassifier(members(), cv=2)),
    "bagging, 50 trees": lambda: make_pipeline(
        usual_steps(), BaggingClassifier(n_estimators=50, random_state=0)
    ),
}


def with_ratio_step(X):
    """A pipeline whose first step adds two ratios, that step's function, and the same as text."""
    first, second, third, fourth = X.select_dtypes("number").columns[2:6]
    derived = {"one": f"{first} / (abs({second}) + 1)", "two": f"{third} / (abs({fourth}) + 1)"}

    def add(rows):
        return rows.assign(
            one=rows[first] / (abs(rows[second]) + 1), two=rows[third] / (abs(rows[fourth]) + 1)
        )

    return make_pipeline(FunctionTransformer(add), usual_steps(), xgboost()), add, derived


def with_ratios(data, X, y):
    """The same model twice: its first step adds the ratios, or the table holds them."""
    model, add, derived = with_ratio_step(X)
    model.fit(X, y)
    race("a first step that adds ratios", model, data, X)
    race("the same ratios as `derived`", model[1:], data, add(X), (model, X), derived=derived)


def main():
    heading()
    for data, load in TABLES.items():
        X, y = load()
        for name, make in MODELS.items():
            race(name, make().fit(X, y), data, X)
        with_ratios(data, X, y)
        numbers = X.select_dtypes("number")
        text = [name for name in X if name not in numbers]
        race("CatBoost, 1,000 trees, with categories", catboost(text).fit(X, y), data, X)
        race("CatBoost, 1,000 trees, numbers only", catboost().fit(numbers, y), data, numbers)
