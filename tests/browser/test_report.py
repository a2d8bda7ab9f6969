"""What the dashboard shows an advertiser."""

import re
import subprocess
import time
from decimal import Decimal

import pytest
from dashboard import (
    DAY,
    MAY,
    ROWS,
    SHOP,
    SPRING,
    button,
    chips,
    describe,
    download,
    names,
    region,
    tile,
    view,
)
from demo import running_demo
from playwright.sync_api import expect
from server import row

WEEK = "from=2013-05-06&to=2013-05-12"
MONDAY = MAY + 5 * DAY


@pytest.fixture
def shop(new):
    """Acme is in Tokyo, where 03:00 UTC is noon. Its rival has a campaign with the same id."""
    server = new(SHOP).start()
    describe(
        server,
        {"account": 42, "name": "Acme", "tz": "Asia/Tokyo", "currency": "EUR"},
        {"account": 43, "name": "Rival", "currency": "USD"},
        {"account": 42, "campaign": 81, "name": "Spring sale"},
        {"account": 42, "campaign": 82, "name": "Autumn sale"},
        {"account": 43, "campaign": 81, "name": "Rival's own"},
        {"account": 42, "campaign": 81, "ad": 7, "name": "Red boots"},
    )
    noon, spring, autumn = MONDAY + 3 * 3600, {"campaign": 81}, {"campaign": 82, "ad": 8}
    server.send(
        row(noon - 7 * DAY, 40, **spring, impressions=4000, cost=30),
        row(noon, 50, **spring, impressions=1000, cost=25),
        row(noon, 0, **spring, invalid=3, why="bot"),
        row(noon + DAY, 0, **spring, invalid=1, why="stolen"),
        row(noon + DAY, 10, **autumn, impressions=1000, cost=20, country="DE"),
        row(noon, 5, **spring, account=43, ad=9, cost=1),
        row(noon + 7 * DAY, 1, **spring),
    )
    return server


def test_an_account_has_its_names_zone_currency_and_changes(page, shop):
    page.goto(f"{shop.url}/?{WEEK}&account=42")
    expect(chips(page)).to_have_text("Account is Acme ×")
    expect(page.locator("#summary")).to_contain_text("May 6, 2013 – May 12, 2013, Asia/Tokyo")
    expect(page.locator("#summary")).to_contain_text("Compared with Apr 29, 2013 – May 5, 2013")
    expect(page.locator(".tile")).to_have_text(
        [
            "Valid clicks60▲ 50.0%",
            "Invalid clicks4None before",
            "Impressions2,000▼ 50.0%",
            "Cost€45.00▲ 50.0%",
            "CTR3.00%▲ 200.0%",
            "CPC€0.75No change",
        ]
    )
    expect(names(page)).to_have_text(["Spring sale", "Autumn sale"])
    expect(page.locator("#table tfoot")).to_have_text("Total6042,000€45.003.00%€0.75")
    expect(page.locator("#reasons li")).to_have_text(["A known bot3", "stolen1"])
    expect(page.get_by_title("Mon 12:00–13:00")).to_have_text("50")
    expect(page.locator("#warnings")).to_be_hidden()


def test_a_tile_charts_its_metric(page, shop):
    page.goto(f"{shop.url}/?{WEEK}&account=42")
    tile(page, "CPC").click()
    expect(page.get_by_role("heading", name="CPC over time")).to_be_visible()
    assert page.evaluate("Chart.getChart('chart').data.datasets[0].data") == [0.5, 2, *[None] * 5]
    expect(page.get_by_title("Tue 12:00–13:00")).to_have_text("€2.00")
    assert [day["cost"] for day in download(page, "the chart")] == ["25", "20", *"00000"]


def test_a_row_leads_to_its_own_account_and_currencies_are_not_mixed_in_silence(page, shop):
    page.goto(f"{shop.url}/?{WEEK}")
    expect(page.locator("#warnings")).to_contain_text("different currencies (EUR, USD)")
    expect(tile(page, "Cost")).to_have_text("–")
    expect(page.locator("#table .exclude").first).to_be_hidden()
    expect(page.locator("#table tbody tr").last).to_contain_text("$1.00")
    page.get_by_role("cell", name="Rival", exact=True).click()
    expect(chips(page)).to_have_text(["Account is Rival ×", "Campaign is Rival's own ×"])
    expect(tile(page, "Cost")).to_have_text("$1.00")
    expect(names(page)).to_have_text(["9"])


