"""Loads the same rows into clickroll, ClickHouse and DuckDB, checks that every answer is equal,
and prints the ratios."""

import argparse
import tempfile
import time
from pathlib import Path

import report
from floor import Floor
from node import BUILD, Node
from peers import ClickHouse, DuckDB
from race import Race
from report import progress
from workloads import QUESTIONS, SIZES, generate, warm

SCANS = ("top_scan", "full_scan")


def run_peers(folder: Path, workload: str, figures: report.Figures) -> Race:
    progress(f"{workload}: ClickHouse")
    questions = [q for q in QUESTIONS if q.workload == workload]
    tables = {table for question in questions for table in question.tables}
    clickhouse = ClickHouse(folder)
    facts = figures.facts[workload]
    warm(folder / "rows")
    facts["their seconds"] = clickhouse.load(folder / "rows")
    clickhouse.prepare(tables)
    facts["their bytes"] = clickhouse.smallest_bytes()
    race = Race(questions, clickhouse.subjects())
    race.time_peer("ClickHouse", clickhouse)
    progress(f"{workload}: DuckDB")
    duck = DuckDB(folder, clickhouse, tables)
    clickhouse.close()
    race.time_peer("DuckDB", duck)
    duck.close()
    figures.peers = f"ClickHouse {clickhouse.version}, DuckDB {duck.version}"
    return race


def copy_bytes_per_second() -> float:
    """How fast one core copies memory that is far larger than its caches."""
    source, target = bytearray(b"x" * (1 << 29)), bytearray(b"y" * (1 << 29))
    began = time.perf_counter()
    memoryview(target)[:] = source
    return len(source) / (time.perf_counter() - began)


def run_ours(program: Path, folder: Path, race: Race, facts: dict[str, float]) -> None:
    warm(folder / "rows")
    with Node(folder / "data", program=program) as node, Floor() as floor:
        facts["our seconds"] = node.load(folder / "rows")
        race.time_ours("just loaded", node)
        tiers = node.call("POST", "/v1/admin/compact")["tiers"]
        race.time_ours("clickroll", node, floor=floor)
        facts["minute bytes"] = tiers["minute"]["bytes"]
        facts["our bytes"], facts["memory"] = node.disk_bytes(), node.peak_anonymous_bytes
    with Node(folder / "data", isa="scalar", program=program) as node:
        facts["restart"] = node.start_seconds
        race.time_ours("scalar", node, only=SCANS)
    with Node(folder / "data", one_core=True, program=program) as node:
        race.time_ours("one core", node, only=SCANS)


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
            race = run_peers(folder, workload, figures)
            progress(f"{workload}: clickroll")
            run_ours(arguments.program.resolve(), folder, race, figures.facts[workload])
            figures.times.update(race.times)
    figures.copy_rate = copy_bytes_per_second()
    print(report.tables(figures))
    if arguments.chart:
        arguments.chart.write_text(report.chart(figures))


if __name__ == "__main__":
    main()
