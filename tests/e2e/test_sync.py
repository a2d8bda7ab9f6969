"""clickroll sync, between two real nodes."""

import itertools

import pytest
from server import DAY, at, cli, iso, row
from stand_in import relay, stand_in

CONFIG = {"measures": [{"name": "cost", "decimals": 6, "money": True}]}
NOW = at("2024-11-01")
LOCAL = {"from": "2024-10-20", "to": "2024-10-20", "grain": "day", "tz": "Asia/Kolkata"}


@pytest.fixture
def source(new):
    node = new(CONFIG).set_clock(NOW).start()
    node.send(row())
    node.ok("PUT", "/v1/ads/7/owner", {"account": 43})
    node.commit("first", DAY, [row(valid=5, cost=0.000001), row(ad="é", country=None)])
    node.set_clock(NOW + 10).commit("wrong", DAY, [row(valid=99)])
    node.set_clock(NOW + 20).ok("POST", "/v1/runs/wrong/withdraw")
    node.set_clock(NOW + 30).commit("local", LOCAL, [row("2024-10-19T18:30Z", 3)])
    node.stage("unfinished", DAY, [row(valid=1000)])
    return node


def state(node):
    asked = {**DAY, "to": "2024-10-21", "granularity": "day", "groupBy": "account,ad,country"}
    past = [
        node.get("/v1/clicks", {**asked, "at": iso(NOW + seconds)})["series"]
        for seconds in (-5, 5, 15, 25, 35)
    ]
    keys = ("id", "state", "digest", "committed", "withdrawn", "tz", "totals")
    runs = [run for run in node.ok("GET", "/v1/runs")["runs"] if run["state"] != "staged"]
    return past, [[run[key] for key in keys] for run in runs], node.metrics()["final_runs_digest"]


def fresh(new, **config):
    node = new({**CONFIG, **config}).start()
    node.send(row())
    return node


def test_it_copies_runs_withdrawals_and_owners_with_their_times(new, source):
    target = fresh(new, limits={"body_bytes": 4096})
    before = state(target)
    assert cli("sync", "--check", source.url, target.url).returncode == 5
    assert state(target) == before
    done = cli("sync", source.url, target.url)
    assert done.returncode == 0, done.stderr
    assert state(target.kill().start()) == state(source)
    assert cli("sync", "--check", source.url, target.url).returncode == 0

    source.set_clock(NOW + 33).ok("POST", "/v1/runs/first/withdraw")
    assert cli("sync", source.url, target.url).returncode == 0
    assert state(target) == state(source)
    assert cli("verify", "--data", target.stop().data).returncode == 0


def test_it_can_be_run_again_after_a_failure_at_any_request(new, source):
    for fatal in itertools.count():
        target, requests = fresh(new), itertools.count()

        def fail(request, target=target, requests=requests, fatal=fatal):
            """The request takes effect, but its answer is lost."""
            number = next(requests)
            answer = relay(target, request) if number <= fatal else None
            return answer if number < fatal else (400, {}, b"{}")

        with stand_in(fail) as url:
            finished = cli("sync", source.url, url).returncode == 0
        done = cli("sync", source.url, target.kill().start().url)
        assert done.returncode == 0, done.stderr
        assert state(target) == state(source)
        target.stop()
        if finished:
            break
    assert fatal > 8


@pytest.mark.parametrize("name", ["first", "later"])
def test_it_leaves_a_run_that_differs_or_is_newer_and_copies_the_rest(new, source, name):
    target = fresh(new)
    target.commit(name, DAY, [row(valid=6)])
    done = cli("sync", source.url, target.url)
    assert done.returncode == 5 and "first" in done.stdout + done.stderr
    assert target.valid() == 6
    assert target.ok("GET", "/v1/runs/local")["state"] == "committed"


def test_the_same_run_at_another_time_is_no_difference(new):
    nodes = [new().set_clock(NOW + 100 * i).start() for i in range(2)]
    for node in nodes:
        node.commit("day", DAY, [row()])
    assert cli("sync", "--check", *(node.url for node in nodes)).returncode == 0


def test_a_target_with_other_columns_is_refused_and_left_unchanged(new, source):
    target = new({"measures": ["cost"]}).start()
    done = cli("sync", source.url, target.url)
    assert done.returncode != 0 and "cost" in done.stderr
    assert target.ok("GET", "/v1/runs")["runs"] == []


def test_it_says_what_it_cannot_bring_level(new, source):
    target = new(CONFIG).start()
    target.ok("POST", "/v1/admin/erase", {"ad": "é"})
    assert "lacks 1 of the source's ads" in cli("sync", source.url, target.url).stderr
    done = cli("sync", "--check", source.url, target.url)
    assert done.returncode == 5 and "erase on both" in done.stderr
    source.ok("POST", "/v1/admin/erase", {"ad": "é", "force": True})
    assert cli("sync", "--check", source.url, target.url).returncode == 0


def test_it_warns_when_it_changes_what_the_target_may_have_invoiced(new):
    nodes = [new(CONFIG).set_clock(NOW).start() for _ in range(2)]
    nodes[0].send(row(cost=2))
    nodes[0].commit("first", DAY, [row(cost=2)])
    assert "invoice" not in cli("sync", *(node.url for node in nodes)).stderr
    nodes[0].set_clock(NOW + 10).stage("second", DAY, [row()])
    nodes[0].ok("POST", "/v1/runs/second/carry", {"measures": ["cost"]})
    nodes[0].ok("POST", "/v1/runs/second/commit")
    assert f"alone after {iso(NOW + 10)}" in cli("sync", *(node.url for node in nodes)).stderr
    assert nodes[1].ok("GET", "/v1/runs/second")["carried"] == ["cost"]
