"""A statsmodels formula is a pipeline: a branch for each term, then a linear model."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mlflow_pseudo_odds.arrays import Floats
from mlflow_pseudo_odds.engines.blocks import Block
from mlflow_pseudo_odds.engines.chains import Branch, Branches
from mlflow_pseudo_odds.engines.stages import Alone, Stage, Unknown
from mlflow_pseudo_odds.models.pipelines import Column, library


@dataclass(frozen=True)
class Terms:
    """The sum of the terms, before the model's link."""

    coef_: Floats

    def predict(self, design: Floats) -> Floats:
        return design @ self.coef_


def has_formula(model: Any) -> bool:
    is_single = library(model) == "statsmodels" and np.ndim(model.params) == 1
    return is_single and hasattr(_design(model), "term_slices")


def taken_apart(results: Any, example: Block) -> tuple[Stage, Terms]:
    design = _design(results)
    branches = []
    for term, span in design.term_slices.items():
        code = " ".join(factor.name() for factor in term.factors)
        names = (re.escape(str(name)) for name in example.frame.columns)
        taken = [p for p, name in enumerate(names) if re.search(rf"(?<!\w){name}(?!\w)", code)]
        own, outputs = partial(_matrix, design.subset([term])), range(span.start, span.stop)
        if len(taken) == 1:
            columns = [Column(0, raw=False, shape="any")] * len(outputs)
            branches.append(Branch(taken, Alone(own, columns, example.select(taken)), outputs))
        elif taken:
            branches.append(Branch(taken, Unknown(own, code, example.select(taken)), outputs))
    weights = np.asarray(results.params, float)
    if type(results.model).__name__ == "PHReg" and "Intercept" in design.column_names:
        weights = np.append(0.0, weights)  # the baseline hazard takes its place
    return Branches(partial(_matrix, design), branches), Terms(weights[: len(design.column_names)])


def _design(results: Any) -> Any:
    data = results.model.data
    return getattr(data, "model_spec", None) or getattr(data, "design_info", None)


def _matrix(design: Any, rows: Any) -> Floats:
    from patsy import dmatrix

    return np.asarray(dmatrix(design, rows, NA_action="raise"))
