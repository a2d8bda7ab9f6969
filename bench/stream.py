"""On the wide workload, times one ad's hour by minute, open loop, while rows keep arriving."""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from node import BUILD, Node
from ours import path_of
from workloads import QUESTIONS, SIZES, START, Subject


def measure(node: Node, paths: list[str], rows_per_second: int, seconds: int) -> None:
    flags = ["--server", node.url, "--seconds", str(seconds)]
    if rows_per_second:
        flags += ["--rows-per-second", str(rows_per_second), "--ads", "2000000"]
    command = [str(BUILD / "clickroll"), "bench", *flags, *paths]
    before = node.call("GET", "/v1/status")["tiers"]["minute"]["rows"]
    lines = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    for name, line in zip(("queries", "rows"), lines, strict=False):
        times = ", ".join(
            f"{key[:-3]} {line[key] / 1000:.2f}" for key in line if key.endswith("_us")
        )
        print(f"{seconds:4} s, {line['per_second']:7,} {name:7} a second: {times} ms", flush=True)
    stored = node.call("GET", "/v1/status")["tiers"]["minute"]["rows"] - before
    if rows_per_second:
        print(f"        the minute tier grew by {stored:,} rows", flush=True)


def measure_beside(
    node: Node, paths: list[str], name: str, work: Callable[[], object], seconds: int
) -> None:
    print(f"beside {name}:", flush=True)
    with ThreadPoolExecutor(1) as pool:
        measuring = pool.submit(measure, node, paths, 0, seconds)
        while not measuring.done():
            work()
        measuring.result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="full")
    parser.add_argument("--hold-seconds", type=int, default=600, help="at 290,000 rows a second")
    arguments = parser.parse_args()
    brief = min(20, arguments.hold_seconds)
    question = next(q for q in QUESTIONS if q.name == "ad_hour_by_minute")
    with (
        tempfile.TemporaryDirectory(prefix="clickroll-bench-") as scratch,
        Node(Path(scratch)) as node,
    ):
        size = SIZES[arguments.size]["wide"]
        node.load_generated(size[0], 2)
        ads = node.call("GET", f"/v1/top?from={START}&n=10000")["top"][49::50]
        paths = [path_of(question, Subject(ad=ad["ad"])) for ad in ads]
        measure_beside(node, paths, "a bulk load", lambda: node.load_generated(*size), brief)
        node.call("POST", "/v1/admin/compact")
        paths += [f"/v1/ads/bench-{i}/counts?last=1h" for i in range(len(paths))]  # the new rows
        time.sleep(1)
        # 70 s is long enough to take in a flush.
        measure(node, paths, 29_000, min(70, arguments.hold_seconds))
        measure(node, paths, 290_000, arguments.hold_seconds)
        scan = f"/v1/top?from={START}&to={START + 4980}&device=mobile&by=campaign"
        measure_beside(node, paths, "full scans", lambda: node.call("GET", scan), brief)
        print(f"peak anonymous memory: {node.peak_anonymous_bytes / 2**20:.0f} MiB")


if __name__ == "__main__":
    main()
