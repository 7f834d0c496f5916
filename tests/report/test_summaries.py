import re

import numpy as np
import pytest

from mlflow_pseudo_odds import explain
from mlflow_pseudo_odds.report.headlines import headlines
from mlflow_pseudo_odds.report.notebook import feature_html, summary_html
from mlflow_pseudo_odds.report.terminal import summary_text
from mlflow_pseudo_odds.report.text import cells
from mlflow_pseudo_odds.wording import factor


def test_the_terminal_gives_the_verdict_and_the_top_features(reviewed):
    text, top = summary_text(reviewed, most=2), reviewed.summary.features[0]
    assert "Policy failed: 1 breach" in text
    assert re.search(rf"^{top.feature} +{factor(top.odds_ratio)} ", text, re.MULTILINE)
    assert text.endswith("... and 2 more features")


def test_the_terminals_table_is_aligned_and_free_of_control_characters(any_result):
    text = summary_text(any_result)
    assert text.replace("\n", "").isprintable()
    table = text[text.index("\nFeature ") + 1 :].splitlines()
    if "Importance" in table[0]:
        assert len(set(map(cells, table[: 2 + len(any_result.curves)]))) == 1


def test_the_terminal_gives_the_outcomes_interval_and_support(known):
    text = summary_text(known)
    row = next(row for row in known.summary.features if row.feature == "wrong")
    low, high = (factor(end)[1:] for end in (row.outcomes_low, row.outcomes_high))
    line = next(line for line in text.splitlines() if line.startswith("wrong "))
    assert f"{factor(row.outcomes_estimate)} ({low} to {high})  contradicted" in line
    assert known.summary.outcomes.note in " ".join(text.split())


@pytest.mark.filterwarnings("ignore:The model gives only labels")
def test_a_model_of_labels_has_the_same_headline_in_its_table_and_its_story(loans):
    def label(rows):
        return np.where(rows.income.isna() | (rows.age > 60), "bad", "good")

    result = explain(label, loans[0][["income", "age"]], pos_label="bad", grid_points=5).result
    row = next(row for row in headlines(result) if row.feature == "income")
    assert row.figure.endswith("to 100%")
    assert f"from {row.figure}" in row.output.story[0]


def test_notebook_styles_reach_nothing_outside_the_cell(any_result):
    feature, curve = next(iter(any_result.curves.items()))
    for cell in (summary_html(any_result), feature_html(any_result, feature)):
        style = re.sub(
            r"(?s)/\*.*?\*/|@container.*?\{", "", cell.split("<style>")[1].split("</style>")[0]
        )
        rules = re.sub(r"\(.*?\)", "", ",".join(re.findall(r"([^{}]+)\{", style)))
        assert all(rule.strip().startswith(".pseudo-odds") for rule in rules.split(","))
        assert type(cell) is str  # which joins other text without escaping it
        assert "<script" not in cell
        assert "href" not in cell
    assert cell.count('class="story"') == len(curve.outputs)
