"""Reading the structure of scikit-learn pipelines: which raw column each encoded one comes from."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from mlflow_pseudo_odds.models.named_steps import Shape, Treatment, treatment

# Exact classes only: a subclass may do anything.
_ONE_TO_ONE = {
    "Binarizer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "PowerTransformer",
    "QuantileTransformer",
    "RobustScaler",
    "StandardScaler",
}
_RISING = {np.arcsinh, np.cbrt, np.exp, np.expm1, np.log, np.log1p, np.log2, np.log10, np.sqrt}
_ENCODERS = {"OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}
# These take their probabilities from the estimator that they hold.
_WRAPPERS = {
    "FixedThresholdClassifier": "estimator_",
    "FrozenEstimator": "estimator",
    "GridSearchCV": "best_estimator_",
    "HalvingGridSearchCV": "best_estimator_",
    "HalvingRandomSearchCV": "best_estimator_",
    "RandomizedSearchCV": "best_estimator_",
    "TunedThresholdClassifierCV": "estimator_",
}


def library(thing: Any) -> str:
    return type(thing).__module__.partition(".")[0]


def sklearn_name(thing: Any) -> str | None:
    """The name of the class, if it is one of scikit-learn's own."""
    return type(thing).__name__ if library(thing) == "sklearn" else None


def split(estimator: Any) -> tuple[list[Any], Any]:
    """The steps that prepare the rows, and the estimator that scores them."""
    name = sklearn_name(estimator)
    if name in _WRAPPERS and hasattr(estimator, _WRAPPERS[name]) and not _cuts_scores(estimator):
        return split(getattr(estimator, _WRAPPERS[name]))
    if not is_pipeline(estimator):
        return [], estimator
    steps, final = split(estimator.steps[-1][1])
    return [*at_prediction(step for _, step in estimator.steps[:-1]), *steps], final


def is_pipeline(thing: Any) -> bool:
    return library(thing) in ("sklearn", "imblearn") and type(thing).__name__ == "Pipeline"


def at_prediction(steps: Iterable[Any]) -> list[Any]:
    """The steps that run on rows to be scored. A sampler acts only in training."""
    return [s for s in steps if s not in (None, "passthrough") and not hasattr(s, "fit_resample")]


def members(wrapper: Any) -> list[Any]:
    """The fitted estimators that a wrapper hands its rows to. Empty for any other model.

    Bagging hands each an array of its own columns (`estimators_features_`), and the others hand
    the rows on as they are.
    """
    name = sklearn_name(wrapper) or ""
    if name == "CalibratedClassifierCV":
        return [each.estimator for each in getattr(wrapper, "calibrated_classifiers_", [])]
    if name == "TransformedTargetRegressor" and hasattr(wrapper, "regressor_"):
        return [wrapper.regressor_]
    if name == "SelfTrainingClassifier" and hasattr(wrapper, "estimator_"):
        return [wrapper.estimator_]
    if name.startswith(("Voting", "Stacking", "Bagging", "OneVs", "MultiOutput")):
        return [each for each in getattr(wrapper, "estimators_", []) if each != "drop"]
    return []


def _cuts_scores(wrapper: Any) -> bool:
    """Without probabilities, a wrapper's own threshold decides the labels."""
    return "Threshold" in type(wrapper).__name__ and not hasattr(wrapper, "predict_proba")


def prepared(steps: list[Any], rows: Any) -> Any:
    for step in steps:
        rows = step.transform(rows)
    return rows


@dataclass(frozen=True)
class Column:
    """A column on its way through a pipeline."""

    source: int
    """The raw column that alone decides it."""
    raw: bool = True
    """Its values are still the user's, but for imputed ones."""
    shape: Shape = "one way"
    """How it follows the raw column. Whatever is made of bins still changes only with them."""

    def recoded(self, shape: Shape) -> "Column":
        return Column(self.source, False, shape if self.shape == "one way" else self.shape)


