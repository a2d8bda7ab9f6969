"""Erasing an account or an ad that has raw clicks."""

import http.client
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from clicks import FIRST, click
from counting import (
    HOUR,
    LINK_SECRET,
    NEXT_NOON,
    NOON,
    archive_files,
    archived,
    collect,
    files_with,
    grouped,
    link,
    post,
    recounted,
)
from server import cli, wait_until

# They share no substring, so that they stay whole in a compressed file.
GONE = {"account": "QZXJWKVY", "campaign": "PLMGHBFN", "ad": "RTUDSECA"}
UNOWNED = {"ad": GONE["ad"], "account": None, "campaign": None}


def erase(server, kind="account", **body):
    return server.call("POST", "/v1/admin/erase", {kind: GONE[kind], **body})


@pytest.mark.parametrize("kind", ["account", "ad"])
def test_its_id_leaves_every_file_and_later_clicks_are_rejected(new, kind):
    server = new({"clicks": {"secret_file": "secrets"}}).set_clock(NEXT_NOON)
    (server.folder / "secrets").write_text(LINK_SECRET)
    clicks = [click(id=1), click(id=2, **GONE), click(NOON, id=3, **UNOWNED), click(id=1, **GONE)]
    collect(server.start(), *clicks)
    recounted(server)
    post(server, [*clicks, click("never", **GONE), click(NEXT_NOON, **GONE)])
    assert erase(server, kind).error == (409, "conflict") and len(archived(server)) == 9
    post(server, [click(**GONE)])
    assert erase(server, kind, force=True).status == 200
    for _ in range(2):
        assert not files_with(server.data, GONE[kind])
        reply = post(server, clicks).json
        assert [error["code"] for error in reply["errors"]] == ["erased"] * 3
        assert server.call("GET", link(NEXT_NOON, id="late", **GONE)).status == 302
        assert {one["ad"] for one in archived(server)} == {7} and GONE[kind] not in server.log
        assert recounted(server)["totals"]["valid"] == 1 == server.valid(source="stream")
        server.kill().start()
    assert cli("verify", "--data", server.stop().data).returncode == 0


def test_the_clicks_of_an_ad_that_was_moved_away_stay_billable(server):
    collect(server, click(id=1, account=GONE["account"]), click(id=2, ad=8))
    server.ok("PUT", "/v1/ads/7/owner", {"account": 42, "campaign": 81})
    assert erase(server).status == 200 and not files_with(server.data, GONE["account"])
    assert grouped(server, "ad") == {7: 1, 8: 1}
    assert recounted(server, tolerance=1)["totals"]["valid"] == 2


def test_the_clicks_of_an_ad_that_was_moved_to_it_go_with_it(server):
    collect(server, click(id=1), click(id=2, ad=8))
    server.ok("PUT", "/v1/ads/7/owner", {"account": GONE["account"], "campaign": 1})
    assert erase(server).status == 200 and grouped(server, "ad") == {8: 1}
    assert recounted(server, tolerance=1)["totals"]["valid"] == 1


def test_its_click_that_named_another_account_is_not_billed_to_that_one(server):
    collect(server, click(id=1, **GONE), click(id=2, ad=GONE["ad"], account=99), click(id=3))
    assert erase(server).status == 200
    assert [one["id"] for one in archived(server)] == ["3"]
    collect(server, click(id=4, ad=GONE["ad"], account=99))  # the id is free again
    server.ok("POST", "/v1/admin/erase", {"ad": 1})
    recounted(server)
    assert grouped(server, "account", source="final") == {42: 1, 99: 1}


def test_clicks_that_race_with_it_do_not_stay(server):
    def send():
        while post(server, [click(), click(**GONE)]).status == 202:
            pass

    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(send) for _ in range(2)]
        wait_until(lambda: server.valid() > 20)
        assert erase(server).status == 200
        assert not files_with(server.data / "archive", GONE["account"])
    for job in jobs:
        job.result()
    assert len(archived(server)) == server.valid()
    assert not files_with(server.data, GONE["account"])


def test_a_crash_in_the_middle_leaves_the_rest_for_the_next_start(server):
    times = [FIRST + hour * HOUR for hour in range(72)]
    collect(server, *(click(time, **owner) for time in times for owner in ({}, GONE)))
    server.compact()
    first = archive_files(server.data / "archive")[0]
    inode = first.stat().st_ino
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(erase, server)
        wait_until(lambda: first.stat().st_ino != inode, pause=0)
        server.kill()
    with suppress(OSError, http.client.HTTPException):
        job.result()
    server.start()

    def is_gone():
        with suppress(FileNotFoundError):
            return not files_with(server.data, GONE["account"])

    wait_until(is_gone, 20, 0.05)
    assert len(archived(server)) == 72 and server.valid() == 24
