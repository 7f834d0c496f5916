"""Models that can only be called, on 3,000 x 20 numbers."""

import time
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from benchmarks.cases import ESTIMATORS, synthetic
from benchmarks.measuring import header, line, timed
from benchmarks.race import ours, theirs


class Opaque(ClassifierMixin, BaseEstimator):
    """Hides a model's structure, waits on each call as a server would, and keeps the time."""

    def __init__(self, model, latency):
        self.model, self.latency, self.classes_, self.seconds = model, latency, model.classes_, 0.0

    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        start = time.perf_counter()
        time.sleep(self.latency)
        probabilities = self.model.predict_proba(X)
        self.seconds += time.perf_counter() - start
        return probabilities


def race(name, model, X, rounds=5):
    """The two take turns, since they are closer than the machine is steady."""
    ours(model, X[:100])
    seconds = []
    for _ in range(rounds):
        model.seconds = 0.0
        own, result = timed(lambda: ours(model, X))
        in_the_model = model.seconds
        seconds.append((own, in_the_model, timed(partial(theirs, model, X, result))[0]))
    our_seconds, in_the_model, their_seconds = np.median(seconds, axis=0)
    line(name, our_seconds, our_seconds / in_the_model, their_seconds, their_seconds / our_seconds)


def main():
    header("Model", "Ours, s", "Ours / its predict", "scikit-learn, s", "Ratio")
    X, y = synthetic(3_000, 20, text_share=0)
    network = MLPClassifier((128, 64), early_stopping=True, random_state=0).fit(X, y)
    linear = LogisticRegression(max_iter=1000).fit(X, y)
    race("cost per row: a neural network", Opaque(network, 0), X)
    race("cost per row: hidden XGBoost", Opaque(ESTIMATORS["XGBoost"]().fit(X, y), 0), X)
    race("cost per call: 20 ms", Opaque(linear, 0.02), X, rounds=1)
    race("almost no cost: a hidden linear model", Opaque(linear, 0), X)
