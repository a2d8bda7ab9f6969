"""A real Apache Kafka, and a topic on it."""

import itertools
import json
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from confluent_kafka import Consumer, ConsumerGroupTopicPartitions, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic
from server import wait_until

SCRIPT = Path(__file__).parents[2] / "tools" / "kafka"
PASSWORD = "correct-horse-battery"


unused_ports = iter(range(19092, 30000, 4))


def free_ports(count):
    """The first of up to four in a row, below those that the system hands out."""
    for first in unused_ports:
        with suppress(OSError):
            for port in range(first, first + count):
                socket.create_server(("127.0.0.1", port)).close()
            return first


def make_certificate(certificate, key):
    """A self-signed one, for 127.0.0.1."""
    command = "openssl req -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=kafka"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(command.split() + options, check=True, capture_output=True)


def done(futures):
    return [future.result(60) for future in futures.values()]


class Broker:
    """Its plain listener lets anyone do anything. The other two log in the user `app`, who may do
    whatever no ACL denies."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_ports(4)
        self.address, self.controller, self.sasl_address, self.tls_address = (
            f"127.0.0.1:{self.port + i}" for i in range(4)
        )
        self.certificate = folder / "certificate.pem"
        self.settings = {"bootstrap.servers": self.address, "log_level": 0}

    def _keystore(self):
        key, keystore = self.folder / "key.pem", self.folder / "keystore.pem"
        if not keystore.exists():
            self.folder.mkdir(exist_ok=True)
            make_certificate(self.certificate, key)
            keystore.write_text(key.read_text() + self.certificate.read_text())
        return keystore

    def start(self):
        login = "org.apache.kafka.common.security.plain.PlainLoginModule required"
        settings = [
            f"listeners=PLAINTEXT://{self.address},CONTROLLER://{self.controller},"
            f"SASL_PLAINTEXT://{self.sasl_address},SASL_SSL://{self.tls_address}",
            "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,"
            "SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL",
            "sasl.enabled.mechanisms=PLAIN",
            *(
                f'listener.name.{name}.plain.sasl.jaas.config={login} user_app="{PASSWORD}";'
                for name in ("sasl_plaintext", "sasl_ssl")
            ),
            "ssl.keystore.type=PEM",
            f"ssl.keystore.location={self._keystore()}",
            "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users=User:ANONYMOUS",
            "allow.everyone.if.no.acl.found=true",
            "auto.create.topics.enable=false",
            "log.retention.ms=-1",  # or records that a test dates in the past are soon deleted
        ]
        subprocess.run([SCRIPT, "start", self.folder, str(self.port), *settings], check=True)
        self.admin = AdminClient(self.settings)
        self.admin.list_topics(timeout=60)
        return self

    def stop(self):
        subprocess.run([SCRIPT, "stop", self.folder], check=True)

    def committed(self, group):
        """A consumer group's offsets, by partition."""
        request = [ConsumerGroupTopicPartitions(group)]
        found = done(self.admin.list_consumer_group_offsets(request))[0]
        return {p.partition: p.offset for p in found.topic_partitions}


class SecondBroker:
    """Node 2 of a Broker's cluster. Its partitions have no leader while it is down."""

    def __init__(self, folder, first):
        self.folder, self.first, self.port = folder, first, free_ports(1)
        first.committed("any")  # creates the groups' topic now, so that node 2 gets none of it
        cluster = first.admin.list_topics(timeout=60).cluster_id
        (folder / "topics").mkdir(parents=True)
        (folder / "topics" / "meta.properties").write_text(
            f"version=1\nnode.id=2\ncluster.id={cluster}\n"
        )

    def _wait_until_listed(self, is_listed):
        wait_until(lambda: (2 in self.first.admin.list_topics(timeout=60).brokers) == is_listed)
        return self

    def start(self):
        settings = [
            "process.roles=broker",
            "node.id=2",
            f"listeners=PLAINTEXT://127.0.0.1:{self.port}",
            f"controller.quorum.voters=1@{self.first.controller}",
            "broker.heartbeat.interval.ms=200",
        ]
        subprocess.run([SCRIPT, "start", self.folder, str(self.port), *settings], check=True)
        return self._wait_until_listed(True)

    def stop(self):
        subprocess.run([SCRIPT, "stop", self.folder], check=True)
        return self._wait_until_listed(False)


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

    def create_on(self, *nodes):
        """One partition on each of these brokers."""
        topic = NewTopic(self.name, len(nodes), replica_assignment=[[node] for node in nodes])
        done(self.broker.admin.create_topics([topic]))
        return self._wait_for(len(nodes))

    def grow(self, partitions):
        done(self.broker.admin.create_partitions([NewPartitions(self.name, partitions)]))
        return self._wait_for(partitions)

    def delete(self):
        done(self.broker.admin.delete_topics([self.name]))
        return self._wait_for(0)

    def delete_records(self, partition, before):
        done(self.broker.admin.delete_records([TopicPartition(self.name, partition, before)]))

    def transaction(self, settings=None):
        settings = {**self.broker.settings, "transactional.id": self.name, **(settings or {})}
        producer = Producer(settings)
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
