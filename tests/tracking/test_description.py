"""The block on a version's page: what it says, and what it leaves of the owner's text."""

import random
import re

import pytest
from markdown_it import MarkdownIt
from support import coin_flips, explain_log_odds, numbers

from mlflow_pseudo_odds.report.markdown import report_markdown, verdict_text, version_bodies
from mlflow_pseudo_odds.tracking.description import Block, with_block

LINK = "#/experiments/1/runs/abc/artifacts/pseudo_odds/report.html"
END = "<!-- pseudo_odds:end -->"
PASSED = Block("Policy passed", ["[Report](#/1).\n\n- one\n- two\n\n| a |\n| :--- |\n| x2 |"])
FAILED = Block("Policy failed: 2 breaches", ["[Report](#/2).\n\n- three"])
FIRST_RELEASE = (
    "<!-- pseudo_odds:start -->\n\n"
    f"**Pseudo-odds. Policy passed.** [Open the report]({LINK})\n\n"
    "What moves the model's odds of bad = 1, on 200 of 1,000 rows. No curve differs from the "
    "baseline, models:/credit/1.\n\n"
    "- The odds rise x3.2 from job self to sales.\n- The odds turn at 40.\n\n"
    "| Feature\u2003 | Odds ratio\u2003 |\n| :--- | :--- |\n| income\u2003 | x0.44\u2003 |\n\n"
    f"{END}"
)


def written(description, block):
    return with_block(description, block)[0]


@pytest.fixture(scope="module")
def seven_breaches():
    X = numbers(100, 8)
    policy = {"features": {name: {"max_odds_span": 1.001} for name in "abcdefg"}}
    options = {"features": list("abcdefg"), "policy": policy, "charts": False, "pairs": 0}
    return explain_log_odds(lambda rows: rows.sum(axis=1), X, **options).result


def test_the_block_says_what_was_checked_and_counts_what_it_leaves_out(seven_breaches):
    body = version_bodies(seven_breaches, LINK)[0]
    verdict = seven_breaches.summary.policy
    assert "generated" in body
    assert f"given in the call (digest {verdict.policy_digest})" in body
    assert f"100 rows (digest {seven_breaches.summary.provenance.data_digest})" in body
    assert re.search(r"only 7 features, as chosen: [a-g](, [a-g]){6}\n", body)
    breaches = body.partition("**Breaches, largest first**\n\n")[2].partition("\n\n")[0]
    assert breaches.splitlines()[5:] == ["- And 2 more, in the report."]
    assert body.endswith("And 2 more features, in the report.")


def test_even_the_barest_block_says_what_was_checked(seven_breaches):
    bodies = version_bodies(seven_breaches, LINK)
    assert sorted(bodies, key=len, reverse=True) == bodies
    for fact in (LINK, seven_breaches.summary.policy.policy_digest, "100 rows", "only 7"):
        assert all(fact in body for body in bodies)


def test_the_report_without_charts_has_the_verdict_and_every_breach(seven_breaches):
    page = report_markdown(seven_breaches)
    assert page.startswith("# Policy failed: 7 breaches\n")
    assert page.count("allows") == 7


def test_the_block_gives_the_outcomes_and_says_each_thing_once():
    X = numbers(600, 2)
    options = {"baseline": lambda rows: rows.a + 3, "held_out": True, "pairs": 0}
    result = explain_log_odds(lambda rows: 2 * rows.a, X, coin_flips(2 * X.a), **options).result
    body = version_bodies(result, LINK)[0].replace("&emsp;", "")
    top = result.summary.features[0]
    interval = rf"\({top.outcomes_low:.2g} to {top.outcomes_high:.2g}\)"
    assert re.search(rf"^\| a \|.* {interval} \| backed \|", body, re.MULTILINE)
    assert body.count(result.summary.baseline.message[:40]) == 1


def test_names_stay_text():
    names = ["a | b --> [c](http://d.example)", "<script>", "*www.e.example*\n# f"]
    X = numbers(60).set_axis(names, axis=1)
    result = explain_log_odds(lambda rows: rows.sum(axis=1), X, pairs=0).result
    block = Block(verdict_text(result), version_bodies(result, LINK))
    visible = re.sub(r"(?m)^<!-- pseudo_odds:.* -->$", "", written("", block))
    page = MarkdownIt("commonmark").enable("table").render(visible)
    assert "-->" not in visible
    assert "http://" not in visible
    assert re.findall(r'href="(.*?)"', page) == [LINK]
    plain = {"h2", "p", "strong", "a", "ul", "li", "table", "thead", "tbody", "tr", "th", "td"}
    assert set(re.findall(r"<(\w+)", page)) <= plain
    assert "a | b --&gt; [c]" in page


def test_the_first_line_is_plain_text_for_the_list_of_versions():
    assert written("", PASSED).splitlines()[0] == "Policy passed (pseudo-odds review)"


@pytest.mark.parametrize("before", ["", "Mine.  \n- one\n\\1 <!-- pseudo_odds:start --> too\n"])
@pytest.mark.parametrize("after", ["", "\nAfter.\n\n- two\n\n| a |\n| :--- |\n"])
def test_a_block_replaces_its_own_lines_and_no_lookalike(before, after):
    again = written(written(before, PASSED) + after, FAILED)
    assert again == written(before, FAILED) + after
    assert again.startswith(before)
    assert written(again, FAILED) == again


@pytest.mark.parametrize("old", [written("", PASSED), FIRST_RELEASE], ids=["now", "0.1"])
def test_a_deleted_marker_leaves_no_verdict_and_a_note_inside_is_kept(old):
    assert written(old, FAILED) == written("", FAILED)
    assert written(old.replace(END, "Mine."), FAILED) == written("", FAILED) + "\n\nMine."
    without_start = old.replace("<!-- pseudo_odds:start -->\n\n", "")
    assert written(without_start, FAILED) == written("", FAILED)
    noted = old.replace("\n\n| ", "\n\nAsk Ann.\n\n- about this.\n\n| ")
    assert written(noted, FAILED) == written("", FAILED) + "\n\nAsk Ann.\n\n- about this."


def test_a_verdict_that_cannot_be_removed_whole_is_marked_superseded():
    old = written("", PASSED)
    for edited in (re.sub("<!--.*?-->", "", old), old.replace("passed", "passed, says Ann")):
        again = written(edited, FAILED)
        assert "Policy passed" not in again
        assert "Superseded" in again
        assert ("says Ann" in again) == ("says Ann" in edited)


@pytest.mark.parametrize("seed", range(50))
def test_whatever_is_typed_and_deleted_every_note_stays_and_the_old_verdict_goes(seed):
    chance = random.Random(seed)
    lines = written(chance.choice(["", "Mine."]), PASSED).split("\n")
    lines = [line for line in lines if chance.random() > 0.15]
    notes = [f"note{number}" for number in range(4)]
    for note, at in zip(notes, chance.sample(range(len(lines)), 4), strict=True):
        lines[at] = chance.choice(["{0} {1}", "{1} {0}", "{0}\n{1}"]).format(lines[at], note)
    again = written(chance.choice(["\n", "\r\n"]).join(lines), FAILED)
    assert [again.count(text) for text in (*notes, FAILED.heading)] == [1] * 5
    assert "Policy passed" not in again
    assert written(again, FAILED) == again
