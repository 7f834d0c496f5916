"""The report as a reviewer meets it: in the artifact pane of a real MLflow server."""

from urllib.parse import urlparse

import mlflow
import pytest
from playwright.sync_api import expect
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mlflow_pseudo_odds import explain

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def explanation():
    X, y = load_wine(return_X_y=True, as_frame=True)
    X = X.rename(columns={"ash": SCRIPT})
    return explain(make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y), X, y)


@pytest.fixture
def report_url(server, explanation):
    before = mlflow.get_tracking_uri()
    mlflow.set_tracking_uri(server)
    try:
        run_id = mlflow.MlflowClient().create_run("0").info.run_id
        explanation.log(run_id)
    finally:
        mlflow.set_tracking_uri(before)
    return f"{server}/#/experiments/0/runs/{run_id}/artifacts/pseudo_odds/report.html"


def test_a_reviewer_sorts_searches_and_jumps_in_the_artifact_pane(page, report_url, explanation):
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
    page.goto(report_url)
    report = page.frame_locator("iframe[src^='blob:']")
    names = report.locator(".forest tbody tr:visible a")
    top = explanation.result.summary.features[0]
    expect(names.first).to_have_text(top.feature, timeout=60_000)

    report.locator("th[data-sort=figure]").click()
    rows = [r for r in explanation.result.summary.features if r.target_class == top.target_class]
    expect(names).to_have_text([r.feature for r in sorted(rows, key=lambda r: -r.odds_ratio)])

    report.get_by_label("Search features").fill("ALERT")
    expect(names).to_have_text([SCRIPT])

    section = report.locator(".feature", has=report.get_by_role("heading", name=SCRIPT))
    expect(section).not_to_be_in_viewport()
    names.first.click()
    expect(section.locator("h3")).to_be_in_viewport()

    for index, output in enumerate(explanation.result.curves[SCRIPT].outputs):
        report.locator("#class").select_option(str(index))
        expect(section.locator(".story:visible")).to_contain_text(output.story[0])
    assert problems == []


@pytest.mark.parametrize("width", [600, 870, 1400])
def test_the_page_fits_its_width(page, explanation, tmp_path, width):
    explanation.save(tmp_path)
    page.set_viewport_size({"width": width, "height": 700})
    page.goto((tmp_path / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= width
