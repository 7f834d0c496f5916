"""No number or date that few rows hold reaches an artifact, a tag or a description."""

import re
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import coin_flips, register
from xgboost import XGBClassifier

from mlflow_pseudo_odds import explain, review_version

pytestmark = pytest.mark.filterwarnings("ignore:Hint:")

NUMBERS = ["record", "salary", "claim", "rare"]
POLICY = {
    "max_baseline_change": 1.01,
    "features": {name: {"monotone": "decreasing", "max_odds_span": 1.01} for name in NUMBERS},
}


def people(seed, visits):
    """Every planted number has seven digits and ends in no 0; no date is the first of a month."""
    random = np.random.default_rng(seed)
    count = int(random.choice([30, 120, 300]))

    def planted():
        tens = random.choice(np.arange(100_000, 1_000_000, 50), count, replace=False)
        return tens * 10 + random.integers(1, 10, count)

    months = np.datetime64("1930-01") + random.choice(700, count, replace=False)
    X = pd.DataFrame(
        {
            "record": planted(),
            "salary": planted() / 100,
            "claim": np.where(random.random(count) < 0.85, 0, planted()),
            "rare": np.where(np.arange(count) == 0, planted(), 0),
            "born": (months.astype("M8[D]") + random.integers(1, 28, count)).astype("M8[ns]"),
            "ward": np.where(np.arange(count) < 2, planted(), np.arange(count) % 3),
        }
    )
    X = pd.concat([X] * visits, ignore_index=True)
    return X.assign(noise=random.normal(size=len(X)).round(1))


def log_odds(X):
    """With steps right at planted values, and pairs, so that cuts and thresholds are told."""

    def above_median(rows, name):
        return 1.0 * (rows[name] >= X[name].sort_values().iloc[len(X) // 2])

    def model(rows):
        record, salary, born = (above_median(rows, name) for name in ("record", "salary", "born"))
        steps = 3 * record + 2 * born + 2.0 * (rows.claim > 0) + (rows.rare > 0) + rows.ward % 2
        return steps + rows.noise * (salary + born + record) + rows.salary / 5e4 - 4

    return model


def leaks(X, text):
    spelt = re.findall(r"\d[\d,]*\.?\d*", text) + re.findall(r"\d+\.?\d*", text)
    found = {float(each.replace(",", "")) for each in spelt}
    numbers = {value for name in [*NUMBERS, "ward"] for value in X[name] if value > 2}
    dates = set(X.born.dt.strftime("%Y-%m-%d")) if "born" in X else set()
    return (numbers & found) | (dates & set(re.findall(r"\d{4}-\d\d-\d\d", text)))


def text_of(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file() and path.suffix != ".png"]
    text = "\n".join(path.read_text(errors="replace") for path in files)
    return re.sub(r"base64,[\w+/=]+|\sd=\"[^\"]*\"", "", text)  # fonts and strokes


def explained(X, **options):
    model = log_odds(X)
    return explain(
        lambda rows: expit(model(rows)),
        X,
        coin_flips(model(X)),
        output_scale="probability",
        baseline=lambda rows: expit(model(rows) / 2),
        policy=POLICY,
        pdp_rows=100,
        categorical=["ward"],
        by="ward",
        pairs=[("noise", "salary"), ("noise", "born"), ("record", "claim")],
        **options,
    )


@pytest.mark.parametrize(("seed", "visits"), [(0, 1), (1, 2), (3, 3), (11, 4)])
def test_no_planted_value_is_stored(seed, visits, tmp_path):
    X = people(seed, visits)
    result = explained(X, charts=seed == 3)
    result.save(tmp_path)
    assert set(result) == set(X)
    assert not leaks(X, text_of(tmp_path) + repr(result) + str(result.metrics))


def test_the_search_finds_them_where_min_rows_allows_them(tmp_path):
    X = people(0, 1)
    explained(X, charts=False, min_rows=1).save(tmp_path)
    found = leaks(X, text_of(tmp_path))
    assert {X.rare[0], X.ward[0]} < found
    assert found & set(X.salary)
    assert any(isinstance(each, str) for each in found)


def test_no_planted_value_reaches_the_registry(store, tmp_path):
    everything = people(5, 3)
    X, y = everything.drop(columns="born"), coin_flips(log_odds(everything)(everything))
    old, new = (register(XGBClassifier(n_estimators=n).fit(X, y), X) for n in (2, 10))
    assert not review_version(new, X.assign(y=y), "y", baseline=old, policy=POLICY).passed
    version = store.get_model_version(*new.split("/")[1:])
    run = store.get_run(next(value for key, value in version.tags.items() if "run_id" in key))
    folder = mlflow.artifacts.download_artifacts(run_id=run.info.run_id, dst_path=str(tmp_path))
    assert "record" in version.description
    assert not leaks(X, f"{version.tags} {version.description} {run} {text_of(folder)}")
