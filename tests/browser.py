"""Fixtures that drive headless Chromium, or skip where there is none."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

_NAMES = "chromium", "chromium-browser", "google-chrome", "chrome"
_QUIET = "gpu", "quic", "background-networking", "component-update", "sync"


@pytest.fixture(scope="module")  # Playwright's event loop must not outlive the tests that need it
def browser():
    path = next(filter(None, map(shutil.which, _NAMES)), None)
    if path is None:
        pytest.skip("no Chromium on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[f"--disable-{name}" for name in _QUIET])


@pytest.fixture
def page(browser):
    """Lists the addresses that it asks for in `requested`, and fails the test on any error in a script."""
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(60_000)
        page, errors = context.new_page(), []
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        yield page
    assert [error for error in errors if not error.startswith("Failed to load resource")] == []
