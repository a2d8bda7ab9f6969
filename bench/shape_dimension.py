"""A day with text ids, shuffled times and a dimension of a million values, loaded from CSV."""

import statistics
import time
from pathlib import Path

from ours import Clickroll
from peers import SUMS, ClickHouse
from race import Race
from report import Target, short, table
from trial import DailySums, Trial
from workloads import DAY, START, Question, Subject, warm

ROWS_PER_VALUE, ADS = 3, 5000
KEY = "account, campaign, ad, start, country, ip"
TOP = Question("top_by_ip", "", "top", 0, DAY, "total", ("account_day", "day", "minute"), by="ip")

# Every address appears, and the odd multiplier gives each number below 2^32 an address of its own.
GENERATE = f"""
WITH cityHash64(number, 1) % {ADS} AS n,
    if(number < {{values}}, number, cityHash64(number, 2) % {{values}}) AS value
SELECT concat('acct-', hex(cityHash64(intDiv(n, 100)))) AS account,
    concat('camp-', hex(cityHash64(intDiv(n, 10)))) AS campaign,
    concat('ad-', hex(cityHash64(n))) AS ad,
    {START} + 60 * (cityHash64(number, 3) % 1440) AS start,
    ['US', 'US', 'US', 'IN', 'BR', 'DE', 'GB', 'JP'][1 + cityHash64(value) % 8] AS country,
    IPv4NumToString(toUInt32(value * 2654435761)) AS ip,
    1 + cityHash64(number, 4) % 5 AS valid, cityHash64(number, 5) % 25 = 0 AS invalid
FROM numbers({ROWS_PER_VALUE} * {{values}})"""


def create(clickhouse: ClickHouse, name: str, key: str) -> None:
    types = {"start": "UInt32", "ip": "String"}
    columns = [f"{part} {types.get(part, 'LowCardinality(String)')}" for part in key.split(", ")]
    columns += [f"{count} SimpleAggregateFunction(max, UInt32)" for count in ("valid", "invalid")]
    clickhouse.rows(
        f"CREATE OR REPLACE TABLE {name} ({', '.join(columns)}) "
        f"ENGINE = AggregatingMergeTree ORDER BY ({key})"
    )


def time_insert(clickhouse: ClickHouse, file: Path) -> float:
    create(clickhouse, "minute", KEY)
    warm(file)
    began = time.perf_counter()
    clickhouse.rows(f"INSERT INTO minute SELECT * FROM file('{file}', CSVWithNames)")
    return time.perf_counter() - began


def build_day_tables(clickhouse: ClickHouse) -> None:
    clickhouse.rows("OPTIMIZE TABLE minute FINAL")
    for name, key in (("day", KEY), ("account_day", "account, start, country, ip")):
        keys = key.replace("start", f"intDiv(start, {DAY}) * {DAY}")
        create(clickhouse, name, key)
        clickhouse.rows(f"INSERT INTO {name} SELECT {keys}, {SUMS} FROM minute GROUP BY {keys}")
        clickhouse.rows(f"OPTIMIZE TABLE {name} FINAL")


def dimension(trial: Trial) -> list[Target]:
    file, values = trial.folder / "rows.csv", trial.size.dimension_values
    race, rounds = Race([TOP], {"top": [Subject()]}), range(trial.size.rounds)
    with trial.clickhouse() as clickhouse:
        clickhouse.rows(
            f"{GENERATE.format(values=values)} INTO OUTFILE '{file}' FORMAT CSVWithNames"
        )
        theirs = statistics.median(time_insert(clickhouse, file) for _ in rounds)
        build_day_tables(clickhouse)
        sums = DailySums(clickhouse, ["account,campaign,ad", "country"], (START, START + DAY))
        loads = []
        for number in rounds:
            warm(file)
            with trial.node(dimensions=["country", "ip"]) as node:
                loads.append(node.load(file))
                sums.check(node)
                if number == rounds[-1]:
                    node.call("POST", "/v1/admin/compact")
                    race.time({"ClickHouse": clickhouse, "clickroll": Clickroll(node)})
    ours, top, rows = statistics.median(loads), race.times[TOP.name], ROWS_PER_VALUE * values
    lines = [
        ["Million rows a second", *(f"{rows / seconds / 1e6:.2f}" for seconds in (ours, theirs))],
        ["The top list by it, ms", short(top["clickroll"]), short(top["ClickHouse"])],
    ]
    print(table([f"{rows:,} rows, {values:,} values", "clickroll", "ClickHouse"], lines))
    return [
        Target("The load against ClickHouse", theirs / ours, 2),
        Target("The top list against ClickHouse", top["ClickHouse"] / top["clickroll"], 2),
    ]
