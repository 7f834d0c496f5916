"""What must not change a result."""

import numpy as np
import pandas as pd
import pytest
from support import assert_same_curves, explain_log_odds, loans, output

from mlflow_pseudo_odds.effects import accumulate
from mlflow_pseudo_odds.engines import batches

SEEDS = range(4)
OF_SINGLE_ROWS = (
    "ice",
    "standard_errors",
    "observed",
    "story",
    "dependence",
    "rows",
    "missing_rows",
)


def model(rows):
    debt = rows.debt.fillna(1.5)
    return np.sin(rows.income / 30) * debt + (rows.job == "sales") * rows.age / 40


def run(X, y=None, **options):
    return explain_log_odds(model, X, y, pairs=0, **options)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_weight_of_two_is_the_row_twice(seed):
    X, y = loans(400, seed)
    weights = np.random.default_rng(seed).integers(0, 4, len(X))
    repeated = X.index.repeat(weights)
    weighted = run(X, y, sample_weights=weights, min_rows=1, held_out=False)
    twice = run(X.loc[repeated], y[repeated], min_rows=1, held_out=False)
    assert_same_curves(weighted, twice, ignoring=(*OF_SINGLE_ROWS, "table"))
    assert weighted.to_dict()["explained_share"] == pytest.approx(
        twice.to_dict()["explained_share"]
    )
    assert weighted.to_dict()["provenance"]["rows"] == np.count_nonzero(weights)
    for first, second in zip(
        output(weighted, "job")["observed"], output(twice, "job")["observed"], strict=True
    ):
        assert (first["observed"], first["predicted"]) == pytest.approx(
            (second["observed"], second["predicted"])
        )


@pytest.mark.parametrize("seed", SEEDS)
def test_the_order_of_rows_and_columns(seed):
    X, y = loans(400, seed)
    shuffled = X.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    first, second = run(shuffled, y[shuffled.index]), run(X, y)
    assert_same_curves(first, second, ignoring=["ice"])
    assert (
        first.to_dict()["provenance"]["data_digest"]
        == second.to_dict()["provenance"]["data_digest"]
    )


@pytest.mark.parametrize("unit", [1e-10, 0.1, 12, 1e12 + 0.5])
def test_the_unit_of_a_feature(unit):
    X, _ = loans(400)
    scaled = explain_log_odds(
        lambda rows: model(rows.assign(age=rows.age / unit)), X.assign(age=X.age * unit), min_rows=1
    )
    for figure in ("odds_ratio", "importance", "odds_min", "odds_max", "pseudo_odds"):
        assert output(scaled, "age")[figure] == pytest.approx(
            output(run(X, min_rows=1), "age")[figure]
        )


@pytest.mark.parametrize("pdp_rows", [None, 150])
def test_chunks_batches_and_threads(monkeypatch, pdp_rows):
    X, y = loans(500)
    whole = run(X, y, n_jobs=1, by="job", pdp_rows=pdp_rows)
    monkeypatch.setattr(accumulate, "CHUNK_VALUES", 7_000)
    monkeypatch.setattr(batches, "BATCH_ROWS", 999)
    assert_same_curves(run(X, y, n_jobs=3, by="job", pdp_rows=pdp_rows), whole)


def test_a_policy_s_tail_points_change_no_curve():
    X, y = loans(1500)
    policy = {"features": {"income": {"monotone": "increasing"}, "job": {"max_odds_span": 2}}}
    assert_same_curves(run(X, y, policy=policy), run(X, y))


def test_a_sorted_file_is_shuffled_and_the_seed_fixes_the_draw():
    X = pd.DataFrame({"a": np.linspace(0, 1, 5000)})

    def median(seed):
        return explain_log_odds(lambda rows: rows.a, X, max_rows=500, seed=seed)["a"].to_dict()[
            "reference"
        ]

    assert median(1) == median(1) != median(2)
    assert median(1) == pytest.approx(0.5, abs=0.08)


def test_slopes_of_a_column_with_very_many_values_use_a_bounded_set():
    X = pd.DataFrame({"a": np.random.default_rng(0).random(30_000)})
    slopes = output(explain_log_odds(lambda rows: rows.a**2, X, max_rows=None), "a")["slopes"]
    np.testing.assert_allclose(
        slopes["raw"][10:-10], 2 * np.array(slopes["values"][10:-10]), atol=0.02
    )
