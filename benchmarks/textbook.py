"""Five textbook pipelines, against scikit-learn's PDP and ICE."""

from statistics import geometric_mean

from benchmarks.cases import ESTIMATORS, TABLES, fitted
from benchmarks.measuring import line
from benchmarks.race import heading, race


def main():
    heading()
    for data, load in TABLES.items():
        X, y = load()
        ratios = [
            race(name, fitted(ESTIMATORS[name](), X, y), data, X) for name in list(ESTIMATORS)[:5]
        ]
        line("**geometric mean of the five**", data, "", "", "", geometric_mean(ratios))
