"""The counter: repeats, owners, late clicks and asOf."""

import pytest
from clicks import FIRST, click
from counting import (
    DAY_SECONDS,
    HOUR,
    NOON,
    archived,
    await_counter,
    collect,
    collect_uncounted,
    grouped,
    post,
    recount,
    recounted,
    totals,
    verdicts,
    warned,
)
from server import DAY, iso, row, wait_until

BREAKS = {
    "running": lambda server: server,
    "stop": lambda server: server.stop().start(),
    "kill": lambda server: server.kill().start(),
    "compact and kill": lambda server: server.compact() or server.kill().start(),
}


def test_the_first_to_arrive_wins_until_a_recount_prefers_the_earliest(server):
    collect(server, click(NOON, id="a", ad=1), click(NOON - HOUR, id="a", ad=2))
    collect(server, click(id=7, ad=3), click(id="7", ad=3), click(id="A", ad=3))
    assert grouped(server, "ad") == {1: 1, 3: 2}
    assert server.metrics()["clicks_repeated_total"] == 2 and len(archived(server)) == 5
    recounted(server)
    assert grouped(server, "ad", source="final") == {2: 1, 3: 2}


@pytest.mark.parametrize("pause", BREAKS)
def test_an_id_is_remembered_for_the_window_from_its_first_arrival(new, pause):
    server = new({"clicks": {"dedup": "1h"}}).set_clock(NOON).start()
    for seconds, want in ((0, 1), (1800, 1), (3600, 1), (3660, 2), (7260, 2), (7320, 3)):
        collect(server.set_clock(NOON + seconds), click(id="a"))
        assert server.valid() == want, seconds
        BREAKS[pause](server)
    assert server.metrics()["dedup_covered_seconds"] == HOUR
    assert len(archived(server)) == 6 and server.valid() == 3
    assert recount(server, force=True).error == (409, "drift")
    assert recounted(server, force=True, tolerance=1)["totals"]["valid"] == 1


def test_by_default_ids_last_a_day_and_their_files_then_go(new):
    server = new().set_clock(NOON).start()
    for hours in range(0, 73, 6):
        ids = range(max(hours - 24, 0), hours + 1, 6)
        collect(server.set_clock(NOON + hours * HOUR), *(click(id=n) for n in ids))
        BREAKS["compact and kill" if hours % 12 else "running"](server).compact()
        assert server.valid() == hours // 6 + 1
    assert len(list(server.data.glob("clicks/seen-*"))) <= 7
    assert len(list(server.data.glob("clicks/log-*"))) == 1


def test_a_clock_that_goes_back_forgets_nothing(new):
    server = new({"clicks": {"dedup": "1h"}}).set_clock(NOON).start()
    for now in (NOON, NOON - 5 * HOUR, NOON + 60):
        collect(server.set_clock(now, leaps=True), click(id="a"))
    assert await_counter(server.kill().start()).valid() == 1


@pytest.mark.parametrize("pause", BREAKS)
def test_ids_that_outgrow_their_memory_are_forgotten_oldest_first(new, pause):
    server = new({"limits": {"dedup_bytes": 1 << 16}}).set_clock(NOON).start()

    def batch(minute):
        return [click(id=f"{minute}-{n}") for n in range(1000)]

    for minute in range(12):
        collect(server.set_clock(NOON + 60 * minute), *batch(minute))
    BREAKS[pause](server)
    metrics = wait_until(lambda: (found := server.metrics())["dedup_ids"] and found)
    covered = int(metrics["dedup_covered_seconds"]) // 60
    assert 4 <= covered <= 8 and metrics["dedup_ids"] <= (1 << 16) // 8
    for minute in range(12 - covered, 12):
        collect(server, *batch(minute))
    assert server.valid() == 12000
    collect(server, *batch(0))
    assert server.valid() == 13000


def test_a_click_counts_under_its_ads_owner(server):
    unowned = {"account": None, "campaign": None}
    collect(server, click(NOON), click(NOON + 1, account=43), click(NOON + 2, **unowned))
    collect(server, click(NOON + 3, campaign=82), click(ad=8, **unowned))
    assert server.metrics()["clicks_other_owner_total"] == 2
    assert server.log.count("PUT /v1/ads/{ad}/owner") == 1
    assert grouped(server, "account") == {42: 4, None: 1}
    assert grouped(server, "campaign") == {81: 4, None: 1}
    server.ok("PUT", "/v1/ads/7/owner", {"account": 44, "campaign": 1})
    collect(server.kill().start(), click(NOON + 4))
    assert grouped(server, "account") == {44: 5, None: 1}
    assert server.ok("GET", "/v1/rejects")["rejects"] == []


def test_a_backlog_that_the_cores_share_is_counted_in_its_order(new):
    """The body is many records of the log. Each round names another owner, and the first wins."""
    server, ads, rounds = new({"rules": {"per_minute": 4, "min_delay_ms": 500}}).start(), 5000, 6
    sent = [
        click(id=f"{ad}-{n}", ad=ad, account=42 + n, viewer=f"v{ad}", page="x" * 60)
        | {"country": f"C{n}", "shown": iso(FIRST - (n != 3))}
        for n in range(rounds)
        for ad in range(ads)
    ]
    collect(server, *sent, *sent[:100], *sent[-100:])
    assert grouped(server, "account") == {42: 3 * ads}
    assert grouped(server, "country") == dict.fromkeys(["C0", "C1", "C2"], ads)
    assert grouped(server, "country", "invalid") == dict.fromkeys(["C3", "C4", "C5"], ads)
    metrics = server.metrics()
    assert (metrics["clicks_valid_total"], metrics["clicks_repeated_total"]) == (3 * ads, 200)
    assert metrics['clicks_invalid_total{reason="too_fast"}'] == ads
    assert metrics['clicks_invalid_total{reason="rate"}'] == 2 * ads