def test_a_csv_names_its_currencies_and_adds_up_none_that_differ(page, shop):
    def amounts(name):
        return {(one["cost"], one["cpc"], one["currency"]) for one in download(page, name)}

    page.goto(f"{shop.url}/?{WEEK}")
    assert amounts("the table") == {("25", "0.5", "EUR"), ("20", "2", "EUR"), ("1", "0.2", "USD")}
    assert amounts("the chart") == {("", "", "")}
    button(page, "By country").click()
    expect(names(page)).to_have_text(["US", "DE"])
    assert amounts("the table") == {("", "", "")}
    page.goto(f"{shop.url}/?{WEEK}&account=43")
    assert amounts("the chart") == {("1", "0.2", "USD"), ("0", "", "USD")}


def test_valid_clicks_have_no_reason(page, shop):
    page.goto(f"{shop.url}/?{WEEK}#by=why")
    expect(names(page).first).to_have_text("No reason")


@pytest.mark.parametrize("only", ["ad=7", "campaign=82"])
def test_an_ad_or_a_campaign_has_its_accounts_zone(page, shop, only):
    page.goto(f"{shop.url}/?{WEEK}&{only}")
    expect(page.locator("#summary")).to_contain_text("Asia/Tokyo")


def test_one_box_finds_accounts_campaigns_and_ads(page, shop):
    page.goto(f"{shop.url}/?{WEEK}")
    box = page.get_by_role("combobox", name="Search")
    box.fill("RIVAL")
    matches = page.get_by_role("listbox", name="Matches").get_by_role("option")
    expect(matches).to_have_text(["RivalAccount 43", "Rival's ownCampaign 81 · Rival"])
    box.press("ArrowDown")
    box.press("Enter")
    expect(tile(page, "Valid clicks")).to_have_text("5")
    box.fill("boots")
    matches.click()
    expect(chips(page)).to_have_text(["Account is Acme ×", "Ad is Red boots ×"])
    box.press_sequentially("8\n")
    expect(tile(page, "Valid clicks")).to_have_text("10")


@pytest.mark.parametrize("limits", [{}, {"rows": 600}])
def test_the_table_sorts_and_pages_and_its_csv_adds_up_to_the_tiles(page, new, limits):
    server, count = new({**SHOP, "limits": limits}).start(), 1234
    server.send(*(row(MAY, n, ad=n, cost=f"0.{n:06}") for n in range(1, count + 1)))
    describe(server, {"account": 42, "ad": 500, "name": "=Zebra"})
    page.goto(f"{server.url}/?{SPRING}#by=ad&rows=50")
    expect(names(page).first).to_have_text("744")
    button(page, "Next page of rows").click()
    expect(names(page).first).to_have_text("734")
    expect(page.locator("#table .pager")).to_contain_text("501–510 of 1,234")
    button(page, "Sort by CPC").click()
    expect(page.locator("#table .pager")).to_contain_text("1–10 of")
    for label, first in [("Cost", "1234"), ("Cost", "1"), ("Ad", "=Zebra"), ("Ad", "1234")]:
        button(page, f"Sort by {label}").click()
        expect(names(page).first).to_have_text(first)

    page.goto(f"{server.url}/?{SPRING}#by=ad&rows=9999")
    expect(names(page)).to_have_text(["4", "3", "2", "1"])
    rows = download(page, "the table")
    assert len(rows) == count and "'=Zebra" in [one["ad_name"] for one in rows]
    expect(tile(page, "Valid clicks")).to_have_text(f"{sum(int(one['valid']) for one in rows):,}")
    expect(tile(page, "Cost")).to_have_text(str(sum(Decimal(one["cost"]) for one in rows)))


