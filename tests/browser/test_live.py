"""The dashboard while figures change, and while the server is slow or gone."""

import json
import subprocess

import pytest
from dashboard import MAY, ROWS, SPRING, button, chips, copied_command, download, names, tile, view
from playwright.sync_api import expect
from server import row


@pytest.fixture
def opened(page, server):
    server.send(*ROWS)
    page.clock.install()
    page.goto(f"{server.url}/?{SPRING}#by=ad")
    expect(tile(page, "Valid clicks")).to_have_text("79")
    return page


def test_a_hung_server_gets_a_loading_state_and_then_an_error(opened):
    hung = []
    opened.route("**/v1/clicks?*", lambda route: hung.append(route))
    with opened.expect_request("**/v1/clicks?*ad=abroad*"):
        button(opened, "Show only ad abroad").click()
    expect(opened.get_by_text("Loading…")).to_be_visible()
    expect(opened.locator("#figures")).to_have_css("opacity", "0")
    button(opened, "By country").dispatch_event("click")
    assert "country" not in opened.url
    opened.clock.fast_forward(36_000)
    expect(opened.get_by_role("alert")).to_contain_text("hasn't answered for 35 seconds")
    expect(opened.locator("#figures")).to_be_hidden()
    for route in hung:
        route.abort()
    opened.unroute_all()
    expect(tile(opened, "Valid clicks")).to_have_text("20")


def test_an_error_shows_the_servers_message_and_no_figures(opened, server):
    opened.get_by_label("Time zone").press_sequentially("Mars/Olympus\n")
    message = server.ask("/v1/top", {"tz": "Mars/Olympus"}).message
    expect(opened.get_by_role("alert")).to_contain_text(message, ignore_case=True)
    expect(tile(opened, "Valid clicks")).to_be_hidden()


def test_failed_refreshes_keep_the_figures_and_are_never_far_apart(opened, server):
    opened.route("**/v1/clicks?*", lambda route: route.abort())
    for _ in range(10):
        with opened.expect_event("requestfailed", timeout=5000):
            opened.clock.fast_forward(30_000)
        expect(opened.get_by_role("alert")).to_contain_text("could not be refreshed")
        expect(tile(opened, "Valid clicks")).to_be_visible()
        opened.wait_for_timeout(100)
    server.send({**ROWS[0], "valid": 51})
    opened.unroute_all()
    opened.clock.fast_forward(30_000)
    expect(tile(opened, "Valid clicks")).to_have_text("80", timeout=5000)
    expect(opened.get_by_role("alert")).to_be_hidden()


def test_a_click_that_spans_a_refresh_acts_on_the_row_that_was_pressed(opened, server):
    button(opened, "Show only ad abroad").hover()
    opened.mouse.down()
    server.send({**ROWS[1], "valid": 99})
    with opened.expect_response("**/v1/clicks?*compare*"):
        opened.clock.fast_forward(3000)
    opened.wait_for_timeout(500)
    opened.mouse.up()
    expect(tile(opened, "Valid clicks")).to_have_text("99")
    assert view(opened)["ad"] == "abroad"


@pytest.mark.parametrize("target", ["Show only country US", "Leave out country US"])
def test_a_double_tap_acts_once(new_page, server, target):
    server.send(*ROWS, row(MAY, 30, ad="more", country="FR"))
    page = new_page(has_touch=True, viewport={"width": 400, "height": 1400})
    page.goto(f"{server.url}/?{SPRING}&device=mobile#by=country")
    box = button(page, target).bounding_box()
    steps = page.evaluate("history.length")
    for _ in range(2):
        page.touchscreen.tap(box["x"] + 9, box["y"] + 9)
        page.wait_for_timeout(300)
    expect(chips(page)).to_have_count(2)
    assert page.evaluate("history.length") == steps + 1


@pytest.mark.parametrize("ads", [3, 700])
def test_a_paused_page_exports_what_it_shows(page, new, ads):
    server = new().set_clock(MAY + 3600).start()
    server.send(*(row(MAY, 2, ad=n) for n in range(ads)))
    page.goto(f"{server.url}/?period=today#by=ad")
    expect(names(page).first).to_have_text("0")
    # The tile is chosen while the pause is still loading.
    page.evaluate(
        "document.getElementById('live').click(); document.querySelectorAll('.tile')[1].click()"
    )
    expect(page.locator("#summary")).to_contain_text("00:00 – May 1, 2013 01:00")

    server.set_clock(MAY + 7200)
    server.send(row(MAY + 3600, 2, ad=0), row(MAY + 7140, 3, ad=0))
    server.commit(
        "r", {"from": "2013-05-01T00:00Z", "to": "2013-05-01T00:30Z"}, [row(MAY, 1, ad=0)]
    )
    tile(page, "Valid clicks").click()
    for name in "the table", "the chart":
        assert sum(int(one["valid"]) for one in download(page, name)) == 2 * ads
        reply = json.loads(subprocess.check_output(copied_command(page, name), shell=True))
        assert reply["totals"]["valid"] == 2 * ads
    expect(tile(page, "Valid clicks")).to_have_text(f"{2 * ads:,}")
    page.get_by_label("Live").check()
    expect(tile(page, "Valid clicks")).to_have_text("6")


@pytest.mark.parametrize("period", ["period=today", "last=24h"])
def test_a_paused_page_keeps_its_range_when_it_is_sorted(page, new, period):
    server = new().set_clock(MAY + 3600).start()
    server.send(row(MAY, 1, ad="few"), row(MAY, 2, ad="many"))
    page.goto(f"{server.url}/?{period}#by=ad")
    expect(names(page)).to_have_text(["many", "few"])
    page.get_by_label("Live").uncheck()
    expect(page.locator("#summary")).to_contain_text("– May 1, 2013 01:00")
    held = page.locator("#summary").text_content()

    server.set_clock(MAY + 7200)
    server.send(row(MAY + 3660, 9, ad="later"))
    # The first sort also tells the page the server's new time.
    for order in ["few", "many"], ["many", "few"]:
        button(page, "Sort by Valid clicks").click()
        expect(names(page)).to_have_text(order)
    assert page.locator("#summary").text_content() == held
