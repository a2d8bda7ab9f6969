"""A real Kafka to measure with."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic
from node import BUILD

SCRIPT, PARTITIONS = BUILD.parent / "tools" / "kafka", 4


@contextmanager
def broker(scratch: Path, port: int, topics: Sequence[str]) -> Iterator[tuple[str, Producer]]:
    """Gives its address, and a producer."""
    address = f"127.0.0.1:{port}"
    subprocess.run([SCRIPT, "start", scratch / "kafka", str(port)], check=True)
    try:
        admin = AdminClient({"bootstrap.servers": address, "log_level": 0})
        for made in admin.create_topics([NewTopic(name, PARTITIONS) for name in topics]).values():
            made.result()
        yield address, Producer({"bootstrap.servers": address, "log_level": 0})
    finally:
        subprocess.run([SCRIPT, "stop", scratch / "kafka"], check=True)


def send(producer: Producer, topic: str, message: bytes, partition: int) -> None:
    while True:
        try:
            producer.produce(topic, message, partition=partition % PARTITIONS)
            return
        except BufferError:
            producer.poll(0.01)
