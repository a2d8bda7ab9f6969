"""Backups, damage and its repair, a full disk, and stored formats."""

import re
import shutil
from pathlib import Path

import pytest
from server import at, cli, lines, row, wait_until

FIRST = at("2024-10-14")
BOTH_DAYS = {"from": "2024-10-14", "to": "2024-10-15"}
ROWS = [row(FIRST + 1800 * i, 1 + i + ad, ad=ad) for i in range(96) for ad in range(3)]


def answers(server, source="stream"):
    params = {**BOTH_DAYS, "groupBy": "ad", "source": source}
    return [
        server.get("/v1/clicks", {**params, "granularity": g})["series"] for g in ("hour", "day")
    ]


def flip(path, place):
    content = bytearray(path.read_bytes())
    content[place] ^= 1
    path.write_bytes(content)


def verify(server, *flags):
    return cli("verify", "--data", server.data, *flags)


def test_a_backup_is_whole_and_serves(new):
    server = new({"backup_dir": "backups"}).start()
    server.send(*ROWS[:200])
    server.commit("r", BOTH_DAYS, ROWS[:9])
    server.compact()
    server.send(*ROWS[200:], row(FIRST, 500, ad="late"))
    server.stage("staged", BOTH_DAYS, ROWS[:2])
    done = server.cli("backup", "nightly")
    assert done.stdout == f"{server.folder}/backups/nightly\n"
    assert server.call("POST", "/v1/admin/backup", {"name": "nightly"}).error == (409, "conflict")
    assert server.call("POST", "/v1/admin/backup", {"name": "../x"}).status == 400

    restored = new()
    restored.data = Path(done.stdout.strip())
    assert "all is sound" in verify(restored).stdout
    restored.start()
    for source in ("stream", "final", "run:staged"):
        assert answers(restored, source) == answers(server, source)
    assert restored.send(*ROWS)["raised"] == 0
    assert "backup_dir" in restored.call("POST", "/v1/admin/backup", {"name": "x"}).message


def test_a_backup_refuses_to_copy_damage(new):
    server = new({"backup_dir": "backups"}).start()
    server.send(*ROWS)
    server.compact()
    flip(min((server.data / "segments").iterdir()), 10)
    assert server.call("POST", "/v1/admin/backup", {"name": "b"}).error == (500, "corrupt")
    assert not list((server.folder / "backups").iterdir())


def test_after_a_repair_a_replay_counts_each_click_once(new, rng):
    original = new().start()
    original.send(*({**r, "valid": 1} for r in ROWS))
    original.compact()
    original.send(*ROWS)
    original.compact()
    right = answers(original)
    assert "in use" in verify(original).stderr
    segments = sorted(path.name for path in (original.stop().data / "segments").iterdir())
    largest = max(segments, key=lambda name: (original.data / "segments" / name).stat().st_size)

    for name in [largest, segments[-1], *rng.sample(segments, 4)]:
        server = new()
        shutil.copytree(original.data, server.data)
        path = server.data / "segments" / name
        path.unlink() if rng.random() < 0.3 else flip(path, rng.randrange(path.stat().st_size))
        found = verify(server)
        assert found.returncode == 6 and name in found.stdout
        was_there, repaired = path.exists(), verify(server, "--repair")
        assert repaired.returncode == 0 and (server.data / "damaged" / name).exists() == was_there
        assert verify(server).returncode == 0

        lost = [(at(a), at(b)) for a, b in re.findall(r"lost: (\S+)Z to (\S+)Z", repaired.stdout)]
        kept = [r for r in ROWS if not any(a <= at(r["start"][:-1]) < b for a, b in lost)]
        assert len(ROWS) - len(kept) == 3 * len(lost)
        server.start()
        for granularity in ("hour", "day"):
            reply = server.get("/v1/clicks", {**BOTH_DAYS, "granularity": granularity})
            assert reply["totals"]["valid"] == sum(r["valid"] for r in kept)
        server.send(*ROWS)
        assert answers(server) == right
        server.compact()
        assert answers(server) == right
        server.stop()


def test_a_repair_rebuilds_a_runs_sums_but_never_serves_part_of_it(new):
    original = new().start()
    original.commit("r", BOTH_DAYS, ROWS)
    right = answers(original, "final")
    segments = sorted(path.name for path in (original.stop().data / "segments").iterdir())
    for name, is_lost in ((segments[0], True), (segments[-1], False), (segments[-3], False)):
        server = new()
        shutil.copytree(original.data, server.data)
        flip(server.data / "segments" / name, 10)
        assert ("the rows of run r" in verify(server, "--repair").stdout) == is_lost
        assert verify(server).returncode == 0
        if is_lost:
            assert server.start().ask("/v1/clicks", BOTH_DAYS).error == (410, "expired")
            server.commit("again", BOTH_DAYS, ROWS)
        else:
            server.start()
        assert answers(server, "final") == right


def test_damage_in_the_log_is_no_torn_end_and_is_repaired_up_to_there(server):
    for valid in range(1, 5):
        server.send(row(valid=valid))
        if valid == 2:
            place = (server.data / "log-1").stat().st_size + 20
    with open(server.kill().data / "log-1", "ab") as log:
        log.write(b"half a record")
    assert verify(server).returncode == 0
    flip(server.data / "log-1", place)
    assert not server.launch() and server.process.returncode == 6 and "log-1" in server.log
    assert verify(server).returncode == 6
    assert "lost: every write" in verify(server, "--repair").stdout
    assert server.start().valid() == 2 and (server.data / "damaged" / "log-1").exists()


