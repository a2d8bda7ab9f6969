"""clickroll dump."""

import json
import subprocess

import pytest
from server import DAY, PROGRAM, at, row
from stand_in import relay, stand_in

CONFIG = {"measures": [{"name": "cost", "decimals": 6, "money": True}]}
FIRST = at("2024-10-14")
ODD = [
    row(ad="007", account='a "b"\\', campaign=None, country="é\u2028", cost=281474976.710655),
    row(ad=2**64 - 1, account=None, campaign=None, country=None, device="=1+1", cost=0.000001),
]


def dumped(server, *flags):
    done = server.cli("dump", *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout


def figures(server, granularity):
    asked = {**DAY, "granularity": granularity, "groupBy": "account,campaign,ad,country,device"}
    return server.get("/v1/clicks", asked)["series"]


@pytest.mark.parametrize("grain", ["minute", "hour", "day"])
def test_a_dump_is_read_back_to_the_same_figures(new, rng, grain):
    source, target = new(CONFIG).start(), new(CONFIG).start()
    rows = [row(FIRST + 60 * rng.randrange(1440), ad=ad % 9, cost=ad / 8) for ad in range(500)]
    source.send(*ODD, *rows[:300])
    source.compact()
    source.send(*rows[300:])
    text = dumped(source, "--day", "2024-10-14", "--grain", grain)
    if grain == "minute":
        assert target.cli("load", "-", input=text).returncode == 0
    else:
        target.ok("PUT", "/v1/runs/copy", {**DAY, "grain": grain})
        assert target.cli("runs", "add", "copy", "-", input=text).returncode == 0
        target.ok("POST", "/v1/runs/copy/commit", {"force": True})
    unmarked = [
        [{**one, "status": None} for one in figures(node, grain)] for node in (source, target)
    ]
    assert unmarked[0] == unmarked[1]


def test_filters_and_sources_choose_the_rows(server):
    server.send(row(valid=2), row(ad=8, account=43, country="DE"))
    server.commit("day", DAY, [row(valid=3)])

    def valid(*flags):
        text = dumped(server, "--day", "2024-10-14", *flags)
        return sorted(json.loads(line)["valid"] for line in text.splitlines())

    assert (valid(), valid("account=43"), valid("country!=DE")) == ([1, 2], [1], [2])
    assert valid("--source", "best") == valid("--source", "final") == [3]
    assert valid("account=44") == []


def test_a_dump_is_of_one_moment_however_slowly_it_is_read(server):
    rows = [row(FIRST + 60 * minute, ad=ad) for minute in range(1000) for ad in range(100)]
    server.send(*rows)
    command = [PROGRAM, "dump", "--day", "2024-10-14", "--server", server.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as dump:
        first = dump.stdout.readline()
        server.send(*({**one, "valid": 2} for one in rows[::50]))
        server.compact()
        assert sum(json.loads(line)["valid"] for line in [first, *dump.stdout]) == len(rows)
    assert dump.returncode == 0


@pytest.mark.parametrize("missing", [1, 10])
def test_a_dump_that_is_cut_short_exits_1(server, missing):
    server.send(row(), row(ad=8))

    def cut(request):
        status, _, body = relay(server, request)
        return status, {}, body[:-missing] if "/v1/dump" in request.path else body

    with stand_in(cut) as url:
        done = server.cli("dump", "--day", "2024-10-14", "--server", url)
    assert done.returncode == 1 and "cut short" in done.stderr


def test_a_damaged_file_fails_a_dump(server):
    server.send(row())
    server.compact()
    server.stop()
    for path in server.data.glob("segments/*"):
        path.write_bytes(bytes(path.stat().st_size))
    assert server.start().cli("dump", "--day", "2024-10-14").returncode == 1


def test_a_range_that_cuts_a_window_is_refused(server):
    done = server.cli("dump", "--day", "2024-10-14", "--tz", "Asia/Kolkata", "--grain", "hour")
    assert done.returncode == 2 and "whole UTC hours" in done.stderr


def test_the_stored_grain_and_a_carry_keep_a_zones_days(new):
    config = {"measures": ["views"], "retention": {"minute": "1d", "zones": ["Asia/Kolkata"]}}
    source, target = new(config).set_clock(FIRST + 3 * 86400).start(), new(config).start()
    source.send(*(row(FIRST + 600 * i, i, views=i) for i in range(3 * 144)))
    asked = {"from": "2024-10-15", "to": "2024-10-15", "tz": "Asia/Kolkata", "granularity": "day"}
    totals = source.get("/v1/clicks", asked)["totals"]
    source.set_clock(at("2024-10-25")).send(row(at("2024-10-25")))
    source.compact()
    assert source.cli("dump", "--day", "2024-10-15").returncode != 0
    days = {"from": "2024-10-14", "to": "2024-10-16"}
    target.post(dumped(source, "--from", days["from"], "--to", days["to"], "--grain", "stored"))
    assert target.get("/v1/clicks", asked)["totals"] == totals
    source.stage("days", days)
    source.ok("POST", "/v1/runs/days/carry", {"measures": ["views"]})
    assert source.get("/v1/clicks", {**asked, "source": "run:days"})["totals"] == {
        **totals,
        "valid": 0,
    }
