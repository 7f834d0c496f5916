"""Every feature through each interface, in seconds: `explain` / evaluator / command line.

All run in one warm process. The `evaluate` suite times a first call.
"""

import json
import tempfile
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
from click.testing import CliRunner
from xgboost import XGBRegressor

from benchmarks.cases import ESTIMATORS, fitted, synthetic
from benchmarks.flavors import FLAVORS
from benchmarks.measuring import header, line, timed
from benchmarks.registered import MODELS, catboost, with_ratio_step
from benchmarks.store import evaluate, logged, scratch_store
from mlflow_pseudo_odds import Explanation, explain, explain_rows
from mlflow_pseudo_odds.cli import main as commands

SIZES = [(400, 8), (80_000, 24)]
TRAINING_ROWS = 3_000
EXPLAINED_ROWS = 10_000
WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "tsv": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "parquet": lambda table, path: table.to_parquet(path),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
}


class Points(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        return 600 + 20 * np.sin(model_input.select_dtypes("number").to_numpy()).sum(axis=1)


def flag(name, value):
    name = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    return f"--{name}={json.dumps(value) if isinstance(value, dict) else value}"


def command_line(*arguments):
    finished = CliRunner().invoke(commands, [*map(str, arguments)], catch_exceptions=False)
    assert finished.exit_code in (0, 3), finished.output


def through_each_interface(uri, X, y, folder, model_type="classifier", **options):
    """`explain` draws nothing; the other two draw and log everything."""
    path = folder / "data.parquet"
    X.assign(target=y).to_parquet(path)
    explain(uri, X[:200], y[:200], engine="fast", **options)  # loads the libraries
    flags = [flag(*each) for each in options.items()]
    return (
        timed(lambda: explain(uri, X, y, **options))[0],
        timed(lambda: evaluate(uri, X, y, model_type, **options))[0],
        timed(lambda: command_line("explain", uri, path, "--target=target", *flags))[0],
    )


def other_scales(X, y, folder):
    years = 0.5 + X.number1.rank(pct=True)
    rates = fitted(XGBRegressor(objective="count:poisson"), X, y / years, TRAINING_ROWS)
    uri, table = logged(mlflow.sklearn, rates), X.assign(years=years)
    yield "rates", through_each_interface(uri, table, y, folder, "regressor", exposure="years")
    uri, score = logged(mlflow.pyfunc, Points()), {"points": 600, "odds": 50, "double": 20}
    yield "scorecard points", through_each_interface(uri, X, y, folder, score=score)


def registered_models(X, y, folder):
    training = X[:TRAINING_ROWS], y[:TRAINING_ROWS]
    models = {name: MODELS[name]() for name in ("SMOTE", "calibrated, 3 folds", "stacking")}
    model, add, derived = with_ratio_step(X)
    for name, each in (models | {"a step that adds ratios": model}).items():
        uri = logged(mlflow.sklearn, each.fit(*training))
        yield name, through_each_interface(uri, X, y, folder)
    uri = logged(mlflow.sklearn, model[1:])
    yield "derived columns", through_each_interface(uri, add(X), y, folder, derived=derived)
    text = list(X.select_dtypes(exclude="number"))
    uri = logged(mlflow.catboost, catboost(text).fit(*training))
    yield "CatBoost with categories", through_each_interface(uri, X, y, folder)


def single_rows(uri, X, folder):
    data, rows = folder / "reference.parquet", folder / "rows.parquet"
    X.to_parquet(data)
    X[:EXPLAINED_ROWS].to_parquet(rows)
    output = f"--output={folder / 'reasons.parquet'}"
    return (
        timed(lambda: explain_rows(uri, X[:EXPLAINED_ROWS], X).summary)[0],
        timed(lambda: command_line("rows", uri, rows, f"--data={data}", output))[0],
    )


def timings(rows, features, folder):
    X, y = synthetic(rows, features, seed=rows)
    model = fitted(ESTIMATORS["XGBoost"](), X, y, TRAINING_ROWS)
    uri, policy = logged(mlflow.sklearn, model), folder / "policy.yaml"
    rules = {name: {"monotone": "increasing", "max_row_share": 0.1} for name in X.columns[:3]}
    policy.write_text(json.dumps({"features": rules, "forbidden": [X.columns[-1]]}))
    other = logged(mlflow.sklearn, fitted(ESTIMATORS["LightGBM"](), X, y, TRAINING_ROWS))
    variants = {
        "XGBoost pipeline, defaults": {},
        "no charts": {"charts": False},
        "no pairs": {"pairs": 0},
        "subgroups": {"by": X.columns[-1]},
        "baseline": {"baseline": other},
        "policy": {"policy": str(policy)},
        "no check of the outcomes": {"held_out": False},
        "special values": {"special_values": {"number2": [45]}},
        "published recipe": {"recipe": "published"},
    }
    for name, options in variants.items():
        yield name, through_each_interface(uri, X, y, folder, **options)

    yield "`explain_rows` / its command", single_rows(uri, X, folder)
    yield from other_scales(X, y, folder)
    yield from registered_models(X, y, folder)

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
