"""The dashboard on a server with auth."""

import os
import subprocess

from dashboard import (
    ROWS,
    SPRING,
    button,
    chips,
    copied_command,
    download,
    sign_in,
    tile,
    view,
    with_auth,
)
from playwright.sync_api import expect


def test_a_token_stays_out_of_urls_and_limits_what_is_shown(page, new, tmp_path):
    server, token = with_auth(new, tmp_path, 43)
    server.send(*ROWS)
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(f"{server.url}/#by=ad")
    sign_in(page, token)
    expect(tile(page, "Valid clicks")).to_have_text("20")

    assert [(one["ad"], one["valid"]) for one in download(page, "the table")] == [("abroad", "20")]
    command = copied_command(page, "the table")
    env = {**os.environ, "CLICKROLL_TOKEN": token}
    assert b'"ad":"abroad"' in subprocess.check_output(command, shell=True, env=env)
    assert not any(token in text for text in [*urls, page.url, command])
    assert all(url.removeprefix("blob:").startswith(server.url) for url in urls)

    expect(page.get_by_role("link", name="Operations")).to_be_hidden()
    page.goto(f"{server.url}/#operations")
    expect(page.locator("#operations")).to_contain_text("needs the scope")


def test_a_link_survives_a_mistyped_token(page, new, tmp_path):
    server, token = with_auth(new, tmp_path, 42)
    server.send(*ROWS)
    page.goto(f"{server.url}/?{SPRING}&country=US")
    sign_in(page, "nonsense")
    expect(page.locator("#token-error")).not_to_be_empty()
    sign_in(page, token)
    expect(tile(page, "Valid clicks")).to_have_text("50")


def test_the_next_advertiser_gets_an_empty_box_and_a_fresh_view(page, new, tmp_path):
    server, first, second = with_auth(new, tmp_path, 42, 43)
    server.send(*ROWS)
    page.goto(f"{server.url}/?{SPRING}&ad=us-only")
    sign_in(page, first)
    expect(tile(page, "Valid clicks")).to_have_text("50")
    button(page, "By ad").click()
    button(page, "Token").click()
    expect(page.get_by_label("Bearer token")).to_have_value("")
    with page.expect_navigation():
        button(page, "Forget it").click()
    expect(page.get_by_label("Bearer token")).to_be_visible()
    assert view(page) == {} and "us-only" not in page.content()
    sign_in(page, second)
    expect(tile(page, "Valid clicks")).to_have_text("20")
    expect(chips(page)).to_have_count(0)
    page.go_back()
    expect(tile(page, "Valid clicks")).to_have_text("20")
    assert "ad" not in view(page)

    # The same holds if nobody presses "Forget it".
    page.goto(f"{server.url}/?{SPRING}&ad=abroad")
    button(page, "Token").click()
    sign_in(page, first)
    expect(tile(page, "Valid clicks")).to_have_text("59")
