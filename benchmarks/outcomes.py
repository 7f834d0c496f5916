"""The check of the outcomes, on simulated tables whose truth is known."""

import os
import warnings
from itertools import product

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit, ndtr
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from xgboost import XGBClassifier, XGBRegressor

from benchmarks.measuring import header, line
from mlflow_pseudo_odds import explain

SEEDS = int(os.environ.get("BENCH_SEEDS", "4"))
TRAINING_ROWS = 2_000
HELD_OUT_ROWS = (400, 2_000, 10_000)

SHAPES = {
    "line": lambda x: 0.8 * x,
    "valley": lambda x: 0.7 * np.minimum(x**2, 4),
    "step": lambda x: 1.2 * (x > 0.3),
    "flag": lambda x: 1.0 * x,
}
NOISE = ("noise_a", "noise_b", "noise_flag")

CLASSIFIERS = {
    "XGBoost": lambda seed: XGBClassifier(random_state=seed),
    "LightGBM": lambda seed: LGBMClassifier(random_state=seed, verbose=-1),
    "forest": lambda seed: RandomForestClassifier(random_state=seed),
    "network": lambda seed: MLPClassifier((32,), learning_rate_init=0.01, random_state=seed),
}
MODELS = {
    **dict.fromkeys(["plain", "correlated", "rare", "weights", "interaction"], CLASSIFIERS),
    "counts": {"LightGBM": lambda seed: LGBMRegressor(objective="poisson", verbose=-1)},
    "amounts": {
        "XGBoost": lambda seed: XGBRegressor(random_state=seed),
        "forest": lambda seed: RandomForestRegressor(30, random_state=seed),
    },
}


def table(setting, rows, random):
    """Four real features and three of noise; the targets; and the weights, if any."""
    shared = 0.5 if setting == "correlated" else 0.0
    normal = np.sqrt(1 - shared) * random.normal(size=(rows, 7))
    X = pd.DataFrame(normal + np.sqrt(shared) * random.normal(size=(rows, 1)))
    X.columns = [*SHAPES, *NOISE]
    X[["flag", "noise_flag"]] = (X[["flag", "noise_flag"]] > 0.4).astype(int)
    truth = sum(shape(X[name]) for name, shape in SHAPES.items()).to_numpy()
    if setting == "counts":
        return X, random.poisson(np.exp(truth - 3)), None
    if setting == "amounts":
        return X, truth + random.normal(size=rows) * (0.5 + 2 * ndtr(X["line"])), None
    if setting == "interaction":
        truth = truth + 1.5 * (X["line"] * (X["flag"] - 0.35)).to_numpy()
    y = (random.random(rows) < expit(truth - (5.2 if setting == "rare" else 2))).astype(int)
    return X, y, random.lognormal(0, 0.8, rows) if setting == "weights" else None


def cases(seeds):
    """Each fitted model, with its training table and with held-out ones."""
    for seed, (number, setting) in product(seeds, enumerate(MODELS)):
        for position, (name, make) in enumerate(MODELS[setting].items()):
            random = np.random.default_rng([seed, number, position])
            X, y, weights = table(setting, TRAINING_ROWS, random)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model = make(seed).fit(X, y)
            case = {"setting": setting, "model": name}
            yield case | {"rows": 0}, model, (X, y, weights)
            for rows in HELD_OUT_ROWS:
                yield case | {"rows": rows}, model, table(setting, rows, random)


def truth_of(feature, start, end):
    shape = SHAPES.get(feature, np.zeros_like)
    return shape(np.float64(end)) - shape(np.float64(start))


def holds(figures, truth, summary):
    """Whether an interval holds the truth. NaN where there is none."""
    low, high = figures.outcomes_low, figures.outcomes_high
    if pd.isna(low):
        return np.nan
    is_difference = summary["provenance"]["scale"] == "difference"
    return float(low <= (truth if is_difference else np.exp(truth)) <= high)


def scores(case, result):
    """A record for the run, then one for each feature and each line of the odds table."""
    summary = result.to_dict()
    check = summary["outcomes"]
    has_pair = any(finding["kind"] == "pair" for finding in summary["findings"])
    is_additive = case["setting"] != "interaction"
    yield {"taken for training rows": float("trained on" in check["note"])}
    if not check["checked"]:
        return
    yield {"false pair" if is_additive else "true pair found": float(has_pair)}
    for row in result.summary.itertuples():
        yield {"noise backed" if row.feature in NOISE else "real backed": row.support == "backed"}
        yield {"has an interval": pd.notna(row.outcomes_low)}
        if is_additive:  # else the truth is no single figure
            truth = truth_of(row.feature, row.from_value, row.to_value)
            yield {"headline holds": holds(row, truth, summary)}
    for row in result.table().itertuples() if is_additive else ():
        yield {"table holds": holds(row, truth_of(row.feature, row.reference, row.value), summary)}


def show(records, by, columns):
    print()
    header(by, *columns)
    for key, group in records.groupby(by, sort=False):
        known = [group[column].dropna().astype(float) for column in columns]
        line(key, *(f"{each.mean():.1%} of {len(each):,}" if len(each) else "" for each in known))


def main():
    records = []
    for case, model, (X, y, weights) in cases(range(SEEDS)):
        result = explain(model, X, y, sample_weights=weights, pdp_rows=400, ice_lines=0, n_jobs=1)
        records += [case | each for each in scores(case, result)]
    records = pd.DataFrame(records)
    held_out = records[records["rows"] > 0]
    columns = ["headline holds", "table holds", "has an interval", "noise backed", "real backed"]
    for by in ("rows", "setting", "model"):
        show(held_out, by, columns)
    show(held_out, "rows", ["false pair", "true pair found", "taken for training rows"])
    show(records[records["rows"] == 0], "model", ["taken for training rows", "noise backed"])
