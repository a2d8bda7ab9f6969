"""The dashboard, in headless Chromium."""

import os
import re
import subprocess
import time
from urllib.parse import parse_qs, urlsplit

from dashboard import tile
from demo import running_demo
from playwright.sync_api import expect
from server import at, cli, lines, row

MAY = at("2013-05-01")
ROWS = [
    row(MAY, 50, ad="us-only"),
    row(MAY + 86400, 20, ad="abroad", account=43, country="DE", invalid=2),
    row(MAY + 40 * 86400, 9, ad="a,b", country=None),
]


def view(page):
    return {name: value for name, (value,) in parse_qs(urlsplit(page.url).query).items()}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_a_warning_is_shown_for_as_long_as_it_applies(page, server):
    server.commit("history", {"from": "2013-05-01", "to": "2013-05-09", "grain": "day"}, ROWS[:2])
    page.goto(f"{server.url}/?from=2013-05-01&to=2013-05-02&granularity=hour")
    expect(page.locator("#warnings")).to_contain_text("run history has only whole UTC days")
    page.get_by_label("Granularity").select_option("day")
    expect(tile(page, "Valid clicks")).to_have_text("70")
    expect(page.locator("#warnings")).to_be_hidden()


def test_an_empty_store_says_how_to_fill_it_and_shows_the_row_when_it_comes(page, server):
    page.goto(server.url)
    expect(page.get_by_text("No clicks yet")).to_be_visible()
    subprocess.run(page.locator("#first-row").inner_text(), shell=True, check=True)
    server.send(row(int(time.time()) // 60 * 60 - 120, 8, ad=9))
    expect(tile(page, "Valid clicks")).to_have_text("420")


def test_it_opens_on_old_data_and_drills_down(page, server):
    server.send(*ROWS)
    page.goto(server.url)
    expect(tile(page, "Valid clicks")).to_have_text("79")
    assert view(page) == {"from": "2013-05-01", "to": "2013-06-10"}
    expect(page.locator("#as-of")).to_have_text("As of 2013-06-10 00:00 UTC")
    button(page, "Leave out country US").click()
    expect(page.locator(".ranking").first.locator(".pick")).to_have_text(["abroad20", "a,b9"])
    expect(button(page, "Remove the filter: country is not US")).to_be_focused()
    button(page, "Show only ad a,b").click()
    expect(tile(page, "Valid clicks")).to_have_text("9")
    page.reload()
    expect(tile(page, "Valid clicks")).to_have_text("9")
    page.go_back()
    expect(tile(page, "Valid clicks")).to_have_text("29")
    button(page, "Remove the filter: country is not US").click()
    expect(tile(page, "Valid clicks")).to_have_text("79")


def test_it_opens_on_all_that_retention_has_kept(page, new):
    server = new({"retention": dict.fromkeys(["minute", "hour", "day"], "50d")}).start()
    server.send(row(MAY - 60 * 86400), *ROWS)
    server.compact()
    page.goto(f"{server.url}/?groupBy=country&format=csv")
    expect(tile(page, "Valid clicks")).to_have_text("79")


def test_a_range_can_be_moved_past_its_own_end(page, server):
    server.send(*ROWS)
    page.goto(f"{server.url}/?from=2013-05-01&to=2013-05-02")
    page.get_by_label("From", exact=True).fill("2013-06-01")
    page.keyboard.press("Tab")
    assert view(page)["from"] == "2013-05-01"
    page.keyboard.type("2013-06-30\n")
    expect(tile(page, "Valid clicks")).to_have_text("9")


def test_the_keyboard_picks_a_view_and_keeps_its_place_through_a_refresh(page, server):
    server.send(*ROWS)
    page.goto(f"{server.url}/?from=2013-05-01&to=2013-05-02")
    expect(tile(page, "Valid clicks")).to_be_visible()
    page.get_by_label("Account", exact=True).press_sequentially("43\n")
    page.get_by_label("Time zone").press_sequentially("Asia/Tokyo\n")
    page.get_by_label("Granularity").press("d")
    page.get_by_text("As a table").press("Enter")
    expect(page.locator("#buckets tbody tr").last).to_have_text("2013-05-02provisional202")
    expect(page.locator("#as-of")).to_contain_text("09:00 UTC+09:00")
    button(page, "Show only device mobile").focus()
    server.send({**ROWS[1], "valid": 21})
    expect(tile(page, "Valid clicks")).to_have_text("21")
    page.keyboard.press("Enter")
    assert view(page)["device"] == "mobile"


def test_provisional_bars_look_unlike_final_ones(page, server):
    server.send(*ROWS)
    server.commit("r", {"from": "2013-05-01", "to": "2013-05-01"}, ROWS[:1])
    page.goto(f"{server.url}/?from=2013-05-01&to=2013-05-02&granularity=day")
    expect(tile(page, "Status")).to_have_text("Partly final")
    colours = page.evaluate(
        """() => Chart.getChart("chart").getDatasetMeta(0).data.map(({ x, base }) => {
            const pen = document.getElementById("chart").getContext("2d");
            return new Set(new Uint32Array(pen.getImageData(x, base - 12, 12, 1).data.buffer)).size;
        })"""
    )
    assert colours[0] == 1 and colours[1] > 1


def test_a_token_stays_out_of_urls_and_limits_what_is_shown(page, new, tmp_path):
    (tmp_path / "secrets").write_text("s" * 32)
    server = new({"auth": {"secret_file": str(tmp_path / "secrets")}}).start()
    server.token, token = (
        cli("token", "--secret-file", tmp_path / "secrets", *flags).stdout.strip()
        for flags in (["--scope", "admin"], ["--accounts", "43"])
    )
    server.send(*ROWS)
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(server.url)
    page.get_by_label("Bearer token").fill(token)
    page.keyboard.press("Enter")
    expect(tile(page, "Valid clicks")).to_have_text("20")

    with page.expect_download() as download:
        button(page, "CSV of top ads").click()
    assert download.value.path().read_text().split() == ["ad,valid,invalid", "abroad,20,2"]
    button(page, "Copy as curl: top ads").click()
    expect(page.get_by_role("status")).to_contain_text("Copied")
    command = page.evaluate("navigator.clipboard.readText()")
    env = {**os.environ, "CLICKROLL_TOKEN": token}
    assert b'"ad":"abroad"' in subprocess.check_output(command, shell=True, env=env)
    assert not any(token in text for text in [*urls, page.url, command])
    assert all(url.removeprefix("blob:").startswith(server.url) for url in urls)

    page.get_by_role("link", name="Operations").click()
    expect(page.get_by_role("alert")).to_contain_text("this needs the scope")


def test_an_error_shows_the_servers_message_and_no_figures(page, server):
    server.send(*ROWS)
    page.goto(server.url)
    expect(tile(page, "Valid clicks")).to_be_visible()
    page.get_by_label("Time zone").press_sequentially("Mars/Olympus\n")
    expect(page.get_by_role("alert")).to_have_text(
        server.ask("/v1/top", {"tz": "Mars/Olympus"}).message
    )
    expect(tile(page, "Valid clicks")).to_be_hidden()


def test_stored_text_stays_text_and_large_sums_stay_exact(page, server):
    markup = "<img src=x onerror=alert(1)>"
    server.send(*(row(MAY + 60 * n, 2**48 - 1, ad=markup, device=markup) for n in range(33)))
    server.post(lines([row(valid=markup)]))
    server.stage("r", {"from": "2013-05-01", "to": "2013-05-01"}, [row(MAY, 0, ad=markup)])
    assert "default-src 'none'" in page.goto(server.url).headers["content-security-policy"]
    expect(tile(page, "Valid clicks")).to_have_text(f"{33 * (2**48 - 1):,}")
    expect(button(page, f"Show only ad {markup}")).to_contain_text(markup)
    page.get_by_role("link", name="Operations").click()
    expect(page.get_by_role("region", name="Recent rejects")).to_contain_text(markup)
    expect(page.get_by_role("region", name="Runs")).to_contain_text("100%")
    assert page.locator("main img").count() == 0


def test_measures_keep_their_decimals(page, new):
    cost, weight = {"name": "cost", "decimals": 6, "money": True}, {"name": "weight", "decimals": 3}
    server = new({"measures": ["impressions", cost, weight]}).start()
    server.send(row(MAY, ad="round", impressions=1200, cost=4.5, weight=4.5))
    server.send(row(MAY, ad="tiny", cost="0.000001"))
    server.send(*(row(MAY + 60 * n, ad="huge", cost="281474976.710655") for n in range(333)))
    for ad, shown in {
        "round": {"Impressions": "1,200", "Cost": "4.50", "Weight": "4.5"},
        "tiny": {"Impressions": "0", "Cost": "0.000001", "Weight": "0"},
        "huge": {"Cost": "93,731,167,244.648115"},
    }.items():
        page.goto(f"{server.url}/?from=2013-05-01&to=2013-05-01&ad={ad}")
        for name, text in shown.items():
            expect(tile(page, name)).to_have_text(text)


def test_the_demo_keeps_moving_and_fits_a_phone(page, tmp_path):
    with running_demo(tmp_path) as welcome:
        page.set_viewport_size({"width": 360, "height": 740})
        page.emulate_media(color_scheme="dark")
        page.goto(re.search(r"http://\S+", welcome)[0])
        expect(tile(page, "Status")).to_have_text("Partly final")
        expect(tile(page, "Valid clicks")).not_to_have_text(tile(page, "Valid clicks").inner_text())
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.get_by_role("link", name="Operations").click()
        expect(page.get_by_role("region", name="Runs")).to_contain_text("committed")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.goto(re.search(r"http://\S+/c/\S+", welcome)[0])
        expect(tile(page, "Valid clicks")).to_have_text("1")
        page.goto("about:blank")
