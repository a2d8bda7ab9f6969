"""ClickHouse and DuckDB, in process and at their best: keys settled, parts merged, hour and day
tables built beforehand, copies sorted by time or summed by account, and the owner supplied with
each ad."""

import csv
import time
from pathlib import Path
from typing import Any

import chdb.session
import duckdb
from workloads import START, Question, Row, Subject

KEY = "account, campaign, ad, start, country, device"
BY_TIME = "start, ad, account, campaign, country, device"
BY_ACCOUNT = "account, start, country, device"
SUMS = "sum(valid) AS v, sum(invalid) AS i"
GRAINS = ("minute", "hour", "day")
Columns = dict[str, Any]  # NumPy arrays, by name


def order_of(table: str) -> str:
    """A table is named for its grain: `hour`, or its copies `hour_by_time` and `account_hour`."""
    if table.startswith("account_"):
        return BY_ACCOUNT
    return BY_TIME if table.endswith("_by_time") else KEY


def sql(question: Question, subject: Subject, table: str, local_day: str) -> str:
    """`local_day` gives the epoch time at which the day of `start` begins, in the zone {tz}."""
    terms = [f"start >= {START + question.begin}", f"start < {START + question.end}"]
    terms += [f"{name} = {id}" for name, id in vars(subject).items() if id is not None]
    if question.where:
        terms.append(question.where.replace("=", "='") + "'")
    rows = f"FROM {table} WHERE {' AND '.join(terms)}"
    if question.about == "top":
        grouped = f"SELECT {question.by}, {SUMS} {rows} GROUP BY {question.by}"
        return f"{grouped} HAVING v > 0 ORDER BY v DESC, {question.by} LIMIT 100"
    keys = "start" if question.about == "ad" else "start, country"
    grouped = f"SELECT {keys}, {SUMS} {rows} GROUP BY {keys}"
    if question.tz == "UTC":
        return f"{grouped} ORDER BY {keys}"
    day = local_day.format(tz=question.tz)
    return f"SELECT {day}, country, sum(v), sum(i) FROM ({grouped}) GROUP BY 1, 2 ORDER BY 1, 2"


