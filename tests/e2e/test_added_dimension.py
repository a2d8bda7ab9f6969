"""Adding a dimension to a store that has rows."""

import json
import re

import pytest
from clicks import click
from server import DAY, cli, lines, row

OS = {"name": "os", "since": "2024-10-14T11:00Z"}


def by_os(server, **params):
    reply = server.get("/v1/clicks", {**DAY, "granularity": "total", "groupBy": "os", **params})
    return {one["os"]: one["valid"] for one in reply["series"]}


@pytest.fixture
def stopped(server):
    server.send(row("10:30", 5))
    server.compact()
    return server.stop()


@pytest.mark.parametrize(
    "added", ["os", {**OS, "since": "2024-10-14T10:00Z"}, {**OS, "since": "2024-10-14T11:30Z"}]
)
def test_a_bad_since_stops_the_start_with_a_line_that_works(stopped, added):
    stopped.config = {"dimensions": ["country", "device", added]}
    assert not stopped.launch()
    line = re.search(r'\{"name": ?"os", ?"since": ?"[^"]+"\}', stopped.log)
    assert line, stopped.log
    stopped.config["dimensions"][2] = json.loads(line[0])
    assert by_os(stopped.start()) == {None: 5}


def test_earlier_rows_are_unknown_and_a_replay_cannot_split_them(stopped):
    before = {path: path.read_bytes() for path in stopped.data.glob("segments/*")}
    stopped.config = {"dimensions": ["country", "device", OS]}
    server = stopped.start()
    assert {path: path.read_bytes() for path in before} == before
    rows = [row("10:30", 5, os="ios"), row("10:30", 6), row("11:00", 2, os="ios")]
    reply = server.post(lines(rows)).json
    assert [error["code"] for error in reply["errors"]] == ["too_early"]
    for _ in range(2):
        assert (by_os(server), by_os(server, os="ios")) == ({None: 6, "ios": 2}, {"ios": 2})
        server.compact()
        server.kill().start()

    server.ok("PUT", "/v1/runs/mend", {**DAY, "kind": "correction"})
    reply = server.call("POST", "/v1/runs/mend/totals", lines([row("10:30", os="ios")]))
    assert b"too_early" in reply.body
    server.commit("day", DAY, [row("10:30", 6, os="ios")])
    assert by_os(server) == {"ios": 6}
    assert cli("verify", "--data", server.stop().data).returncode == 0


def test_a_rollup_leaves_the_value_out_before_since_and_a_recount_keeps_it(new, tmp_path):
    server = new({"dimensions": ["country", "device", OS]}).start()
    times = ["2024-10-14T10:59:59Z", "2024-10-14T11:00:00Z"]
    (tmp_path / "clicks").write_bytes(lines(click(time, os="ios") for time in times))
    rolled = cli("rollup", "--config", server.folder / "config.json", tmp_path / "clicks")
    assert server.post(rolled.stdout).json["rejected"] == 0
    assert by_os(server) == {None: 1, "ios": 1}
    assert server.cli("recount", "--day", "2024-10-14", tmp_path / "clicks").returncode == 0
    assert by_os(server) == {"ios": 2}


def test_a_dimension_named_as_a_parameter_does_not_take_over_its_flag(new):
    server = new({"dimensions": ["country", "device", "at"]}).start()
    server.send(row(valid=2, at="home"), row(at="work"))
    server.commit("day", DAY, [row(valid=9)])
    flags = ["--day", "2024-10-14", "--at", "2024-11-01T00:00Z", "--format", "json", "at=home"]
    assert json.loads(server.cli("query", "clicks", *flags).stdout)["totals"]["valid"] == 2
