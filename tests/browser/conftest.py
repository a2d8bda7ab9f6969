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
def page(browser, new):
    """Any exception, or breach of the Content-Security-Policy, fails. Servers outlive it."""
    context = browser.new_context(
        locale="en-US", permissions=["clipboard-read", "clipboard-write"], ignore_https_errors=True
    )
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: said.type == "error" and faults.append(said.text))
    yield page
    context.close()
    assert all("the server responded with a status of" in str(fault) for fault in faults), faults
