"""What the cases of `billing` share: a loaded store, nodes on copies of it, and checks of rows."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from node import Node
from workloads import DAY, MINUTE, START, generate

MEASURES = ("valid", "invalid", "impressions")


@dataclass(frozen=True)
class Shape:
    name: str
    ads: int
    days: int


def require(what: str, got: object, wanted: object) -> None:
    if got != wanted:
        raise SystemExit(f"{what}: {str(got)[:500]}, not {str(wanted)[:500]}")


def fingerprint(lines: Iterable[bytes]) -> tuple[int, int]:
    """Their number, and a hash that their order doesn't change. It holds within one process."""
    count = total = 0
    for line in lines:
        count += 1
        total += hash(line)
    return count, total


class BillingTrial:
    """Generates the settled rows of one shape, and keeps a compacted store that holds them."""

    def __init__(self, program: Path, folder: Path, shape: Shape) -> None:
        self.program, self.folder, self.shape = program, folder, shape
        self.end = START + shape.days * DAY
        self.range_flags = ["--from", str(START), "--to", str(self.end)]
        self.rows_file, truth = self.generate("ndjson", "settled")
        self.rows, self.totals = truth["rows"], {name: truth[name] for name in MEASURES}
        with open(self.rows_file, "rb") as lines:
            self.fingerprint = fingerprint(lines)
        self.store = folder / "store"
        with self.node(self.store) as node:
            node.load(self.rows_file)
            node.call("POST", "/v1/admin/compact")
            self.check_totals(node, "stream")

    def generate(self, form: str, content: str) -> tuple[Path, dict[str, int]]:
        file = self.folder / f"{content}.{form}"
        return file, generate(file, self.shape.ads, self.shape.days * DAY // MINUTE, form, content)

    @contextmanager
    def data(self, loaded: bool = False) -> Iterator[Path]:
        """A data directory, new or a copy of the store, which is removed afterwards."""
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            if loaded:
                shutil.copytree(self.store, Path(scratch, "data"))
            yield Path(scratch, "data")

    def node(self, data: Path, **settings: object) -> Node:
        config = self.folder / "config.json"
        config.write_text(json.dumps({"measures": ["impressions"], **settings}))
        return Node(data, flags=["--config", str(config)], program=self.program)

    def dump_arguments(self, node: Node, source: str = "stream") -> list[str]:
        return ["dump", "--server", node.url, "--source", source, *self.range_flags]

    def check_totals(self, node: Node, source: str) -> None:
        path = f"/v1/clicks?from={START}&to={self.end}&granularity=day&source={source}"
        require(f"the totals of {source}", node.call("GET", path)["totals"], self.totals)

    def check_dump(self, file: Path) -> None:
        """The generator spells a row as `dump` does, so the lines themselves must be equal."""
        with open(file, "rb") as lines:
            require("the dump's rows and their hash", fingerprint(lines), self.fingerprint)

    def check_rows(self, node: Node, source: str) -> None:
        command = [str(self.program), *self.dump_arguments(node, source)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=1 << 20) as dump:
            assert dump.stdout
            found = fingerprint(dump.stdout)
        require("the exit code of dump", dump.returncode, 0)
        require(f"the rows of {source} and their hash", found, self.fingerprint)
