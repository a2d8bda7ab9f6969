"""Times `clickroll rollup` against DuckDB on the same raw clicks, and checks that they agree."""

import argparse
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import duckdb
from node import BUILD
from report import table

LIMIT_BYTES = 512 << 20
CLICK = (
    "{id: 'VARCHAR', ad: 'UINTEGER', account: 'UINTEGER', campaign: 'UINTEGER', "
    "time: 'TIMESTAMP', country: 'VARCHAR', device: 'VARCHAR', invalid: 'BOOLEAN'}"
)

# A billion clicks a day on two million ads, one of them viral. One in fifty comes again, later.
GENERATE = """
WITH numbered AS (
    SELECT i, CASE WHEN i % 50 = 49 THEN i - 1 - (hash(i) % least(i, 99999))::BIGINT // 50 * 50
                   ELSE i END AS n
    FROM range({count}) AS t(i)),
drawn AS (
    SELECT *, CASE WHEN hash(n, 1) % 20 = 0 THEN 0
                   ELSE floor(2e6 * pow(hash(n, 2) % 1000003 / 1000003, 3))::INTEGER END AS ad
    FROM numbered)
SELECT printf('c-%016x', hash(n)) AS id, ad, ad // 100 AS account, ad // 10 AS campaign,
    strftime(TIMESTAMP '2024-10-14' + to_seconds(i // 11574), '%Y-%m-%dT%H:%M:%SZ') AS time,
    ['US', 'US', 'US', 'IN', 'BR', 'DE', 'GB', 'JP'][1 + (hash(n, 3) % 8)::INTEGER] AS country,
    ['mobile', 'mobile', 'desktop', 'tablet'][1 + (hash(n, 4) % 4)::INTEGER] AS device,
    hash(n, 5) % 25 = 0 AS invalid
FROM drawn"""

# DuckDB is spared the checks: it settles no ties, and takes any click's owner for its key's.
ROLL_UP = """
SELECT any_value(account) AS account, any_value(campaign) AS campaign, ad,
    date_trunc('minute', time) AS start, country, device,
    count(*) FILTER (NOT invalid) AS valid, count(*) FILTER (invalid) AS invalid
FROM (SELECT DISTINCT ON (id) * FROM {clicks} ORDER BY time)
GROUP BY ad, start, country, device"""

DIGEST = """
SELECT count(*), sum(hash(account, campaign, ad, start, country, device, valid, invalid))
FROM read_json('{file}', columns = {{account: 'BIGINT', campaign: 'BIGINT', ad: 'BIGINT',
    start: 'TIMESTAMP', country: 'VARCHAR', device: 'VARCHAR', valid: 'BIGINT', invalid: 'BIGINT'}})
"""


def run_sql(sql: str, scratch: Path) -> list[tuple[int, ...]]:
    settings = {"temp_directory": str(scratch / "spill"), "preserve_insertion_order": "false"}
    with duckdb.connect(config=settings) as connection:
        connection.execute("SET enable_progress_bar = false")
        return list(connection.execute(sql).fetchall())


def time_ours(clicks: Path, totals: Path) -> tuple[float, int]:
    """Returns the seconds and the peak of resident bytes, under a cap on all address space."""
    command = ["prlimit", f"--as={LIMIT_BYTES}", str(BUILD / "clickroll"), "rollup", str(clicks)]
    began, peak_kib = time.perf_counter(), 0
    with open(totals, "wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE, text=True)
        while process.poll() is None:
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak_kib = int(found[1]) if found else peak_kib
            time.sleep(0.02)
    if process.returncode:
        raise SystemExit(process.communicate()[1])
    return time.perf_counter() - began, 1024 * peak_kib


def compare(kind: str, count: int, scratch: Path) -> list[str]:
    clicks, totals = scratch / f"clicks.{kind}", scratch / "totals.jsonl"
    run_sql(f"COPY ({GENERATE.format(count=count)}) TO '{clicks}' (FORMAT {kind})", scratch)
    os.sync()
    ours, peak_bytes = time_ours(clicks, totals)
    digest = run_sql(DIGEST.format(file=totals), scratch)
    totals.unlink()
    os.sync()

    query = ROLL_UP.format(clicks=f"read_{kind}('{clicks}', columns = {CLICK})")
    began = time.perf_counter()
    run_sql(f"COPY ({query}) TO '{totals}' (FORMAT json)", scratch)
    theirs = time.perf_counter() - began
    if run_sql(DIGEST.format(file=totals), scratch) != digest:
        raise SystemExit(f"the totals from {kind} differ from DuckDB's")
    totals.unlink()
    clicks.unlink()
    figures = f"{digest[0][0]:,}", f"{ours:.1f} s", f"{theirs:.1f} s", f"{theirs / ours:.2f}×"
    return [kind.upper(), *figures, f"{peak_bytes / 2**20:.0f} MiB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clicks", type=int, default=50_000_000)
    count = parser.parse_args().clicks
    with tempfile.TemporaryDirectory(prefix="clickroll-bench-") as scratch:
        rows = [compare(kind, count, Path(scratch)) for kind in ("json", "csv")]
    heading = [f"{count:,} clicks", "Totals", "clickroll", "DuckDB", "Ratio", "clickroll's memory"]
    print(table(heading, rows), end="")


if __name__ == "__main__":
    main()
