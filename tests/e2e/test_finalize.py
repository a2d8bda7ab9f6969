"""The server's own recount of its archive, on request and by finalize_after."""

import json

import pytest
from clicks import FIRST, click, count, random_clicks
from counting import (
    DAY_SECONDS,
    HOUR,
    NEXT_NOON,
    NOON,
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
from server import DAY, row, wait_until

MIDNIGHT = FIRST + DAY_SECONDS
DUE = MIDNIGHT + 2 * HOUR


def runs(server):
    return server.ok("GET", "/v1/runs")["runs"]


def test_a_recount_waits_for_the_clicks_and_an_audit_agrees(new, rng):
    measures = [{"name": "cost", "money": False}]
    server = new({"measures": measures, "rules": {"version": "v1", "per_minute": 9}}).start()
    clicks = [one | {"account": 1, "campaign": 2} for one in random_clicks(rng, 2000)]
    assert post(server, clicks).status == 202
    done = server.cli("recount", "--day", "2024-10-14")
    assert done.returncode == 0, done
    want = [sum(total[n] for total in count(clicks)) for n in (6, 7, 8)]
    assert list(totals(server, "final").values()) == want
    assert [recounted(server.kill().start())["id"]] == [run["id"] for run in runs(server)]
    for flags in ([], ["--config", server.folder / "config.json"]):
        done = server.cli(
            "audit", "--account", 1, "--day", "2024-10-14", *flags, server.data / "archive"
        )
        assert done.returncode == 0 and "warning" not in done.stderr.lower(), done
        assert not json.loads(done.stdout).get("warnings")


def test_a_copy_on_the_day_before_or_after_counts_on_its_earliest_day(server):
    collect(server, click(FIRST, id="a"), click(FIRST - 1, id="a"))
    collect(server, click(MIDNIGHT, id="b"), click(MIDNIGHT - 1, id="b"), click(NOON, id="c"))
    assert recounted(server)["totals"]["valid"] == 2
    assert verdicts(server, "final", {"from": FIRST, "to": NOON}) == (0, 0)


def test_drift_counts_valid_plus_invalid_and_force_does_not_waive_it(server):
    collect(server, *(click(id=n) for n in range(1000)))
    server.send(row(NOON, 2, invalid=3))
    assert recount(server, tolerance=0.004).error == (409, "drift")
    server.send(row(NOON, 2, invalid=4))
    for body in ({}, {"force": True}):
        assert recount(server, **body).error == (409, "drift")
    assert server.cli("recount", "--day", "2024-10-14").returncode == 5
    assert verdicts(server, "best") == (1002, 4)
    assert server.cli("recount", "--day", "2024-10-14", "--tolerance", 0.01).returncode == 0
    assert verdicts(server, "best") == (1000, 0)
    assert [run["state"] for run in runs(server)] == ["committed"]


def test_an_unfinished_or_empty_range_needs_force(new):
    server = new().set_clock(NOON).start()
    collect(server, click())
    empty = {"from": "2024-10-01", "to": "2024-10-01"}
    for body, valid in (({}, 1), (empty, 0)):
        reply = recount(server, **body)
        assert reply.status == 409 and "force" in reply.message
        assert recounted(server, **body, force=True)["totals"]["valid"] == valid
    for body in ({"to": "2024-10-13"}, {"tolerance": -1}, {"force": "yes"}, {"rules": 5}, {"x": 1}):
        assert recount(server, **body).status == 400, body


def test_a_day_without_clicks_inside_the_range_needs_force_as_for_the_command(server):
    server.send(row(FIRST, 1))
    collect(server, *[click(NEXT_NOON)] * 999)
    server.compact()
    span = "--from", "2024-10-14", "--to", "2024-10-15"
    assert server.cli("recount", *span, server.data / "archive").returncode != 0
    assert recount(server, to="2024-10-15").status == 409
    assert server.valid() == 1


def test_a_rule_can_be_taken_back_and_put_again(new):
    server = new({"rules": {"version": "v12", "agents": "bots"}})
    records = []
    for patterns in ("bot", "", "bot"):
        (server.folder / "bots").write_text(patterns)
        collect(server.start(), click(id=1, agent="bot"), click(id=2))
        records.append(recounted(server))
        assert verdicts(server, "best") == ((1, 1) if patterns else (2, 0))
        server.stop()
    labels = [run["rules"].split(" ") for run in records]
    assert labels[0] == labels[2] != labels[1]
    assert all(version == "v12" and int(hashed, 16) >= 0 for version, hashed in labels)
    assert len({run["id"] for run in records}) == 3
    assert recounted(server.start(), rules="by hand")["rules"] == "by hand"
    assert server.cli("recount", "--day", "2024-10-14", "--rules", "typed").returncode == 0
    assert runs(server)[-1]["rules"] == "typed"


def test_an_ad_keeps_the_owner_that_it_has_in_the_best_figures(server):
    collect(server, click(ad=1), click(ad=2))
    server.ok("PUT", "/v1/ads/1/owner", {"account": 43, "campaign": 1})
    recounted(server)
    assert grouped(server, "account", source="final") == {42: 1, 43: 1}
    server.ok("PUT", "/v1/ads/2/owner", {"account": 44, "campaign": 1})
    collect(server, click(ad=2))
    recounted(server)
    assert grouped(server, "account", source="final") == {42: 2, 43: 1}


def test_a_withdrawn_recount_is_made_again_with_the_new_owner(server):
    collect(server, click())
    server.ok("POST", f"/v1/runs/{recounted(server)['id']}/withdraw")
    server.ok("PUT", "/v1/ads/7/owner", {"account": 43, "campaign": 1})
    assert recounted(server)["state"] == "committed"
    assert grouped(server, "account", source="final") == {43: 1}


def test_measures_that_no_click_has_are_carried(new):
    server = new({"measures": ["impressions", "cost"]}).start()
    server.send(row(FIRST, 0, impressions=50), row(NOON, 0, ad=8, impressions=7))
    collect(server, click(cost=3))
    assert recounted(server)["carried"] == ["impressions"]
    assert totals(server, "final") == {"valid": 1, "invalid": 0, "impressions": 57, "cost": 3}


@pytest.fixture
def finalizing(new):
    server = new({"clicks": {"finalize_after": "2h"}}).set_clock(NOON).start()
    collect(server, click(id=1), click(id=2))
    return server


def best_at(server, now):
    server.set_clock(now).kill().start().compact()
    return server.valid()


def test_a_day_is_made_final_when_due_and_again_at_most_daily(finalizing):
    server = finalizing
    assert best_at(server, DUE - 1) == 2 and runs(server) == []
    server.set_clock(DUE).kill().start()
    wait_until(lambda: [run["state"] for run in runs(server)] == ["committed"], 20)
    server.compact()
    collect(server, click(id=3))
    assert best_at(server, DUE + DAY_SECONDS - 1) == 2
    assert best_at(server, DUE + DAY_SECONDS) == 3
    collect(server, click(id=3))
    assert best_at(server, DUE + 9 * DAY_SECONDS) == 3 and len(runs(server)) == 2


def test_one_compact_does_every_day_that_is_due(finalizing):
    times = [NOON + n * DAY_SECONDS for n in (-3, 1, 2)]
    assert post(finalizing.set_clock(times[-1]), [click(time) for time in times]).status == 202
    finalizing.compact()
    assert sorted(run["from"][8:10] for run in runs(finalizing)) == ["11", "14", "15"]


@pytest.mark.parametrize("act", ["review", "early review", "hour", "recount", "withdrawal"])
def test_what_an_operator_did_is_left_alone(finalizing, act):
    server = finalizing
    best_at(server, MIDNIGHT if act == "early review" else DUE)
    if act == "withdrawal":
        server.ok("POST", f"/v1/runs/{runs(server)[0]['id']}/withdraw")
    elif act == "recount":
        recounted(server)
    else:
        span = {"from": FIRST, "to": FIRST + HOUR} if act == "hour" else DAY
        server.commit("review", span, [row(FIRST, 1)])
    before = runs(server)
    collect(server, click(id=3))
    best_at(server, DUE + 3 * DAY_SECONDS)
    assert runs(server) == before


def test_a_day_that_drifts_is_reported_and_stays_provisional(finalizing):
    server = finalizing
    server.send(row(NOON, 5))
    reply = server.set_clock(DUE).ok("POST", "/v1/admin/compact")
    assert "not_finalized" in warned(reply) and "2024-10-14 could not be made final" in server.log
    assert server.metrics()["unfinalized_dates"] == 1 and server.valid() == 7
    recounted(server, tolerance=1)
    assert not warned(server.ok("POST", "/v1/admin/compact"))
    assert server.metrics()["unfinalized_dates"] == 0 and server.valid() == 2


def test_a_click_below_the_floor_is_counted_by_the_next_run(new):
    config = {"clicks": {"finalize_after": "2h"}, "retention": {"minute": "2d"}}
    server, now = new(config).set_clock(NOON).start(), NOON + 5 * DAY_SECONDS
    collect(server, click(id=1))
    collect(server.set_clock(now), click(now))
    server.compact()
    assert warned(collect(server, click(id=2))) == ["below_floor"]
    assert best_at(server, now + DAY_SECONDS) == 2


def test_a_late_click_for_a_day_that_has_left_the_archive_does_not_replace_it(new):
    retention = {"archive": "2d", "minute": "2d"}
    server = new({"clicks": {"finalize_after": "2h"}, "retention": retention})
    collect(server.set_clock(NOON).start(), click(id=1), click(id=2))
    best_at(server, DUE)
    now = NOON + 5 * DAY_SECONDS
    collect(server.set_clock(now), click(now))
    server.compact()
    collect(server, *(click(id=n) for n in (3, 4, 5)))
    # This archives them, but leaves retention for later.
    server.ok("POST", "/v1/admin/erase", {"ad": 1})
    assert recount(server, tolerance=1).status >= 400
    assert best_at(server, now) == 2


CHANGES = {
    "events": {"events": {"click": ["click"]}},
    "fields": {"fields": {"ad": "id", "id": "uid"}},
    "ignore": {"ignore": ["invalid"]},
    "measures": {"measures": ["price"]},
}


@pytest.mark.parametrize("change", CHANGES)
def test_clicks_from_before_a_change_of_config_are_still_counted(new, change):
    server = new().set_clock(NEXT_NOON).set_quota(1 << 30).start()
    collect(server, click(id="a", price="$5"), click(id="b", invalid=True))
    collect_uncounted(server, click(id="c", price="$5"))
    server.kill().config = CHANGES[change]
    server.set_quota(1 << 30).start().compact()
    streamed = verdicts(server, ad=7)
    recounted(server)
    assert streamed == verdicts(server, "final", ad=7) == (2, 1)
