"""Kills, races and damage: the right answer or an error, never a wrong count."""

import contextlib
import http.client
import itertools
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from server import DAY, at, row, wait_until


def batch(ad, valid=1):
    """100 keys spread over the day."""
    return [row(at("2024-10-14") + 840 * i, valid, ad=ad) for i in range(100)]


def until_killed(job):
    with contextlib.suppress(OSError, http.client.HTTPException):
        while True:
            job()


def test_a_kill_loses_no_acknowledged_batch_and_splits_none(server, rng):
    acknowledged, ads = set(), itertools.count()

    def write():
        ad = next(ads)
        server.send(*batch(ad))
        acknowledged.add(ad)

    for _ in range(8):
        with ThreadPoolExecutor(4) as pool:
            jobs = [pool.submit(until_killed, job) for job in (write, write, write, server.compact)]
            time.sleep(rng.uniform(0.05, 0.3))
            server.kill()
        assert [job.exception() for job in jobs] == [None] * 4
        series = server.start().get("/v1/clicks", {**DAY, "groupBy": "ad"})["series"]
        assert acknowledged <= {r["ad"] for r in series}
        assert {r["valid"] for r in series} <= {100}
    assert acknowledged


def test_racing_writers_store_the_largest_total_once(server):
    with ThreadPoolExecutor(8) as pool:
        writes = [pool.submit(server.send, *batch(7, valid)) for valid in range(1, 201)]
        seen = []
        while not all(write.done() for write in writes):
            seen.append(server.valid())
            server.compact()
    assert {write.result()["raised"] for write in writes} <= {0, 100}
    assert seen == sorted(seen) and all(total % 100 == 0 for total in seen)
    assert server.valid() == 200 * 100


def test_the_background_flushes_and_merges_by_itself(server):
    for part in range(3):
        rows = "".join(f"{ad},{1728900000 + part * 60},1\n" for ad in range(70_000))
        server.post("ad,start,valid\n" + rows)
        wait_until(lambda: server.disk_bytes("log-*") == 48)
    wait_until(lambda: server.tiers()["minute"]["segments"] == 1)
    assert server.kill().start().valid() == 210_000


def test_the_manifest_stays_short(server):
    for valid in range(1, 31):
        server.send(*(row(at("2024-10-14") + 3600 * hour, valid) for hour in range(72)))
        server.compact()
    assert (server.data / "manifest").stat().st_size < 80_000
    assert server.kill().start().valid() == 30 * 24
    assert len(list(server.data.glob("segments/*"))) == sum(
        t["segments"] for t in server.tiers().values()
    )


def test_damage_to_any_file_is_an_error_that_names_it(new, server, rng):
    server.send(row(valid=3), row(valid=4, ad="text"))
    server.compact()
    server.send(row("11:00", 5, ad=9))
    server.stop()
    harms = [
        lambda content: content[: len(content) // 2],
        lambda content: content[:-1] + bytes([content[-1] ^ 1]),
        lambda content: content[:50] + bytes([content[50] ^ 1 << rng.randrange(8)]) + content[51:],
        lambda content: None,
    ]
    files = [p.relative_to(server.data) for p in server.data.rglob("*") if p.is_file()]
    files.remove(Path("control"))
    assert len(files) >= 4
    for name, harm in itertools.product(files, harms):
        copy = new()
        shutil.copytree(server.data, copy.data)
        content = harm((copy.data / name).read_bytes())
        (copy.data / name).unlink()
        if content is not None:
            (copy.data / name).write_bytes(content)
        if copy.launch():
            units = ("minute", "hour", "day")
            replies = [copy.ask("/v1/clicks", {**DAY, "granularity": unit}) for unit in units]
            errors = [r for r in replies if r.json.get("totals") != {"valid": 12, "invalid": 0}]
            assert errors and all(r.error == (500, "corrupt") for r in errors), name
            copy.stop()
        else:
            assert copy.process.returncode == 6, copy.log
        assert name.name in copy.log


def test_no_figure_depends_on_the_control_file(server):
    server.send(row(valid=3))
    control = server.kill().data / "control"
    control.write_bytes(control.read_bytes()[:-1])
    assert server.start().valid() == 3 and "control is damaged" in server.log
    assert server.kill().start().valid() == 3 and "control" not in server.log
    control.unlink()
    assert server.kill().start().valid() == 3 and control.exists()


def test_a_missing_later_log_is_noticed(server):
    server.send(row())
    (server.data / "segments").rmdir()  # so that the flush fails once it has begun a new log
    assert server.call("POST", "/v1/admin/compact").error == (500, "internal")
    server.send(row("10:01"))
    assert server.kill().start().valid() == 2
    server.stop()
    (server.data / "log-2").unlink()
    assert not server.launch() and "log-2" in server.log


def test_repairing_only_the_header_of_a_log_loses_nothing(server):
    server.send(row())
    (server.data / "segments").rmdir()
    assert server.call("POST", "/v1/admin/compact").status == 500
    server.send(row("10:01"))
    with open(server.kill().data / "log-1", "r+b") as log:
        log.write(b"?")
    done = server.cli("verify", "--data", server.data, "--repair")
    assert done.returncode == 0 and "lost" not in done.stdout
    assert server.start().valid() == 2


def test_segments_without_a_manifest_are_left_alone(server):
    server.send(row())
    server.compact()
    server.stop()
    segments = list(server.data.glob("segments/*"))
    for path in server.data.iterdir():
        if path.is_file():
            path.unlink()
    assert not server.launch() and "manifest" in server.log
    assert segments and all(path.exists() for path in segments)
