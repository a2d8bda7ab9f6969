"""Times raw clicks through Kafka, the Flink job, Kafka again and a node, all on this machine."""

import argparse
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from broker import broker, send
from confluent_kafka import Producer
from node import BUILD, Node
from probes import watch_probes

FLINK = BUILD.parent / "tools" / "flink" / "run"
TOPICS = ("clicks", "clicks-late", "clicks-unreadable", "totals")
PROBES_A_SECOND = 5
CLICK = b'{"id":"c-%x","ad":%s,"account":%d,"time":%d,"country":"%s","device":"mobile"}'


def made_up_clicks(ads: int) -> Iterator[bytes]:
    """Each is dated when it is made. One in twenty is on the same ad."""
    rng = random.Random(1)
    while True:
        ad = 0 if rng.random() < 0.05 else int(ads * rng.random() ** 3)
        country = rng.choice((b"US", b"US", b"IN", b"DE"))
        yield CLICK % (rng.getrandbits(64), b"%d" % ad, ad // 100, time.time(), country)


def wait_for(node: Node, since: int, count: int) -> float:
    while (valid := node.call("GET", f"/v1/clicks?from={since}")["totals"]["valid"]) < count:
        time.sleep(0.2)
    if valid > count:
        raise SystemExit(f"{valid} clicks were counted, not {count}")
    return time.perf_counter()


def fill(producer: Producer, clicks: Iterator[bytes], count: int) -> None:
    for number in range(count):
        send(producer, "clicks", next(clicks), number)
    producer.flush()


def stream(
    producer: Producer, clicks: Iterator[bytes], rate: int, seconds: int, due: list[float]
) -> None:
    began = time.perf_counter()
    for tick in range(seconds * PROBES_A_SECOND):
        due.append(began + tick / PROBES_A_SECOND)
        time.sleep(max(0, due[-1] - time.perf_counter()))
        send(producer, "clicks", b'{"ad":"probe-%d","time":%d}' % (tick, time.time()), tick)
        fill(producer, clicks, rate // PROBES_A_SECOND - 1)


def measure(node: Node, producer: Producer, arguments: argparse.Namespace) -> None:
    clicks, since = made_up_clicks(arguments.ads), int(time.time())
    fill(producer, clicks, warm_up := arguments.backlog // 10)
    began = wait_for(node, since, warm_up)
    fill(producer, clicks, arguments.backlog)
    rate = arguments.backlog / (wait_for(node, since, warm_up + arguments.backlog) - began)
    print(f"backlog  {arguments.backlog:,} clicks at {rate:,.0f} a second", flush=True)

    due: list[float] = []
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(stream, producer, clicks, arguments.rate, arguments.seconds, due)
        latencies = watch_probes(node, sending, due, pause_seconds=0.1)
    print(f"stream   {arguments.rate:,} clicks a second: {latencies} to visible")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backlog", type=int, default=2_000_000, help="clicks, sent at once")
    parser.add_argument("--ads", type=int, default=20_000)
    parser.add_argument("--rate", type=int, default=5_000, help="of the steady stream")
    parser.add_argument("--seconds", type=int, default=70)
    parser.add_argument("--port", type=int, default=29092, help="for the broker, and the next one")
    arguments = parser.parse_args()
    subprocess.run([FLINK, "build"], check=True, stdout=subprocess.DEVNULL)
    with (
        tempfile.TemporaryDirectory(prefix="clickroll-bench-") as scratch,
        broker(Path(scratch), arguments.port, TOPICS) as (address, producer),
        Node(
            Path(scratch) / "data", flags=["--kafka-brokers", address, "--kafka-topic", "totals"]
        ) as node,
    ):
        flags = ["--brokers", address, "--totals-topic", "totals"]
        job = subprocess.Popen([str(FLINK), "stream", f"{scratch}/job", *flags])
        try:
            measure(node, producer, arguments)
        finally:
            job.kill()
            job.wait()


if __name__ == "__main__":
    main()