def test_verify_alone_writes_nothing(server):
    server.send(row())
    with open(server.kill().data / "log-1", "ab") as log:
        log.write(b"half a record")
    (server.data / "segments" / "00000099.seg").write_text("left by a crash")

    def contents():
        return {path: path.read_bytes() for path in server.data.rglob("*") if path.is_file()}

    before = contents()
    assert verify(server).returncode == 0 and contents() == before


def test_a_repair_names_the_correction_that_it_loses_and_keeps_its_findings(server):
    server.send(row(valid=9))
    server.commit("mend", {**BOTH_DAYS, "kind": "correction"}, [row(valid=5)])
    for segment in (server.stop().data / "segments").iterdir():
        segment.unlink()
    assert server.start().ask("/v1/clicks", BOTH_DAYS).error == (500, "corrupt")
    metrics = server.metrics()
    assert metrics["damage_errors_total"] == 1 and not any("drift" in name for name in metrics)
    printed = verify(server.stop(), "--repair").stdout
    assert "lost: correction mend" in printed
    assert printed.startswith((server.data / "damaged" / "findings").read_text())


@pytest.mark.parametrize("name", ["manifest", "catalog", "log-1"])
def test_a_missing_file_is_damage(server, name):
    server.send(row())
    (server.kill().data / name).unlink()
    assert not server.launch() and server.process.returncode == verify(server).returncode == 6


def test_backups_stay_apart_from_the_stores_own_files(new):
    server = new({"backup_dir": "data"})
    assert not server.launch() and "backup_dir" in server.log


def test_verify_makes_no_store_and_leaves_a_damaged_manifest_alone(server, tmp_path):
    assert "no manifest" in cli("verify", tmp_path).stderr and not (tmp_path / "manifest").exists()
    flip(server.stop().data / "manifest", 60)
    done = verify(server, "--repair")
    assert done.returncode == 6 and "only a backup" in done.stderr and "manifest" in done.stderr


@pytest.mark.parametrize("kept", [0, 5000])
@pytest.mark.parametrize("first", ["query", "write", "compact", "backup"])
def test_a_file_cut_short_under_the_server_is_named(new, tmp_path, first, kept):
    server = new({"backup_dir": str(tmp_path / "backups")}).start()
    rows = [row("10:00", 1 + ad * 7919 % 65521, ad=ad) for ad in range(30_000)]
    minute = {"from": "2024-10-14T10:00:00Z", "to": "2024-10-14T10:01:00Z"}
    other_day = {"from": "2024-10-15", "to": "2024-10-15"}
    total = sum(r["valid"] for r in rows)
    server.send(*rows)
    server.compact()
    whole = {path: path.read_bytes() for path in (server.data / "segments").iterdir()}
    server.send(row(FIRST + 86400, 5))
    if first == "compact":
        server.send(row("10:01", 3))
    assert server.valid(minute, country="US") == total
    for path in whole:
        with open(path, "r+b") as file:
            file.truncate(kept)

    def query():
        return server.ask("/v1/clicks", {**minute, "granularity": "total", "country": "US"})

    if first == "write":
        reply = server.post(lines(rows[-3:])).json
        assert [reject["code"] for reject in reply["errors"]] == ["corrupt"] * 3
    else:
        reply = {
            "query": query,
            "compact": lambda: server.call("POST", "/v1/admin/compact"),
            "backup": lambda: server.call("POST", "/v1/admin/backup", {"name": "cut"}),
        }[first]()
        assert reply.error == (500, "corrupt")
        assert any(path.name in reply.message for path in whole)
    assert re.search(r"\.seg can't be read", server.log)
    assert server.metrics()["damaged_segments"] >= 1
    assert not list(tmp_path.glob("backups/*"))
    assert query().error == (500, "corrupt")
    server.send(row(FIRST + 86400, 6))
    assert server.valid(other_day) == 6

    for path, content in whole.items():
        path.write_bytes(content)
    assert server.valid(minute, country="US") == total
    server.send(*rows[-3:])
    server.compact()
    assert server.valid(country="US") == total + 3 * (first == "compact")
    assert server.stop() and cli("verify", "--data", server.data).returncode == 0


def test_on_a_full_disk_reads_go_on_and_retention_makes_room(new):
    server = (
        new({"retention": {"minute": "36h"}}).set_clock(FIRST + 86400).set_quota(1 << 30).start()
    )
    server.send(*ROWS[:140])
    server.set_clock(FIRST + 36 * 3600).send(row(FIRST + 36 * 3600, 1, ad=0))
    server.compact()
    server.send(row(FIRST + 37 * 3600, 1, ad=0))
    server.compact()
    server.set_clock(FIRST + 38 * 3600).send(row(FIRST + 39 * 3600, 1, ad=0))
    server.compact()
    floor, before = server.ok("GET", "/v1/status")["floors"]["minute"], answers(server)

    server.set_quota(server.disk_bytes())
    late = lines([row(FIRST + 30 * 3600, 5, ad=0)])
    assert server.post(late).error == (507, "disk_full")
    assert answers(server) == before and server.metrics()["store_failing"] == 1
    server.set_clock(FIRST + 39 * 3600)
    wait_until(lambda: server.ok("GET", "/v1/status")["floors"]["minute"] != floor)
    assert answers(server) == before

    server.set_quota(1 << 30).ok("POST", "/v1/totals", late)
    wait_until(lambda: server.metrics()["store_failing"] == 0)
    after = answers(server)
    assert after != before and answers(server.kill().start()) == after
