"""The reasons of single rows on the command line. They go nowhere but where they are sent."""

import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression
from support import loans, pipeline, register

from mlflow_pseudo_odds import explain_rows
from mlflow_pseudo_odds.cli import main

X, y = loans(300)
MODEL = pipeline(LogisticRegression()).fit(X, y)
IDS = ["007", "=1+1", "x9"]


@pytest.fixture
def rows(store, tmp_path, monkeypatch):
    uri = register(MODEL, X)
    monkeypatch.chdir(tmp_path)
    X.assign(bad=y).to_csv("data.csv", index=False)
    X[:3].assign(id=IDS).to_csv("rows.csv", index=False)
    start = ["rows", uri, "rows.csv", "--data", "data.csv", "--id", "id"]
    return lambda *more: CliRunner().invoke(main, [*start, *more])


def test_reasons_are_printed_and_nothing_is_logged_or_written(rows, store, tmp_path):
    experiments = [each.experiment_id for each in store.search_experiments()]
    before = len(store.search_runs(experiments))
    finished = rows("--target", "bad", "--top", "1")
    assert finished.exit_code == 0, finished.output
    assert explain_rows(MODEL, X[:3].set_axis(IDS), X, y).story("007", top=1) in finished.output
    assert len(store.search_runs(experiments)) == before
    assert {path.name for path in tmp_path.iterdir()} == {"data.csv", "rows.csv"}


def test_a_file_holds_each_reason_beside_its_row_s_totals(rows):
    expected = explain_rows(MODEL, X[:3], X)
    assert rows("--output", "all.csv").exit_code == 0
    assert rows("--output", "top.parquet", "--top", "2").exit_code == 0
    whole, top = pd.read_csv("all.csv", dtype={"row": str}), pd.read_parquet("top.parquet")
    assert whole.odds_ratio.tolist() == pytest.approx(expected.summary.odds_ratio.tolist())
    assert whole.total_odds_ratio[::4].tolist() == pytest.approx(
        expected.totals.odds_ratio.tolist()
    )
    assert whole.row[::4].tolist() == ["007", "'=1+1", "x9"]
    assert top.feature.tolist() == expected.summary.groupby("row").head(2).feature.tolist()


@pytest.mark.parametrize(("name", "words"), [("rows.csv", "which is read"), ("a.txt", "must end")])
def test_a_file_that_must_not_be_written_is_refused(rows, name, words):
    finished = rows("--output", name)
    assert (finished.exit_code, words in finished.output) == (1, True)
