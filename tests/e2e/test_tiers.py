"""Folding and retention."""

import shutil

import pytest
from server import DAY, at, row, wait_until


def rows_by_tier(server):
    return [server.tiers()[tier]["rows"] for tier in ("minute", "hour", "day")]


def test_the_tiers_fill_by_themselves(server):
    server.post(
        "ad,start,valid\n"
        + "".join(f"{i % 25},{at('2024-10-14') + i // 25 * 60},1\n" for i in range(72000))
    )
    wait_until(lambda: rows_by_tier(server) == [72000, 1200, 50])
    wait_until(lambda: len(list(server.data.glob("segments/*"))) == 48 + 2 + 2)


def test_a_window_is_folded_only_once_it_has_ended(new):
    server = new().set_clock(at("2024-10-14T10:59")).start()
    server.send(row("09:00"), row("10:00"))
    for now, want in [("14T10:59", [2, 1, 0]), ("14T11:00", [2, 2, 0]), ("15T00:00", [2, 2, 1])]:
        server.set_clock(at(f"2024-10-{now}")).compact()
        assert (rows_by_tier(server), server.valid()) == (want, 2)


@pytest.mark.parametrize("tz, files", [("UTC", 1), ("America/New_York", 2), ("Asia/Kolkata", 4)])
def test_a_day_is_read_from_the_coarsest_tier_that_fits(server, tz, files):
    server.send(*(row(at("2024-10-13") + 60 * minute) for minute in range(3 * 1440)))
    server.compact()
    assert server.stop().start().valid(tz=tz) == 1440
    with open(f"/proc/{server.process.pid}/maps") as maps:
        assert maps.read().count(".seg") == files


def test_retention_frees_the_disk_and_says_what_is_left(new):
    server = new({"retention": {"minute": "1d", "hour": "3d", "day": "5d"}}).start()
    server.send(*(row(at("2024-10-14") + 86400 * day) for day in range(8)))
    server.compact()
    assert rows_by_tier(server) == [2, 4, 6]
    # A file goes with the last snapshot that has it, which a background step may still hold.
    wait_until(lambda: len(list(server.data.glob("segments/*"))) == 12)
    for day, words in [(19, "whole UTC hours"), (16, "whole UTC days"), (15, "only final runs")]:
        reply = server.ask(
            "/v1/top", {"from": f"2024-10-{day}T00:00Z", "to": f"2024-10-{day}T00:01Z"}
        )
        assert reply.error == (410, "expired") and words in reply.message


def test_a_day_that_is_only_partly_final_outlives_its_hours_in_the_stream(new):
    server = new({"retention": {"minute": "1d", "hour": "2d"}}).start()
    server.send(row(valid=5), row("2024-10-20T10:00:00Z"))
    server.commit("r", {"from": "2024-10-14T01:00Z", "to": "2024-10-14T02:00Z"})
    server.compact()
    assert "source=stream" in server.ask("/v1/clicks", DAY).message
    assert server.valid(source="stream") == 5


def test_a_wrong_clock_drops_nothing(new):
    server = new({"retention": {"minute": "1d"}}).set_clock(at("2040-01-01")).start()
    server.send(row())
    server.compact()
    assert server.valid(granularity="minute") == 1


def test_a_fold_that_fails_changes_nothing(server):
    server.send(row(valid=5))
    server.compact()
    server.send(row(valid=7))
    shutil.move(server.data / "segments", server.folder)
    assert server.call("POST", "/v1/admin/compact").status == 500
    shutil.move(server.folder / "segments", server.data)
    server.compact()
    assert server.kill().start().valid(DAY) == 7


def test_late_rows_in_a_large_flush_are_counted_once(server):
    """Such a flush puts them in a file of their own."""

    def send(minutes, ads, valid):
        rows = "".join(f"{ad},2024-10-14T10:{m:02}:00Z,{valid}\n" for m in minutes for ad in ads)
        return server.ok("POST", "/v1/totals", "ad,start,valid\n" + rows)["raised"]

    send([0, 20], range(100), 1)
    server.compact()
    assert send([0, 21, 22, 23], range(70_000), 2) == 280_000
    wait_until(lambda: server.tiers()["hour"]["rows"] >= 70_000)
    assert send([0, 21], range(70_001), 2) == 2
    counts = server.get("/v1/clicks", {**DAY, "granularity": "minute"})["series"]
    assert [c["valid"] for c in counts if c["valid"]] == [140_002, 100, 140_002, 140_000, 140_000]


def test_a_named_zone_keeps_its_days_after_the_minutes_are_gone(new):
    retention = {"minute": "1d", "zones": ["Asia/Kolkata", "Australia/Adelaide"]}
    server = new({"retention": retention}).set_clock(at("2024-10-09")).start()
    server.send(*(row(at("2024-10-04") + 60 * minute) for minute in range(5 * 1440)))
    server.set_clock(at("2024-10-20")).send(row(at("2024-10-20")))
    server.compact()
    days = {"from": "2024-10-05", "to": "2024-10-07", "granularity": "day"}
    for _ in range(2):
        assert server.ask("/v1/clicks", {**days, "tz": "Asia/Kathmandu"}).status == 410
        for tz, middle in [("Asia/Kolkata", 1440), ("Australia/Adelaide", 1380)]:
            series = server.get("/v1/clicks", {**days, "tz": tz})["series"]
            assert [one["valid"] for one in series] == [1440, middle, 1440]
        retention["zones"].append("Asia/Kathmandu")
        server.kill().start().compact()
