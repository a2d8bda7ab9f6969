"""A real Apache Kafka, and a topic on it."""

import itertools
import json
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic
from server import wait_until

SCRIPT = Path(__file__).parents[2] / "tools" / "kafka"
PASSWORD = "correct-horse-battery"


unused_ports = iter(range(19092, 30000, 3))


def free_ports(count):
    """The first of up to three in a row, below those that the system hands out."""
    for first in unused_ports:
        with suppress(OSError):
            for port in range(first, first + count):
                socket.create_server(("127.0.0.1", port)).close()
            return first


class Broker:
    def __init__(self, folder):
        self.folder, self.port = folder, free_ports(3)
        self.address, self.sasl_address = (f"127.0.0.1:{self.port + i}" for i in (0, 2))
        self.settings = {"bootstrap.servers": self.address, "log_level": 0}

    def start(self):
        login = "org.apache.kafka.common.security.plain.PlainLoginModule required"
        settings = [
            f"listeners=PLAINTEXT://{self.address},CONTROLLER://127.0.0.1:{self.port + 1},"
            f"SASL_PLAINTEXT://{self.sasl_address}",
            "listener.security.protocol.map="
            "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT",
            "sasl.enabled.mechanisms=PLAIN",
            f'listener.name.sasl_plaintext.plain.sasl.jaas.config={login} user_app="{PASSWORD}";',
            "auto.create.topics.enable=false",
        ]
        subprocess.run([SCRIPT, "start", self.folder, str(self.port), *settings], check=True)
        self.admin = AdminClient(self.settings)
        self.admin.list_topics(timeout=60)
        return self

    def stop(self):
        subprocess.run([SCRIPT, "stop", self.folder], check=True)


def done(futures):
    return [future.result(60) for future in futures.values()]


class Topic:
    numbers = itertools.count()

    def __init__(self, broker, name=None):
        self.broker, self.name, self.producer = broker, name or f"topic-{next(self.numbers)}", None
        self.config = {"kafka": {"brokers": broker.address, "topic": self.name}}

    def _wait_for(self, partitions):
        def count():
            found = self.broker.admin.list_topics(timeout=60).topics.get(self.name)
            return len(found.partitions) if found else 0

        wait_until(lambda: count() == partitions)
        self.producer = Producer({**self.broker.settings, "retry.backoff.ms": 20})
        return self

    def create(self, partitions):
        done(self.broker.admin.create_topics([NewTopic(self.name, partitions)]))
        return self._wait_for(partitions)

    def grow(self, partitions):
        done(self.broker.admin.create_partitions([NewPartitions(self.name, partitions)]))
        return self._wait_for(partitions)

    def delete(self):
        done(self.broker.admin.delete_topics([self.name]))
        return self._wait_for(0)

    def delete_records(self, partition, before):
        done(self.broker.admin.delete_records([TopicPartition(self.name, partition, before)]))

    def transaction(self):
        producer = Producer({**self.broker.settings, "transactional.id": self.name})
        producer.init_transactions(60)
        producer.begin_transaction()
        return producer

    def send(self, *values, partition=0, producer=None, **options):
        """Each value is bytes, None, or something to write as JSON."""
        producer, failures = self.producer if producer is None else producer, []
        for value in values:
            producer.produce(
                self.name,
                value if value is None or isinstance(value, bytes) else json.dumps(value),
                partition=partition,
                on_delivery=lambda failure, _: failure and failures.append(failure),
                **options,
            )
        assert producer.flush(60) == 0 and not failures, failures

    def read(self, count):
        """The first committed values of the first partition."""
        consumer = Consumer({**self.broker.settings, "group.id": "test"})
        consumer.assign([TopicPartition(self.name, 0, 0)])
        values = [message.value() for message in consumer.consume(count, 60)]
        consumer.close()
        return values
