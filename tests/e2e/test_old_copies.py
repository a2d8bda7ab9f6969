"""Files that are sound in themselves, but not the newest, as a careless restore leaves them."""

import shutil
from pathlib import Path

import pytest
from server import DAY, at, cli, row

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"


def contents(server):
    return {p: p.read_bytes() for p in server.data.rglob("*") if p.is_file()}


def send_hours(server):
    server.send(*(row(at("2024-10-14") + 3600 * hour, 2, ad=8) for hour in range(20)))
    server.compact()


def commit_run(server):
    server.commit("r", DAY, [row(valid=4)])


def withdraw_run(server):
    """It leaves no new file behind."""
    server.ok("POST", "/v1/runs/first/withdraw")


@pytest.mark.parametrize("change", [send_hours, commit_run, withdraw_run])
@pytest.mark.parametrize("end", ["stop", "kill"])
def test_an_old_manifest_is_refused_and_the_right_one_still_serves(server, change, end):
    server.send(row(valid=5))
    server.commit("first", DAY, [row(valid=3)])
    server.compact()
    manifest = server.stop().data / "manifest"
    old = manifest.read_bytes()
    change(server.start())
    right = server.valid(), server.valid(source="stream")
    getattr(server, end)()
    newest = manifest.read_bytes()

    manifest.write_bytes(old)
    before = contents(server)
    assert not server.launch() and server.process.returncode == 6
    assert "manifest is an old copy" in server.log
    repair = cli("verify", "--data", server.data, "--repair")
    assert repair.returncode == 6 and "manifest is an old copy" in repair.stderr
    assert contents(server) == before

    manifest.write_bytes(newest)
    assert (server.start().valid(), server.valid(source="stream")) == right


def test_another_stores_manifest_is_refused(new):
    server, other = new().start(), new().start()
    server.send(row())
    server.compact()
    send_hours(other)
    shutil.copy(other.stop().data / "manifest", server.stop().data)
    before = contents(server)
    assert not server.launch() and "not from this directory" in server.log
    assert contents(server) == before


def test_a_backup_copied_over_a_newer_directory_is_refused(new):
    server = new({"backup_dir": "backups"}).start()
    server.send(row())
    server.ok("POST", "/v1/admin/backup", {"name": "b"})
    send_hours(server)
    shutil.copytree(server.folder / "backups" / "b", server.stop().data, dirs_exist_ok=True)
    assert not server.launch() and "into an empty directory" in server.log
    (server.data / "control").unlink()
    assert not server.launch() and "is newer than the manifest" in server.log


def test_without_the_control_file_newer_segments_are_set_aside(server):
    server.send(row(valid=5))
    server.compact()
    old = (server.stop().data / "manifest").read_bytes()
    server.start().commit("r", DAY, [row(valid=4, ad="new")])
    before = contents(server.stop())
    (server.data / "manifest").write_bytes(old)
    (server.data / "control").unlink()
    assert "segment files that the manifest doesn't name" in server.start().log
    kept = set(contents(server).values())
    assert all(data in kept for p, data in before.items() if p.suffix == ".seg")
    end = (server.data / "damaged" / "catalog-end").read_bytes()
    assert end and before[server.data / "catalog"].endswith(end)


@pytest.mark.parametrize("change", [send_hours, commit_run])
def test_an_older_copy_of_the_running_directory_deletes_no_segment(server, change):
    server.send(row(valid=5))
    shutil.copytree(server.data, server.folder / "copy")
    change(server)
    newer = [data for p, data in contents(server.stop()).items() if p.suffix == ".seg"]
    shutil.copytree(server.folder / "copy", server.data, dirs_exist_ok=True)
    assert "segment files that the manifest doesn't name" in server.start().log
    cli("verify", "--data", server.stop().data, "--repair")
    assert newer and set(newer) <= set(contents(server).values())


def test_an_old_log_is_refused_and_its_repair_warns(server):
    server.send(row(valid=5))
    old = (server.data / "log-1").read_bytes()
    server.send(row(valid=9))
    (server.kill().data / "log-1").write_bytes(old)
    assert not server.launch() and "log-1 is an old copy" in server.log
    assert cli("verify", "--data", server.data, "--repair").returncode == 0
    reply = server.start().get("/v1/clicks", DAY)
    assert reply["totals"]["valid"] == 5 and reply["warnings"][0]["code"] == "lost"


def test_the_manifest_from_before_an_upgrade_is_refused(new):
    server = new()
    shutil.copytree(FORMAT_1 / "data", server.data)
    server.start().ok("POST", "/v1/runs/final/withdraw")
    shutil.copy(FORMAT_1 / "data" / "manifest", server.stop().data)
    assert not server.launch() and "an earlier release" in server.log
