import mlflow
import pytest
from playwright.sync_api import expect
from sklearn.linear_model import LogisticRegression
from support import loans, pipeline, register

from mlflow_pseudo_odds import review_version


@pytest.mark.filterwarnings("ignore:Hint:")
def test_the_version_page_shows_the_review_and_its_link_opens_the_report(
    server, server_store, page
):
    X, y = loans(300)
    uri = register(pipeline(LogisticRegression()).fit(X, y), X)
    name = uri.split("/")[1]
    mlflow.MlflowClient().update_model_version(name, "1", "Written by its owner.")
    review_version(
        uri, X.assign(bad=y), "bad", policy={"features": {"debt": {"monotone": "decreasing"}}}
    )

    page.goto(f"{server}/#/models/{name}/versions/1")
    expect(page.get_by_text("Written by its owner.")).to_be_visible(timeout=60_000)
    expect(page.get_by_text("monotone: decreasing allows")).to_be_visible()
    expect(page.get_by_text("pseudo_odds:start")).to_have_count(0)
    with page.context.expect_page() as opened:
        page.locator("a[href*='report.html']").click()
    report = opened.value.frame_locator("iframe")
    expect(report.get_by_role("heading", level=1)).to_contain_text("bad = 1", timeout=60_000)
