import itertools
import re
import subprocess
import sys
import warnings
from html import unescape

import matplotlib
import pytest

from mlflow_pseudo_odds.report import sheets
from mlflow_pseudo_odds.report.charts import fonts
from mlflow_pseudo_odds.report.charts.figure import editable_figure
from mlflow_pseudo_odds.report.files import write_report
from mlflow_pseudo_odds.report.page import report_html
from mlflow_pseudo_odds.report.provenance import reproducing_call
from mlflow_pseudo_odds.wording import factor


def words_of(page):
    return unescape(re.sub(r"(?s)<(style|script)>.*?</\1>|<[^>]+>", " ", page))


def test_every_feature_and_pair_gets_an_image(any_result, tmp_path):
    with warnings.catch_warnings(action="error"):
        write_report(any_result, tmp_path)
    expected = {"report.html", "overview.png"}
    expected |= {f"charts/{curve.slug}.png" for curve in any_result.curves.values()}
    expected |= {f"pairs/{pair.slug}.png" for pair in any_result.summary.pairs}
    assert {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.*")} == expected


def test_the_users_matplotlib_settings_neither_matter_nor_change(regression, tmp_path):
    write_report(regression, tmp_path / "plain")
    settings = {"text.usetex": True, "figure.facecolor": "black", "font.weight": "bold"}
    with matplotlib.rc_context(settings):
        write_report(regression, tmp_path / "styled")
        assert {name: matplotlib.rcParams[name] for name in settings} == settings
    plain, styled = (tmp_path / name / "charts" / "bmi.png" for name in ("plain", "styled"))
    assert plain.read_bytes() == styled.read_bytes()


def test_drawing_loads_neither_pyplot_nor_mlflow():
    code = (
        "import sys, mlflow_pseudo_odds.report.files, mlflow_pseudo_odds.report.plots;"
        "assert not {'matplotlib.pyplot', 'mlflow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_no_text_in_an_image_is_cut_off_or_covers_another(any_result):
    every = [sheets.feature_sheet(any_result, curve) for curve in any_result.curves.values()]
    for sheet in [sheets.overview_sheet(any_result), *every]:
        figure = editable_figure(sheet)
        texts = [
            t for t in figure.findobj(matplotlib.text.Text) if t.get_text() and t.get_visible()
        ]
        boxes = {text: text.get_window_extent().padded(-1) for text in texts}
        assert [t for t, b in boxes.items() if figure.bbox.count_contains(b.corners()) < 4] == []
        assert [
            p for p in itertools.combinations(texts, 2) if boxes[p[0]].overlaps(boxes[p[1]])
        ] == []


def test_a_name_that_no_font_can_draw_becomes_its_slug(awkward):
    unassigned = "\U000e0fff"
    curve = awkward.curves["opened"].model_copy(
        update={"feature": f"a {unassigned}", "slug": "a-1"}
    )
    assert fonts.drawable(f"With a {unassigned} 3, café", [curve]) == "With a-1 3, café"


def test_the_page_tells_each_story_and_finding_and_every_link_has_a_target(any_result):
    page = report_html(any_result)
    told = [s for c in any_result.curves.values() for o in c.outputs for s in o.story]
    told += [finding.message for finding in any_result.summary.findings]
    words = words_of(page)
    assert [sentence for sentence in told if sentence not in words] == []
    targets = {f"#{name}" for name in re.findall(r' id="([^"]+)"', page)} | {"data:,"}
    assert set(re.findall(r'(?:href|src)="([^"]+)"', page)) <= targets
    assert "confidence" not in page


def test_points_carry_their_value_odds_and_row_count(binary):
    curve = binary.curves["job"]
    tip = f"clerk: {factor(curve.outputs[0].pseudo_odds[0])}, {curve.counts[0]:.0f} rows"
    assert f"<title>{tip}</title>" in report_html(binary)


def test_a_review_leads_with_its_verdict_and_lists_every_breach_and_change(reviewed):
    words, summary = words_of(report_html(reviewed)), reviewed.summary
    assert words.index("Policy failed") < words.index("Largest changes") < words.index("Findings")
    assert all(each.message in words for each in summary.policy.breaches + summary.baseline.changes)


def test_a_regression_never_speaks_of_odds(regression):
    assert re.findall(r"(?i).{20}(?<!pseudo.)odds", words_of(report_html(regression))) == []


def test_a_script_in_a_name_stays_text(awkward):
    page = report_html(awkward)
    assert page.count("<script>") == 1
    assert "&lt;script&gt;alert(1)&lt;/script&gt;" in page


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ({"seed": 3}, "seed=3"),
        ({"sample_weights": True}, "sample_weights=weights"),
        ({"predict_params": ["key"]}, "predict_params={'key': ...}"),
        ({"baseline": "models:/credit/1"}, "baseline='models:/credit/1'"),
        ({"baseline": "Pipeline"}, "baseline=baseline"),
    ],
)
def test_the_reproducing_call_names_what_is_not_stored(binary, options, arguments):
    update = {"model": "models:/credit/2", "options": options}
    call = reproducing_call(binary.summary.provenance.model_copy(update=update))
    assert call.endswith(f"result = explain('models:/credit/2', X, y, {arguments})")
