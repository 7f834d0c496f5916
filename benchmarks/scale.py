"""Every row (`max_rows=None, pdp_rows=None`), and the sampling error at the default sizes."""

import numpy as np
from xgboost import XGBClassifier

from benchmarks.cases import synthetic
from benchmarks.measuring import header, in_fresh_process, line, timed, with_peak_memory
from mlflow_pseudo_odds import explain

# Rows, features, grid points and trees. No trees is a cheap function.
BASE = (50_000, 10, 50, 100)
CASES = [
    BASE,
    (500_000, 10, 50, 100),
    (5_000_000, 10, 50, 100),
    (50_000, 100, 50, 100),
    (50_000, 10, 500, 100),
    (50_000, 10, 50, 1_000),
    (50_000, 10, 50, 0),
    (500_000, 10, 50, 0),
]


def boosted(X, y, trees):
    return XGBClassifier(n_estimators=trees, max_depth=6, learning_rate=0.05).fit(
        X[:20_000], y[:20_000]
    )


def cost(rows, features, grid_points, trees):
    X, y = synthetic(rows, features, text_share=0)
    model = boosted(X, y, trees) if trees else lambda frame: frame.to_numpy().sum(axis=1) / 50
    options = {"max_rows": None, "pdp_rows": None, "grid_points": grid_points}
    options |= {} if trees else {"output_scale": "log_odds"}
    explain(model, X[:500], engine="fast", **options)
    memory, (seconds, _) = with_peak_memory(lambda: timed(lambda: explain(model, X, **options)))
    return seconds, memory


def sampling_error():
    X, y = synthetic(300_000, 10, text_share=0)
    model = boosted(X, y, 100)
    exact = explain(model, X, max_rows=None, pdp_rows=None, pairs=0).result.curves
    grids = {name: curve.grid for name, curve in exact.items()}
    references = {name: curve.reference for name, curve in exact.items()}
    odds, pdp = [], []
    for seed in range(10):
        drawn = explain(model, X, seed=seed, grids=grids, references=references, pairs=0)
        for name, curve in drawn.result.curves.items():
            own, truth = curve.outputs[0], exact[name].outputs[0]
            shared = np.isin(curve.grid, grids[name])
            odds += list(abs(np.log(own.pseudo_odds)[shared] - np.log(truth.pseudo_odds)))
            pdp += list(abs(np.array(own.pdp)[shared] - truth.pdp))
    header("Default draw against all 300,000 rows", "Median", "95th percentile", "Largest")
    line("`pseudo_odds`, relative error in %", *(100 * np.expm1(np.quantile(odds, [0.5, 0.95, 1]))))
    line("PDP, error in percentage points", *(100 * np.quantile(pdp, [0.5, 0.95, 1])))


def main():
    header("Rows", "Features", "Grid points", "Model", "Seconds", "Peak beyond the table, MB")
    for *sizes, trees in CASES:
        model = f"{trees:,} trees of depth 6" if trees else "a cheap function"
        line(*sizes, model, *in_fresh_process(cost, *sizes, trees))
    print()
    sampling_error()
