"""GET /v1/budgets."""

import time

import pytest
from counting import await_counter, warned
from links import link, with_links
from server import DAY, at, iso, lines, row

CONFIG = {
    "measures": [{"name": "cost", "decimals": 2, "money": True}],
    "budgets": {"measure": "cost"},
}
CAMPAIGN = {"account": 42, "campaign": 81}
MIDNIGHT, HOUR, DAY_SECONDS = at("2024-10-14"), 3600, 86400
NOON = MIDNIGHT + 12 * HOUR


def start(new, now=NOON, **config):
    return new(CONFIG | config).set_clock(now).start()


@pytest.fixture
def server(new):
    return start(new)


def write(server, *profiles):
    server.ok("POST", "/v1/profiles", lines(profiles))


def allow(server, tz=None, **budgets):
    write(server, {"account": 42, "tz": tz}, CAMPAIGN | budgets)


def budgets(server, **params):
    return server.get("/v1/budgets", params)["budgets"]


def state(server):
    [budget] = budgets(server)
    return budget["state"]


def spent(server):
    """Today, and in all."""
    [budget] = budgets(server)
    return budget["daily"]["spent"], budget["total"]["spent"]


def test_a_campaign_is_listed_with_what_it_has_spent_and_has_left(server):
    allow(server, daily_budget=500, total_budget=12000)
    server.send(row(MIDNIGHT - 60, cost=6878.5), row(MIDNIGHT, cost=400), row(ad=8, cost=31.5))
    server.send(row(ad=9, campaign=82, cost=1), row(ad=10, account=43, cost=1))
    daily = {"budget": 500, "spent": 431.5, "remaining": 68.5}
    total = {"budget": 12000, "spent": 7310, "remaining": 4690}
    assert server.ok("GET", "/v1/budgets") == {
        "asOf": "2024-10-14T10:00:00Z",
        "budgets": [{**CAMPAIGN, "state": "slow", "daily": daily, "total": total}],
    }


def test_the_state_changes_at_the_exact_cent(server):
    allow(server, daily_budget=100)
    for cost, expected in ((60, "serve"), (60.01, "slow"), (99.99, "slow"), (100, "stop")):
        server.send(row(cost=cost))
        assert state(server) == expected, cost
    server.send(row(cost=130))
    [budget] = budgets(server)
    assert budget["daily"] == {"budget": 100, "spent": 130, "remaining": 0}
    assert (budget["state"], budget["total"]) == ("stop", None)


def test_a_total_budget_never_slows_and_stops_for_good(server):
    allow(server, total_budget=100)
    server.send(row(MIDNIGHT - 60, cost=50), row(cost=49.99))
    assert state(server) == "serve" and budgets(server)[0]["daily"] is None
    allow(server, daily_budget=1000)
    server.send(row(cost=50))
    assert state(server) == state(server.set_clock(NOON + DAY_SECONDS)) == "stop"
    allow(server, total_budget=100.01)
    assert state(server) == "serve"


@pytest.mark.parametrize(
    "tz, first, hours",
    [
        (None, "2024-10-14T00:00", 24),
        ("Asia/Kolkata", "2024-10-13T18:30", 24),
        ("Pacific/Kiritimati", "2024-10-13T10:00", 24),
        ("America/New_York", "2024-03-10T05:00", 23),
        ("America/New_York", "2024-11-03T04:00", 25),
        ("America/Santiago", "2024-09-08T04:00", 23),  # it has no midnight
        ("Australia/Lord_Howe", "2024-10-05T13:30", 23.5),
    ],
)
def test_the_day_and_its_pace_are_those_of_the_accounts_zone(new, tz, first, hours):
    first, length = at(first), int(hours * HOUR)
    middle, end = first + length // 2, first + length
    server = start(new, middle - 1)
    allow(server, tz, daily_budget=100, total_budget=1000)
    server.send(row(first - 60, cost=500), row(first, cost=60))
    assert (state(server), spent(server)) == ("slow", (60, 560))
    assert state(server.set_clock(middle)) == "serve"
    server.set_clock(end - 1).send(row(end - 60, cost=40), row(end, cost=1))
    assert (state(server), spent(server)) == ("stop", (100, 601))
    assert (state(server.set_clock(end)), spent(server)) == ("serve", (1, 601))


