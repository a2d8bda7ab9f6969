"""Commits a year of hourly final runs, and times the commits, a restart and a year by day."""

import json
import resource
import statistics
import tempfile
import time
from pathlib import Path

from node import Node

HOURS, ADS, NEW_YEAR = 8760, 50, 1735689600


def commit_hour(node: Node, hour: int) -> float:
    """Returns the seconds that the commit took."""
    start, path = NEW_YEAR + 3600 * hour, f"/v1/runs/h{hour}"
    rows = "".join(f"{ad},{ad % 5},{start + 60 * ad},{1 + hour % 7}\n" for ad in range(ADS))
    node.call("PUT", path, json.dumps({"from": start, "to": start + 3600}).encode())
    node.call("POST", f"{path}/totals", f"ad,account,start,valid\n{rows}".encode())
    began = time.perf_counter()
    node.call("POST", f"{path}/commit")
    return time.perf_counter() - began


def time_year(node: Node) -> float:
    began = time.perf_counter()
    series = node.call("GET", "/v1/clicks?from=2025-01-01&to=2025-12-31&source=final")["series"]
    seconds = time.perf_counter() - began
    want = [sum(ADS * (1 + h % 7) for h in range(24 * day, 24 * day + 24)) for day in range(365)]
    if [day["valid"] for day in series] != want:
        raise SystemExit("the year by day is wrong")
    return seconds


def main(data: Path) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    with Node(data) as node:
        commits = [1000 * commit_hour(node, hour) for hour in range(HOURS)]
    early, late = statistics.median(commits[75:125]), statistics.median(commits[-50:])
    print(
        f"commit   {early:.2f} ms around the 100th, {late:.2f} ms for the last: {late / early:.2f}x"
    )
    with Node(data) as node:
        print(f"restart  {node.start_seconds:.2f} s after kill -9, with 1,024 descriptors")
        cold, warm = time_year(node), time_year(node)
        print(f"a year   exact by day, in {1000 * cold:.0f} ms and then {1000 * warm:.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="clickroll-bench-") as scratch:
        main(Path(scratch))
