import os
import shutil

import pytest


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert chromium, "Install Chromium, or give its path in CHROMIUM."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    """Through Mozilla's own driver, since Playwright drives only a build of its own."""
    from marionette_driver.marionette import Marionette

    path = os.environ.get("FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
    assert path, "Install Firefox, or give its path in FIREFOX."
    folder = tmp_path_factory.mktemp("firefox")
    log = str(folder / "firefox.log")
    driver = Marionette(bin=path, headless=True, port=0, workspace=str(folder), gecko_log=log)
    driver.start_session()
    yield driver
    driver.quit(clean=True, in_app=False)
    driver.cleanup()


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1400, "height": 900})
    yield context.new_page()
    context.close()
