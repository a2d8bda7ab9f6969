import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        names = ["--host-resolver-rules=MAP *.example 127.0.0.1", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=names)


@pytest.fixture
def new_page(browser, new):
    """Any exception, or breach of the Content-Security-Policy, fails. Servers outlive the pages."""
    pages, faults = [], []

    def open_page(**options):
        clipboard = ["clipboard-read", "clipboard-write"]
        page = browser.new_page(
            locale="en-US", permissions=clipboard, ignore_https_errors=True, **options
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert all("Failed to load resource" in str(fault) for fault in faults), faults


@pytest.fixture
def page(new_page):
    return new_page()
