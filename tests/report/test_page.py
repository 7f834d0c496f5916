"""`report.html` as it ships: its words, and the geometry of its SVG."""

import re
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.special import expit
from support import numbers

from mlflow_pseudo_odds import explain
from mlflow_pseudo_odds.report import page as pages
from mlflow_pseudo_odds.report.drawing.style import BLUE
from mlflow_pseudo_odds.report.files import write_report
from mlflow_pseudo_odds.report.page import report_html
from mlflow_pseudo_odds.report.provenance import reproducing_call
from mlflow_pseudo_odds.wording import factor, percent


def words_of(page):
    text = re.sub(r"(?s)<(style|script)>.*?</\1>|<[^>]+>", " ", page.replace("<wbr>", ""))
    return re.sub(" +", " ", unescape(text))


def plain(text):
    return " ".join(text.replace("\x1b", " ").split())


def section(page, name):
    return re.search(rf'(?s)<section[^>]* id="{name}">.*?</section>', page)[0]


def svgs(html, opening="<svg"):
    return [ElementTree.fromstring(each) for each in re.findall(f"(?s){opening}.*?</svg>", html)]


def points_of(path):
    return np.array(path.get("d").strip("mz").split(), dtype=float).reshape(-1, 2).cumsum(0) / 10


def with_provenance(result, **changes):
    provenance = result.summary.provenance.model_copy(update=changes)
    return replace(result, summary=result.summary.model_copy(update={"provenance": provenance}))


def test_the_forest_plot_has_each_dot_and_whisker_where_the_ticks_say(known):
    heading, *plots = svgs(
        re.search(r"(?s)<thead.*</tbody>", section(report_html(known), "features"))[0],
        "<svg(?! viewBox)",
    )

    def place(element, name):
        return float(element.get(name).rstrip("%"))

    ticks = {float(text.text[1:]): place(text, "x") for text in heading.iter("text")}
    line = np.polyfit(np.log(list(ticks)), list(ticks.values()), 1)
    assert line[0] > 10
    for row, plot in zip(known.summary.features, plots, strict=True):
        no_effect, whisker = plot.findall("line")  # and no stem
        drawn = [place(no_effect, "x1"), place(plot.find("circle"), "cx")]
        drawn += [place(whisker, "x1"), place(plot.find("rect"), "x"), place(whisker, "x2")]
        figures = [1, row.odds_ratio, row.outcomes_low, row.outcomes_estimate, row.outcomes_high]
        assert drawn == pytest.approx(np.polyval(line, np.log(figures)), abs=0.2)


def test_a_charts_line_passes_through_the_stored_curve_by_its_own_ticks(known):
    curve = known.curves["wave"]
    chart = svgs(section(report_html(known), "feature-wave"), '<svg class="chart"')[0]
    texts = {text.text: text for text in chart.iter("text")}
    down = {
        float(t[1:]): int(text.get("y")) - 4
        for t, text in texts.items()
        if re.fullmatch(r"x[\d.]+", t)
    }
    across = {
        int(t): int(text.get("x"))
        for t, text in texts.items()
        if t in "12345" and text.get("fill") != BLUE
    }
    to_y = np.polyfit(np.log(list(down)), list(down.values()), 1)
    to_x = np.polyfit(list(across), list(across.values()), 1)
    x, y = points_of(chart.find(f".//g[@class='line'][@stroke='{BLUE}']/path")).T
    assert to_x[0] > 30
    assert to_y[0] < -20
    assert x == pytest.approx(np.polyval(to_x, curve.grid), abs=1.5)
    assert y == pytest.approx(np.polyval(to_y, np.log(curve.outputs[0].pseudo_odds)), abs=1.5)


def test_every_chart_is_spread_over_its_frame(any_result):
    for chart in svgs(report_html(any_result), '<svg class="chart"'):
        size = np.array(chart.get("viewBox").split()[2:], dtype=float)
        points = np.concatenate([points_of(path) for path in chart.iter("path")])
        assert (np.ptp(points, axis=0) > size / 4).all()
        assert (points >= 0).all()
        assert (points <= size).all()


