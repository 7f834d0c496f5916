"""How a model that is only a function gets called."""

import threading
import time

import numpy as np
import pandas as pd
import pytest
from support import assert_pdp, assert_same_curves, explain_log_odds, loans, numbers

from mlflow_pseudo_odds.engines import batches
from mlflow_pseudo_odds.engines.batches import BATCH_ROWS


def batches_sent(X, **options):
    sent = []

    def model(rows):
        sent.append(rows.copy())
        return rows.a * 1.0

    explain_log_odds(model, X, pairs=0, **options)
    return sent[2:]  # the first two calls settle what the model is


def test_rows_go_in_a_few_batches_of_bounded_size():
    sizes = [len(batch) for batch in batches_sent(numbers(1000))]
    assert max(sizes) == BATCH_ROWS
    assert len(sizes) == -(-sum(sizes) // BATCH_ROWS)


def test_identical_rows_and_values_already_scored_are_not_sent_again():
    X = pd.DataFrame({"a": np.arange(1000) % 4, "b": np.arange(1000) % 5})
    (batch,) = batches_sent(X)
    assert len(batch) == 20


@pytest.mark.parametrize("twins", [0, 1, 3, 40, 900])
def test_any_number_of_repeated_rows_leaves_each_row_its_own_score(twins):
    X = numbers(1000, 2).assign(flag=np.arange(1000) % 2)
    X = pd.concat([X, X[:twins]], ignore_index=True)

    def log_odds(rows):
        return rows.a * rows.b + rows.flag * rows.a

    result = explain_log_odds(log_odds, X, pairs=0, grid_points=5)
    assert_pdp(result, lambda rows: 1 / (1 + np.exp(-log_odds(rows))), X, atol=1e-12)


def test_rows_beyond_the_pdp_rows_are_scored_only_near_their_own_values():
    scored = sum(map(len, batches_sent(numbers(2000, 2), pdp_rows=10)))
    assert scored < 2000 * 2 * 11


def test_a_model_may_edit_its_input_and_is_called_from_one_thread():
    X, _ = loans(200)
    original, threads = X.copy(), set()

    def polite(rows):
        return rows.income / 100 + (rows.job == "sales")

    def rude(rows):
        threads.add(threading.get_ident())
        answer = polite(rows)
        rows.loc[:, "income"] = 0.0
        rows.drop(columns="job", inplace=True)
        return answer

    assert_same_curves(explain_log_odds(rude, X, n_jobs=4), explain_log_odds(polite, X))
    assert threads == {threading.get_ident()}
    pd.testing.assert_frame_equal(X, original)


def test_none_and_nan_are_not_taken_for_the_same_value():
    X = pd.DataFrame(
        {"a": [0, 1] * 20, "b": pd.Series([None, None, np.nan, np.nan] * 10, dtype=object)}
    )
    result = explain_log_odds(
        lambda rows: rows.a * np.array([2.0 * (v is None) for v in rows.b]), X
    )
    assert result.summary.odds_ratio[0] == np.exp(1)


def test_progress_is_shown_on_request_and_not_otherwise(capsys):
    for progress in (True, None):
        explain_log_odds(lambda rows: rows.a, numbers(), progress=progress)
        assert ("Explaining" in capsys.readouterr().err) == bool(progress)


def test_a_long_job_keeps_large_batches_where_each_call_costs_time(monkeypatch):
    monkeypatch.setattr(batches, "LONG_JOB_ROWS", 0)
    sizes = []

    def model(rows):
        sizes.append(len(rows))
        time.sleep(0.02)
        return rows.a * 1.0

    explain_log_odds(model, numbers(1500), pairs=0)
    assert sizes.count(batches.SMALL_BATCH_ROWS) == 6 < sizes.count(BATCH_ROWS)
