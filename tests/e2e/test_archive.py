"""The archive of raw clicks: what it holds, who can read it, and what becomes of it."""

import json

import pytest
from clicks import FIRST, click
from counting import (
    DAY_SECONDS,
    HOUR,
    NEXT_NOON,
    NOON,
    archive_files,
    archived,
    collect,
    files_with,
    grouped,
    post,
    read_archive,
    recount,
    recounted,
    totals,
    verdicts,
)
from server import cli, iso, wait_until

MONTH = 30 * DAY_SECONDS


def rolled_up(*args):
    done = cli("rollup", *args)
    assert done.returncode == 0, done
    return sorted(done.stdout.splitlines())


def test_a_click_is_filed_under_its_own_hour_in_utc_with_its_other_fields(new):
    server = new({"clicks": {"archive": "elsewhere/clicks"}}).start()
    others = {"page": 'a\n"é"', "n": 1.50, "big": 2**70, "tags": [1, {"a": None}], "seen": False}
    late = {"id": "b", "ad": "007", "time": "2024-10-15T01:59:59.999+02:00"}
    collect(server, {"id": "a", "ad_id": 7, "happened": NOON * 1000 + 250, **others})
    collect(server, late, late)
    server.compact()
    folder = server.folder / "elsewhere" / "clicks"
    hours = [str(path.parent.relative_to(folder)) for path in archive_files(folder)]
    assert hours == ["2024-10-14/12", "2024-10-14/23"] and not (server.data / "archive").exists()
    first = {"id": "a", "time": "2024-10-14T12:00:00.25Z", "ad": 7, **others}
    assert read_archive(folder) == [first, *[late | {"time": "2024-10-14T23:59:59.999Z"}] * 2]


COLLISIONS = {
    "the ad is called id": (
        {"fields": {"ad": "id", "id": "uid"}},
        lambda n: {"id": 7, "uid": n, "time": NOON, "account": 42},
    ),
    "swapped owners": (
        {"fields": {"ad": "account", "account": "ad"}},
        lambda n: {"id": n, "account": 7, "ad": 42, "time": NOON},
    ),
    "another time is ignored": (
        {"fields": {"time": "at"}, "ignore": ["time", "invalid", "country"]},
        lambda n: {"id": n, "ad": 7, "account": 42, "at": NOON}
        | {"time": "noon", "invalid": True, "country": "US"},
    ),
    "nested": (
        {"fields": {"ad": "creative.id", "account": "creative.owner", "time": "payload.at"}},
        lambda n: {"id": n, "creative": {"id": 7, "owner": 42}, "payload": {"at": NOON, "ad": 9}},
    ),
    "an ignored id": (
        {"fields": {"id": "uid"}, "ignore": ["id", "campaign_id"]},
        lambda n: {"id": "same", "uid": n, "ad": 7, "account": 42, "time": NOON, "campaign_id": 3},
    ),
    "a local time": (
        {"input_tz": "Asia/Tokyo", "date_order": "dmy", "strict": True},
        lambda n: {"id": n, "ad": 7, "account": 42, "time": "14/10/2024 21:00"},
    ),
    "a forged mark": (
        {},
        lambda n: {"id": n, "ad": 7, "account": 42, "time": NOON, "standard_names": True},
    ),
}


@pytest.mark.parametrize("name", COLLISIONS)
def test_it_reads_the_same_with_and_without_the_config(new, name):
    config, make = COLLISIONS[name]
    server, clicks = new(config).start(), [make(n) for n in (1, 2, 2, 3)]
    collect(server, *clicks)
    assert [(c["id"], c["ad"]) for c in archived(server)] == [(n, 7) for n in "1223"]
    (server.folder / "sent").write_text(json.dumps(clicks))
    flags = "--config", server.folder / "config.json"
    [want] = rolled_up(*flags, server.folder / "sent")
    assert (json.loads(want)["valid"], json.loads(want)["start"]) == (3, iso(NOON))
    assert rolled_up(*flags, server.data / "archive") == [want]
    assert rolled_up(server.data / "archive") == [want]
    recounted(server)
    for source in ("stream", "final"):
        assert verdicts(server, source, account=42, ad=7, country="null", campaign="null") == (3, 0)
    server.ok("POST", "/v1/admin/erase", {"account": 42, "force": True})
    assert archived(server) == []


def shortening(new, networks, **config):
    server = new({"rules": {"networks": "networks", "per_minute": 1}, **config})
    (server.folder / "networks").write_text(networks)
    return server.set_clock(NEXT_NOON).start()


