"""Directories that released formats left behind open, whole."""

import hashlib
import json
import shutil
import struct
from pathlib import Path

import pytest
import xxhash
from server import at, cli, lines, wait_until

FIXTURES = Path(__file__).parents[1] / "fixtures"


def verify(server, *flags):
    return cli("verify", "--data", server.data, *flags)


def without_new_fields(now, released):
    """A reply may gain fields, at any depth. It may not gain or lose anything else."""
    if isinstance(released, dict):
        return {key: without_new_fields(now[key], released[key]) for key in released}
    if isinstance(released, list):
        return [without_new_fields(*pair) for pair in zip(now, released, strict=True)]
    return now


@pytest.mark.parametrize("fixture", sorted(path.name for path in FIXTURES.glob("format-*")))
@pytest.mark.parametrize("directory", ["data", "backup"])
def test_a_directory_of_each_released_format_opens(new, fixture, directory):
    server = new()
    shutil.copytree(FIXTURES / fixture / directory, server.data)
    replies = json.loads((FIXTURES / fixture / "replies.json").read_text())
    if directory == "backup":
        replies["/v1/rejects?n=3"] = {"rejects": []}
    for _ in range(2):
        assert verify(server).returncode == 0
        server.start()
        for path, reply in replies.items():
            assert without_new_fields(server.ok("GET", path), reply) == reply
        server.compact()
        server.kill()


def test_the_streams_old_segments_are_rewritten_unasked(new):
    server = new()
    shutil.copytree(FIXTURES / "format-1" / "data", server.data)
    old = set(server.data.glob("segments/*"))
    of_runs = {p for p in old if 12 <= int(p.stem) <= 24}
    server.start()
    wait_until(lambda: {p for p in old if p.exists()} == of_runs)
    assert verify(server.stop()).returncode == 0
    server.start()
    for path, reply in json.loads((FIXTURES / "format-1" / "replies.json").read_text()).items():
        assert without_new_fields(server.ok("GET", path), reply) == reply


def test_a_released_run_gets_the_digest_that_a_new_one_would(new):
    server = new()
    shutil.copytree(FIXTURES / "format-1" / "data", server.data)
    digest = server.start().ok("GET", "/v1/runs/final")["digest"]
    assert digest
    rows = server.cli("dump", "--source", "run:final").stdout.splitlines()
    day = {"from": "2024-10-14", "to": "2024-10-14"}
    assert server.commit("again", day, map(json.loads, rows))["digest"] == digest
    assert server.kill().start().ok("GET", "/v1/runs/final")["digest"] == digest


def test_a_withdrawal_that_was_released_without_a_time_warns_under_at(new):
    server = new()
    shutil.copytree(FIXTURES / "format-1" / "data", server.data)
    asked = {"from": "2024-10-14", "to": "2024-10-14", "granularity": "total", "source": "final"}
    reply = server.start().get("/v1/clicks", {**asked, "at": "2026-12-25T12:20:04Z"})
    assert [warning["code"] for warning in reply["warnings"]] == ["undated_withdrawal"]
    assert "warnings" not in server.get("/v1/clicks", asked)


def test_a_newer_format_is_refused_by_name_and_left_untouched(new):
    server = new()
    shutil.copytree(FIXTURES / "format-1" / "data", server.data)
    manifest = server.data / "manifest"
    opening = b"CRmf" + struct.pack("<I", 3)
    manifest.write_bytes(
        opening + xxhash.xxh3_64_digest(opening)[::-1] + manifest.read_bytes()[16:]
    )

    def digests():
        return {
            p: hashlib.sha256(p.read_bytes()).digest()
            for p in server.data.rglob("*")
            if p.is_file()
        }

    before = digests()
    assert not server.launch() and "manifest has format version 3" in server.log
    assert "format version 3" in verify(server, "--repair").stderr and digests() == before


def test_the_clicks_of_format_2_are_still_remembered_and_archived(new):
    server = new().set_clock(at("2024-10-15") + 12 * 3600)
    shutil.copytree(FIXTURES / "format-2" / "data", server.data)
    again = [{"id": n, "ad": "clicked", "time": "2024-10-15T10:30Z"} for n in ("c0", "c29", "new")]
    assert server.start().call("POST", "/v1/clicks", lines(again)).status == 202
    server.compact()
    day = {"from": "2024-10-15", "to": "2024-10-15"}
    assert server.valid(day, ad="clicked") == 31
    hour = {"from": "2024-10-15T10:00Z", "to": "2024-10-15T11:00Z"}
    run = server.ok("POST", "/v1/admin/recount", {**hour, "tolerance": 1, "force": True})
    assert run["totals"]["valid"] == 31
    erased = server.post(
        lines([{"account": "erased", "ad": 9000, "start": hour["from"], "valid": 1}])
    )
    assert erased.json["errors"][0]["code"] == "erased"
