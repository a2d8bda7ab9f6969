"""The dashboard's periods. The server has a click in each minute, so a total is a length."""

import re

import pytest
from dashboard import DAY, MAY, ROWS, describe, tile, view
from playwright.sync_api import expect
from server import at, row

NOW = MAY + 15 * DAY + 10 * 3600 + 30 * 60 + 20


@pytest.fixture
def steady(new):
    server = new().set_clock(NOW).start()
    server.send(*(row(minute) for minute in range(MAY, NOW, 60)))
    return server


def charted(page):
    return sum(page.evaluate("Chart.getChart('chart').data.datasets[0].data"))


@pytest.mark.parametrize(
    "query, minutes",
    [
        ("", 1440),
        ("last=1h", 60),
        ("last=7d", 7 * 1440),
        ("period=last_7_days", 7 * 1440),
        ("period=today", 631),
        ("from=2013-05-02T12:30&to=2013-05-13T12:00", 11 * 1440 - 30),
        ("from=2013-05-02T12:30&to=2013-05-03T00:10&granularity=month", 700),
    ],
)
def test_the_tiles_and_the_chart_have_just_the_range(page, steady, query, minutes):
    page.goto(f"{steady.url}/?{query}")
    expect(tile(page, "Valid clicks")).to_have_text(f"{minutes:,}")
    assert charted(page) == minutes


def test_a_day_that_is_running_is_compared_with_as_much_of_yesterday(page, steady):
    page.goto(steady.url)
    page.get_by_label("Period").select_option("Today")
    expect(page.locator("#summary")).to_contain_text("May 15, 2013 00:00 – May 15, 2013 10:31")
    expect(tile(page, "Valid clicks", "change")).to_have_text("No change")
    expect(page.locator("#warnings")).to_be_hidden()


def test_a_drop_that_may_be_a_late_load_has_a_warning(page, steady):
    steady.set_clock(NOW + 3 * 3600)
    page.goto(f"{steady.url}/?period=today")
    expect(page.locator("#warnings")).to_contain_text("counted only up to 2013-05-16 10:30")
    page.get_by_label("Period").select_option("Yesterday")
    expect(tile(page, "Valid clicks")).to_have_text("1,440")
    expect(page.locator("#warnings")).to_be_hidden()


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata"])
def test_the_heat_map_is_even_however_often_a_weekday_comes(page, steady, zone):
    page.goto(f"{steady.url}/?from=2013-05-02&to=2013-05-10&tz={zone}")
    expect(page.get_by_title("Thu 0:00–1:00: 120 over 2 days")).to_have_text("120")
    expect(page.get_by_title("Sat 0:00–1:00")).to_have_text("60")
    shades = page.locator("#heatmap td").evaluate_all(
        "(cells) => cells.map((cell) => getComputedStyle(cell).backgroundColor)"
    )
    assert len(shades) == 168 and len(set(shades)) == 1


def test_the_heat_map_has_no_figure_for_an_hour_outside_the_period(page, steady):
    page.goto(f"{steady.url}/?period=this_week")
    expect(page.get_by_title("Thu 10:00–11:00")).to_have_text("31")
    expect(page.get_by_title("Thu 11:00–12:00")).to_have_text("–")


@pytest.mark.parametrize(
    "period, before",
    [("this_week", "May 6, 2013 00:00 – May 9"), ("this_month", "Apr 1, 2013 00:00 – Apr 16")],
)
def test_a_week_or_a_month_is_compared_with_the_same_part_of_the_last(page, steady, period, before):
    page.goto(f"{steady.url}/?period={period}")
    expect(page.locator("#summary")).to_contain_text(f"Compared with {before}, 2013 10:31")


def test_a_period_that_has_expired_offers_the_nearest_that_has_not(page, new):
    server = new({"retention": {"minute": "6h"}}).set_clock(NOW).start()
    server.send(*(row(minute) for minute in range(NOW - 20 - 2 * DAY, NOW, 60)))
    server.compact()
    page.goto(f"{server.url}/?last=24h")
    page.get_by_role("button", name="Show the nearest period that is kept").click()
    expect(tile(page, "Valid clicks")).to_have_text(re.compile(r"1,4\d\d"))


def test_a_url_shows_the_same_in_any_browser_zone(new_page, steady):
    describe(steady, {"account": 42, "tz": "Asia/Kolkata"})
    seen = set()
    for zone in "Pacific/Kiritimati", "Pacific/Pago_Pago":
        page = new_page(timezone_id=zone)
        page.goto(f"{steady.url}/?from=2013-05-08T12:00")
        expect(tile(page, "Valid clicks")).to_have_text(f"{8 * 1440 + 241:,}")
        seen.add(page.locator("main").text_content())
    assert len(seen) == 1


def test_the_hour_that_comes_twice_has_two_labels(page, server):
    server.send(row(at("2013-10-27"), 3), row(at("2013-10-27") + 3600, 4))
    page.goto(f"{server.url}/?from=2013-10-27&to=2013-10-27&tz=Europe/Berlin")
    expect(page.locator("#buckets tbody tr").nth(2)).to_have_text(
        "Oct 27 02:00 UTC+02:00provisional3"
    )
    labels = page.evaluate("Chart.getChart('chart').data.labels")
    assert len(set(labels)) == 25 and labels[3] == "Oct 27 02:00 UTC+01:00"
    page.goto(f"{server.url}/?from=2013-10-27T00:00Z&to=2013-10-27T01:00Z&tz=Europe/Berlin")
    expect(page.locator("#summary")).to_contain_text(
        "02:00 UTC+02:00 – Oct 27, 2013 02:00 UTC+01:00"
    )


def test_a_range_starts_from_the_one_shown_and_can_be_moved_past_its_own_end(page, new):
    server = new().set_clock(MAY + 41 * DAY).start()
    server.send(*ROWS)
    page.goto(f"{server.url}/?period=last_month")
    expect(tile(page, "Valid clicks")).to_have_text("70")
    page.get_by_label("Period").select_option("From and to")
    assert view(page) == {"from": "2013-05-01", "to": "2013-05-31"}
    page.get_by_label("From", exact=True).fill("2013-06-01")
    page.keyboard.press("Tab")
    assert view(page)["from"] == "2013-05-01"
    page.keyboard.type("2013-06-30\n")
    expect(tile(page, "Valid clicks")).to_have_text("9")


def test_the_boxes_never_show_a_range_other_than_the_figures(page, steady):
    page.goto(f"{steady.url}/?last=1h&to=2013-05-01T00:30")
    page.get_by_label("To", exact=True).fill("2013-05-01 00:45")
    page.keyboard.press("Enter")
    expect(tile(page, "Valid clicks")).to_have_text("45")
    page.goto(f"{steady.url}/?from=2013-05-01&to=2013-05-01")
    page.get_by_label("From", exact=True).fill("")
    page.keyboard.press("Enter")
    expect(page.get_by_label("From", exact=True)).to_have_value("2013-05-01")
