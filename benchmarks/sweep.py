"""Every feature through each interface, in seconds: `explain` / evaluator / command line."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import mlflow
import pandas as pd

from benchmarks.cases import ESTIMATORS, fitted, synthetic
from benchmarks.flavors import FLAVORS
from benchmarks.measuring import header, line, timed
from benchmarks.store import evaluate, logged, scratch_store
from mlflow_pseudo_odds import Explanation, explain

SIZES = [(400, 6), (8_000, 24), (80_000, 24)]
TRAINING_ROWS = 5_000
WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "tsv": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "parquet": lambda table, path: table.to_parquet(path),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
}


def command_line(uri, path, options):
    flags = [
        f"--{name.replace('_', '-')}={value}"
        for name, value in options.items()
        if value is not False
    ]
    flags += ["--no-charts"] * (options.get("charts") is False)
    command = [sys.executable, "-m", "mlflow_pseudo_odds", "explain", uri, path, "--target=target"]
    finished = subprocess.run([*command, *flags], capture_output=True, text=True, check=False)
    assert finished.returncode in (0, 3), finished.stderr


def through_each_interface(uri, X, y, folder, **options):
    """`explain` draws nothing; the other two draw and log everything."""
    path = folder / "data.parquet"
    X.assign(target=y).to_parquet(path)
    explain(uri, X[:200], y[:200], engine="fast", pairs=0)  # loads the libraries
    return (
        timed(lambda: explain(uri, X, y, **options))[0],
        timed(lambda: evaluate(uri, X, y, **options))[0],
        timed(lambda: command_line(uri, path, options))[0],
    )


def timings(rows, features, folder):
    X, y = synthetic(rows, features, seed=rows)
    model = fitted(ESTIMATORS["XGBoost"](), X, y, TRAINING_ROWS)
    uri, policy = logged(mlflow.sklearn, model), folder / "policy.yaml"
    rules = {name: {"monotone": "increasing", "max_row_share": 0.1} for name in X.columns[:3]}
    policy.write_text(json.dumps({"features": rules}))
    other = logged(mlflow.sklearn, fitted(ESTIMATORS["LightGBM"](), X, y, TRAINING_ROWS))
    variants = {
        "XGBoost pipeline, defaults": {},
        "no charts": {"charts": False},
        "no pairs": {"pairs": 0},
        "subgroups": {"by": X.columns[-1]},
        "baseline": {"baseline": other},
        "policy": {"policy": str(policy)},
        "published recipe": {"recipe": "published"},
    }
    for name, options in variants.items():
        yield name, through_each_interface(uri, X, y, folder, **options)

    classes = pd.qcut(X.number0 + y, 3, labels=False)
    many = logged(mlflow.sklearn, fitted(ESTIMATORS["XGBoost"](), X, classes, TRAINING_ROWS))
    yield "three classes", through_each_interface(many, X, classes, folder)
    numbers, outcome = synthetic(rows, features, text_share=0, seed=rows)
    for name, log in FLAVORS.items():
        flavor = log(numbers[:TRAINING_ROWS], outcome[:TRAINING_ROWS])
        yield name, through_each_interface(flavor, numbers, outcome, folder)

    result = explain(model, X, y)
    yield "`save`: charts and report", timed(lambda: result.save(folder / "saved"))[:1]
    yield "`load`", timed(lambda: Explanation.load(folder / "saved"))[:1]
    for suffix, write in WRITERS.items():
        path = folder / f"data.{suffix}"
        write(X.assign(target=y), path)
        yield f"`explain` from {suffix}", timed(lambda p=path: explain(model, p, "target"))[:1]


def main():
    header("", *(f"{rows:,} x {features}" for rows, features in SIZES))
    with scratch_store() as folder:
        columns = [timings(*size, Path(tempfile.mkdtemp(dir=folder))) for size in SIZES]
        for cells in zip(*columns, strict=True):
            texts = [" / ".join(f"{each:.2f}" for each in seconds) for _, seconds in cells]
            line(cells[0][0], *texts)
