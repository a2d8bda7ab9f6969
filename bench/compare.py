"""Loads the same rows into clickroll, ClickHouse and DuckDB, checks that every answer is equal,
and prints the ratios."""

import argparse
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Protocol

import report
from node import Node
from ours import Clickroll
from peers import ClickHouse, DuckDB
from workloads import QUESTIONS, SIZES, START, Question, Row, Subject, generate

SCAN_FROM, SCAN_TO = START + 7 * 60, START + 83 * 60


class Engine(Protocol):
    def ask(self, question: Question, subject: Subject, table: str) -> tuple[float, list[Row]]: ...


class Race:
    """One workload. Every engine gets the same subjects, and must give the first one's answers."""

    def __init__(
        self, workload: str, subjects: dict[str, list[Subject]], figures: report.Figures
    ) -> None:
        self.questions = [q for q in QUESTIONS if q.workload == workload]
        rng = random.Random(1)
        self.subjects = {
            about: rng.choices(s, k=8 if len(s) == 1 else 41) for about, s in subjects.items()
        }
        self.answers: dict[tuple[str, Subject], list[Row]] = {}
        self.scan_answer: list[Row] = []
        self.figures = figures

    def median_ms(
        self, name: str, engine: Engine, question: Question, table: str, repeats: int
    ) -> float:
        times = []
        for subject in self.subjects[question.about][:repeats]:
            seconds, rows = engine.ask(question, subject, table)
            if rows != self.answers.setdefault((question.name, subject), rows) or not (
                rows or subject.campaign
            ):
                raise SystemExit(
                    f"{name} gives another answer, or none, to {question.name} for {subject}"
                )
            times.append(1000 * seconds)
        return statistics.median(times[1:])  # the first only warms it

    def time_peer(self, name: str, engine: Engine, final: bool = False) -> None:
        for question in self.questions:
            tables = [f"{question.tables[0]} FINAL"] if final else question.tables
            best = min(
                self.median_ms(name, engine, question, table, 4 if final else 41)
                for table in tables
            )
            self.figures.times[question.name][name] = best

    def time_ours(self, name: str, node: Node, only: str = "") -> None:
        engine = Clickroll(node)
        for question in self.questions:
            if only in ("", question.name):
                self.figures.times[question.name][name] = self.median_ms(
                    name, engine, question, "", 41
                )


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def warm(file: Path) -> None:
    """So that a timed load waits neither for its input nor for others' output."""
    os.sync()
    with open(file, "rb", buffering=0) as rows:
        while rows.read(1 << 22):
            pass


def run_peers(folder: Path, workload: str, figures: report.Figures) -> Race:
    progress(f"{workload}: ClickHouse")
    clickhouse = ClickHouse(folder)
    facts = figures.facts[workload]
    warm(folder / "rows")
    facts["their seconds"] = clickhouse.load(folder / "rows")
    clickhouse.prepare()
    facts["their bytes"] = clickhouse.smallest_bytes()
    race = Race(workload, clickhouse.subjects(), figures)
    race.scan_answer = clickhouse.rows(
        "SELECT campaign, sum(valid) AS v, sum(invalid) FROM minute "
        f"WHERE start >= {SCAN_FROM} AND start < {SCAN_TO} AND device = 'mobile' "
        "GROUP BY campaign HAVING v > 0 ORDER BY v DESC, campaign LIMIT 100"
    )
    race.time_peer("ClickHouse", clickhouse)
    race.time_peer("with FINAL", clickhouse, final=True)
    progress(f"{workload}: DuckDB")
    duck = DuckDB(folder, clickhouse)
    clickhouse.close()
    race.time_peer("DuckDB", duck)
    duck.close()
    figures.peers = f"ClickHouse {clickhouse.version}, DuckDB {duck.version}"
    return race


def time_full_scan(node: Node, answer: list[Row]) -> float:
    """Seconds for top_scan by campaign, which no shortlist or rollup can answer: it must filter and
    sum every row. Only the wide workload has enough rows there for it to mean much."""

    def once() -> float:
        began = time.perf_counter()
        path = f"/v1/top?from={SCAN_FROM}&to={SCAN_TO}&device=mobile&by=campaign"
        top = node.call("GET", path)["top"]
        seconds = time.perf_counter() - began
        if [tuple(line.values()) for line in top] != answer:
            raise SystemExit("clickroll gives another answer to the full scan")
        return seconds

    return statistics.median(once() for _ in range(11))


def copy_bytes_per_second() -> float:
    """How fast one core copies memory that is far larger than its caches."""
    source, target = bytearray(b"x" * (1 << 29)), bytearray(b"y" * (1 << 29))
    began = time.perf_counter()
    memoryview(target)[:] = source
    return len(source) / (time.perf_counter() - began)


def run_ours(folder: Path, race: Race, facts: dict[str, float]) -> None:
    warm(folder / "rows")
    with Node(folder / "data") as node:
        facts["our seconds"] = node.load(folder / "rows")
        race.time_ours("just loaded", node)
        node.call("POST", "/v1/admin/compact")
        race.time_ours("clickroll", node)
        facts["scan"] = time_full_scan(node, race.scan_answer)
        facts["minute bytes"] = node.call("GET", "/v1/status")["tiers"]["minute"]["bytes"]
        facts["our bytes"], facts["memory"] = node.disk_bytes(), node.peak_anonymous_bytes
    with Node(folder / "data", isa="scalar") as node:
        facts["restart"] = node.start_seconds
        race.time_ours("scalar", node, only="top_scan")
        facts["scan scalar"] = time_full_scan(node, race.scan_answer)
    with Node(folder / "data", one_core=True) as node:
        race.time_ours("one core", node, only="top_scan")
        facts["scan one core"] = time_full_scan(node, race.scan_answer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="tenth")
    parser.add_argument("--chart", type=Path, help="write an SVG of the ratios here")
    arguments = parser.parse_args()
    figures = report.Figures()
    for workload, size in SIZES[arguments.size].items():
        with tempfile.TemporaryDirectory(prefix="clickroll-bench-") as scratch:
            folder = Path(scratch)
            figures.facts[workload].update(generate(folder / "rows", *size))
            race = run_peers(folder, workload, figures)
            progress(f"{workload}: clickroll")
            run_ours(folder, race, figures.facts[workload])
    figures.copy_rate = copy_bytes_per_second()
    print(report.tables(figures))
    if arguments.chart:
        arguments.chart.write_text(report.chart(figures))


if __name__ == "__main__":
    main()
