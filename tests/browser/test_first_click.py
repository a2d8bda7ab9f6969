"""The README's first screen: the demo's link, and one of the reader's own, in a browser."""

import os
import re
import subprocess

import pytest
from dashboard import tile
from manual import ROOT
from playwright.sync_api import expect
from server import PROGRAM


@pytest.fixture
def demo_link(tmp_path):
    command = [PROGRAM, "demo", "--listen", "127.0.0.1:0"]
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as demo:
        try:
            yield next(line.strip() for line in demo.stdout if "/c/" in line)
        finally:
            demo.terminate()


def test_a_click_shows_on_the_page_that_it_leads_to(browser, demo_link, tmp_path):
    url = demo_link.split("/c/")[0]
    command = re.search(r"```sh\n(echo http.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    command = command.replace("http://127.0.0.1:8080", url).replace("build/clickroll", str(PROGRAM))
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    own_link = subprocess.check_output(["bash", "-c", command], env=env, text=True).strip()

    # The demo's rules would take a headless browser for a bot.
    with browser.new_context(user_agent="Mozilla/5.0 (X11; Linux x86_64) Chrome/130.0") as context:
        page = context.new_page()
        for link, ad in (own_link, "mine"), (demo_link, "yours"):
            page.wait_for_timeout(500)  # or the click would be too fast
            page.goto(link)
            assert f"ad={ad}" in page.url
            expect(tile(page, "Valid clicks")).to_have_text("1", timeout=60_000)
