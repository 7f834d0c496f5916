"""Planning features without a model."""

import numpy as np

from mlflow_pseudo_odds.data.rows import Rows
from mlflow_pseudo_odds.data.selection import select_features
from mlflow_pseudo_odds.options import Options


def select(X, levels=(), missing_codes=None, **options):
    rows = Rows(X, np.ones(len(X)), None)
    return select_features(rows, rows, list(X), Options.parse(options), levels, missing_codes)


def planned(X, name="x", **options):
    return select(X, **options).require(name, "the test")


def reasons(selection):
    return {each.feature: each.reason for each in selection.skipped}
