"""All of `explain` against woodelf-explainer's exact PDP of the margin, on 3,000 x 20 numbers."""

import numpy as np
import pandas as pd
from woodelf.pdp import woodelf_fast_pdp

from benchmarks.cases import ESTIMATORS, synthetic
from benchmarks.measuring import header, line, timed
from benchmarks.race import ours
from mlflow_pseudo_odds import explain


def race(name, X, y):
    model = ESTIMATORS[name]().fit(X, y)
    grids = {feature: curve.grid for feature, curve in ours(model, X).result.curves.items()}
    length = max(map(len, grids.values()))
    points = pd.DataFrame({feature: np.resize(grids[feature], length) for feature in X})
    our_seconds = timed(lambda: ours(model, X), repeats=5)[0]

    def theirs(for_high_depth):
        return timed(
            lambda: woodelf_fast_pdp(model, points, X, use_woodelfhd=for_high_depth, verbose=False)
        )

    their_seconds, curves = min(theirs(False), theirs(True), key=lambda each: each[0])

    # Our mean log-odds over all rows, between each feature's two headline values.
    gaps = []
    for row in explain(model, X, pdp_rows=None, pairs=0).summary.itertuples():
        start, end = (
            curves[row.feature][grids[row.feature].index(v)] for v in (row.from_value, row.to_value)
        )
        gaps.append(abs(end - start - np.log(row.all_rows_odds_ratio)))
    line(name, our_seconds, their_seconds, their_seconds / our_seconds, float(max(gaps)))


def main():
    header("Model", "Ours, s", "woodelf's faster method, s", "Ratio", "Largest gap in log-odds")
    X, y = synthetic(3_000, 20, text_share=0)
    for name in ("XGBoost", "LightGBM", "histogram boosting"):
        race(name, X.astype("float32").astype(float), y)