def test_the_page_tells_each_story_and_finding_and_every_link_has_a_target(any_result):
    page = report_html(any_result)
    told = [s for c in any_result.curves.values() for o in c.outputs for s in o.story]
    told += [finding.message for finding in any_result.summary.findings]
    words = plain(words_of(page))
    assert [sentence for sentence in told if plain(sentence) not in words] == []
    targets = {f"#{name}" for name in re.findall(r' id="([^"]+)"', page)} | {"data:,"}
    assert set(re.findall(r'(?:href|src)="([^"]+)"', page)) <= targets
    assert not re.search(r"\bNone\b(?! of)|\bnan\b", words)


def test_a_section_does_not_repeat_a_sentence_of_its_findings(binary):
    finding = next(each for each in binary.summary.findings if each.kind == "missing")
    sentence = next(s for s in binary.curves["income"].outputs[0].story if s in finding.message)
    assert words_of(section(report_html(binary), "feature-income")).count(sentence) == 1


def test_a_section_tells_a_step_once(known):
    raised = {(each.feature, each.kind): each.message for each in known.summary.findings}
    page = report_html(known)
    fold = re.search(r"\S+-fold", raised["days", "step"])[0]
    assert fold in " ".join(known.curves["days"].outputs[0].story)
    assert 'class="finding"' not in section(page, "feature-days")


def test_a_section_keeps_a_finding_that_adds_to_its_story(reviewed):
    breach = reviewed.summary.policy.breaches[0]
    assert breach.message in words_of(section(report_html(reviewed), "feature-income"))


def test_a_name_cannot_reverse_the_figures_beside_it(rates):
    page = report_html(with_provenance(rates, model="a\u202eb\x1bc\ud800d"))
    assert "<b>a b c d</b>" in page


def test_the_table_gives_the_range_missing_special_values_and_support(known):
    words = words_of(section(report_html(known), "features"))
    odds, plan = known.curves["wave"].outputs[0].pseudo_odds, known.curves["plan"].outputs[0]
    assert f"range {factor(min(odds))} to {factor(max(odds))}" in words
    assert f"missing {factor(plan.missing.pseudo_odds)}" in words
    assert f"at 999: {factor(known.curves['days'].outputs[0].special[0].pseudo_odds)}" in words
    assert "1 contradicted" in words


def test_a_chart_and_its_strip_put_the_highest_point_at_the_same_value(known):
    words = words_of(section(report_html(known), "feature-days"))  # whose top is a plateau
    size, place = re.search(r"Highest (\S+) at (\S+)", words).groups()
    assert set(re.findall(rf"{size} at (\S+)", words)) == {place}


def test_many_groups_get_a_chart_each_and_their_mean_outcomes(known):
    page = report_html(known)
    names = re.findall(r'<p>(\w) \(\d+ rows\)<svg class="chart"', section(page, "feature-wave"))
    assert len(names) == 8
    assert set(known.curves["wave"].outputs[0].groups_cited) < set(names)
    words = words_of(section(page, "groups"))
    for each in known.summary.groups:
        assert (
            f"{each.group} {each.rows} {percent(each.predicted)} {percent(each.observed)}" in words
        )


def test_points_carry_their_value_odds_and_row_count(binary):
    curve = binary.curves["job"]
    tip = f"clerk: {factor(curve.outputs[0].pseudo_odds[0])}, {curve.counts[0]:.0f} rows"
    assert f"<title>{tip}</title>" in report_html(binary)


def test_a_review_leads_with_its_verdict_and_lists_every_breach_and_change(reviewed):
    words, summary = words_of(report_html(reviewed)), reviewed.summary
    order = ["Policy failed", summary.baseline.message, "widest gap", "Largest changes", "Findings"]
    assert summary.baseline.message
    assert sorted(order, key=words.index) == order
    assert all(each.message in words for each in summary.policy.breaches + summary.baseline.changes)


def test_the_heading_has_the_notes_and_says_which_curves_it_means(rates):
    result = with_provenance(rates, notes=["Per unit of <exposure>."], some_features=True)
    heading = words_of(report_html(result).partition("</header>")[0])
    assert "Per unit of <exposure>." in heading
    assert rates.summary.outcomes.note in heading
    assert "The curves of the 2 chosen features tell 100%" in heading


