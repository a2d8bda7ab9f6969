"""Rows that arrive between a correction's staging and its commit are read again."""

import shutil
import time
from pathlib import Path

from feed import HOUR, TEN, as_of, kafka, reaches, seek, stops
from server import iso, row, wait_until

NEXT_HOUR = {**HOUR, "from": "2024-10-14T11:00Z", "to": "2024-10-14T12:00Z"}


def commit(server, name="mend"):
    return server.ok("POST", f"/v1/runs/{name}/commit", {"force": True})


def warnings(reply):
    return [warning["code"] for warning in reply["warnings"]]


def test_only_the_rows_in_the_range_have_any_effect(new, topic):
    server = new(topic.config).start()
    topic.send(row(valid=1000))
    reaches(server, 1000)
    server.stage("mend", HOUR, [row(valid=10)])
    outside = [row("11:30", 4), row("11:30", 9, account=1), b"junk", None]
    topic.send(row(valid=12), *outside, [row(valid=20, ad=8), row("11:31", 100)])
    producer = topic.transaction()
    topic.send(row(valid=200, ad=9), producer=producer, partition=1)
    producer.commit_transaction()
    reaches(server, 1324)
    before, metrics = kafka(server), server.metrics()

    assert warnings(commit(server)) == ["drift"] and server.valid() == 336
    assert kafka(server) == before and as_of(server) == iso(TEN + 91 * 60)
    assert len(server.ok("GET", "/v1/rejects")["rejects"]) == 2
    counters = {n: v - metrics[n] for n, v in server.metrics().items() if n.startswith("rows_")}
    assert {n: v for n, v in counters.items() if v} == {
        "rows_accepted_total": 3,
        "rows_raised_total": 3,
    }
    topic.send(row(valid=13))
    reaches(server, 337)


def test_commits_that_the_feed_has_not_seen_are_found_at_the_next_start(new, topic):
    server = new(topic.config).start()
    server.stage("first", HOUR, [row(valid=10)])
    topic.send(row(valid=12), row("11:00", 1000))
    server.stage("second", NEXT_HOUR, [row("11:00", 100)])
    topic.send(row("11:00", 1, ad=8))
    reaches(server, 1013)
    server.stop().config = {}
    commit(server.start(), "second")
    commit(server, "first")
    assert server.valid() == 110
    server.kill().config = {"kafka": {**topic.config["kafka"], "brokers": "kafka.invalid:9092"}}
    assert (kafka(server.start())["lag"], as_of(server)) == (3, iso(TEN))
    server.kill().config = topic.config
    reaches(server.start(), 113)
    assert as_of(server) == iso(TEN + 3600)


def test_deleted_records_stop_the_partition(new, topic):
    server = new(topic.config).start()
    server.stage("mend", HOUR, [row(valid=10)])
    topic.send(row(valid=100, ad=8), row("10:30", 1, ad=9))
    reaches(server, 101)
    topic.delete_records(0, 1)
    assert warnings(commit(server)) == ["drift", "reread"]
    stops(server, "reread_failed", None)
    stops(server.kill().start(), "reread_failed", None)
    assert (server.valid(), as_of(server)) == (10, iso(TEN))
    seek(server)
    reaches(server, 11)


def test_a_topic_that_was_replaced_since_the_staging_stops_it(new, topic):
    server = new(topic.config).start()
    server.stage("mend", HOUR, [row(valid=10)])
    topic.send(row(valid=100, ad=8))
    reaches(server, 100)
    later = 1000 * (int(time.time()) + 60)
    topic.delete().create(1).send(row(valid=1, ad=9), timestamp=later)
    seek(server)
    reaches(server, 101)
    commit(server)
    stops(server, "reread_failed")
    seek(server)
    reaches(server, 11)


def test_a_seek_past_bad_records_skips_none_of_the_reread(new, topic):
    server = new(topic.config).start()
    server.stage("mend", HOUR, [row(valid=10)])
    topic.send(row(valid=12), *[b"junk"] * 1000, timestamp=1000 * TEN)
    topic.send(row(valid=1, ad=8), timestamp=1000 * (TEN + 60))
    stops(server, "all_rejected", None)
    commit(server)
    wait_until(lambda: kafka(server)["lag"] == 1002)
    seek(server, to=iso(TEN + 60))
    reaches(server, 13)
    assert len(server.ok("GET", "/v1/rejects?n=2000")["rejects"]) == 1000


def test_a_store_of_format_1_rereads_nothing_for_its_old_correction(new):
    server = new({"kafka": {"brokers": "kafka.invalid:9092", "topic": "totals-0"}})
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format-1" / "data", server.data)
    for _ in range(2):
        partitions = kafka(server.start())["partitions"]
        assert [(p["offset"], p["lag"], p["cause"]) for p in partitions] == [
            (11, 0, None),
            (0, 0, None),
        ]
        server.kill()
