"""The month's queries when every hour is a final run, against the same rows in the stream alone."""

import json

from node import Node
from ours import Clickroll
from peers import ClickHouse
from race import Race
from report import Target, short, table
from trial import Trial
from workloads import HOUR, QUESTIONS, START

ENGINES = ("under runs", "stream", "ClickHouse")


def commit_hour(node: Node, clickhouse: ClickHouse, start: int) -> None:
    path, end = f"/v1/runs/h{start}", start + HOUR
    query = f"SELECT * FROM minute_by_time WHERE start >= {start} AND start < {end}"
    node.call("PUT", path, json.dumps({"from": start, "to": end}).encode())
    node.call("POST", f"{path}/totals", clickhouse.session.query(query, "CSVWithNames").bytes())
    node.call("POST", f"{path}/commit")


def under_runs(trial: Trial) -> list[Target]:
    file, _ = trial.month()
    questions = [q for q in QUESTIONS if q.workload == "month"]
    end = START + trial.size.final_hours * HOUR
    with trial.clickhouse() as clickhouse, trial.node() as stream, trial.node() as final:
        clickhouse.load(file)
        clickhouse.prepare({"minute_by_time", *(name for q in questions for name in q.tables)})
        race = Race(questions, clickhouse.subjects(), trial.size.repeats)
        stream.load(file)
        final.load(file)
        for start in range(START, end, HOUR):
            commit_hour(final, clickhouse, start)
        final.call("GET", f"/v1/top?from={START}&to={end}&source=final")  # fails if there is a gap
        for node in (stream, final):
            node.call("POST", "/v1/admin/compact")
        race.time(
            {"ClickHouse": clickhouse, "stream": Clickroll(stream), "under runs": Clickroll(final)}
        )
    ratios = {name: t["under runs"] / t["stream"] for name, t in race.times.items()}
    lines = [
        [name, *(short(t[engine]) for engine in ENGINES), f"{short(ratios[name])}×"]
        for name, t in race.times.items()
    ]
    print(table(["Warm median, ms", *ENGINES, "Against the stream"], lines))
    worst = max(ratios.values())
    return [Target("Under hourly runs against the stream, at worst", worst, 2, is_ceiling=True)]
