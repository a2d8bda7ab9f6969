"""Loads a generated workload, and prints the ingest rate, the size, and a scan on each ISA."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from node import BUILD, Node

EVERYTHING = "from=2026-09-01&to=2027-09-01"
# The filter passes nearly every row, but makes the scan look at each.
FULL_SCAN = f"/v1/top?{EVERYTHING}&device!=ctv"


def check_totals(node: Node, truth: dict[str, int]) -> None:
    totals = node.call("GET", f"/v1/clicks?{EVERYTHING}&granularity=total")["totals"]
    if totals != {"valid": truth["valid"], "invalid": truth["invalid"]}:
        raise SystemExit(f"wrong totals: {totals}, not {truth}")


def time_scan(node: Node) -> float:
    def once() -> float:
        began = time.perf_counter()
        node.call("GET", FULL_SCAN)
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(15))


def watch_files(node: Node) -> None:
    for second in range(0, 21, 4):
        tiers = node.call("GET", "/v1/status")["tiers"]
        counts = ", ".join(f"{tiers[t]['segments']} {t}" for t in ("minute", "hour", "day"))
        print(f"files    {second} s after the load: {counts}")
        time.sleep(4)


def measure(folder: Path, ads: int, minutes: int) -> None:
    with open(folder / "rows", "wb") as rows:
        command = [str(BUILD / "gen"), str(ads), str(minutes), "1", "ndjson"]
        truth = json.loads(subprocess.run(command, stdout=rows, stderr=subprocess.PIPE).stderr)
    with Node(folder / "data") as node:
        seconds = node.load(folder / "rows")
        check_totals(node, truth)
        watch_files(node)
    print(f"ingest   {truth['rows']:,} rows, {truth['rows'] / seconds:,.0f} a second")
    print(f"memory   {node.peak_anonymous_bytes / 2**20:.0f} MiB anonymous, at the peak")
    with Node(folder / "data") as node:
        check_totals(node, truth)
        print(f"restart  {node.start_seconds:.2f} s after kill -9, with the same totals")
        mapped = Path(f"/proc/{node.process.pid}/maps").read_text().count(".seg")
        print(f"reads    {mapped} files for the whole range")
        node.call("POST", "/v1/admin/compact")
        print(f"size     {node.disk_bytes() / truth['keys']:.2f} bytes a key")
    scans: dict[str, float] = {}
    for isa in ("scalar", "avx2", "avx512"):
        with Node(folder / "data", isa) as node:
            if node.call("GET", "/v1/status")["isa"] != isa:
                continue
            scans[isa] = time_scan(node)
        print(f"scan     {isa}: {1000 * scans[isa]:.1f} ms, {scans['scalar'] / scans[isa]:.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ads", type=int, default=3000)
    parser.add_argument("--minutes", type=int, default=43200)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="clickroll-bench-") as scratch:
        measure(Path(scratch), arguments.ads, arguments.minutes)