class ClickHouse:
    LOCAL_DAY = "toUInt32(toStartOfDay(toDateTime(start), '{tz}'))"

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.session = chdb.session.Session(str(folder / "clickhouse"))
        self.version = self.rows("SELECT version()")[0][0]

    def rows(self, query: str) -> list[Row]:
        return self.parse(self.session.query(query, "CSV").bytes())

    @staticmethod
    def parse(text: bytes) -> list[Row]:
        rows = csv.reader(text.decode().splitlines())
        return [tuple(int(cell) if cell.isdigit() else cell for cell in row) for row in rows]

    def create(self, name: str, small: bool = False) -> None:
        """`small` chooses the codecs that are best for size, rather than for speed."""

        def codec(*steps: str) -> str:
            return f"CODEC({', '.join([*steps, 'ZSTD'])})" if small else ""

        order, count = order_of(name), f"SimpleAggregateFunction(max, UInt32) {codec('T64')}"
        ad = f"campaign UInt32 {codec('Delta')}, ad UInt64 {codec('Delta')},"
        partition = "PARTITION BY intDiv(start, 86400)" if "minute" in name else ""
        self.rows(
            f"""CREATE TABLE {name} (
                account UInt32 {codec("Delta")}, {"" if order == BY_ACCOUNT else ad}
                start UInt32 {codec("GCD", "Delta(4)")},
                country LowCardinality(String) {codec()}, device LowCardinality(String) {codec()},
                valid {count}, invalid {count})
            ENGINE = AggregatingMergeTree {partition} ORDER BY ({order})
            SETTINGS index_granularity = {8192 if small else 1024}"""
        )

    def fill(self, name: str, source: str, small: bool = False) -> None:
        self.create(name, small)
        self.rows(f"INSERT INTO {name} SELECT * FROM {source}")
        self.rows(f"OPTIMIZE TABLE {name} FINAL")

    def fill_with_sums(self, name: str, source: str, keys: str) -> None:
        self.fill(name, f"(SELECT {keys}, {SUMS} FROM {source} GROUP BY {keys})")

    def load(self, file: Path) -> float:
        """Returns the seconds that the insert took, which doesn't sync."""
        self.create("minute")
        columns = (
            "account UInt32, campaign UInt32, ad UInt64, start DateTime(\\'UTC\\'), "
            "country String, device String, valid UInt32, invalid UInt32"
        )
        form = "CSVWithNames" if file.suffix == ".csv" else "JSONEachRow"
        began = time.perf_counter()
        self.rows(
            f"INSERT INTO minute SELECT * FROM file('{file}', {form}, '{columns}') "
            "SETTINGS date_time_input_format = 'best_effort'"
        )
        return time.perf_counter() - began

    def settle(self) -> None:
        """Merges what has been loaded, so that each key has one row and no work is left."""
        self.rows("OPTIMIZE TABLE minute FINAL SETTINGS optimize_skip_merged_partitions = 1")

    def prepare(self, tables: set[str]) -> None:
        """Builds the three grains, and those of their copies that are in `tables`."""
        self.settle()
        for name, source, size in (("hour", "minute", 3600), ("day", "hour", 86400)):
            keys = KEY.replace("start", f"intDiv(start, {size}) * {size}")
            self.fill_with_sums(name, source, keys)
        for grain in GRAINS:
            if f"{grain}_by_time" in tables:
                self.fill(f"{grain}_by_time", grain)
            if f"account_{grain}" in tables:
                self.fill_with_sums(f"account_{grain}", grain, BY_ACCOUNT)

    def smallest_bytes(self) -> int:
        for name in GRAINS:
            self.fill(f"small_{name}", name, small=True)
        query = "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND table LIKE 'small%'"
        return int(self.rows(query)[0][0])

    def subjects(self) -> dict[str, list[Subject]]:
        """The busiest fifth of the ads and of the campaigns, and the account with the most rows."""

        def ranked(keys: str, measure: str) -> list[Subject]:
            rows = self.rows(
                f"SELECT {keys} FROM minute GROUP BY {keys} ORDER BY {measure} DESC, {keys}"
            )
            return [Subject(*map(int, row)) for row in rows[: len(rows) // 5 + 1]]

        return {
            "ad": ranked("account, campaign, ad", "sum(valid)"),
            "campaign": ranked("account, campaign", "sum(valid)"),
            "account": ranked("account", "count()")[:1],
            "top": [Subject()],
        }

    def tables(self, question: Question) -> tuple[str, ...]:
        return question.tables

    def ask(self, question: Question, subject: Subject, table: str) -> tuple[float, bytes]:
        query = sql(question, subject, table, self.LOCAL_DAY)
        began = time.perf_counter()
        text = self.session.query(query, "CSV").bytes()
        return time.perf_counter() - began, text

    def rows_of(self, question: Question, answer: bytes) -> list[Row]:
        return self.parse(answer)

    def close(self) -> None:
        self.session.close()


class DuckDB:
    LOCAL_DAY = (
        "epoch(timezone('{tz}', date_trunc('day', timezone('{tz}', to_timestamp(start)))))::BIGINT"
    )

    def __init__(self, folder: Path, source: ClickHouse, tables: set[str]) -> None:
        self.database = duckdb.connect(str(folder / "duckdb"))
        self.version = duckdb.__version__
        file = folder / "table.parquet"
        for name in sorted(tables):
            source.rows(
                f"SELECT * FROM {name} ORDER BY {order_of(name)} "
                f"INTO OUTFILE '{file}' TRUNCATE FORMAT Parquet"
            )
            self.database.execute(f"CREATE TABLE {name} AS FROM '{file}'")
        self.database.execute("CHECKPOINT")

    def tables(self, question: Question) -> tuple[str, ...]:
        return question.tables

    def ask(self, question: Question, subject: Subject, table: str) -> tuple[float, Columns]:
        query = sql(question, subject, table, self.LOCAL_DAY)
        began = time.perf_counter()
        columns = self.database.execute(query).fetchnumpy()
        return time.perf_counter() - began, columns

    def rows_of(self, question: Question, answer: Columns) -> list[Row]:
        rows = zip(*answer.values(), strict=True)
        return [tuple(c if isinstance(c, str) else int(c) for c in row) for row in rows]

    def close(self) -> None:
        self.database.close()
