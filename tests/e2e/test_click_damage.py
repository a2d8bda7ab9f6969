"""A full disk, and damage to the click log, the counter's ids and the archive."""

import shutil

import pytest
from clicks import click
from counting import (
    HOUR,
    NEXT_NOON,
    NOON,
    archive_files,
    archived,
    collect,
    collect_uncounted,
    post,
    recount,
    recounted,
    warned,
)
from server import cli, wait_until

ROOM = 1 << 30
EXIT_DAMAGED = 6
JOURNAL_HEADER_BYTES = 48


def flip(path):
    content = bytearray(path.read_bytes())
    content[(JOURNAL_HEADER_BYTES + len(content)) // 2] ^= 0x40
    path.write_bytes(content)


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


HARMS = {
    "flipped": flip,
    "truncated": truncate,
    "emptied": lambda path: path.write_bytes(b""),
    "missing": lambda path: path.unlink(),
}
# The first three get a file of the log each, and are archived. The rest are only counted.
CLICKS = [click(NOON + n * HOUR, id=n) for n in range(8)]
FILES = {
    "key": ("key", 0),
    "state": ("archived", 0),
    "first ids": ("seen-*", 0),
    "middle ids": ("seen-*", 1),
    "last ids": ("seen-*", -1),
    "log": ("log-*", -1),
}


@pytest.fixture(scope="module")
def saved():
    """Holds the one copy of a data directory that the tests start from."""
    return []


@pytest.fixture
def stopped(new, saved, tmp_path_factory):
    server = new({"backup_dir": "backups"})
    if not saved:
        server.start()
        for one in CLICKS:
            collect(server, one)
            if one["id"] < 3:
                server.compact()
        saved.append(server.stop().data.rename(tmp_path_factory.mktemp("saved") / "data"))
    shutil.copytree(saved[0], server.data)
    return server


def verify(server, *flags):
    return cli("verify", "--data", server.data, *flags)


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("file", FILES)
def test_damage_is_named_and_a_repair_brings_the_server_back(stopped, file, harm):
    server, (pattern, index) = stopped, FILES[file]
    path = sorted(server.data.glob(f"clicks/{pattern}"))[index]
    name = path.name[: len("log-0000000001")] if file == "log" else path.name
    if (file, harm) == ("last ids", "missing"):
        name = name.replace("seen", "log")  # which would be there, if it had never been counted
    HARMS[harm](path)
    found = verify(server)
    assert found.returncode == EXIT_DAMAGED and name in found.stdout, found.stdout

    if server.launch():
        server.call("POST", "/v1/admin/compact")
        wait_until(lambda: name in server.log, 5)
        assert server.valid() == 8
        server.stop()
    assert name in server.log

    logged, repair = server.log, verify(server, "--repair")
    assert repair.returncode == 0 == verify(server).returncode
    collect(server.start(), click(id="new"))
    ids = [one["id"] for one in archived(server)]
    assert server.valid() == 9 and len(ids) == len(set(ids))
    assert len(ids) == 9 or file == "log"
    collect(server, *CLICKS)
    assert server.valid() == 9 or "recount" in logged + repair.stdout, repair.stdout
    assert recounted(server, tolerance=1)["totals"]["valid"] == 9
    assert server.metrics()["clicks_failing"] == 0


def test_a_torn_end_of_the_log_is_no_damage(stopped):
    [log] = stopped.data.glob("clicks/log-*")
    log.write_bytes(log.read_bytes() + b"\x90\0\0")
    assert verify(stopped).returncode == 0
    collect(stopped.start(), *CLICKS, click())
    assert stopped.valid() == 9 and len(archived(stopped)) == 17


@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_archive_stops_a_recount_until_it_is_put_back(stopped, harm):
    server = stopped
    path = archive_files(server.data / "archive")[1]
    content, name = path.read_bytes(), "archive/2024-10-14" if harm == "missing" else path.name
    HARMS[harm](path)
    for flags in ([], ["--repair"]):
        found = verify(server, *flags)
        assert found.returncode == EXIT_DAMAGED and name in found.stdout, found.stdout
    reply = recount(server.start(), tolerance=1)
    assert reply.status >= 400 and name in reply.message, reply.body
    forced = recount(server, tolerance=1, force=True)
    if harm == "missing":
        assert "incomplete_archive" in warned(forced.json)
    else:
        assert forced.error == (500, "corrupt")
        copy = server.folder / server.ok("POST", "/v1/admin/backup", {"name": "b"})["path"]
        assert name in cli("verify", "--data", copy).stdout
        assert name in server.call("POST", "/v1/admin/erase", {"ad": 1}).message
    path.write_bytes(content)
    assert recounted(server)["totals"]["valid"] == 8 == server.valid()


def test_an_archive_that_is_gone_altogether_is_noticed(stopped):
    shutil.rmtree(stopped.data / "archive")
    found = verify(stopped)
    reply = recount(stopped.start(), tolerance=1)
    assert reply.status >= 400 and "archive/2024-10-14" in reply.message
    assert "archive" in found.stdout


def test_an_archive_that_cannot_be_written_loses_nothing(server):
    collect(server, click(id=1))
    (server.data / "archive").write_text("in the way")
    reply = server.call("POST", "/v1/admin/compact")
    assert reply.status >= 500 and "archive" in reply.message
    collect(server, click(id=2))
    assert server.valid() == 2 and recount(server).status >= 400
    (server.data / "archive").unlink()
    assert len(archived(server)) == 2


@pytest.mark.parametrize("harm", HARMS)
def test_damage_to_clicks_that_are_not_yet_counted_stops_the_counter(new, harm):
    server = new().set_clock(NEXT_NOON).set_quota(ROOM).start()
    collect(server, CLICKS[0])
    server.compact()
    collect(server, CLICKS[1])
    collect_uncounted(server, *CLICKS[2:7])
    collect_uncounted(server.kill().start(), CLICKS[7])
    assert server.valid() == 2
    path = sorted(server.kill().data.glob("clicks/log-*"))[-2]
    HARMS[harm](path)
    name = path.name[: len("log-0000000001")]
    reply = server.set_quota(ROOM).start().call("POST", "/v1/admin/compact")
    assert reply.error == (500, "corrupt") and name in reply.message
    wait_until(lambda: server.metrics()["clicks_failing"], 20)
    assert server.valid() == 2
    found = verify(server.stop())
    assert found.returncode == EXIT_DAMAGED and name in found.stdout
    assert verify(server, "--repair").returncode == 0
    server.start().compact()
    assert server.valid() == 3
    collect(server, *CLICKS[2:])
    assert server.valid() == 8


@pytest.mark.parametrize("crashes", [False, True])
def test_on_a_full_disk_clicks_are_refused_whole_and_none_is_lost(new, rng, crashes):
    server = new().set_clock(NEXT_NOON).set_quota(ROOM).start()
    collect(server, click(id="first"))
    saved, refused = ["first"], 0
    for batch in range(40):
        ids = [f"{batch}-{n}" for n in range(rng.choice([1, 3, 20]))]
        server.set_quota(server.disk_bytes() + rng.randrange(1500))
        reply = post(server, [click(id=i) for i in ids])
        if reply.status == 202:
            saved += ids
        else:
            assert reply.error == (507, "disk_full")
            refused += 1
        if batch % 4 == 0:
            assert server.call("POST", "/v1/admin/compact").status in (200, 507)
        if crashes and batch % 7 == 0:
            server.kill().start()
        assert server.valid() <= len(saved)
    assert refused and len(saved) > 1
    assert sorted(one["id"] for one in archived(server.set_quota(ROOM))) == sorted(saved)
    assert server.valid() == len(saved) and verify(server.stop()).returncode == 0


@pytest.mark.parametrize("pattern", ["*.seg", "log*"])
def test_a_recount_mends_what_a_repair_of_the_store_has_lost(new, pattern):
    server = new().start()
    for one in CLICKS:
        collect(server, one)
        if one["id"] == 3:
            server.compact()
    paths = [
        p for p in server.kill().data.rglob(pattern) if p.is_file() and p.parent.name != "clicks"
    ]
    assert paths
    for path in paths:
        flip(path)
    assert verify(server, "--repair").returncode == 0
    assert len(archived(server.start())) == 8
    assert server.valid() <= 8
    assert recounted(server, tolerance=1)["totals"]["valid"] == 8 == server.valid()


def test_a_draft_that_a_crash_left_in_the_archive_is_not_read(stopped):
    path = archive_files(stopped.data / "archive")[0]
    for name in (f"_{path.name}.new", f"_{path.name}.rewritten"):
        path.with_name(name).write_bytes(path.read_bytes()[:20])
    assert verify(stopped).returncode == 0
    assert recounted(stopped.start())["totals"]["valid"] == 8
