"""Five years with a few rows an hour, where the cost is in files rather than in rows."""

import random
from pathlib import Path

from report import Target, table
from trial import DailySums, Trial
from workloads import DAY, HOUR, MINUTE, START

ADS = 9
TABLE = """
CREATE TABLE minute (ad UInt8, start UInt32, valid UInt32, invalid UInt32)
ENGINE = ReplacingMergeTree ORDER BY (ad, start)"""


def write_rows(file: Path, begin: int, end: int) -> None:
    rng = random.Random(1)
    with open(file, "w") as rows:
        rows.write("ad,start,valid\n")
        for hour in range(begin, end, HOUR):
            for minute in sorted(rng.sample(range(60), rng.randint(1, 3))):
                rows.write(f"{rng.randint(1, ADS)},{hour + minute * MINUTE},{rng.randint(1, 5)}\n")


def footprint(folder: Path) -> tuple[int, float]:
    """The files under a folder, and the MB that the disk has allocated to them and to folders."""
    paths = list(folder.rglob("*"))
    return sum(p.is_file() for p in paths), sum(512 * p.stat().st_blocks for p in paths) / 1e6


def sparse(trial: Trial) -> list[Target]:
    file, span = trial.folder / "rows.csv", (START - trial.size.sparse_days * DAY, START)
    write_rows(file, *span)
    with trial.clickhouse() as clickhouse:
        clickhouse.rows(TABLE)
        clickhouse.rows(f"INSERT INTO minute FROM INFILE '{file}' FORMAT CSVWithNames")
        sums = DailySums(clickhouse, ["ad"], span)
        [(folder,)] = clickhouse.rows(
            "SELECT data_paths[1] FROM system.tables WHERE name = 'minute'"
        )
        theirs = footprint(Path(str(folder)))
    with trial.node() as node:
        seconds = node.load(file)
        sums.check(node)
        node.call("POST", "/v1/admin/compact")
        sums.check(node)
        files, megabytes = footprint(node.data)
    lines = [
        [f"clickroll, loaded in {seconds:.1f} s and compacted", f"{files:,}", f"{megabytes:.1f}"],
        ["ClickHouse, minutes only", f"{theirs[0]:,}", f"{theirs[1]:.1f}"],
    ]
    print(table([f"{file.stat().st_size / 1e6:.1f} MB of CSV", "Files", "MB allocated"], lines))
    return [
        Target("Files", files, 1000, is_ceiling=True, unit=""),
        Target("Allocated on disk", megabytes, 10, is_ceiling=True, unit=" MB"),
    ]
