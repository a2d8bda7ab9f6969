"""A damaged or missing segment: what goes on meanwhile, and what is said after the repair."""

import pytest
from server import DAY, cli, lines, row

TEN = {"from": "2024-10-14T10:00Z", "to": "2024-10-14T11:00Z"}
NOON = {"from": "2024-10-14T12:00Z", "to": "2024-10-14T13:00Z"}
LOST = [
    {"from": "2024-10-14T10:00:00Z", "to": "2024-10-14T10:02:00Z"},
    {"from": "2024-10-14T10:30:00Z", "to": "2024-10-14T10:31:00Z"},
]


def codes(reply):
    return [warning["code"] for warning in reply.get("warnings", [])]


def lost(server):
    return server.ok("GET", "/v1/status")["lost"]


def fill(server):
    """Returns the first file to be written, which has the minutes of the hour from 10:00."""
    server.send(row("10:00", 5), row("10:01", 1), row("10:30", 2), row("12:00", 7))
    server.compact()
    return min((server.stop().data / "segments").iterdir())


def flip(path):
    content = bytearray(path.read_bytes())
    content[10] ^= 1
    path.write_bytes(content)


@pytest.fixture
def repaired(server):
    flip(fill(server))
    assert cli("verify", "--data", server.data, "--repair").returncode == 0
    return server.start()


def test_a_missing_segment_is_named_at_the_start_and_can_be_put_back(server):
    path = fill(server)
    path.rename(server.folder / "away")
    assert f"{path.name} is missing" in server.start().log
    assert server.metrics()["damaged_segments"] == 1
    (server.folder / "away").rename(path)
    assert server.stop().start().valid(granularity="minute") == 15
    assert server.metrics()["damaged_segments"] == 0


@pytest.mark.parametrize("damage", [flip, lambda path: path.unlink()])
def test_only_the_rows_of_damaged_minutes_are_rejected(server, damage):
    path = fill(server)
    damage(path)
    rows = [row(valid=-1), row("12:00", 9), row("10:30", 6), row(account=1), row("10:45", 4), row()]
    reply = server.start().post(lines(rows)).json
    assert (reply["accepted"], reply["raised"], reply["rejected"]) == (2, 2, 4)
    assert [(e["line"], e["code"]) for e in reply["errors"]] == [
        (1, "bad_value"),
        (3, "corrupt"),
        (4, "owner_conflict"),
        (6, "corrupt"),
    ]
    assert path.name in reply["errors"][1]["message"] and path.name in server.log
    assert server.ok("GET", "/v1/rejects?n=1")["rejects"][0]["code"] == "corrupt"
    assert server.valid(NOON) == 9 and server.valid({**TEN, "from": "2024-10-14T10:40Z"}) == 4

    assert cli("verify", "--data", server.stop().data, "--repair").returncode == 0
    server.start().send(row("10:00", 5), row("10:01", 1), row("10:30", 6))
    assert server.valid() == 25


def test_a_rejected_minute_stays_lost_when_the_file_is_put_back(server):
    path = fill(server)
    path.rename(server.folder / "away")
    assert server.start().post(lines([row("10:30", 50)])).status == 422
    (server.folder / "away").rename(path)
    assert lost(server.kill().start()) == LOST[1:]
    assert codes(server.get("/v1/clicks", DAY)) == ["lost"]


def test_a_run_with_a_damaged_file_is_not_committed(server):
    server.stage("r", {**TEN, "to": "2024-10-14T10:30Z"}, [row()])
    flip(min((server.stop().data / "segments").iterdir()))
    assert server.start().call("POST", "/v1/runs/r/commit", {}).error == (500, "corrupt")
    assert server.valid() == 0


def test_every_reply_that_reads_a_lost_range_says_so(repaired):
    server = repaired.kill().start()
    assert lost(server) == LOST and server.metrics()["lost_ranges"] == 2
    for path in ("/v1/clicks", "/v1/top", "/v1/accounts/42/clicks", "/v1/ads/7/counts"):
        assert codes(server.get(path, DAY)) == ["lost"]
        assert server.ask(path, {**DAY, "format": "csv"}).headers["Clickroll-Warnings"] == "lost"
        noon = NOON if path == "/v1/top" else {**NOON, "granularity": "hour"}
        assert "warnings" not in server.get(path, noon)
        assert "Clickroll-Warnings" not in server.ask(path, {**noon, "format": "csv"}).headers


def test_a_final_run_covers_a_lost_range_but_not_for_the_stream(repaired):
    repaired.commit("r", DAY, [row(valid=15)])
    assert codes(repaired.get("/v1/clicks", DAY)) == []
    assert codes(repaired.get("/v1/clicks", {**DAY, "source": "stream"})) == ["lost"]


def test_a_correction_mends_a_lost_range(repaired):
    repaired.commit("fix", {**TEN, "kind": "correction"}, [row(valid=8)])
    assert lost(repaired) == lost(repaired.kill().start()) == []
    assert codes(repaired.get("/v1/clicks", DAY)) == []


def test_an_operator_clears_a_lost_range_in_part_and_a_backup_keeps_the_rest(repaired, new):
    assert repaired.call("POST", "/v1/admin/lost/clear").error == (400, "bad_parameter")
    cleared = {"from": "2024-10-14T10:01Z", "to": "2024-10-14T11:00Z"}
    rest = [{"from": "2024-10-14T10:00:00Z", "to": "2024-10-14T10:01:00Z"}]
    assert repaired.ok("POST", "/v1/admin/lost/clear", cleared) == {"lost": rest}
    repaired.config["backup_dir"] = "backups"
    repaired.kill().start().ok("POST", "/v1/admin/backup", {"name": "b"})
    restored = new()
    restored.data = repaired.folder / "backups" / "b"
    assert lost(restored.start()) == rest