def test_accounts_in_different_zones_each_have_their_own_today(server):
    zones = [None, "Asia/Kolkata", "America/New_York", "Asia/Kolkata"]
    for account, tz in enumerate(zones):
        ids = {"account": account, "campaign": 81}
        write(server, {"account": account, "tz": tz}, {**ids, "daily_budget": 999})
        costs = {MIDNIGHT - HOUR: 100, MIDNIGHT + HOUR: 10, NOON: 1}
        server.send(*(row(start, ad=account, cost=cost, **ids) for start, cost in costs.items()))
    assert [budget["daily"]["spent"] for budget in budgets(server)] == [11, 111, 1, 111]


@pytest.mark.parametrize("period", ["daily_budget", "total_budget"])
def test_a_budget_of_zero_stops_and_a_cleared_one_is_not_listed(server, period):
    allow(server, name="Paused", **{period: 0})
    assert state(server.kill().start()) == "stop"
    allow(server, **{period: None})
    assert budgets(server) == []


def test_a_final_run_takes_the_place_of_the_stream_until_it_is_withdrawn(server):
    allow(server, daily_budget=100, total_budget=1000)
    server.send(row(MIDNIGHT - HOUR, cost=500), row("10:00", cost=90), row("11:00", cost=10))
    yesterday = {"from": "2024-10-13", "to": "2024-10-13", "grain": "day"}
    server.commit("yesterday", yesterday, [row(MIDNIGHT - DAY_SECONDS, cost=300)])
    server.stage("morning", {"from": MIDNIGHT, "to": NOON - HOUR}, [row("10:00", cost=20)])
    assert (state(server), spent(server)) == ("stop", (100, 400))
    server.ok("POST", "/v1/runs/morning/commit", {"force": True})
    assert (state(server), spent(server)) == ("serve", (30, 330))
    server.ok("POST", "/v1/runs/morning/withdraw")
    assert (state(server), spent(server)) == ("stop", (100, 400))


def test_a_run_that_is_too_coarse_for_the_accounts_day_is_warned_of(server):
    allow(server, "Asia/Kolkata", daily_budget=100, total_budget=1000)
    server.send(row(MIDNIGHT - HOUR, cost=50))
    yesterday = {"from": "2024-10-13", "to": "2024-10-13", "grain": "day"}
    server.commit("yesterday", yesterday, [row(MIDNIGHT - DAY_SECONDS, cost=30)])
    assert spent(server) == (50, 30) and warned(server.ok("GET", "/v1/budgets")) == ["coarse_run"]


def test_the_total_is_all_that_retention_has_kept(new):
    server = start(new, retention={"minute": "2d", "hour": "5d", "day": "10d", "final": "3d"})
    allow(server, daily_budget=9999, total_budget=9999)
    server.commit(
        "old", {"from": "2024-10-07", "to": "2024-10-07"}, [row(at("2024-10-07"), cost=7)]
    )
    costs = {20: 1000, 7: 100, 3: 10, 0: 1}
    server.send(*(row(NOON - days * DAY_SECONDS, cost=cost) for days, cost in costs.items()))
    server.compact()
    assert server.ok("GET", "/v1/runs/old")["rows_gone"]
    assert spent(server) == (1, 111)
    assert warned(server.ok("GET", "/v1/budgets")) == ["partial_spend"]


def test_a_zone_that_the_machine_lacks_stops_neither_the_poll_nor_retention(new, tmp_path):
    server = start(new, retention={"minute": "2d"})
    allow(server, "Asia/Kolkata", daily_budget=100)
    server.stop().env["TZDIR"] = str(tmp_path)
    server.start().send(row(NOON - 5 * DAY_SECONDS, cost=7), row(NOON, cost=1))
    server.compact()
    reply = server.ok("GET", "/v1/budgets")
    assert reply["budgets"][0]["daily"]["spent"] == 1 and warned(reply) == ["partial_spend"]
    assert server.ask("/v1/top", {"from": NOON - 5 * DAY_SECONDS + 60}).error == (410, "expired")


