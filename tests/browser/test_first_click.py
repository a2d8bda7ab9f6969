"""The README's first screen: the demo's link, in a browser."""

import re

from dashboard import tile
from demo import running_demo
from playwright.sync_api import expect


def test_a_click_shows_on_the_page_that_it_leads_to(new_page, tmp_path):
    # The demo's rules would take a headless browser for a bot.
    page = new_page(user_agent="Mozilla/5.0 (X11; Linux x86_64) Chrome/130.0")
    with running_demo(tmp_path) as welcome:
        page.goto(re.search(r"http://\S+/c/\S+", welcome)[0])
        assert "ad=yours" in page.url
        expect(tile(page, "Valid clicks")).to_have_text("1", timeout=60_000)
        page.goto("about:blank")
