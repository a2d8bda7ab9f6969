"""What the model doesn't cover of runs, corrections and owners."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from server import DAY, at, iso, lines, row

CORRECTION = {"kind": "correction", **DAY}


@pytest.mark.parametrize(
    "spec, words",
    [
        ({}, "from and to"),
        ({**DAY, "grian": "day"}, "grian"),
        ({**DAY, "grain": "week"}, "week"),
        ({**DAY, "rules": 5}, "rules"),
        ({**DAY, "from": "2024-10-14T10:00:00.5Z"}, "whole"),
        ({**DAY, "from": "2024-10-14T10:30Z", "grain": "hour"}, "whole hour"),
        ({**CORRECTION, "from": "2024-10-14T10:30Z"}, "whole hour"),
        ({**CORRECTION, "grain": "hour"}, "minute"),
    ],
)
def test_a_bad_spec_is_named(server, spec, words):
    reply = server.call("PUT", "/v1/runs/r", spec)
    assert reply.error == (400, "bad_parameter") and words in reply.message


def test_each_guard_refuses_and_changes_nothing(server):
    server.send(row(valid=100), row("2024-10-16T10:00:00Z", 0, invalid=1))
    server.stage("r", {"from": "2024-10-10", "to": "2024-10-20"}, [row(valid=90)])

    def refusal(**body):
        reply = server.call("POST", "/v1/runs/r/commit", body)
        assert server.valid() == 100
        return reply.error[1], reply.message

    assert refusal(tolerence=1)[0] == refusal(totals={"vald": 1})[0] == "bad_parameter"
    assert refusal(totals={"valid": 91}, force=True)[0] == "mismatch"
    assert refusal(tolerance=0.09, force=True)[0] == "drift"
    assert "2024-10-16" in refusal()[1]
    server.call("POST", "/v1/runs/r/totals", lines([row("2024-10-16T10:00:00Z", 0), row(os="x")]))
    server.kill().start()
    assert "rejected" in refusal()[1]
    server.ok("POST", "/v1/runs/r/commit", {"totals": {"valid": 90}, "tolerance": 0.1})
    assert server.valid(source="final") == 90
    server.stage("open", {"from": "2030-01-01", "to": "2999-01-01"})
    assert "doesn't end" in server.call("POST", "/v1/runs/open/commit").message


def test_an_ad_has_one_owner_in_a_run(server):
    server.send(row())
    server.stage(
        "r", DAY, [row(valid=5, account=43), row(valid=2, ad=8, account=None, campaign=None)]
    )
    rows = [row(valid=6, account=None), row("10:01"), row(ad=9), row(ad=9, campaign=1)]
    errors = server.call("POST", "/v1/runs/r/totals", lines(rows)).json["errors"]
    assert [(e["line"], e["code"]) for e in errors] == [
        (2, "owner_conflict"),
        (4, "owner_conflict"),
    ]
    series = server.get("/v1/clicks", {**DAY, "source": "run:r", "groupBy": "account,campaign,ad"})[
        "series"
    ]
    assert [tuple(r.values())[1:5] for r in series] == [
        (None, None, 8, 2),
        (42, 81, 9, 1),
        (43, 81, 7, 6),
    ]
    assert server.call("PUT", "/v1/ads/9/owner", {"account": 1}).error == (404, "not_found")
    assert server.kill().start().send(row(ad=9, account=1))["accepted"] == 1


def test_a_correction_follows_owners_that_change_while_it_is_staged(server):
    server.send(row(valid=50))
    server.stage("fix", CORRECTION, [row(valid=1), row(valid=2, ad=8), row(valid=4, ad=9)])
    server.ok("PUT", "/v1/ads/7/owner", {"account": 43})
    server.send(row("2024-10-15T10:00:00Z", ad=8, account=44))
    server.ok("POST", "/v1/runs/fix/commit")
    assert [server.kill().start().valid(account=a) for a in (43, 44, 42)] == [1, 2, 4]
    assert server.send(row(valid=1, account=43), row(valid=2, ad=8, account=44))["raised"] == 0
    assert server.post(lines([row(ad=9, account=1)])).json["errors"][0]["code"] == "owner_conflict"
    assert server.ask("/v1/clicks", {**DAY, "source": "run:fix"}).error == (410, "expired")
    assert server.call("POST", "/v1/runs/fix/withdraw").error == (409, "conflict")


def test_a_run_sent_in_many_parts_keeps_few_files_and_a_dropped_one_none(server):
    for name in ("kept", "dropped"):
        for part in range(40):
            server.stage(
                name, {**DAY, "grain": "hour"}, [row(at("2024-10-14") + part % 24 * 3600, ad=part)]
            )
    assert server.tiers()["final"]["segments"] < 16
    server.ok("POST", "/v1/runs/kept/commit")
    assert server.call("DELETE", "/v1/runs/dropped").status == 204
    assert len(list(server.data.glob("segments/*"))) == 2
    assert server.valid(source="final") == 40


def test_an_ad_moves_while_rows_arrive(server):
    def write(minute):
        server.send(row(at("2024-10-14") + 60 * minute, account=None, campaign=None))

    server.send(row("00:00"))
    with ThreadPoolExecutor(3) as pool:
        writes = pool.map(write, range(600))
        for account in range(20):
            server.ok("PUT", "/v1/ads/7/owner", {"account": account})
            server.compact()
        list(writes)
    assert server.kill().start().valid(account=19, campaign=81) == server.valid() == 600


def test_the_runs_command(server):
    server.send(row(valid=1000))
    assert (
        server.cli(
            "runs", "stage", "r", "--from", iso(at("2024-10-14")), "--to=2024-10-14"
        ).returncode
        == 0
    )
    assert server.cli("runs", "add", "r", "-", input=json.dumps(row(valid=990))).returncode == 0
    for step in ("diff", "commit"):
        assert server.cli("runs", step, "r", "--tolerance", "0.005").returncode == 5
        assert server.cli("runs", step, "r", "--tolerance", "5%").returncode == 2
        assert server.cli("runs", step, "r", "--tolerance", "0.01").returncode == 0
    assert server.cli("runs", "drop", "r").returncode == 1
    assert json.loads(server.cli("runs", "withdraw", "r").stdout)["state"] == "withdrawn"
    moved = server.cli("runs", "move-ad", 7, "--campaign", "null").stdout
    assert json.loads(moved) == {"ad": 7, "account": 42, "campaign": None}