@dataclass
class Trace:
    """Follows the raw columns through fitted steps."""

    known_levels: dict[int, list[Any]] = field(default_factory=dict)
    numbers: set[int] = field(default_factory=set)
    """The raw columns that reach a step which takes only numbers."""
    obstacle: str | None = None
    """The first step that is not known to treat each column alone."""

    def through(self, steps: list[Any], columns: list[Column] | None) -> list[Column] | None:
        """The columns after the steps, or None if they cannot be followed."""
        for step in steps:
            columns = None if columns is None else self._step(step, columns)
        return columns

    def _step(self, step: Any, columns: list[Column]) -> list[Column] | None:
        if step is None or isinstance(step, str):
            return [] if step == "drop" else columns
        name = sklearn_name(step)
        if is_pipeline(step):
            return self.through(at_prediction(inner for _, inner in step.steps), columns)
        if name == "ColumnTransformer":
            taken = [(inner, np.ravel(each)) for _, inner, each in branches(step)]
            return self._side_by_side([(inner, [columns[p] for p in own]) for inner, own in taken])
        if name == "FeatureUnion":
            return self._side_by_side([(inner, columns) for _, inner in step.transformer_list])
        if name == "FunctionTransformer" and getattr(step.func, "func", step.func) in (
            None,
            check_array,
        ):
            return columns
        if name == "SimpleImputer":
            if step.strategy in ("mean", "median"):
                self.numbers |= {column.source for column in columns if column.raw}
            if not pd.isna(step.missing_values):  # one number is taken out of its order
                columns = [replace(c.recoded("any"), raw=c.raw) for c in columns]
            kept = ~pd.isna(step.statistics_) | step.keep_empty_features
            flagged = step.indicator_.features_ if step.add_indicator else []
            filled = [columns[position] for position in np.flatnonzero(kept)]
            return filled + [columns[position].recoded("one way") for position in flagged]
        if name and type(step).__module__.startswith("sklearn.feature_selection"):
            return [columns[position] for position in step.get_support(indices=True)]
        known = treatment(step) or _treatment(name, step, len(columns))
        if known is None:
            self.obstacle = self.obstacle or type(step).__name__
            return None
        raw = {position: c.source for position, c in enumerate(columns) if c.raw}
        self.known_levels |= {raw[p]: levels for p, levels in known.levels.items() if p in raw}
        self.numbers |= {raw[position] for position in known.numbers & raw.keys()}
        return [
            columns[p].recoded(known.shapes.get(p, "one way")) if p in known.recoded else columns[p]
            for p in known.sources
        ]

    def _side_by_side(self, parts: list[tuple[Any, list[Column]]]) -> list[Column] | None:
        outputs = [self._step(step, columns) for step, columns in parts if columns]
        if any(output is None for output in outputs):
            return None
        return [column for output in outputs for column in output or []]


def columns_taken(transformer: Any) -> set[int]:
    taken = [np.ravel(each) for _, step, each in branches(transformer) if step != "drop"]
    return {position for each in taken for position in each.tolist()}


def branches(transformer: Any) -> list[tuple[str, Any, Any]]:
    """A ColumnTransformer's steps that have columns, with their names and those positions."""
    positions = transformer._transformer_to_input_indices
    return [
        (name, step, np.array(positions[name][0] if np.isscalar(chosen) else positions[name]))
        for name, step, chosen in transformer.transformers_
        if len(positions[name])
    ]


def _treatment(name: str | None, step: Any, count: int) -> Treatment | None:
    widths = _widths(name, step, count)
    if widths is None:
        return None
    every = set(range(count))
    levels = [seen.tolist() for seen in step.categories_] if name in _ENCODERS else []
    return Treatment(
        sources=np.repeat(range(count), widths).tolist(),
        recoded=every,
        levels=dict(enumerate(levels)),
        numbers=set() if name in (*_ENCODERS, "MissingIndicator") else every,
        shapes=dict.fromkeys(every, _shape(name, step)),
    )


def _shape(name: str | None, step: Any) -> Shape:
    if name == "KBinsDiscretizer":
        return "bins"
    if name == "MissingIndicator":
        return "one way" if pd.isna(step.missing_values) else "any"
    rises = name in _ONE_TO_ONE or (name == "FunctionTransformer" and step.func in _RISING)
    return "one way" if rises else "any"


def _widths(name: str | None, step: Any, count: int) -> Any:
    """How many columns a step makes of each of its own, if it treats each alone."""
    if name in _ONE_TO_ONE or name == "OrdinalEncoder":
        return 1
    if name == "FunctionTransformer":
        return 1 if isinstance(step.func, np.ufunc) else None
    if name in ("SplineTransformer", "TargetEncoder"):
        return len(step.get_feature_names_out()) // count
    if name == "KBinsDiscretizer":
        return 1 if step.encode == "ordinal" else step.n_bins_
    if name == "MissingIndicator":
        return np.isin(range(count), step.features_).astype(int)
    if name == "OneHotEncoder":
        rare = getattr(step, "infrequent_categories_", [None] * count)
        dropped = [None] * count if step.drop_idx_ is None else step.drop_idx_
        return [
            len(levels) - (0 if merged is None else len(merged) - 1) - (drop is not None)
            for levels, merged, drop in zip(step.categories_, rare, dropped, strict=True)
        ]
    return None
