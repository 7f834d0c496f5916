"""Two reviews, as a reviewer meets them in MLflow's own screens."""

import json
import uuid
from itertools import pairwise
from urllib.parse import quote

import mlflow
import pytest
from playwright.sync_api import expect
from sklearn.linear_model import LogisticRegression
from support import Server, loans, pipeline, register

from mlflow_pseudo_odds import review_version

pytestmark = pytest.mark.filterwarnings("ignore:Hint:")

X, y = loans(300)
DATA = X.assign(bad=y)
LAX = {"features": {"job": {"max_odds_span": 1000}}}
STRICT = {
    "features": {name: {"max_odds_span": 1.001} for name in X}
    | {
        "debt": {"max_odds_span": 1.001, "monotone": "increasing", "odds_ratio": {"min": 50}},
        "income": {"max_odds_span": 1.001, "odds_ratio": {"min": 50}},
    }
}
PATIENCE = 60_000


@pytest.fixture(scope="module")
def reviews(server):
    """The model's name, and reviews of two versions whose effects are opposite."""
    mlflow.set_tracking_uri(server)
    mlflow.set_experiment("tests")
    name = f"credit-{uuid.uuid4().hex[:6]}"
    uris = [register(pipeline(LogisticRegression()).fit(X, t), X, name) for t in (y, 1 - y)]
    mlflow.MlflowClient().update_model_version(name, "1", "Written by its owner.")
    return (
        name,
        review_version(uris[0], DATA, "bad", policy=LAX, features=["job", "age"]),
        review_version(uris[1], DATA, "bad", policy=STRICT, charts=False),
    )


def follow_the_link(page):
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Open the report").click(timeout=PATIENCE)
    return opened.value


def test_a_pass_says_what_was_checked_and_its_link_opens_the_report(server, reviews, page):
    name, passed, _ = reviews
    page.goto(f"{server}/#/models/{name}/versions/1")
    expect(page.get_by_role("heading", name="Policy passed")).to_be_visible(timeout=PATIENCE)
    digest = passed.to_dict()["policy"]["policy_digest"]
    for text in ("Written by its owner.", f"models:/{name}/1", digest, "only 2 features"):
        expect(page.get_by_text(text).first).to_be_visible()
    assert "pseudo_odds:" not in page.inner_text("body")
    report = follow_the_link(page).frame_locator("iframe")
    expect(report.get_by_role("heading", level=1)).to_contain_text("bad = 1", timeout=PATIENCE)


def test_a_failure_lists_its_breaches_and_keeps_its_columns_apart(server, reviews, page):
    name, _, failed = reviews
    more = len(failed.to_dict()["policy"]["breaches"]) - 5
    page.goto(f"{server}/#/models/{name}/versions/2")
    breaches = page.locator("p:has-text('Breaches') + ul > li")
    expect(breaches).to_have_count(6, timeout=PATIENCE)
    expect(breaches.last).to_have_text(f"And {more} more, in the report.")

    ink = """cell => {
        const range = document.createRange();
        range.setStart(cell.firstChild, 0);
        range.setEnd(cell.firstChild, cell.textContent.trimEnd().length);
        return [range.getBoundingClientRect().left, range.getBoundingClientRect().right];
    }"""
    rows = page.locator("table:has(th:has-text('Odds ratio')) tr").all()
    assert len(rows) == 5
    for row in rows:
        spans = [cell.evaluate(ink) for cell in row.locator("th, td").all()]
        assert min(right[0] - left[1] for left, right in pairwise(spans)) > 8

    without_charts = follow_the_link(page).get_by_role("heading", name="Policy failed")
    expect(without_charts).to_be_visible(timeout=PATIENCE)


def test_the_list_of_versions_shows_the_verdict(server, reviews, page):
    page.goto(f"{server}/#/models/{reviews[0]}")
    expect(page.get_by_text("Policy failed: ")).to_be_visible(timeout=PATIENCE)
    assert "<!--" not in page.inner_text("body")


def test_the_compare_view_shows_what_each_figure_compares(server, reviews, page):
    name, *results = reviews
    runs = quote(json.dumps([result.run_id for result in results]))
    experiments = quote(json.dumps([mlflow.get_run(results[0].run_id).info.experiment_id]))
    page.goto(f"{server}/#/compare-runs?runs={runs}&experiments={experiments}")
    for label, cells in {
        "Run Name": [f"v1 {name}", f"v2 {name}"],
        "pseudo_odds/class": ["1", "1"],
        "pseudo_odds/verdict": ["Policy passed", "Policy failed"],
        "pseudo_odds/versus/job": ["sales vs ", " vs sales"],
    }.items():
        row = page.locator(f"tr:has(th:has-text('{label}')) td")
        expect(row).to_contain_text(cells, timeout=PATIENCE)


def test_the_link_opens_the_report_where_workspaces_are_on(page, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_ENABLE_WORKSPACES", "true")
        server = Server(tmp_path)
        server.start()
    try:
        mlflow.set_tracking_uri(server.url)
        mlflow.create_workspace("risk")
        for workspace in ("default", "risk"):
            mlflow.set_workspace(workspace)
            mlflow.set_experiment("tests")
            uri = register(pipeline(LogisticRegression()).fit(X, y), X, "credit")
            review_version(uri, DATA, "bad", policy=LAX, charts=False)
            page.goto("about:blank")
            page.goto(f"{server.url}/#/models/credit/versions/1?workspace={workspace}")
            report = follow_the_link(page)
            heading = report.get_by_role("heading", name="Policy passed", exact=True)
            expect(heading).to_be_visible(timeout=PATIENCE)
            assert report.url.endswith(f"?workspace={workspace}")
    finally:
        mlflow.set_workspace(None)
        server.stop()
