import re

from markdown_it import MarkdownIt

from mlflow_pseudo_odds.report.markdown import summary_markdown
from mlflow_pseudo_odds.report.notebook import feature_html, summary_html
from mlflow_pseudo_odds.report.terminal import summary_text
from mlflow_pseudo_odds.report.text import cells
from mlflow_pseudo_odds.wording import factor

LINK = "#/experiments/1/runs/abc/artifacts/pseudo_odds/report.html"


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


def test_the_description_shortens_itself_down_to_the_verdict_and_the_link(reviewed):
    blocks = [summary_markdown(reviewed, LINK, 5000)]
    while blocks[-1]:
        blocks.append(summary_markdown(reviewed, LINK, len(blocks[-1]) - 1))
    assert len(blocks) > 3
    assert factor(reviewed.summary.features[0].odds_ratio) in blocks[0]
    assert blocks[-2] == f"**Pseudo-odds. Policy failed: 1 breach.** [Open the report]({LINK})"


def test_names_in_the_description_stay_text(awkward):
    block = summary_markdown(awkward, LINK, 5000)
    page = MarkdownIt("commonmark").enable("table").render(block)
    assert "-->" not in block
    assert "http://" not in block
    assert re.findall(r'href="(.*?)"', page) == [LINK]
    plain_tags = {"p", "strong", "a", "ul", "li", "table", "thead", "tbody", "tr", "th", "td"}
    assert set(re.findall(r"<(\w+)", page)) <= plain_tags
    assert "a | b --&gt; [c]" in page


def test_notebook_styles_reach_nothing_outside_the_cell(any_result):
    feature, curve = next(iter(any_result.curves.items()))
    for cell in (summary_html(any_result), feature_html(any_result, feature)):
        style = re.sub(r"/\*.*?\*/", "", cell.split("<style>")[1].split("</style>")[0])
        rules = re.sub(r"\(.*?\)", "", ",".join(re.findall(r"([^{}]+)\{", style)))
        assert all(rule.strip().startswith(".pseudo-odds") for rule in rules.split(","))
        assert "<script" not in cell
        assert "href" not in cell
    assert cell.count('class="story"') == len(curve.outputs)
