"""Loads the same rows into clickroll, ClickHouse and DuckDB, checks that every answer is equal,
and prints the ratios."""

import argparse
import os
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path

import report
from floor import Floor
from node import BUILD, Node
from ours import Clickroll
from peers import ClickHouse, DuckDB
from race import Race
from report import progress
from workloads import QUESTIONS, SIZES, generate, warm

SCANS = ("top_scan", "full_scan")


def copy_bytes_per_second() -> float:
    """How fast one core copies memory that is far larger than its caches."""
    source, target = bytearray(b"x" * (1 << 29)), bytearray(b"y" * (1 << 29))
    began = time.perf_counter()
    memoryview(target)[:] = source
    return len(source) / (time.perf_counter() - began)


def race_peers(
    race: Race, node: Node, clickhouse: ClickHouse, workload: str, figures: report.Figures
) -> None:
    progress(f"{workload}: the peers' tables")
    tables = {table for question in race.questions for table in question.tables}
    clickhouse.prepare(tables)
    figures.facts[workload]["their bytes"] = clickhouse.smallest_bytes()
    with closing(DuckDB(clickhouse.folder, clickhouse, tables)) as duck, Floor() as floor:
        figures.peers = f"ClickHouse {clickhouse.version}, DuckDB {duck.version}"
        os.sync()
        progress(f"{workload}: queries")
        for question in race.questions:
            ours = Clickroll(node)
            race.time_question(
                question, {"clickroll": ours, "ClickHouse": clickhouse, "DuckDB": duck}
            )
            race.times[question.name]["floor"] = floor.median_ms(ours.exchanges)


def race_scans(race: Race, program: Path, data: Path, facts: dict[str, float]) -> None:
    """Against copies of the store: on the scalar kernels, and on one core."""
    copies = [shutil.copytree(data, data.with_name(name)) for name in ("scalar", "one core")]
    with (
        Node(data, program=program) as node,
        Node(copies[0], isa="scalar", program=program) as scalar,
        Node(copies[1], one_core=True, program=program) as one_core,
    ):
        facts["restart"] = node.start_seconds
        nodes = {"best": node, "scalar": scalar, "one core": one_core}
        for question in (q for q in race.questions if q.name in SCANS):
            race.time_question(question, {name: Clickroll(n) for name, n in nodes.items()})


def run_workload(program: Path, folder: Path, workload: str, figures: report.Figures) -> None:
    facts, rows, data = figures.facts[workload], folder / "rows", folder / "data"
    progress(f"{workload}: loading")
    with closing(ClickHouse(folder)) as clickhouse, Node(data, program=program) as node:
        warm(rows)
        facts["their seconds"] = clickhouse.load(rows)
        clickhouse.settle()
        race = Race([q for q in QUESTIONS if q.workload == workload], clickhouse.subjects())
        warm(rows)
        facts["our seconds"] = node.load(rows)
        race.time({"just loaded": Clickroll(node)}, rounds=1)
        tiers = node.call("POST", "/v1/admin/compact")["tiers"]
        race.time({"compacted": Clickroll(node)})
        facts["minute bytes"] = tiers["minute"]["bytes"]
        facts["our bytes"], facts["memory"] = node.disk_bytes(), node.peak_anonymous_bytes
        race_peers(race, node, clickhouse, workload, figures)
    race_scans(race, program, data, facts)
    figures.times.update(race.times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="tenth", help="the targets are for full")
    parser.add_argument("--chart", type=Path, help="write an SVG of the ratios here")
    parser.add_argument("--program", type=Path, default=BUILD / "clickroll", help="another build")
    arguments = parser.parse_args()
    figures = report.Figures()
    for workload, size in SIZES[arguments.size].items():
        with tempfile.TemporaryDirectory(prefix="clickroll-bench-") as scratch:
            folder = Path(scratch)
            figures.facts[workload].update(generate(folder / "rows", *size))
            run_workload(arguments.program.resolve(), folder, workload, figures)
    figures.copy_rate = copy_bytes_per_second()
    print(report.tables(figures))
    if arguments.chart:
        arguments.chart.write_text(report.chart(figures))


if __name__ == "__main__":
    main()
