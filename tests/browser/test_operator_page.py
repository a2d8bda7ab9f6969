"""What the dashboard shows an operator."""

from dashboard import DAY, MAY, button, region, sign_in, with_auth
from nginx import Nginx
from playwright.sync_api import expect
from server import lines, row


def rows_of(page, name):
    return region(page, name).locator("tbody tr")


def cells(*texts):
    return "".join(texts)


def test_each_day_has_its_runs_in_force_and_their_drift_as_it_is_now(page, server):
    server.send(row(MAY, 1_000_000), row(MAY + DAY, 50), row(MAY + 2 * DAY, 7))
    days = {"from": "2013-05-01", "to": "2013-05-02"}
    server.commit("both", days, [row(MAY, 999_999, invalid=1), row(MAY + DAY, 50)])
    server.commit("again", {**days, "from": "2013-05-02"}, [row(MAY + DAY, 40)])
    server.commit("gone", {**days, "to": "2013-05-01"}, [row(MAY, 3)])
    server.ok("POST", "/v1/runs/gone/withdraw")
    local = {"from": "2013-05-04", "to": "2013-05-04", "grain": "day", "tz": "Asia/Tokyo"}
    server.commit("local", local, [row(MAY + 3 * DAY - 9 * 3600, 5)])
    server.stage("next", days, [row(MAY, 0)])

    page.goto(f"{server.url}/#operations")
    expect(rows_of(page, "Final figures by day")).to_have_text(
        [
            cells("2013-05-04 in Asia/Tokyo", "Final", "local", "5", "Nothing"),
            cells("2013-05-03", "Provisional", "", "7", "7", "0", "0"),
            cells("2013-05-02", "Final", "again", "40", "50", *["−10 (20.00%)"] * 2),
            cells("2013-05-01", "Final", "both", "999,999", "1,000,000", "−1 (0.0001%)", "0"),
        ]
    )
    expect(rows_of(page, "Runs").first).to_contain_text("−1,000,050 (100.00%)")
    server.send(row(MAY + DAY, 80))
    expect(rows_of(page, "Final figures by day").nth(2)).to_contain_text("−40 (50.00%)")


def test_all_kept_rejects_are_there_in_pages(page, server):
    server.post(lines(row(valid=f"<img src={n}>") for n in range(120)))
    page.goto(f"{server.url}/#operations")
    for newest, count in (119, 50), (69, 50), (19, 20):
        expect(rows_of(page, "Rejected rows").first).to_contain_text(f"<img src={newest}>")
        expect(rows_of(page, "Rejected rows")).to_have_count(count)
        button(page, "Next page of rejects").dispatch_event("click")
    expect(page.locator(".pager")).to_contain_text("101–120 of 120")
    assert page.locator("main img").count() == 0


def test_it_shows_the_counter_and_what_damage_has_lost(page, server):
    server.send(row(MAY))
    server.compact()
    server.stop()
    for segment in server.data.glob("segments/*"):
        segment.write_bytes(b"damaged")
    server.cli("verify", "--data", server.data, "--repair")
    assert server.start().call("POST", "/v1/clicks", '{"id":"a","ad":7}').status == 202
    page.goto(f"{server.url}/#operations")
    expect(page.locator("#operations")).to_contain_text("Ids remembered1, for 24 h")
    expect(rows_of(page, "Lost ranges").first).to_contain_text("2013-05-01 00:00")


def test_behind_the_shipped_nginx_it_shows_what_it_can(page, new, tmp_path):
    (server,) = with_auth(new, tmp_path)
    server.post(lines([row(valid="many")]))
    nginx = Nginx(tmp_path / "nginx", [server, server])
    try:
        page.goto(f"https://clickroll.example:{nginx.port}/#operations")
        sign_in(page, server.token)
        expect(region(page, "Tiers")).to_be_visible()
        expect(region(page, "Rejected rows")).to_contain_text("many")
        expect(page.locator("#operations .error").first).to_contain_text("not to the balancer")
        expect(page.get_by_role("alert")).to_be_hidden()
        page.goto("about:blank")
    finally:
        nginx.stop()
