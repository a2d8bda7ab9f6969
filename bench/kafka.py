"""Times the way from a real broker, one row a message: a backlog, and then a steady stream."""

import argparse
import json
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from broker import broker, send
from confluent_kafka import Producer
from node import Node, gen_command
from probes import watch_probes
from workloads import DAY, START

TOPIC = "totals"
RATE, PROBES_A_SECOND = 29_000, 50


def fill(producer: Producer, ads: int, minutes: int) -> dict[str, int]:
    """Returns the true totals."""
    pipe = subprocess.PIPE
    with subprocess.Popen(gen_command(ads, minutes), stdout=pipe, stderr=pipe) as gen:
        assert gen.stdout
        for number, line in enumerate(gen.stdout):
            send(producer, TOPIC, line, number)
        producer.flush()
        return dict(json.loads(gen.communicate()[1]))


def time_backlog(node: Node, truth: dict[str, int]) -> None:
    began = time.perf_counter() - node.start_seconds
    while node.call("GET", "/v1/status")["kafka"]["messages"] < truth["rows"]:
        time.sleep(0.05)
    seconds = time.perf_counter() - began
    totals = node.call("GET", f"/v1/clicks?from={START}&to={START + DAY}")["totals"]
    if totals != {"valid": truth["valid"], "invalid": truth["invalid"]}:
        raise SystemExit(f"wrong totals: {totals}, not {truth}")
    print(f"backlog  {truth['rows']:,} rows at {truth['rows'] / seconds:,.0f} a second", flush=True)


def stream(producer: Producer, seconds: int, due: list[float]) -> None:
    """Every tick sends its share of rows, and a probe for an ad of its own."""
    began, share = time.perf_counter(), RATE // PROBES_A_SECOND
    for tick in range(seconds * PROBES_A_SECOND):
        due.append(began + tick / PROBES_A_SECOND)
        time.sleep(max(0, due[-1] - time.perf_counter()))
        row = b'{"ad":"%%s-%%d","start":%d,"country":"US","valid":1}' % (time.time() // 60 * 60)
        for number in range(tick * share, (tick + 1) * share - 1):
            send(producer, TOPIC, row % (b"ad", number % 2_000_000), number)
        send(producer, TOPIC, row % (b"probe", tick), tick)
        producer.poll(0)
    producer.flush()


def time_stream(node: Node, producer: Producer, seconds: int) -> None:
    due: list[float] = []
    with ThreadPoolExecutor(1) as pool:
        latencies = watch_probes(node, pool.submit(stream, producer, seconds, due), due, 0.01)
    print(f"stream   {RATE:,} rows a second: {latencies} to visible")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10, help="of the wide workload, as backlog")
    parser.add_argument("--seconds", type=int, default=65, help="of the steady stream")
    parser.add_argument("--port", type=int, default=29092, help="for the broker, and the next one")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="clickroll-bench-") as scratch,
        broker(Path(scratch), arguments.port, [TOPIC]) as (address, producer),
    ):
        truth = fill(producer, 2_000_000, arguments.minutes)
        flags = ["--kafka-brokers", address, "--kafka-topic", TOPIC]
        with Node(Path(scratch) / "data", flags=flags) as node:
            time_backlog(node, truth)
            time_stream(node, producer, arguments.seconds)
        print(f"memory   {node.peak_anonymous_bytes / 2**20:.0f} MiB anonymous, at the peak")


if __name__ == "__main__":
    main()