def test_a_recount_gives_an_unowned_ad_to_the_owner_that_a_later_click_names(server):
    unowned = {"account": None, "campaign": None}
    collect(server, click(NOON, ad=1, **unowned), click(NOON + 1, ad=1), click(ad=2, **unowned))
    collect(server, click(NOON, ad=2))
    assert grouped(server, "account", ad=1) == {42: 2}
    recounted(server)
    assert grouped(server, "account", source="final") == {42: 4}


def test_clicks_add_to_a_minute_wherever_it_is_stored(new):
    server = new({"measures": ["impressions", "cost"]}).start()
    collect(server, click(NOON + 5 * DAY_SECONDS))
    for count, pause in enumerate([*BREAKS.values()] * 2, 1):
        server.send(row(NOON, 0, impressions=10 * count))
        collect(server, click(NOON, cost=200), click(NOON + 59, invalid=True))
        pause(server)
        want = {"valid": count, "invalid": count, "impressions": 10 * count, "cost": 200 * count}
        for size in (60, HOUR, 12 * HOUR):
            assert totals(server, span={"from": NOON, "to": NOON + size}) == want
        assert totals(server) == want


def test_a_click_below_the_minute_floor_waits_for_a_recount(new):
    server = new({"retention": {"minute": "2d"}}).set_clock(NOON).start()
    collect(server, click(id=1), click(NOON, id=2))
    now = NOON + 5 * DAY_SECONDS
    collect(server.set_clock(now), click(now))
    server.compact()
    assert warned(collect(server, click(id=3), click(id=1), click(now))) == ["below_floor"]
    metrics = server.metrics()
    assert metrics["clicks_below_floor_total"] == 2 and "(below_floor)" in server.log
    assert metrics['click_warnings_total{code="below_floor"}'] >= 1
    assert server.valid() == 2 == await_counter(server.kill().start()).valid()
    assert recounted(server, tolerance=1)["totals"]["valid"] == 3 == server.valid()


def test_a_backlog_holds_as_of_and_is_counted_once_there_is_room(new):
    server = new({"measures": ["impressions"]}).set_clock(NOON).set_quota(1 << 30).start()
    collect(server, click(NOON, id=1))
    later = NOON + 120
    server.set_clock(later).send(row(later, 0, impressions=1))
    assert server.ok("GET", "/v1/status")["asOf"] == iso(later)
    collect_uncounted(server, click(NOON + 60, id=2))
    for pause in ("running", "kill"):
        assert BREAKS[pause](server).ok("GET", "/v1/status")["asOf"] == iso(NOON), pause
        assert server.valid() == 1
    server.set_quota(1 << 30).compact()
    assert server.ok("GET", "/v1/status")["asOf"] == iso(later)
    assert verdicts(server) == (2, 0)


def test_a_dimension_has_no_value_before_its_since(new):
    server = new().start()
    collect(server, click(FIRST, os="early"))
    added = [{"name": name, "since": iso(NOON)} for name in ("os", "reason")]
    server.config = {"dimensions": ["country", "device", *added], "rules": {"dimension": "reason"}}
    server.set_clock(NOON - HOUR).stop().start().set_clock(NOON + DAY_SECONDS)
    for time in (NOON - 1, NOON):
        collect(server, click(time, os="linux"), click(time, invalid=True))
    assert grouped(server, "os") == {None: 2, "linux": 1}
    assert grouped(server, "reason", "invalid") == {None: 1, "sender": 1}
    assert recounted(server)["totals"] == {"valid": 3, "invalid": 2}


def test_a_click_adds_to_a_corrected_minute(server):
    collect(server, click(), click(), click(NOON))
    server.commit("fix", {"kind": "correction", "from": FIRST, "to": FIRST + HOUR}, [row(FIRST, 1)])
    collect(server, click())
    for pause in BREAKS.values():
        assert await_counter(pause(server)).valid() == 3


@pytest.mark.parametrize("batches", [[3], [1, 1, 1], [70000]])
def test_huge_amounts_neither_wrap_nor_stop_the_counter(new, batches):
    server, most = new({"measures": ["cost"]}).start(), 2**48 - 1
    for size in batches:
        assert post(server, "ad,time,cost\n" + f"7,{NOON},{most}\n" * size).status == 202
        await_counter(server)
    collect(server, click(ad=8))
    server.compact()
    assert server.valid(ad=8) == 1 and server.metrics()["clicks_failing"] == 0
    reply = server.ask("/v1/clicks", {**DAY, "granularity": "total", "ad": 7})
    want = {"valid": sum(batches), "invalid": 0, "cost": most * sum(batches)}
    if want["cost"] < 2**63:
        assert reply.json["totals"] == want
    else:
        assert reply.error == (500, "overflow")


def test_a_dimension_with_very_many_values_loses_no_click(server):
    body = "ad,time,country\n" + "".join(f"7,{NOON},c{n}\n" for n in range(70000))
    accepted = post(server, body).json["accepted"]
    assert await_counter(server).valid() == accepted
    assert recounted(server)["totals"]["valid"] == accepted