def test_a_kept_day_that_can_be_read_only_in_part_is_warned_of(new):
    server = start(new, NOON + 9 * DAY_SECONDS, retention={"minute": "2d", "hour": "5d"})
    allow(server, daily_budget=9999, total_budget=9999)
    server.commit("morning", {"from": MIDNIGHT, "to": NOON}, [row("10:00", cost=10)])
    server.send(row("15:00", cost=100), row(server.now, cost=1))
    server.compact()
    reply = server.ok("GET", "/v1/budgets")
    assert spent(server) == (1, 11) and warned(reply) == ["partial_spend"]
    assert iso(NOON) in reply["warnings"][0]["message"]
    server.commit("whole", DAY, [row("10:00", cost=10), row("15:00", cost=100)])
    assert spent(server) == (1, 111) and warned(server.ok("GET", "/v1/budgets")) == []


def test_valid_as_the_measure_caps_clicks(new):
    server = start(new, budgets={"measure": "valid"})
    allow(server, total_budget=10)
    server.send(row(valid=9, invalid=50, cost=50))
    assert budgets(server)[0]["total"] == {"budget": 10, "spent": 9, "remaining": 1}
    server.send(row(valid=10))
    assert state(server) == "stop"
    assert server.call("POST", "/v1/profiles", CAMPAIGN | {"total_budget": 10.5}).status == 422


def test_a_budget_keeps_its_amount_when_the_measure_changes(server):
    allow(server, total_budget=2.5)
    server.stop().config["budgets"] = {"measure": "valid"}
    server.start().send(row(valid=2))
    assert state(server) == "serve"
    server.send(row(valid=3))
    assert state(server) == "stop"


def test_spend_follows_an_ad_that_is_moved(server):
    write(server, *({"account": 42, "campaign": n, "total_budget": 5} for n in (81, 82)))
    server.send(row(cost=5))
    server.ok("PUT", "/v1/ads/7/owner", {"account": 42, "campaign": 82})
    assert [budget["state"] for budget in budgets(server)] == ["serve", "stop"]


def test_campaigns_come_in_order_and_filters_narrow_them(server):
    ids = [(9, 81), (42, 9), (42, 81), ("acme", 1)]
    for ad, ((account, campaign), cost) in enumerate(zip(ids[::-1], (0, 10, 7, 0), strict=True)):
        write(server, {"account": account, "campaign": campaign, "daily_budget": 10})
        server.send(row(account=account, campaign=campaign, ad=ad, cost=cost))
    for params, expected in (
        ({}, ids),
        ({"account": 42}, ids[1:3]),
        ({"account": 7}, []),
        ({"account!": "42,9"}, ids[3:]),
        ({"campaign": 81}, ids[::2]),
        ({"state": "slow,stop"}, ids[1:3]),
        ({"state": "serve", "campaign": "81,9"}, ids[:1]),
        ({"account": 9, "ids": "string"}, [("9", "81")]),
    ):
        found = budgets(server, **params)
        assert [(budget["account"], budget["campaign"]) for budget in found] == expected, params
    for params, words in (
        ({"state": "stpo"}, "did you mean stop?"),
        ({"acount": 42}, "did you mean account?"),
        ({"ad": 7}, "not a parameter"),
    ):
        reply = server.ask("/v1/budgets", params)
        assert reply.error == (400, "bad_parameter") and words in reply.message


def test_without_a_measure_an_ad_server_gets_an_error_and_no_empty_list(new):
    reply = new().start().call("GET", "/v1/budgets")
    assert reply.error == (409, "conflict") and '"budgets"' in reply.message


def test_an_ad_server_that_polls_stops_within_two_seconds_of_clicks_past_the_budget(new):
    per_second, per_poll, affordable, price = 50, 10, 53, 0.25
    server = with_links(new(CONFIG)).start()
    write(server, {**CAMPAIGN, "total_budget": affordable * price}, {**CAMPAIGN, "ad": 7})
    began, sent = time.monotonic(), 0
    while sent % per_poll or state(server) != "stop":
        assert server.call("GET", link(cost=price)).status == 302
        sent += 1
        assert sent - affordable <= 2 * per_second
        time.sleep(max(0, began + sent / per_second - time.monotonic()))
    assert sent >= affordable
    assert budgets(await_counter(server))[0]["total"]["spent"] == sent * price
