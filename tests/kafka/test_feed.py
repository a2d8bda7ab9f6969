"""The server against a real broker."""

import json
import threading
import time

from broker import PASSWORD, Topic
from feed import HOUR, TEN, ads, as_of, kafka, reaches, seek, stops
from openapi import Description
from server import iso, lines, row, wait_until


def test_every_kind_of_message(new, topic):
    confluent = b"\0\0\0\0\x07"
    topic.send(
        row(valid=1, ad=1),
        [row(valid=2, ad=2), row(valid=4, ad=3)],
        lines([row(valid=8, ad=4), row(valid=16, ad=5)]),
        confluent + json.dumps(row(valid=32, ad=6)).encode(),
        {"schema": {"type": "struct"}, "payload": row(valid=64, ad=7)},
        None,
        confluent + b"\x0e\x04US\xf0\x01",
        b'[{"ad":9,"start":"2024-10-14T10:00Z","valid":1000},',
        row(valid=-1),
    )
    key = {"ad_id": 8, "window_start": "2024-10-14 10:00:00", "country": "DE"}
    topic.send({"clicks": 128, "country": "FR"}, key=json.dumps(key), partition=1)
    topic.send(row(valid=256, ad=10), key="not json", partition=1)

    servers = [new(topic.config).start() for _ in range(2)]
    for server in servers:
        reaches(server, 511)
    assert server.valid(country="FR") == 128
    assert (kafka(server)["messages"], kafka(server)["tombstones"]) == (11, 1)
    poison, broken, binary = server.ok("GET", "/v1/rejects")["rejects"]
    assert poison["origin"] == f"topic {topic.name}, partition 0, offset 8"
    assert json.loads(poison["row"]) == row(valid=-1)
    assert "array is broken" in broken["message"] and "Avro or Protobuf" in binary["message"]

    assert kafka(servers[0])["group"] != kafka(servers[1])["group"]
    wait_until(lambda: topic.broker.committed(kafka(server)["group"]) == {0: 9, 1: 2})


def test_a_key_may_have_kafka_connects_decimals(new, topic):
    ad = {"field": "ad", "name": "org.apache.kafka.connect.data.Decimal"}
    schema = {"type": "struct", "fields": [{**ad, "parameters": {"scale": "0"}}]}
    topic.send(row(valid=3, ad=None), key=json.dumps({"schema": schema, "payload": {"ad": "Bw=="}}))
    server = new(topic.config).start()
    reaches(server, 3)
    assert server.valid(ad=7) == 3


def test_rows_that_differ_in_an_unknown_field_of_the_key_get_a_warning(new, topic):
    for word, valid in ("shoes", 3), ("boots", 4):
        topic.send(row(valid=valid), key=json.dumps({"keyword": word}))
    server = new(topic.config).start()
    wait_until(lambda: "(collision)" in server.log)
    assert "3 clicks too low" in server.log
    assert server.metrics()['row_warnings_total{code="collision"}'] == 1


def test_kills_while_consuming_lose_and_double_nothing(new, topic, rng):
    server, largest, finished = new(topic.config).start(), {}, threading.Event()

    def produce():
        while not finished.is_set():
            rows = [
                row(TEN + 60 * rng.randrange(200), rng.randrange(1000), ad=rng.randrange(500))
                for _ in range(200)
            ]
            topic.send(*rows, partition=rng.randrange(2))
            for r in rows:
                largest[r["ad"], r["start"]] = max(
                    r["valid"], largest.get((r["ad"], r["start"]), 0)
                )
            time.sleep(0.02)

    producer = threading.Thread(target=produce)
    producer.start()
    try:
        for turn in range(8):
            wait_until(lambda: kafka(server)["messages"])
            time.sleep(rng.uniform(0, 0.3))
            if turn % 3 == 0:
                server.compact()
            before = [p["offset"] for p in kafka(server)["partitions"]]
            after = [p["offset"] for p in kafka(server.kill().start())["partitions"]]
            assert all(a >= b for a, b in zip(after, before, strict=True))
    finally:
        finished.set()
        producer.join()
    reaches(server, sum(largest.values()))


