"""Long jobs and large requests beside small ones. bench/run fair has the timings."""

import gzip
import os
import time
from concurrent.futures import ThreadPoolExecutor

from server import DAY, at, cli, iso, lines, row, wait_until

FIRST = at("2001-01-01")


def hours(count, ad=9):
    return "ad,start,valid\n" + "".join(f"{ad},{FIRST + 3600 * i},1\n" for i in range(count))


def jobs(server):
    return {job["name"]: job for job in server.ok("GET", "/v1/status")["jobs"]}


def test_a_body_that_is_too_scattered_is_refused_whole(server):
    reply = server.post(hours(50_001))
    assert reply.error == (413, "too_large") and "the limit is 50000" in reply.message
    assert server.ok("GET", "/v1/status")["ads"] == 0


def test_writes_go_on_beside_a_long_flush_and_sigterm_ends_it(new, rng):
    """The values are long, so that each hour is too large for the manifest and needs a file."""
    names = ["country", "device", *"abcdef"]
    server = new({"backup_dir": "backups", "dimensions": names}).start()
    values = ",".join(rng.randbytes(64).hex() for _ in names)
    head, *rows = hours(30_000).splitlines()
    body = "\n".join([",".join([head, *names]), *(f"{line},{values}" for line in rows)])
    assert server.post(body).json["accepted"] == 30_000
    with ThreadPoolExecutor() as pool:
        backup = pool.submit(server.cli, "backup", "nightly")
        wait_until(lambda: "backup" in jobs(server))
        wait_until(lambda: any(job["done"] for job in jobs(server).values()))
        assert max(job["total"] for job in jobs(server).values()) == 30_000
        server.send(row(valid=5))
        assert server.valid() == 5 and not backup.done()
        server.stop()
        assert backup.result().returncode == 4
        assert "not carried out (busy); on trying again: no answer" in backup.result().stderr
        assert "cancelled POST /v1/admin/backup" in server.log
    assert not any((server.folder / "backups").glob("nightly*"))
    assert cli("verify", "--data", server.data).returncode == 0
    span = {"from": iso(FIRST), "to": DAY["to"]}
    assert server.start().valid(span) == 30_005


def test_scattered_bodies_that_come_at_once_leave_room_for_a_small_write(server):
    bodies = [hours(50_000, ad) for ad in range(10, 14)]
    with ThreadPoolExecutor(len(bodies)) as pool:
        statuses = [reply.status for reply in pool.map(server.post, bodies)]
    assert 200 in statuses and set(statuses) <= {200, 503}
    server.send(row(valid=5))
    assert server.valid() == 5


def test_a_query_whose_time_ran_out_in_the_queue_is_told_to_try_again(new):
    """The reports ahead of it wait to open a segment that is a pipe."""
    server = new({"limits": {"query_seconds": 1}}).start()
    server.send(row(valid=5))
    server.commit("day", DAY, [row(valid=5)])
    path, pipe = max((server.stop().data / "segments").iterdir()), server.folder / "pipe"
    server.start()
    path.rename(server.folder / "away")
    os.mkfifo(pipe)
    os.link(pipe, path)
    count = len(os.sched_getaffinity(0)) + 1
    with ThreadPoolExecutor(count) as pool:
        calls = [pool.submit(server.call, "GET", "/v1/runs/day/diff") for _ in range(count)]
        time.sleep(2)
        (server.folder / "away").replace(path)
        os.close(os.open(pipe, os.O_WRONLY))
        assert [call.result().status for call in calls].count(503) == 1


def test_a_move_that_is_stuck_holds_up_no_write_and_no_merge(server):
    """It opens each file in turn, and the last one is a pipe that nobody writes to."""
    server.send(row(valid=5), row("2024-10-20T10:00:00Z", 7))
    server.compact()
    path = max((server.stop().data / "segments").iterdir())
    server.start()
    path.rename(server.folder / "away")
    os.mkfifo(path)
    with ThreadPoolExecutor() as pool:
        move = pool.submit(server.call, "PUT", "/v1/ads/7/owner", {"account": 1})
        try:
            wait_until(lambda: jobs(server).get("move", {}).get("done"))
            before = server.tiers()["hour"]["rows"]
            load = "".join(f"{ad},2024-10-16T10:00Z,1\n" for ad in range(100, 70_100))
            server.post("ad,start,valid\n" + load)
            wait_until(lambda: server.tiers()["hour"]["rows"] == before + 70_000)
            assert not move.done()
        finally:
            os.close(os.open(path, os.O_WRONLY))
        assert move.result().status == 500
    (server.folder / "away").replace(path)
    assert server.valid(account=42) == 5
    server.ok("PUT", "/v1/ads/7/owner", {"account": 1})
    assert server.valid(account=1) == 5


def test_a_small_body_that_unpacks_to_a_large_one_is_stored_once(server):
    rows = [row(ad=ad, padding="x" * 1000) for ad in range(9000)] + [row(valid=-1)]
    reply = server.post(gzip.compress(lines(rows))).json
    assert (reply["accepted"], reply["raised"], reply["rejected"]) == (9000, 9000, 1)
    assert len(server.ok("GET", "/v1/rejects")["rejects"]) == 1


def test_an_idle_server_has_few_threads(server):
    server.send(row())
    server.compact()
    loops = min(len(os.sched_getaffinity(0)), 8)
    assert len(os.listdir(f"/proc/{server.process.pid}/task")) <= 6 + max(loops, 2)


def test_a_run_that_was_left_staged_shows(new):
    server = new().set_clock(at("2024-10-15")).start()
    server.commit("done", DAY, [row()])
    server.stage("left", DAY, [row()])
    server.set_clock(at("2024-10-17"))
    staged = server.ok("GET", "/v1/status")["staged_runs"]
    assert staged == [{"id": "left", "staged": "2024-10-15T00:00:00Z"}]
    assert server.metrics()["oldest_staged_run_age_seconds"] == 2 * 86400
    assert "left" in server.cli("status", "--format", "table").stdout
