"""The system's time zone database, with old names left out and with updates."""

import shutil
import time
from pathlib import Path

import pytest
from server import DAY, row, wait_until

SYSTEM = Path("/usr/share/zoneinfo")


@pytest.fixture
def zones(tmp_path):
    """A database without the files of old names, as Debian 13 and Ubuntu 24.04 install it."""
    folder = tmp_path / "zoneinfo"
    for name in ("tzdata.zi", "Asia/Kolkata", "Europe/Kyiv", "America/New_York"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SYSTEM / name, folder / name)
    return folder


def start(server, zones):
    server.env["TZDIR"] = str(zones)
    return server.start()


def offset(server, zone):
    return server.get("/v1/clicks", {**DAY, "tz": zone})["from"][-6:]


def test_old_names_are_found_through_their_links(new, zones):
    with open(zones / "tzdata.zi", "a") as links:
        links.write("L US/Eastern Twice\nL Loop Loop\nL ../zoneinfo/Asia/Kolkata Path\n")
    server = start(new({"input_tz": "Asia/Calcutta"}), zones)
    names = ("Asia/Calcutta", "Europe/Kiev", "US/Eastern", "Twice")
    assert [offset(server, name) for name in names] == ["+05:30", "+03:00", "-04:00", "-04:00"]
    for name in ("Loop", "Path", "US/Pacific", "Asia/Calcutt", "Mars/Base"):
        assert server.ask("/v1/clicks", {**DAY, "tz": name}).error == (400, "bad_parameter")


def test_an_updated_zone_is_used_for_queries_and_for_rows(new, zones):
    server = start(new({"input_tz": "Europe/Kyiv"}), zones)
    assert offset(server, "Europe/Kyiv") == offset(server, "Europe/Kiev") == "+03:00"
    server.send(row("2024-10-14 12:00", 5))

    shutil.copy(SYSTEM / "Asia/Tokyo", zones / "Europe/Kyiv")
    wait_until(lambda: offset(server, "Europe/Kyiv") == "+09:00", seconds=20)
    wait_until(lambda: offset(server, "Europe/Kiev") == "+09:00", seconds=20)
    server.send(row("2024-10-14 12:00", 7))
    for hour, valid in (("09", 5), ("03", 7)):
        minute = {"from": f"2024-10-14T{hour}:00Z", "to": f"2024-10-14T{hour}:01Z"}
        assert server.valid(minute) == valid


def test_a_half_written_or_missing_file_leaves_the_zone_as_it_was(new, zones):
    server = start(new(), zones)
    assert (offset(server, "Europe/Kyiv"), offset(server, "Asia/Kolkata")) == ("+03:00", "+05:30")
    tokyo = (SYSTEM / "Asia/Tokyo").read_bytes()
    (zones / "Europe/Kyiv").write_bytes(tokyo.removesuffix(b"JST-9\n"))
    (zones / "Asia/Kolkata").unlink()
    time.sleep(1.1)  # the files are read again after a second
    assert (offset(server, "Europe/Kyiv"), offset(server, "Asia/Kolkata")) == ("+03:00", "+05:30")
