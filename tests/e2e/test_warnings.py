"""The warnings of a commit, the config's tolerance, and how commands show warnings."""

import json

import pytest
from clicks import FIRST, click
from server import DAY, at, cli, lines, row
from stand_in import relay, stand_in


def warnings(reply):
    return {warning["code"]: warning["message"] for warning in reply.get("warnings", [])}


def hour(number):
    return {"from": FIRST + 3600 * number, "to": FIRST + 3600 * (number + 1)}


def test_a_measure_that_a_run_turns_to_zero_is_named(new):
    server = new({"measures": ["impressions", "cost"]}).start()
    server.send(row(valid=100, impressions=5000))
    found = warnings(server.commit("a", DAY, [row(valid=100, cost=7)]))
    assert list(found) == ["zeroed"] and "lowers impressions from 5000 to 0" in found["zeroed"]
    assert found["zeroed"] in server.log
    assert (
        "lowers cost from 7 to 0" in warnings(server.commit("b", DAY, [row(valid=100)]))["zeroed"]
    )
    found = warnings(server.commit("c", {**DAY, "kind": "correction"}, [row(valid=100)]))
    assert "impressions from 5000" in found["zeroed"]
    assert "warnings" not in server.ok("GET", "/v1/runs/a")


@pytest.mark.parametrize(
    "valid, invalid, body, warns",
    [
        (94, 0, {}, True),
        (106, 0, {"force": True}, True),
        (95, 0, {}, False),
        (50, 50, {}, False),
        (1, 0, {"tolerance": 1}, False),
    ],
)
def test_drift_in_all_clicks_warns_unless_a_tolerance_applied(server, valid, invalid, body, warns):
    server.send(row(valid=100))
    server.stage("r", DAY, [row(valid=valid, invalid=invalid)])
    assert list(warnings(server.ok("POST", "/v1/runs/r/commit", body))) == ["drift"] * warns


def test_reinstated_clicks_are_found_in_each_account_and_each_covered_run(new):
    server = new({"limits": {"rows": 2}}).start()

    def rows(start, *invalid):
        return [row(start, 100 - n, invalid=n, ad=i, account=i) for i, n in enumerate(invalid)]

    def commit(name, spec, run_rows):
        return warnings(server.commit(name, spec, run_rows)).get("reinstated", "")

    assert not commit("ten", hour(10), rows("10:00", 5, 5, 5, 5, 5))
    assert not commit("eleven", hour(11), rows("11:00", 5, 5, 5, 5, 5))
    found = commit("day", DAY, rows("10:00", 9, 5, 5, 5, 9) + rows("11:00", 4, 9, 9, 9, 2))
    assert "than run eleven for 2 accounts" in found and "account 4 goes from 5 to 2" in found
    assert not commit("part", hour(11), rows("11:00", 4, 9, 9, 9, 2))
    daily = {**DAY, "grain": "day"}
    assert not commit("same", daily, rows("00:00", 13, 14, 14, 14, 11))
    assert "account 4 goes from 11 to 0" in commit("short", daily, rows("00:00", 13, 14, 14, 14))


def test_a_comparison_that_cannot_be_made_is_not_silent(new):
    ages = {"minute": "1d", "hour": "1d", "day": "1d"}
    server = new({"retention": ages, "runs": {"tolerance": 0.05}}).start()
    server.send(row(valid=100), row(at("2024-12-01")))
    server.compact()
    server.stage("r", DAY, [row(valid=100)])
    refusal = server.call("POST", "/v1/runs/r/commit")
    assert refusal.error == (410, "expired") and "runs.tolerance" in refusal.message
    found = warnings(server.ok("POST", "/v1/runs/r/commit", {"force": True}))
    assert sorted(found) == ["drift", "zeroed"]
    assert all("could not be checked" in m and "kept only from" in m for m in found.values())