def test_budgets_show_their_pace(page, new):
    server = new(SHOP).set_clock(MAY + DAY // 2).start()
    budgets = {"Calm": 100, "Hasty": 50, "Over": 40, "Idle": 999}
    describe(server, {"account": 42, "currency": "EUR"})
    for n, (name, budget) in enumerate(budgets.items()):
        describe(server, {"account": 42, "campaign": n, "name": name, "daily_budget": budget})
        server.send(row(MAY, campaign=n, ad=n, cost=40))
    page.goto(f"{server.url}/?{SPRING}")
    expect(region(page, "Budgets").locator("tbody tr")).to_have_text(
        [
            "OverSpent€40.00 of €40.00None",
            "HastySpending too fast€40.00 of €50.00None",
            "CalmOn pace€40.00 of €100.00None",
            "IdleSpending slowly€40.00 of €999.00None",
        ]
    )


@pytest.mark.parametrize(
    "query, left", [("account!=42", ["Theirs"]), ("account=42&campaign!=1", ["Second"])]
)
def test_budgets_follow_a_filter_that_leaves_out(page, new, query, left):
    server = new(SHOP).start()
    for account, n, name in (42, 1, "First"), (42, 2, "Second"), (43, 3, "Theirs"):
        describe(server, {"account": account, "campaign": n, "name": name, "daily_budget": 9})
    page.goto(f"{server.url}/?{SPRING}&{query}")
    rows = region(page, "Budgets").locator("tbody tr")
    expect(rows).to_have_count(len(left))
    expect(rows).to_contain_text(left)


def test_a_warning_is_shown_for_as_long_as_it_applies(page, server):
    server.commit("history", {"from": "2013-05-01", "to": "2013-05-09", "grain": "day"}, ROWS[:2])
    page.goto(f"{server.url}/?from=2013-05-01&to=2013-05-02&granularity=hour")
    expect(page.locator("#warnings")).to_contain_text("history has only whole UTC days")
    page.get_by_label("Granularity").select_option("")
    expect(page.locator("#warnings")).to_be_hidden()
    assert page.evaluate("Chart.getChart('chart').data.datasets[0].data") == [50, 20]
    expect(page.locator("#heatmap")).to_contain_text("history has only whole UTC days")


def test_the_advice_of_an_empty_page_stores_nothing(page, server):
    page.goto(server.url)
    expect(page.get_by_text("No clicks yet")).to_be_visible()
    said = subprocess.check_output(page.locator("#trial-row").inner_text(), shell=True)
    assert b'"accepted":1' in said and server.ok("GET", "/v1/status")["ads"] == 0
    server.send(row(int(time.time()) // 60 * 60, 8))
    expect(tile(page, "Valid clicks")).to_have_text("8")


def test_it_opens_on_old_data_and_drills_down(page, server):
    server.send(*ROWS)
    page.goto(server.url)
    expect(tile(page, "Valid clicks")).to_have_text("79")
    assert view(page) == {"from": "2013-05-01", "to": "2013-06-10"}
    expect(page.locator("#as-of")).to_have_text("As of 2013-06-10 00:00 UTC")
    button(page, "By country").click()
    button(page, "Leave out country US").press("Enter")
    expect(chips(page)).to_have_text("Country is not US ×")
    button(page, "By ad").press("Enter")
    expect(names(page)).to_have_text(["abroad", "a,b"])
    button(page, "Show only ad a,b").click()
    expect(tile(page, "Valid clicks")).to_have_text("9")
    page.reload()
    expect(tile(page, "Valid clicks")).to_have_text("9")
    page.go_back()
    expect(tile(page, "Valid clicks")).to_have_text("29")
    button(page, "Remove the filter: Country is not US").click()
    expect(tile(page, "Valid clicks")).to_have_text("79")


def test_it_opens_on_all_that_retention_has_kept(page, new):
    server = new({"retention": dict.fromkeys(["minute", "hour", "day"], "50d")}).start()
    server.send(row(MAY - 60 * DAY), *ROWS)
    server.compact()
    page.goto(f"{server.url}/?groupBy=country&format=csv")
    expect(tile(page, "Valid clicks")).to_have_text("79")
    page.goto(f"{server.url}/?from=2013-04-01&to=2013-06-10")
    expect(tile(page, "Valid clicks")).to_have_text("79")
    expect(page.locator("#summary")).to_contain_text("The period before can't be compared")


def test_a_repeated_filter_is_an_error_until_one_is_removed(page, server):
    server.send(*ROWS)
    page.goto(f"{server.url}/?{SPRING}&country=US&country=DE")
    expect(page.get_by_role("alert")).to_contain_text("ountry")
    expect(page.locator("#figures")).to_be_hidden()
    button(page, "Remove the filter: Country is US").click()
    expect(tile(page, "Valid clicks")).to_have_text("20")


def test_columns_may_have_the_names_of_the_pages_parameters(page, new):
    config = {"dimensions": ["period", "order", "weekday"], "measures": ["previous", "ad_name"]}
    server = new(config).start()
    plain = {"account": 42, "ad": 7, "start": MAY, "valid": 5, "previous": 3, "ad_name": 2}
    server.send({**plain, "period": "q2", "order": "1"}, {**plain, "period": "q3"})
    describe(server, {"account": 42, "ad": 7, "name": "Boots"})
    page.goto(f"{server.url}/?{SPRING}&period=q2&order=1")
    expect(tile(page, "Previous")).to_have_text("3")
    expect(tile(page, "Previous", "change")).to_have_text("None before")
    expect(chips(page)).to_have_text(["Period is q2 ×", "Order is 1 ×"])
    expect(names(page)).to_have_text(["Boots"])
    expect(page.get_by_title("Wed 0:00–1:00")).to_have_text("5")


def test_the_keyboard_picks_a_view_and_keeps_its_place_through_a_refresh(page, server):
    server.send(*ROWS)
    page.goto(f"{server.url}/?from=2013-05-01&to=2013-05-02#by=ad")
    page.get_by_label("Time zone").press_sequentially("Asia/Tokyo\n")
    expect(page.locator("#as-of")).to_contain_text("09:00 UTC+09:00")
    page.get_by_label("Granularity").press_sequentially("By d")
    page.get_by_text("As a table").press("Enter")
    expect(page.locator("#buckets tbody tr").last).to_have_text("May 2provisional20")
    button(page, "Show only ad abroad").focus()
    server.send({**ROWS[1], "valid": 51})
    expect(names(page)).to_have_text(["abroad", "us-only"])
    page.keyboard.press("Enter")
    assert view(page)["ad"] == "abroad"


def test_provisional_bars_look_unlike_final_ones(page, server):
    server.send(*ROWS)
    server.commit("r", {"from": "2013-05-01", "to": "2013-05-01"}, ROWS[:1])
    page.goto(f"{server.url}/?from=2013-05-01&to=2013-05-02&granularity=day")
    expect(page.locator("#summary .badge")).to_have_text("Partly final")
    colours = page.evaluate(
        """() => Chart.getChart("chart").getDatasetMeta(0).data.map(({ x, base }) => {
            const pen = document.getElementById("chart").getContext("2d");
            return new Set(new Uint32Array(pen.getImageData(x, base - 12, 12, 1).data.buffer)).size;
        })"""
    )
    assert colours[0] == 1 and colours[1] > 1
    page.goto(f"{server.url}/?from=2013-05-01&to=2013-05-02&granularity=month")
    expect(page.locator("#summary .badge")).to_have_text("Partly final")


def test_stored_text_stays_text_and_large_sums_stay_exact(page, server):
    markup = "<img src=x onerror=alert(1)>"
    server.send(*(row(MAY + 60 * n, 2**48 - 1, ad=markup, device=markup) for n in range(33)))
    describe(server, {"account": 42, "ad": markup, "name": markup + '" 12345678901234567'})
    assert "default-src 'none'" in page.goto(server.url).headers["content-security-policy"]
    expect(tile(page, "Valid clicks")).to_have_text(f"{33 * (2**48 - 1):,}")
    button(page, "By ad").click()
    expect(names(page)).to_have_text([markup + '" 12345678901234567'])
    page.get_by_role("combobox", name="Search").fill("img")
    expect(page.locator("#matches")).to_contain_text(markup)
    assert page.locator("main img").count() == 0


@pytest.mark.parametrize("width", [360, 1280])
def test_measures_keep_their_decimals_on_one_line(page, new, width):
    weight = {"name": "weight", "decimals": 3}
    server = new({**SHOP, "measures": [*SHOP["measures"], weight]}).start()
    server.send(row(MAY, ad="round", impressions=1200, cost=4.5, weight=4.5))
    server.send(row(MAY, ad="tiny", cost="0.000001"))
    server.send(*(row(MAY + 60 * n, ad="huge", cost="281474976.710655") for n in range(333)))
    page.set_viewport_size({"width": width, "height": 800})
    for ad, shown in {
        "round": {"Impressions": "1,200", "Cost": "4.50", "Weight": "4.5"},
        "tiny": {"Impressions": "0", "Cost": "0.000001", "Weight": "0"},
        "huge": {"Cost": "93,731,167,244.648115"},
    }.items():
        page.goto(f"{server.url}/?from=2013-05-01&to=2013-05-01&ad={ad}")
        for name, text in shown.items():
            expect(tile(page, name)).to_have_text(text)
        assert tile(page, "Cost").evaluate(
            """(value) => {
                const range = new Range();
                range.selectNodeContents(value);
                const [line, ...more] = range.getClientRects();
                return !more.length && line.right < value.parentNode.getBoundingClientRect().right;
            }"""
        )


def test_the_demo_keeps_moving_and_fits_a_phone(new_page, tmp_path):
    page = new_page(viewport={"width": 360, "height": 740}, color_scheme="dark")
    with running_demo(tmp_path) as welcome:
        page.goto(re.search(r"http://\S+", welcome)[0])
        expect(page.locator("#summary .badge")).to_have_text("Partly final")
        expect(tile(page, "Valid clicks")).not_to_have_text(tile(page, "Valid clicks").inner_text())
        expect(region(page, "Budgets")).to_contain_text("Acme Shoes")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.get_by_role("link", name="Operations").click()
        expect(region(page, "Runs")).to_contain_text("committed")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.goto("about:blank")
