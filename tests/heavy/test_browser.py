"""The report as a reviewer meets it: in MLflow's artifact pane, as a file, and on paper."""

import re
from itertools import combinations
from urllib.parse import urlparse

import mlflow
import pytest
from playwright.sync_api import expect
from sklearn.datasets import load_wine
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from support import loans, pipeline

from mlflow_pseudo_odds import explain

SCRIPT = "<script>alert(1)</script>"
LONG_NAME = "months_since_the_last_delinquency"
PHONE, PANE, DESK = 390, 514, 1400


@pytest.fixture(scope="module")
def classes():
    X, y = load_wine(return_X_y=True, as_frame=True)
    X = X.rename(columns={"ash": SCRIPT})
    model, baseline = (pipeline(LogisticRegression(C=C)).fit(X, y) for C in (1, 0.01))
    return explain(model, X, y, baseline=baseline, pairs=[("alcohol", "hue")], grid_points=10)


@pytest.fixture(scope="module")
def checked():
    X, y = loans(4000)
    X = X.rename(columns={"age": LONG_NAME})
    model = pipeline(HistGradientBoostingClassifier(max_iter=30), impute=False)
    return explain(model.fit(X[:2000], y[:2000]), X[2000:], y[2000:], by="job")


@pytest.fixture(scope="module")
def files(classes, checked, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    classes.save(folder / "classes")
    checked.save(folder / "checked")
    return {name: (folder / name / "report.html").as_uri() for name in ("classes", "checked")}


def in_the_pane(page, server, explanation):
    """The report's frame, in a window that leaves it about 514 px."""
    before = mlflow.get_tracking_uri()
    mlflow.set_tracking_uri(server)
    try:
        run_id = explanation.log(mlflow.MlflowClient().create_run("0").info.run_id)
    finally:
        mlflow.set_tracking_uri(before)
    page.set_viewport_size({"width": 1280, "height": 900})
    page.goto(f"{server}/#/experiments/0/runs/{run_id}/artifacts/pseudo_odds/report.html")
    report = page.frame_locator("iframe[src^='blob:']")
    expect(report.locator("h1")).to_be_visible(timeout=60_000)
    return report


def boxes(evaluate, selector, within="html"):
    """For each visible `within`, the left, right, top and bottom of each line of each element."""
    return evaluate(
        f"""[...document.querySelectorAll({within!r})].filter((part) => part.checkVisibility())
        .map((part) => [...part.querySelectorAll({selector!r})]
        .filter((element) => getComputedStyle(element.parentElement).display != "none")
        .map((element) => {{
            const range = document.createRange();
            range.selectNodeContents(element);
            const lines = [...range.getClientRects()].filter((box) => box.width);
            return lines.map((box) => [box.left, box.right, box.top, box.bottom]);
        }}).filter((lines) => lines.length))"""
    )


def overlap(a, b):
    return a[0] < b[1] and b[0] < a[1] and a[2] < b[3] - 2 and b[2] < a[3] - 2


def assert_the_forest_plot_is_readable(evaluate):
    """`evaluate` gives the value of a JavaScript expression in the report."""
    assert evaluate("document.documentElement.scrollWidth <= innerWidth")
    plots = evaluate(
        """[...document.querySelectorAll('.forest .plot')].filter((plot) => plot.checkVisibility())
        .map((plot) => plot.getBoundingClientRect()).map((box) => [box.left, box.width])"""
    )
    assert len({(round(left), round(width)) for left, width in plots}) == 1
    assert plots[0][1] >= 120
    (ticks,) = boxes(evaluate, "text", within=".forest thead")
    assert len(ticks) >= 2
    assert not any(overlap(a[0], b[0]) for a, b in combinations(ticks, 2))
    (figures,) = boxes(evaluate, "td.figure")
    assert {len(lines) for lines in figures} == {1}
    for cells in boxes(evaluate, ".name, .figure, .outcomes, .support, .range", ".forest tbody tr"):
        words = [(cell, line) for cell, lines in enumerate(cells) for line in lines]
        assert not any(a != b and overlap(p, q) for (a, p), (b, q) in combinations(words, 2))


def assert_it_shows(report, explanation, target_class):
    """The switch, the table, a section, the findings, the changes and the pairs agree."""
    summary = explanation.result.summary
    expect(report.locator("#class option:checked")).to_have_text(str(target_class))
    rows = [row for row in summary.features if row.target_class == target_class]
    expect(report.locator(".forest tbody tr:visible a")).to_have_text([r.feature for r in rows])
    story = report.locator(f"#feature-{rows[0].slug} .story:visible")
    expect(story).to_contain_text(rows[0].story[0])
    changes = [c.message for c in summary.baseline.changes if c.target_class == target_class]
    expect(report.locator("#baseline td:last-child:visible")).to_have_text(changes)
    others = [f.message for f in summary.findings if f.target_class not in (None, target_class)]
    assert others
    assert not any(each in report.locator(".lead").inner_text() for each in others)
    pairs = [pair for pair in summary.pairs if pair.target_class == target_class]
    expect(report.locator(".pair:visible")).to_have_count(len(pairs))


def test_a_reviewer_sorts_searches_jumps_and_goes_back_in_the_pane(page, server, classes):
    problems = []

    def from_report(url):
        return urlparse(url).scheme == "blob"

    def note_request(request):
        if from_report(request.frame.url) and not from_report(request.url):
            problems.append(request.url)

    def note_message(message):
        if message.type == "error" and from_report(message.location["url"]):
            problems.append(message.text)

    page.on("request", note_request)
    page.on("console", note_message)
    page.on("pageerror", lambda error: "blob:" in (error.stack or "") and problems.append(error))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    report = in_the_pane(page, server, classes)
    for target_class in (0, 1, 2):
        report.locator("#class").select_option(label=str(target_class))
        assert_it_shows(report, classes, target_class)

    names = report.locator(".forest tbody tr:visible a")
    report.locator("th[data-sort=figure]:visible").click()
    rows = [row for row in classes.result.summary.features if row.target_class == 2]
    expect(names).to_have_text([r.feature for r in sorted(rows, key=lambda r: -r.odds_ratio)])
    report.get_by_label("Search features").fill("ALERT")
    expect(names).to_have_text([SCRIPT])

    heading = report.get_by_role("heading", name=SCRIPT)
    expect(heading).not_to_be_in_viewport()
    names.first.click()
    expect(heading).to_be_in_viewport()
    page.evaluate("history.back()")
    expect(names.first).to_be_in_viewport()
    assert problems == []


def test_the_forest_plot_is_readable_in_the_pane(page, server, checked):
    report = in_the_pane(page, server, checked)
    assert report.locator("html").evaluate("() => innerWidth") < 600
    html = report.locator("html")
    assert_the_forest_plot_is_readable(lambda code: html.evaluate(f"() => {code}"))


@pytest.mark.parametrize("name", ["classes", "checked"])
@pytest.mark.parametrize("width", [PHONE, 430, PANE, 700, 870, DESK])
def test_the_forest_plot_is_readable_at_any_width(page, files, name, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(files[name])
    assert_the_forest_plot_is_readable(page.evaluate)


@pytest.mark.parametrize("width", [PHONE, PANE, DESK])
def test_the_forest_plot_is_readable_in_firefox(firefox, files, width, tmp_path):
    # Its window cannot be as narrow as a phone, but a frame can.
    frame = tmp_path / "frame.html"
    frame.write_text(f'<iframe src="{files["checked"]}" width="{width}" height="600"></iframe>')
    firefox.navigate(frame.as_uri())
    firefox.switch_to_frame(0)
    assert firefox.execute_script("return innerWidth") == width
    assert_the_forest_plot_is_readable(lambda code: firefox.execute_script(f"return {code}"))


def test_back_and_forward_keep_the_switch_with_its_figures_in_firefox(firefox, files):
    firefox.navigate(files["classes"])
    firefox.find_element("css selector", "#class option[value='2']").click()
    firefox.find_element("css selector", "[data-class='2'] .forest tbody a").click()
    for move in (firefox.go_back, firefox.go_forward, firefox.refresh):
        move()
        shown = firefox.find_elements("css selector", "[data-class]:not(.other-class)")
        assert {part.get_attribute("data-class") for part in shown} == {"2"}
        assert firefox.find_element("id", "class").get_property("value") == "2"


@pytest.mark.parametrize("width", [PHONE, PANE])
def test_a_long_name_breaks_only_between_its_words(page, files, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(files["checked"])
    ((words,),) = boxes(page.evaluate, "a", within=f"[data-name={LONG_NAME}]")
    assert len(words) == len(LONG_NAME.split("_"))


@pytest.mark.parametrize("width", [PHONE, PANE, 1300])
def test_charts_fill_their_rows_and_their_words_keep_apart(page, files, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(files["checked"])
    for grid in page.locator(".charts").all():
        filled = {}
        for box in (each.bounding_box() for each in grid.locator("> *").all()):
            row = min(filled, key=lambda y: abs(y - box["y"]), default=-99)
            row = row if abs(row - box["y"]) < 30 else box["y"]
            filled[row] = filled.get(row, 0) + box["width"]
        assert min(filled.values()) > 0.9 * grid.bounding_box()["width"]
    charts = boxes(page.evaluate, "text:not([transform])", within=".chart")
    assert len(charts) > 10
    assert not any(overlap(a[0], b[0]) for words in charts for a, b in combinations(words, 2))


def test_back_and_forward_keep_the_switch_with_its_figures(page, files, classes):
    page.set_viewport_size({"width": PHONE, "height": 700})
    page.goto(files["classes"])
    chosen = int(page.locator("#class option").last.inner_text())
    page.locator("#class").select_option(label=str(chosen))
    link = page.locator(".forest tbody tr:visible a").last
    section = page.locator(f"{link.get_attribute('href')} h3")
    link.click()
    expect(section).to_be_in_viewport()
    for move, in_view in ((page.go_back, link), (page.go_forward, section), (page.reload, section)):
        move()
        expect(in_view).to_be_in_viewport()
        assert_it_shows(page, classes, chosen)
    page.goto("about:blank")
    page.go_back()
    assert_it_shows(page, classes, chosen)


def test_paper_has_every_class_under_its_heading_whatever_was_searched(page, files, classes):
    page.goto(files["classes"])
    page.get_by_label("Search features").fill("hue")
    page.emulate_media(media="print")
    expect(page.locator(".forest tbody tr:visible")).to_have_count(len(classes.summary))
    for part in ("#features", "#baseline", "#feature-hue"):
        headings = page.locator(f"{part} h4:visible")
        expect(headings).to_have_text([re.compile(r"Class \d")] * 3)