def test_only_committed_records_count_and_a_backlog_holds_as_of(new, topic):
    server, producer = new(topic.config).start(), topic.transaction()
    topic.send(row("10:01", 1), producer=producer)
    producer.commit_transaction()
    topic.send(row("10:30", 2), partition=1)
    reaches(server, 3)
    assert as_of(server) == iso(TEN + 1800)  # partition 0 is idle

    producer.begin_transaction()
    topic.send(row("10:02", 100), producer=producer)
    wait_until(lambda: as_of(server) == iso(TEN + 60))
    assert as_of(server.kill().start()) == iso(TEN + 60)
    producer.abort_transaction()
    reaches(server, 3)
    assert as_of(server) == iso(TEN + 1800)


def test_watermarks_from_the_topic(new, topic):
    server = new({**topic.config, "watermarks": True}).start()
    topic.send(row("10:30", 1), {"watermark": iso(TEN + 120)})
    wait_until(lambda: as_of(server) == iso(TEN + 120))


def test_an_added_partition_and_a_late_topic(new, broker):
    topic = Topic(broker)
    server = new()
    server.flags += ["--kafka-brokers", broker.address, "--kafka-topic", topic.name]
    server.start()
    wait_until(lambda: "no topic" in (kafka(server)["message"] or ""))
    topic.create(1).send(row(valid=1))
    reaches(server, 1)
    topic.grow(3).send(row(valid=2, ad=8), partition=2)
    reaches(server, 3)


def test_deleted_records_stop_the_partition(new, topic):
    server = new(topic.config).start()
    topic.send(*ads(0, 2))
    reaches(server, 2)
    server.stop()
    topic.send(*ads(2, 4))
    topic.delete_records(0, 5)
    topic.send(row("10:30", 10, ad=99), partition=1)
    stops(server.start(), "out_of_range", None)
    wait_until(lambda: server.valid() == 12)
    assert as_of(server) == iso(TEN)
    stops(server.kill().start(), "out_of_range", None)
    assert "out_of_range" in server.cli("status", "--format", "table").stdout
    Description(server).check("GET", "/v1/status")
    Description(server).check("POST", "/v1/admin/kafka/seek")
    reaches(server, 13)


def test_no_resume_or_added_partition_passes_over_deleted_records(new, topic):
    server = new(topic.config).start()
    topic.send(*[b"junk"] * 1000, row(valid=1))
    stops(server, "all_rejected", None)
    server.stop()
    topic.grow(3).send(*ads(100, 3), partition=2)
    for partition in (0, 2):
        topic.delete_records(partition, 2)
    stops(server.start(), "all_rejected", None, "out_of_range")
    seek(server)
    stops(server, "out_of_range", None, None)
    seek(server)
    reaches(server, 2)


def test_a_topic_that_is_deleted_or_made_anew_stops_it(new, topic):
    server = new(topic.config).start()
    topic.send(*ads(0, 3))
    reaches(server, 3)
    server.stop()
    topic.delete().create(2).send(*ads(10, 5))  # past the stored offset
    stops(server.start(), "topic_replaced", "topic_replaced")
    assert server.valid() == 3
    seek(server, to="earliest")
    reaches(server, 8)

    topic.delete()
    stops(server, "topic_replaced", "topic_replaced")
    assert server.call("POST", "/v1/admin/kafka/seek", {}).error == (503, "busy")
    topic.create(1).send(*ads(20, 1))
    seek(server)
    reaches(server, 9)


def test_a_changed_schema_pauses_the_partition_and_loses_nothing(new, topic):
    server = new(topic.config).start()
    renamed = [{"creative": ad, "start": iso(TEN), "valid": 1} for ad in range(100, 5100)]
    topic.send(row(valid=1), *renamed)
    stops(server, "all_rejected", None)
    assert kafka(server)["partitions"][0]["offset"] == 1
    assert len(server.ok("GET", "/v1/rejects?n=20000")["rejects"]) <= 2000
    server.stop().config = {**topic.config, "fields": {"ad": "creative"}}
    seek(server.start(), to="resume")
    reaches(server, 5001)


def test_resuming_gets_past_a_stretch_that_is_bad_for_good(new, topic):
    server = new(topic.config).start()
    topic.send(*[b"junk"] * 1500, row(valid=1))
    stops(server, "all_rejected", None)
    seek(server)
    reaches(server, 1)


