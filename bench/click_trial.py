"""What the cases of clicks.py share: requests that are made beforehand, the driver that sends them,
and a server whose counts are checked."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from bystanders import Client
from click_lists import write_lists
from node import BUILD, Node
from workloads import DAY

CLICKS_PER_SECOND = 58_000  # as in click_gen.c
PATIENCE_SECONDS = 300
REASONS = ("too_fast", "bot", "data_centre", "rate")
CONFIG = {
    "measures": [{"name": "cost", "decimals": 2, "money": True}],
    "clicks": {"secret_file": "secrets.txt", "proxies": ["127.0.0.1"]},
}
EVERY_RULE = {
    "dimensions": ["country", "device", "reason"],
    "rules": {
        "min_delay_ms": 333,
        "agents": "agents.txt",
        "networks": "networks.txt",
        "per_minute": 5,  # as in click_gen.c
        "dimension": "reason",
    },
}


@dataclass(frozen=True)
class Size:
    turns: int  # of each server, in `redirects`
    redirects: int  # in a turn
    open_seconds: float  # of an open loop
    archived: int  # clicks that are recounted, in `latency`
    loaded_ads: int  # in an hour of totals, in `latency`
    batched: int
    ids: int


@dataclass(frozen=True)
class Figure:
    """`required` and `aim` are the least that is wanted, or the most if `aim` is the smaller."""

    name: str
    measured: float
    required: float
    aim: float
    unit: str = ""

    def cells(self) -> list[str]:
        sign = 1 if self.aim > self.required else -1
        reached = sum(sign * self.measured >= sign * goal for goal in (self.required, self.aim))
        return [
            self.name,
            *(f"{goal:,.10g}{self.unit}" for goal in (self.required, self.aim)),
            f"{self.measured:,.{0 if self.measured >= 100 else 2}f}{self.unit}",
            ("no", "yes", "yes, and the aim")[reached],
        ]


@dataclass(frozen=True)
class Requests:
    file: IO[bytes]
    status: int  # of a good reply
    truth: Counter[str]  # with every rule on, as click_gen.c prints it


@dataclass(frozen=True)
class Drive:
    """What click_driver.c prints. `began` is by time.monotonic."""

    began: float
    seconds: float
    cpu_seconds: float
    refused: int
    median_ms: float
    p99_ms: float
    longest_ms: float
    p99_send_delay_ms: float


class Driver:
    """Starts to send the requests; in a closed loop, unless `per_second` is given."""

    def __init__(
        self, port: int, requests: Requests, connections: int, per_second: float = 0
    ) -> None:
        command = [BUILD / "click_driver", port, connections, per_second, requests.status]
        self.process = subprocess.Popen(
            list(map(str, command)), stdin=requests.file, stdout=subprocess.PIPE, bufsize=0
        )
        assert self.process.stdout
        self.began = float(self.process.stdout.readline() or 0)

    def finish(self) -> Drive:
        output, _ = self.process.communicate()
        if self.process.returncode:
            raise SystemExit("the driver failed")
        return Drive(self.began, **json.loads(output))


class Trial:
    def __init__(self, program: Path, folder: Path, size: Size) -> None:
        self.program, self.folder, self.size = program, folder, size
        write_lists(folder)

    @contextmanager
    def requests(
        self, form: str, count: int, per_body: int = 1, first: int = 0, begin: int = 0
    ) -> Iterator[Requests]:
        """They are kept in memory, so that the disk is the server's alone."""
        command = [BUILD / "click_gen", form, first, count, per_body, begin or int(time.time())]
        with open(os.memfd_create("requests"), "w+b") as file:
            done = subprocess.run(
                list(map(str, command)), cwd=self.folder, stdout=file, stderr=subprocess.PIPE
            )
            if done.returncode:
                raise SystemExit(done.stderr.decode())
            yield Requests(file, 302 if form == "links" else 202, Counter(json.loads(done.stderr)))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """It starts once what was written or deleted earlier has reached the disk."""
        os.sync()
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            yield Path(folder)

    def node(self, scratch: Path, has_rules: bool) -> Node:
        config = self.folder / "config.json"
        config.write_text(json.dumps({**CONFIG, **(EVERY_RULE if has_rules else {})}))
        return Node(scratch / "data", flags=["--config", str(config)], program=self.program)


def check(what: str, got: object, wanted: object) -> None:
    if got != wanted:
        raise SystemExit(f"{what}: got {got}, and not {wanted}")


def metric(node: Node, name: str) -> int:
    with closing(Client(node, PATIENCE_SECONDS)) as client:
        check("GET /metrics", client.ask("GET", "/metrics"), "200")
    return int(re.findall(rf"^clickroll_{name} (\d+)$", client.reply.decode(), re.MULTILINE)[0])


def recent() -> str:
    now = int(time.time())
    return f"from={now - DAY}&to={now + DAY}"


def totals(node: Node, query: str) -> Any:
    return node.call("GET", f"/v1/clicks?granularity=total&{query}")["totals"]


def distinct(truth: Counter[str]) -> int:
    return sum(truth[kind] for kind in ("valid", *REASONS))


def await_counted(node: Node, clicks: int, span: str = "") -> float:
    """Returns when, by time.monotonic, a query showed that many. It asks none while the counter has
    a backlog, so as not to slow it."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while metric(node, "counting_backlog_bytes") and time.monotonic() < deadline:
        time.sleep(0.01)
    deadline = time.monotonic() + 10
    while True:
        found = totals(node, span or recent())
        if (counted := found["valid"] + found["invalid"]) >= clicks or time.monotonic() > deadline:
            check("clicks counted", counted, clicks)
            return time.monotonic()
        time.sleep(0.01)


def check_verdicts(node: Node, truth: Counter[str], span: str = "") -> None:
    """For a node with every rule on."""
    reply = node.call("GET", f"/v1/clicks?granularity=total&groupBy=reason&{span or recent()}")
    found = Counter({row["reason"]: row["invalid"] for row in reply["series"]})
    check("invalid clicks", +found, +Counter({reason: truth[reason] for reason in REASONS}))
    check("valid clicks", reply["totals"]["valid"], truth["valid"])
    check("their cost", round(100 * reply["totals"]["cost"]), truth["valid_cents"])
