"""The feed against what real clusters have: ACLs, TLS, lost leaders, lost records, compression."""

import json
import re

from broker import PASSWORD, SecondBroker, Topic, done, make_certificate
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)
from feed import HOUR, TEN, ads, as_of, kafka, reaches, seek, stops
from openapi import Description
from server import iso, row, wait_until

LOGIN = {"sasl.mechanism": "PLAIN", "sasl.username": "app", "sasl.password": PASSWORD}


def config(topic, brokers, properties):
    return {"kafka": {"brokers": brokers, "topic": topic.name, "properties": properties}}


def states(server):
    return [p["state"] for p in kafka(server)["partitions"]]


def test_a_group_that_is_denied_costs_only_a_warning(new, topic):
    denial = AclBinding(
        *(ResourceType.GROUP, "denied", ResourcePatternType.LITERAL),
        *("User:app", "*", AclOperation.ALL, AclPermissionType.DENY),
    )
    done(topic.broker.admin.create_acls([denial]))
    properties = {**LOGIN, "security.protocol": "sasl_plaintext", "group.id": "denied"}
    server = new(config(topic, topic.broker.sasl_address, properties)).start()
    topic.send(row(valid=1000))
    reaches(server, 1000)
    server.commit("mend", HOUR, [row(valid=10)])
    assert seek(server, to="earliest")["state"] == "running"
    topic.send(row(valid=1, ad=8))
    reaches(server, 11)
    wait_until(lambda: "could not commit offsets to group denied" in server.log)
    assert server.log.count("Group authorization failed") == 1


def test_tls_with_sasl(new, topic, tmp_path):
    def start(authority, password=PASSWORD):
        properties = {**LOGIN, "security.protocol": "sasl_ssl", "sasl.password": password}
        properties["ssl.ca.location"] = str(authority)
        return new(config(topic, topic.broker.tls_address, properties)).start()

    make_certificate(tmp_path / "other.pem", tmp_path / "other.key")
    topic.send(row(valid=1000))
    right = start(topic.broker.certificate)
    refused = {
        "certificate verify failed": start(tmp_path / "other.pem"),
        "uthentication failed": start(topic.broker.certificate, PASSWORD + "!"),
    }
    reaches(right, 1000)
    right.commit("mend", HOUR, [row(valid=10)])
    wait_until(lambda: topic.broker.committed(kafka(right)["group"]) == {0: 1, 1: 0})
    for reason, server in refused.items():
        wait_until(lambda r=reason, s=server: r in (kafka(s)["message"] or ""))
        assert (kafka(server)["state"], server.valid()) == ("unreachable", 0)
        assert PASSWORD not in server.log + json.dumps(kafka(server))


def test_a_broker_name_that_does_not_resolve_is_tried_again(new):
    server = new({"kafka": {"brokers": "kafka.invalid:9092", "topic": "totals"}}).start()
    wait_until(lambda: "Failed to resolve" in (kafka(server)["message"] or ""))
    assert kafka(server)["state"] == "unreachable"
    assert server.call("GET", "/readyz").status == 200


def test_a_partition_with_no_leader_holds_as_of_and_the_others_go_on(new, broker, tmp_path):
    second = SecondBroker(tmp_path / "second", broker)
    try:
        second.start()
        topic = Topic(broker).create_on(1, 2)
        server = new(topic.config).start()
        topic.send(row("09:00", 0), row("10:05", 1), partition=1)
        reaches(server, 1)
        server.stop()
        topic.delete_records(1, 1)
        topic.send(row("10:10", 2), partition=1)
        second.stop()

        topic.send(row("10:30", 4))
        fresh = new(topic.config).start()
        wait_until(lambda: fresh.valid() == 4)
        assert as_of(fresh) is None
        server.start()
        wait_until(lambda: server.valid() == 5)
        for _ in range(2):
            assert states(server) == ["running", "unreachable"]
            assert as_of(server) == iso(TEN + 300)
            server.kill().start()
        wait_until(lambda: kafka(server)["state"] == "unreachable")
        assert "partition 1" in kafka(server)["message"]
        assert server.call("PUT", "/v1/runs/mend", HOUR).error == (503, "busy")
        Description(server).check("GET", "/v1/status")

        second.start()
        for each in (server, fresh):
            reaches(each, 7)
            assert (states(each), as_of(each)) == (["running"] * 2, iso(TEN + 1800))
    finally:
        second.stop()


def test_a_log_that_is_cut_back_and_refilled_is_noticed_on_any_partition(new, broker):
    """A topic that is made anew with the same first records is what a client sees of that."""

    def send(partition, rows):
        topic.send(*rows, partition=partition, timestamp=1000 * TEN)

    topic = Topic(broker).create(3)
    server = new(topic.config).start()
    for valid, partition in enumerate((0, 1, 1, 2), 1):
        send(partition, ads(valid, 1))
        reaches(server, valid)
    server.kill()
    topic.delete().create(3)
    send(0, ads(1, 1))
    send(1, ads(2, 1) + ads(10, 2))
    send(2, ads(4, 1))
    stops(server.start(), *["topic_replaced"] * 3)
    assert server.valid() == 4
    seek(server)
    reaches(server, 6)


def test_compressed_batches_are_not_fetched_far_ahead(new, broker, rng):
    """300 MB of messages, which compress thirtyfold, are committed while the disk is full."""
    topic = Topic(broker).create(4)
    server = new(config(topic, broker.address, {"debug": "fetch", "log_level": "7"}))
    server.set_clock(TEN + 86400).set_quota(1 << 30).start()
    topic.send(row(valid=1))
    reaches(server, 1)
    producer = topic.transaction({"compression.type": "zstd"})
    for partition in range(4):
        rows = ads(100 + 1500 * partition, 1500)
        noisy = (json.dumps({**r, "noise": rng.randbytes(1600).hex()}) for r in rows)
        padded = (text.encode().ljust(50_000) for text in noisy)
        topic.send(*padded, partition=partition, producer=producer)
    server.set_quota(0)
    producer.commit_transaction()
    wait_until(lambda: "queued.max.messages.kbytes exceeded" in server.log)
    fetched = re.findall(r"Enqueue \d+ message\(s\) \((\d+) bytes", server.log)
    assert 96 << 20 < sum(map(int, fetched)) < 200 << 20
    server.set_quota(1 << 30)
    reaches(server, 6001)