def test_a_diff_and_a_commit_pass_on_that_the_stream_has_lost_rows(new):
    server = new({"limits": {"rows": 2}}).start()
    rows = [row(ad=n, account=n) for n in range(5)]
    server.send(*rows)
    server.compact()
    for segment in server.stop().data.glob("segments/*"):
        segment.unlink()
    assert cli("verify", "--data", server.data, "--repair").returncode == 0
    message = warnings(server.start().get("/v1/clicks", DAY))["lost"]
    server.stage("r", DAY, rows)
    for command in ("runs diff r", "runs commit r --tolerance 1"):
        done = server.cli(*command.split())
        assert warnings(json.loads(done.stdout)) == {"lost": message}
        assert done.stderr == f"warning: {message}\n"
    assert "warnings" not in server.ok("GET", "/v1/runs/r/diff?against=run:r")
    stream = ("query", "top", "--day", "2024-10-14", "--source", "stream")
    assert server.cli(*stream, "--format", "csv").stderr == f"warning: {message}\n"


def test_the_tolerance_of_the_config_is_for_a_commit_that_gives_none(new, tmp_path):
    server = new({"runs": {"tolerance": 0.05}}).start()
    server.send(row(valid=100))
    for name, flags in (("forced", ["--force"]), ("wider", ["--tolerance=0.1"])):
        server.stage(name, DAY, [row(valid=94)])
        done = server.cli("runs", "commit", name)
        assert done.returncode == 5 and "runs.tolerance" in done.stderr
        assert server.cli("runs", "commit", name, *flags).returncode == 0
    server.stage("near", DAY, [row(valid=96)])
    assert server.call("POST", "/v1/runs/near/commit", {"tolerance": 0.01}).error == (409, "drift")
    assert server.ok("POST", "/v1/runs/near/commit")["state"] == "committed"

    (tmp_path / "clicks").write_bytes(lines(click(id=n, invalid=n % 2) for n in range(100)))
    done = server.cli("recount", "--day", "2024-10-14", tmp_path / "clicks")
    assert (done.returncode, server.valid()) == (0, 50) and "warning" not in done.stderr


@pytest.mark.parametrize("tolerance", [5, -0.1, "5%", True])
def test_a_tolerance_that_is_no_fraction_stops_the_server(new, tolerance):
    server = new({"runs": {"tolerance": tolerance}})
    assert not server.launch() and "runs: tolerance: it must be a fraction" in server.log


def test_a_commit_prints_its_warnings(server):
    server.send(row(valid=100, invalid=1))
    server.stage("r", DAY, [row(valid=1)])
    done = server.cli("runs", "commit", "r")
    messages = warnings(json.loads(done.stdout)).values()
    assert len(messages) == 2 and done.stderr.splitlines() == [f"warning: {m}" for m in messages]


@pytest.mark.parametrize(
    "command",
    [
        "query top",
        "query top --format table",
        "query top --format csv",
        "status",
        "backup",
        "load rows rows",
        "runs add r rows",
        "runs diff r",
        "runs list",
        "recount --day 2024-10-14 --tolerance 1 clicks",
        "bench --seconds 1 --queries-per-second 5",
    ],
)
def test_every_command_prints_a_warning_once_and_escaped(new, tmp_path, command):
    server = new({"backup_dir": "backups"}).start()
    server.stage("r", DAY, [row()])
    (tmp_path / "rows").write_bytes(lines([row()]))
    (tmp_path / "clicks").write_bytes(lines([click()]))

    def add_a_warning(request):
        status, _, body = relay(server, request)
        if "format=csv" in request.path:
            return status, {"clickroll-warnings": "odd"}, body
        more = rb',"warnings":[{"code":"odd","message":"look \u001b[2J out"}]}'
        return status, {}, body.rstrip()[:-1] + more

    with stand_in(add_a_warning) as url:
        done = cli(*command.split(), "--server", url, cwd=tmp_path)
    assert done.returncode == 0 and done.stderr.count(r"look \x1b[2J out") == 1, done.stderr


def test_the_codes_are_shown_if_the_messages_of_a_csv_reply_cannot_be_had():
    def answer(request):
        is_csv = "format=csv" in request.path
        return (200, {"Clickroll-Warnings": "lost"}, b"ad\n") if is_csv else (500, {}, b"")

    with stand_in(answer) as url:
        done = cli("query", "top", "--format", "csv", "--server", url)
    assert (done.returncode, done.stdout) == (0, "ad\n") and "(lost)" in done.stderr
