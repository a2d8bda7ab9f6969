"""clickroll recount and clickroll export."""

import csv
import re
import time
from collections import Counter

import pytest
from clicks import FIRST, click, count, random_clicks
from server import DAY, cli, iso, lines, row


@pytest.fixture
def recount(tmp_path):
    def run(nodes, clicks, *flags, period=("--day", "2024-10-14")):
        (tmp_path / "clicks").write_bytes(clicks if isinstance(clicks, bytes) else lines(clicks))
        servers = [word for node in nodes for word in ("--server", node.url)]
        return cli("recount", *period, *servers, *flags, tmp_path / "clicks")

    return run


def states(node):
    return [run["state"] for run in node.ok("GET", "/v1/runs")["runs"]]


def exported(node, *flags):
    done = node.cli("export", *flags)
    assert done.returncode == 0, done.stderr
    return list(csv.reader(done.stdout.splitlines()))


def test_a_month_is_recounted_and_exported(new, recount, rng):
    config = {"measures": ["cost"]}
    nodes = [new(config).start(), new({**config, "limits": {"body_bytes": 20000}}).start()]
    clicks = random_clicks(rng, 3000, seconds=19 * 86400)
    done = recount(nodes, clicks, "--tolerance", "1", period=("--month", "2024-10"))
    assert done.returncode == 0, done.stderr
    sums = {}
    for total in count(clicks, span=(0, FIRST + 18 * 86400)):
        sums.setdefault(total[:2], Counter()).update(dict(enumerate(total[6:])))
    owners = sorted(sums, key=lambda owner: [-1 if n is None else n for n in owner])
    right = [["" if n is None else str(n) for n in (*o, *sums[o].values())] for o in owners]
    for node in nodes:
        header, *rows = exported(node, "--month", "2024-10", "--by", "campaign")
        assert header == ["account", "campaign", "valid", "invalid", "cost"] and rows == right
    gap = nodes[0].cli("export", "--month", "2024-10", "--tz", "America/New_York")
    assert (gap.returncode, gap.stdout) == (1, "") and "2024-11-01T00:00:00Z" in gap.stderr


def test_no_node_commits_until_all_are_within_tolerance(new, recount):
    nodes, clicks = [new().start(), new().start()], [click(id=n) for n in range(100)]
    nodes[0].send(row(FIRST, 100))
    nodes[1].send(row(FIRST, 90))
    done = recount(nodes, clicks)
    assert done.returncode == 5 and nodes[1].url in done.stderr
    assert re.search(r"42 +90 +100 +10.000%", done.stdout)
    assert [states(node) for node in nodes] == [["staged"]] * 2
    nodes[1].send(row(FIRST, 100))
    assert recount(nodes, clicks[::-1]).returncode == 0
    assert [states(node) for node in nodes] == [["committed"]] * 2


def test_a_second_try_finishes_the_job(new, recount):
    nodes, clicks = [new().start(), new().start()], [click(id=n) for n in range(3)]
    assert recount([nodes[0], nodes[1].stop()], clicks, "--tolerance=1").returncode == 4
    assert recount(nodes[:1], clicks, "--tolerance=1").returncode == 0
    done = recount([nodes[0], nodes[1].start()], clicks, "--tolerance=1")
    assert done.returncode == 0 and done.stdout.count("committed already") == 1
    assert [(states(node), node.valid(source="final")) for node in nodes] == [
        (["committed"], 3)
    ] * 2


def test_clicks_outside_the_range_only_serve_de_duplication(server, recount):
    clicks = [click(FIRST - 1, id="a"), click(id="a"), click(id="b"), click(FIRST + 3600, id="c")]
    done = recount([server], clicks, "--tolerance=1", period=("--hour", "2024-10-14T00"))
    assert "outside the range: 2" in done.stderr
    assert server.valid({"from": FIRST, "to": FIRST + 3600}, source="final") == 1


def test_verdicts_move_no_drift_and_come_out_as_credits(server, recount, tmp_path):
    clicks = [click(id=n, ad=n % 3, account=["=a", 10, 9][n % 3]) for n in range(9)]
    server.cli("load", "-", input=cli("rollup", "-", input=lines(clicks).decode()).stdout)
    (tmp_path / "verdicts").write_text("0\n3\n1\n")
    assert recount([server], clicks, "--tolerance=0").returncode == 0
    review = ("--verdicts", tmp_path / "verdicts", "--rules", "v2")
    assert recount([server], clicks, "--tolerance=0", *review).returncode == 0
    first, second = server.ok("GET", "/v1/runs")["runs"]
    assert second["rules"] == "v2" and server.valid(source="final") == 6
    header, *rows = exported(server, "--run", second["id"], "--against", first["id"])
    assert header[:4] == ["account", "valid_before", "valid_after", "valid_credit"]
    assert rows == [["10", "3", "2", "1", "0", "1", "-1"], ["'=a", "3", "1", "2", "0", "2", "-2"]]

    done = recount([server], clicks)
    assert done.returncode == 1 and f"lies under run {second['id']}" in done.stderr
    server.ok("POST", f"/v1/runs/{second['id']}/withdraw")
    assert "withdrawn" in recount([server], clicks, *review).stderr
    done = server.cli("export", "--run", second["id"], "--against", first["id"])
    assert done.returncode == 1 and "not a committed final run" in done.stderr


def test_credits_cover_accounts_that_only_one_run_has(server):
    server.commit("a", DAY, [row(ad=1, account=1), row(ad=2, account=2)])
    server.commit("b", DAY, [row(ad=2, account=2), row(ad=3, account=3, valid=5)])
    rows = exported(server, "--run", "b", "--against", "a")[1:]
    assert [cells[:4] for cells in rows] == [["1", "1", "0", "1"], ["3", "0", "5", "-5"]]


def test_a_doubtful_recount_needs_force(server, recount):
    broken = lines([click()]) + b"{broken\n"
    assert recount([server], broken, "--tolerance=1").returncode == 3
    assert states(server) == ["staged"]
    assert recount([server], broken, "--tolerance=1", "--force").returncode == 3
    assert recount([server], broken, "--tolerance=1", "--allow-skipped=1").returncode == 0
    assert "no click lies" in recount([server], [click()], period=("--day", "2024-10-15")).stderr
    today = recount([server], [click()], period=("--day", iso(int(time.time()) + 60)[:10]))
    assert today.returncode == 1 and "doesn't end until" in today.stderr


def test_without_a_config_it_reads_as_the_server_would(new, recount):
    node = new({"dimensions": ["os"], "fields": {"invalid": "fraud"}}).start()
    done = recount([node], [click(os="ios"), click(os="ios", fraud=1)], "--tolerance=1")
    assert done.returncode == 0 and node.valid(os="ios") == 1
    assert '"country" was passed over' in done.stderr and "which all count: 2" in done.stderr
    assert "other dimensions" in recount([node, new().start()], [click()]).stderr
