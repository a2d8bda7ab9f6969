"""Loads a day of a billion clicks straight from the generator, and watches rate and memory."""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from node import Node
from workloads import DAY, HOUR, START

LOOK_SECONDS = 0.05


def watch_hours(node: Node, ads: int) -> tuple[dict[str, int], dict[int, float]]:
    """Returns the true totals, and when the rows reached each hour."""
    reached: dict[int, float] = {}
    with ThreadPoolExecutor(1) as pool:
        load = pool.submit(node.load_generated, ads, DAY // 60)
        while not load.done():
            if as_of := node.call("GET", "/v1/status")["asOf"]:
                hour = (
                    int(datetime.fromisoformat(as_of.replace("Z", "+00:00")).timestamp()) - START
                ) // HOUR
                reached.setdefault(hour, time.perf_counter())
            time.sleep(LOOK_SECONDS)
    reached[24] = time.perf_counter()
    # A small day can pass an hour between two looks.
    times = {hour: min(t for seen, t in reached.items() if seen >= hour) for hour in range(25)}
    return load.result(), times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ads", type=int, default=2_000_000)
    with tempfile.TemporaryDirectory(prefix="clickroll-bench-") as scratch:
        with Node(Path(scratch)) as node:
            truth, reached = watch_hours(node, parser.parse_args().ads)
        print(f"rows     {truth['rows']:,} in {reached[24] - reached[0]:.0f} s")
        print(f"memory   {node.peak_anonymous_bytes / 2**20:.0f} MiB anonymous, at the peak")
        with Node(Path(scratch)) as node:
            print(f"restart  {node.start_seconds:.2f} s after kill -9", flush=True)
            reply = node.call("GET", f"/v1/clicks?from={START}&to={START + DAY}&granularity=hour")
            if reply["totals"] != {"valid": truth["valid"], "invalid": truth["invalid"]}:
                raise SystemExit(f"wrong totals: {reply['totals']}, not {truth}")
            second, last = (
                reply["series"][h]["valid"] / max(reached[h + 1] - reached[h], LOOK_SECONDS)
                for h in (1, 23)
            )
            print(
                f"rate     clicks a second in the last hour: {last / second:.2f} times the second's"
            )
            tiers = node.call("POST", "/v1/admin/compact")["tiers"]
            print(
                "disk    ",
                ", ".join(f"{name} {tier['bytes'] / 1e6:,.0f} MB" for name, tier in tiers.items()),
            )
        print(f"memory   {node.peak_anonymous_bytes / 2**20:.0f} MiB at the peak while compacting")


if __name__ == "__main__":
    main()
