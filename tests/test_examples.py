import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(store, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run_example(name):
        variables = runpy.run_path(str(EXAMPLES / name))
        return variables, capsys.readouterr().out

    return run_example


def test_wages_rise_with_education(run):
    variables, printed = run("wages.py")
    assert "With education 5. Advanced Degree instead of 1. < HS Grad" in printed
    assert variables["result"].metrics["pseudo_odds/odds_ratio/education"] > 5


def test_women_were_likelier_to_survive_the_titanic(run, tmp_path):
    variables, _ = run("titanic.py")
    female, male = variables["result"]["sex"].to_frame().pdp
    assert 0.35 < female - male < 0.6
    assert {path.name for path in tmp_path.glob("*.png")} == {
        "sex.png",
        "sex_centered.png",
        "age.png",
    }


def test_the_readme_s_report(run, tmp_path):
    variables, printed = run("credit.py")
    assert "With Income 166 instead of 90, the model" in printed
    assert variables["result"].summary.outcomes_low.notna().all()
    assert (tmp_path / "build/credit/report.html").exists()


def test_one_challenger_passes_and_one_fails(run):
    _, printed = run("review.py")
    assert "The careful challenger passed." in printed
    assert "The overfitted challenger failed." in printed


def test_young_drivers_claim_more_per_policy(run):
    variables, printed = run("insurance.py")
    assert "Rate ratio" in printed
    assert 1.5 < variables["result"].summary.set_index("feature").ratio["Age"] < 2


def test_bilirubin_raises_the_hazard_most(run):
    variables, printed = run("survival.py")
    assert "Hazard ratio" in printed
    assert variables["result"].summary.feature[0] == "bili"


def test_an_applicant_gets_reasons_and_two_charts(run, tmp_path):
    _, printed = run("applicant.py")
    assert "this row's odds of bad = 1 are x" in printed
    assert {path.name for path in tmp_path.glob("*.png")} == {"reasons.png", "income.png"}
