"""What the cases of `shapes` share: their sizes, new nodes, and a check of what a node holds."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from node import Node
from ours import Connection
from peers import SUMS, ClickHouse
from workloads import DAY, MINUTE, START, Row, generate, warm

MONTH = 30 * DAY


@dataclass(frozen=True)
class Size:
    month_ads: int
    top_ads: int  # in the smaller of the two networks that top lists are asked of
    dimension_values: int
    sparse_days: int
    final_hours: int
    rounds: int  # of each timed load, whose median counts
    repeats: int  # of each quick query


FULL = Size(
    month_ads=3000,
    top_ads=3000,
    dimension_values=1_000_000,
    sparse_days=1826,
    final_hours=720,
    rounds=3,
    repeats=31,
)
TINY = Size(
    month_ads=5,
    top_ads=200,
    dimension_values=5000,
    sparse_days=10,
    final_hours=30,
    rounds=1,
    repeats=3,
)
SIZES = {"full": FULL, "tenth": replace(FULL, month_ads=300), "tiny": TINY}


@dataclass(frozen=True)
class Trial:
    program: Path
    folder: Path  # for this case alone
    size: Size

    @contextmanager
    def node(self, dimensions: Sequence[str] = ("country", "device")) -> Iterator[Node]:
        """An empty one, whose data is removed afterwards."""
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            config = Path(scratch, "config.json")
            config.write_text(json.dumps({"dimensions": dimensions, "limits": {"buckets": 2000}}))
            flags = ["--config", str(config)]
            with Node(Path(scratch, "data"), flags=flags, program=self.program) as node:
                yield node

    def month(self, form: str = "ndjson") -> tuple[Path, int]:
        """Generates the month workload. Returns its file, and the number of rows in it."""
        file = self.folder / f"month.{form}"
        return file, generate(file, self.size.month_ads, MONTH // MINUTE, form)["rows"]

    @contextmanager
    def clickhouse(self) -> Iterator[ClickHouse]:
        """An empty one. A process can have only one at a time."""
        with (
            tempfile.TemporaryDirectory(dir=self.folder) as scratch,
            closing(ClickHouse(Path(scratch))) as clickhouse,
        ):
            yield clickhouse


class DailySums:
    """ClickHouse's sums for each day under each grouping, which a node must give too."""

    def __init__(
        self,
        clickhouse: ClickHouse,
        groupings: Sequence[str] = ("account,campaign,ad", "country,device"),
        span: tuple[int, int] = (START, START + MONTH),
    ) -> None:
        self.span = span
        self.rows: dict[str, list[Row]] = {
            keys: clickhouse.rows(
                f"SELECT toDate(toDateTime(start, 'UTC')) AS date, {keys}, {SUMS} "
                f"FROM minute FINAL GROUP BY date, {keys}"
            )
            for keys in groupings
        }

    def check(self, node: Node) -> None:
        for keys, rows in self.rows.items():
            path = f"/v1/clicks?from={self.span[0]}&to={self.span[1]}&groupBy={keys}&format=csv"
            _, body = Connection(node.port).get(path)
            _, *lines = ClickHouse.parse(body)
            ours = [line[:-1] for line in lines]  # the last cell is the status
            if not rows or sorted(ours) != sorted(rows):
                raise SystemExit(f"clickroll gives other sums, or none, by day and {keys}")


def load_peer(trial: Trial, file: Path) -> tuple[float, DailySums]:
    """Returns the seconds that ClickHouse takes to load the month from `file`, and its sums."""
    with trial.clickhouse() as clickhouse:
        warm(file)
        return clickhouse.load(file), DailySums(clickhouse)