def test_a_rewind_over_expired_rows_goes_through(new, topic):
    server = new({**topic.config, "retention": {"minute": "1h"}}).start()
    topic.send(*ads(0, 1500), row("20:00", 1))
    reaches(server, 1501)
    server.compact()
    seek(server, to="earliest")
    wait_until(lambda: kafka(server)["messages"] == 3002)
    reaches(server, 1501)
    assert server.ok("GET", "/v1/rejects?n=1")["rejects"][0]["code"] == "expired"


def test_a_seek_to_an_instant_rereads_and_never_skips(new, topic):
    server, now = new(topic.config).start(), int(time.time())
    for age in (300, 200, 100):
        topic.send(row(valid=1, ad=age), timestamp=1000 * (now - age))
    reaches(server, 3)
    assert seek(server, to=iso(now - 250))["partitions"][0]["offset"] in (1, 3)
    wait_until(lambda: kafka(server)["messages"] == 5)
    assert server.call("POST", "/v1/admin/kafka/seek", {"to": "latest"}).status == 400


def test_older_records_never_undo_a_correction(new, topic):
    server = new(topic.config).start()
    topic.send(row(valid=1000), row(valid=500, ad=8), row("11:00", 1))
    reaches(server, 1501)
    pending = topic.transaction()
    topic.send(row(valid=2000), producer=pending)
    server.commit("mend", HOUR, [row(valid=10)])
    pending.commit_transaction()
    topic.send(row(valid=12))
    reaches(server, 13)
    server.compact()
    seek(server.kill().start(), to="earliest")
    wait_until(lambda: kafka(server)["messages"] == 5)
    reaches(server, 13)
    assert kafka(server)["superseded"] == 3


def test_a_full_disk_pauses_reading(new, topic):
    server = new(topic.config).set_clock(TEN + 86400).set_quota(1 << 30).start()
    topic.send(row(valid=1))
    reaches(server, 1)
    server.set_quota(0)
    topic.send(*ads(100, 50))
    wait_until(lambda: kafka(server)["state"] == "waiting")
    assert "No space" in kafka(server)["message"] and server.valid() == 1
    assert server.metrics()['kafka_state{state="waiting"}'] == 1
    server.set_quota(1 << 30)
    reaches(server, 51)


def test_a_backup_knows_its_offsets(new, topic):
    server = new({**topic.config, "backup_dir": "backups"}).start()
    topic.send(*ads(0, 5))
    reaches(server, 5)
    restored = new(topic.config)
    restored.data = server.ok("POST", "/v1/admin/backup", {"name": "b"})["path"]
    topic.send(*ads(5, 2))
    reaches(restored.start(), 7)
    assert kafka(restored)["messages"] == 2


def test_sasl_settings_pass_through_and_stay_secret(new, topic):
    def config(password, mechanism="PLAIN"):
        properties = {
            "security.protocol": "sasl_plaintext",
            "sasl.mechanism": mechanism,
            "sasl.username": "app",
            "sasl.password": password,
            "debug": "conf,security",
        }
        where = {"brokers": topic.broker.sasl_address, "topic": topic.name}
        return {"kafka": {**where, "properties": properties}}

    topic.send(row(valid=1))
    right, wrong = new(config(PASSWORD)).start(), new(config(PASSWORD + "!")).start()
    reaches(right, 1)
    wait_until(lambda: "uthentication" in (kafka(wrong)["message"] or ""))
    for server in (right, wrong):
        assert PASSWORD not in server.log + json.dumps(kafka(server))


def test_the_broker_may_be_down_even_at_the_start(new, topic):
    running = new(topic.config).start()
    topic.send(row(valid=1))
    reaches(running, 1)
    topic.broker.stop()
    try:
        started = new(topic.config).start()
        for server in (running, started):
            wait_until(lambda server=server: kafka(server)["state"] == "unreachable")
            assert server.call("GET", "/readyz").status == 200
        assert running.valid() == 1
        assert running.call("PUT", "/v1/runs/mend", HOUR).error == (503, "busy")
        new(topic.config).start().stop()
    finally:
        topic.broker.start()
    topic.send(row(valid=2, ad=8), partition=1)
    for server in (running, started):
        reaches(server, 3)
