"""The month in other forms than JSON Lines in order of time: as CSV, and sorted by ad."""

import os
import statistics
import subprocess
from dataclasses import astuple, dataclass
from pathlib import Path

from report import Target, table
from trial import DailySums, Trial, load_peer
from workloads import warm


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float  # the server's
    compacted_cpu_seconds: float  # the same, with the merging that the load leaves for later


def load_once(trial: Trial, file: Path, sums: DailySums) -> Cost:
    warm(file)
    with trial.node() as node:
        seconds, cpu_seconds = node.load(file), node.cpu_seconds()
        node.call("POST", "/v1/admin/compact")
        cost = Cost(seconds, cpu_seconds, node.cpu_seconds())
        sums.check(node)
    return cost


def compare_loads(trial: Trial, files: dict[str, Path], rows: int) -> list[Cost]:
    """Loads the files in turn, since a machine's speed drifts. Prints and returns the medians."""
    peer = {name: load_peer(trial, file) for name, file in files.items()}
    costs: dict[str, list[Cost]] = {name: [] for name in files}
    for _ in range(trial.size.rounds):
        for name, file in files.items():
            costs[name].append(load_once(trial, file, peer[name][1]))
    medians, lines = [], []
    for name, rounds in costs.items():
        cost = Cost(*map(statistics.median, zip(*map(astuple, rounds), strict=True)))
        rates = [f"{rows / seconds / 1e6:.2f}" for seconds in (cost.seconds, peer[name][0])]
        cpu = [f"{seconds:.2f} s" for seconds in (cost.cpu_seconds, cost.compacted_cpu_seconds)]
        medians.append(cost)
        lines.append([name, *rates, *cpu])
    heading = ["Million rows a second", "ClickHouse's", "Server CPU", "Until compacted"]
    print(table([f"{rows:,} rows", *heading], lines))
    return medians


def as_csv(trial: Trial) -> list[Target]:
    (json_file, rows), (csv_file, _) = trial.month(), trial.month("csv")
    json, csv = compare_loads(trial, {"JSON Lines": json_file, "CSV": csv_file}, rows)
    return [Target("Rows a second as CSV against JSON Lines", json.seconds / csv.seconds, 1)]


def by_ad(trial: Trial) -> list[Target]:
    """As a database exports it: all of one ad's month, and then the next ad's."""
    file, rows = trial.month()
    export = trial.folder / "export.ndjson"
    ad_then_start = ["--field-separator=,", "--key=3,4"]
    subprocess.run(
        ["sort", *ad_then_start, "--output", export, file],
        env={**os.environ, "LC_ALL": "C"},
        check=True,
    )
    usual, exported = compare_loads(trial, {"By time": file, "By ad": export}, rows)
    ratio = exported.compacted_cpu_seconds / usual.compacted_cpu_seconds
    return [Target("CPU until compacted, by ad against by time", ratio, 2, is_ceiling=True)]