def test_addresses_are_shortened_and_the_recount_stays_the_same(new):
    server = shortening(new, "203.0.113.77\n198.51.100.0/25\n2001:db8:1:2::/64\n")
    cuts = {
        "203.0.113.77": "203.0.113.0",
        "203.0.113.78": "203.0.113.0",
        "198.51.100.200": "198.51.100.0",
        "::ffff:198.51.100.201": "198.51.100.0",
        "2001:db8:1:2::9": "2001:db8:1::",
        "2001:db8:1:3::9": "2001:db8:1::",
        "host.example": None,
        "other.example": None,
    }
    collect(server, *(click(ad=ad, ip=ip) for ad, ip in enumerate(cuts)))
    server.compact()
    collect(server.set_clock(NEXT_NOON + HOUR), click(FIRST + 1, ad=99, ip="203.0.113.78"))
    run = recounted(server)
    assert grouped(server, "ad", "invalid", "final") == {0: 1, 4: 1, 99: 1}

    def addresses(seconds):
        server.set_clock(NEXT_NOON + seconds).kill().start()
        found = [one.get("ip") for one in archived(server)]
        assert recounted(server) == run
        return found

    assert addresses(MONTH - 1) == [*cuts, "203.0.113.78"]
    assert addresses(MONTH) == [*cuts.values(), "203.0.113.78"]
    assert addresses(MONTH + HOUR) == [*cuts.values(), "203.0.113.0"]
    assert not [ip for ip in cuts if files_with(server.data, ip)]
    viewers = [one["viewer"] for one in archived(server)]
    assert len(set(viewers)) == len(cuts)

    other = shortening(new, "")
    collect(other, click(ip="203.0.113.77"))
    assert archived(other)[0]["viewer"] not in viewers


ADDRESS = "203.0.113.77"
SPELLINGS = {
    "any case": ({}, {"IP": f" {ADDRESS} "}),
    "given twice": ({}, {"ip": ADDRESS, "Ip": ADDRESS}),
    "ignored": ({"ignore": ["ip"]}, {"ip": ADDRESS}),
    "mapped": ({"fields": {"ip": "remote_addr"}}, {"remote_addr": ADDRESS}),
    "nested": ({"fields": {"ip": "client.address"}}, {"client": {"address": ADDRESS, "os": "x"}}),
    "in a list": ({}, {"ip": [ADDRESS]}),
    "in a dimension": ({"dimensions": ["ip"]}, {"ip": ADDRESS}),
    "beside a dimension viewer": ({"dimensions": ["viewer"]}, {"ip": ADDRESS}),
    "with an unreadable verdict": ({}, {"ip": ADDRESS, "in_data_centre": "maybe"}),
}


@pytest.mark.parametrize("name", SPELLINGS)
@pytest.mark.parametrize("network", [ADDRESS, "203.0.113.0"])
def test_no_spelling_escapes_shortening_or_changes_its_verdict(new, name, network):
    config, fields = SPELLINGS[name]
    server = shortening(new, network, **config)
    collect(server, *({"ad": 7, "time": NOON, **fields} for _ in range(2)))
    before = recounted(server)["totals"]
    server.set_clock(NEXT_NOON + MONTH).compact()
    assert recounted(server)["totals"] == before == totals(server)
    assert not files_with(server.data / "archive", ADDRESS)


def test_shortening_can_be_turned_off(new):
    server = shortening(new, "", clicks={"shorten_ips_after": None})
    collect(server, click(ip=ADDRESS))
    assert archived(server.set_clock(NEXT_NOON + 99 * MONTH))[0]["ip"] == ADDRESS


def test_retention_drops_whole_days_and_a_recount_does_not_zero_them(new):
    server = new({"retention": {"archive": "3d"}}).set_clock(NEXT_NOON).start()
    collect(server, click(NOON), click(NEXT_NOON))
    recounted(server)

    def days_at(now):
        collect(server.set_clock(now), click(now))
        return sorted({one["time"][8:10] for one in archived(server)})

    assert days_at(FIRST + 4 * DAY_SECONDS - 60) == ["14", "15", "17"]
    assert days_at(FIRST + 4 * DAY_SECONDS) == ["15", "17", "18"]
    assert recount(server, tolerance=1).status == 409 and server.valid() == 1
    server.set_clock(FIRST + 900 * DAY_SECONDS, leaps=True)
    assert len(archived(server)) == 3
    assert cli("verify", "--data", server.stop().data).returncode == 0


def test_a_recount_of_a_range_that_retention_has_cut_is_refused(new):
    server = new({"retention": {"archive": "3d"}}).set_clock(NEXT_NOON).start()
    collect(server, click(NOON), *[click(NEXT_NOON)] * 999)
    now = FIRST + 4 * DAY_SECONDS
    assert post(server.set_clock(now), [click(now)]).status == 202
    assert len(archived(server)) == 1000
    assert recount(server, to="2024-10-15").status >= 400
    assert server.valid() == 1


def test_a_full_file_of_the_log_is_archived_unasked_and_then_goes(server, rng):
    padding = rng.randbytes(1000).hex() * 100
    for body in range(24):
        collect(server, *(click(id=f"{body}-{n}", page=padding) for n in range(15)))
    wait_until(lambda: not list(server.data.glob("clicks/log-0000000001-*")), 30)
    found = read_archive(server.data / "archive")
    assert 64 << 20 <= len(found) * len(padding) < 24 * 15 * len(padding)
    assert {one["page"] for one in found} == {padding}
    assert len({one["id"] for one in archived(server)}) == 24 * 15 == server.valid()


def test_rollup_under_a_wrong_config_drops_no_money_in_silence(new):
    server = new({"measures": [{"name": "cost", "decimals": 2}]}).start()
    collect(server, click(cost=0.5), click(cost=2))
    server.compact()
    (wrong := server.folder / "wrong.json").write_text('{"measures": ["cost"]}')
    done = cli("rollup", "--config", wrong, server.data / "archive")
    assert done.returncode == 3 and "cost 0.5" in done.stderr
