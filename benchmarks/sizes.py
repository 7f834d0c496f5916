"""Small, deep, wide and long jobs, against scikit-learn's PDP and ICE."""

from benchmarks.cases import ESTIMATORS, fitted, synthetic
from benchmarks.race import heading, race

CASES = [
    ("XGBoost", 500, 5),
    ("logistic regression", 500, 5),
    ("XGBoost, depth 2", 3_000, 20),
    ("XGBoost, depth 12", 3_000, 20),
    ("XGBoost", 1_000, 100),
    ("XGBoost", 100_000, 5),
    ("logistic regression", 100_000, 5),
]


def main():
    heading()
    for name, *size in CASES:
        X, y = synthetic(*size)
        race(name, fitted(ESTIMATORS[name](), X, y), "synthetic", X)