@pytest.mark.parametrize(
    ("result", "noun"),
    [("regression", "Effect"), ("rates", "Rate ratio"), ("hazards", "Hazard ratio")],
)
def test_other_scales_have_their_own_noun_and_never_speak_of_odds(request, result, noun):
    words = words_of(report_html(request.getfixturevalue(result)))
    assert f"Feature \n {noun}" in words
    assert re.findall(r"(?i).{20}(?<!pseudo.)odds", words) == []


def test_a_hazard_is_never_called_or_drawn_against_its_target(hazards):
    words = words_of(report_html(hazards).partition('id="provenance"')[0])
    assert not re.search(r"of time|observed", words, re.IGNORECASE)


def test_a_script_in_a_name_stays_text(awkward):
    page = report_html(awkward)
    assert page.count("<script>") == 1
    assert "&lt;script&gt;alert(1)&lt;/script&gt;" in page


def test_a_wide_table_has_sections_and_images_for_its_leading_features(
    known, monkeypatch, tmp_path
):
    monkeypatch.setattr(pages, "LEADING_FEATURES", 2)
    write_report(known, tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert re.findall(r'<tr data-name="(\w+)"', page) == list(known.curves)
    sections = re.findall(r'id="feature-(\w+)"', page)
    assert set(sections) == {path.stem for path in (tmp_path / "charts").iterdir()}
    assert set(sections) == {known.summary.findings[0].feature, next(iter(known.curves))}


def test_a_full_page_spends_its_charts_on_each_features_leading_class(multiclass, monkeypatch):
    whole = report_html(multiclass)
    monkeypatch.setattr(pages, "_BYTES_OF_FULL_SECTIONS", len(whole) // 5)
    monkeypatch.setattr(pages, "_BYTES_WITH_BRIEF_SECTIONS", len(whole) // 3)
    page = report_html(multiclass)
    assert len(page) < 0.7 * len(whole)
    assert page.count('class="story"') == whole.count('class="story"')
    assert all('class="chart"' in section(page, f"feature-{name}") for name in multiclass.curves)


def test_classes_that_do_not_fit_are_counted(multiclass, monkeypatch):
    monkeypatch.setattr(pages, "_MOST_TABLE_ROWS", 6)
    page = report_html(multiclass)
    assert page.count("<option") == 2
    assert "the 2 most affected of 3 classes" in page


def test_the_call_on_the_page_reproduces_the_result():
    X = numbers(200, 2)
    given = {
        "model": lambda rows: expit(rows.a - rows.b).to_numpy(),
        "baseline": lambda rows: rows.a.to_numpy() / 2,
        "X": X,
        "y": (X.a > 0).rename("bad") * 1,
        "weights": np.arange(200) % 3 + 1,
    }
    first = explain(
        given["model"],
        X,
        given["y"],
        output_scale="probability",
        baseline=given["baseline"],
        baseline_options={"output_scale": "log_odds"},
        sample_weights=given["weights"],
        policy={"features": {"a": {"monotone": "increasing"}}},
        references={"a": 0.5},
        pairs=[("a", "b")],
        grid_points=5,
    )
    exec(unescape(re.search(r"(?s)<pre>(.*)</pre>", report_html(first.result))[1]), given)
    assert given["result"].to_dict() == first.to_dict()


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ({"exposure": True, "offset": "base"}, "exposure=exposure, offset='base'"),
        ({"predict_params": ["key"]}, "predict_params={'key': ...}"),
        ({"baseline_options": ["output"]}, "baseline_options={'output': ...}"),
        ({"derived": {"a": "b", "c": None}}, "derived={'a': 'b', 'c': ...}"),
        ({"baseline": "models:/credit/1"}, "baseline='models:/credit/1'"),
    ],
)
def test_the_reproducing_call_names_what_is_not_stored(binary, options, arguments):
    result = with_provenance(binary, model="models:/c/2", options=options)
    call = reproducing_call(result.summary.provenance)
    assert call.endswith(f"result = explain('models:/c/2', X, y, {arguments})")
