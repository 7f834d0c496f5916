"""How time grows with features and classes: a logistic regression on 2,000 rows, by default."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from benchmarks.cases import synthetic
from benchmarks.measuring import header, in_fresh_process, line, timed, with_peak_memory
from mlflow_pseudo_odds import explain

# Features and classes. In each pair, the second has ten times as many of one.
PAIRS = [((100, 2), (1_000, 2)), ((300, 2), (3_000, 2)), ((20, 5), (20, 50))]


def cost(features, classes):
    X, y = synthetic(2_000, features, text_share=0)
    y = y if classes == 2 else pd.qcut(X.number0 + y, classes, labels=False)
    model = LogisticRegression(max_iter=30).fit((X - X.mean()) / X.std(), y)
    X = (X - X.mean()) / X.std()
    explain(model, X[:50], features=["number0"])  # loads the libraries
    memory, (seconds, result) = with_peak_memory(lambda: timed(lambda: explain(model, X)))
    with tempfile.TemporaryDirectory() as folder:
        saving = timed(lambda: result.save(folder))[0]
        return seconds, memory, saving, Path(folder, "report.html").stat().st_size / 1e6


def main():
    header("Features", "Classes", "Seconds", "Peak, MB", "Saving, s", "Report, MB", "Growth")
    for small, large in PAIRS:
        runs = [[in_fresh_process(cost, *size) for size in (small, large)] for _ in range(3)]
        first, second = np.median(runs, axis=0)
        line(*small, *first, "")
        line(*large, *second, f"{second[0] / first[0]:.1f}x")
