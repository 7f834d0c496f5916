"""All of `explain` against `partial_dependence(kind="both", method="brute")`, warm."""

import numpy as np
from sklearn.inspection import partial_dependence

from benchmarks.measuring import header, line, timed
from mlflow_pseudo_odds import explain

# scikit-learn moves each column alone, and over all of its values.
AS_IN_SCIKIT_LEARN = {"derived": {}, "special_values": {}}


def ours(model, X, **options):
    return explain(model, X, max_rows=None, pdp_rows=None, pairs=0, **AS_IN_SCIKIT_LEARN | options)


def theirs(model, X, result):
    """Their PDP on our grids, after checking that it is ours."""
    text = list(X.select_dtypes(exclude="number")) or None
    for feature in result:
        curve = result.result.curves[feature]
        found = partial_dependence(
            model,
            X,
            [feature],
            custom_values={feature: curve.grid},
            categorical_features=text,
            kind="both",
            method="brute",
        )
        np.testing.assert_allclose(curve.outputs[0].pdp, found["average"][0], atol=1e-5)


def heading():
    header("Model", "Data", "Engine", "Ours, s", "scikit-learn, s", "Ratio")


def race(name, model, data, X, peer=None, **options):
    """`peer` is the model and the table for scikit-learn, where they differ from ours."""
    ours(model, X, **options)  # loads the libraries
    our_seconds, result = timed(lambda: ours(model, X, **options), repeats=9)
    their_seconds = timed(lambda: theirs(*peer or (model, X), result))[0]
    engine = result.result.summary.provenance.engine
    ratio = their_seconds / our_seconds
    line(name, f"{data}, {len(X):,} x {X.shape[1]}", engine, our_seconds, their_seconds, ratio)
    return ratio
