"""Small queries on the month workload: how many a second on all cores against one, and what a token
with 10,000 accounts adds to each. `driver` asks them, and shares the cores with the server."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from node import BUILD, Node
from report import Target, table, target_table
from workloads import DAY, MINUTE, START

MONTH = f"from={START}&to={START + 30 * DAY}"
ONE_DAY = f"from={START + 14 * DAY}&to={START + 15 * DAY}"
# Only the many keep every loop busy. With two, a loop waits while its one client takes a reply.
FEW, MANY = 2, 64
# These accounts have rows only on a later day, so a token's answers are the same with them.
OTHER_ACCOUNTS = range(5_000_000, 5_020_000)
Figures = dict[str, float]
Paths = dict[str, list[str]]


@dataclass(frozen=True)
class Driver:
    seconds: float
    rounds: int

    def run(self, node: Node, paths: list[str], clients: int, token: str) -> Figures:
        headers = "Host: localhost\r\n" + (f"Authorization: Bearer {token}\r\n" if token else "")
        requests = "".join(f"GET {path} HTTP/1.1\r\n{headers}\r\n" for path in paths).encode()
        command = [str(part) for part in (BUILD / "driver", node.port, clients, self.seconds)]
        return dict(json.loads(subprocess.check_output(command, input=requests)))

    def compare(self, paths: list[str], clients: int, *ways: tuple[Node, str]) -> list[Figures]:
        """The median figures of each node and token. They take turns, since speed drifts."""
        rounds = [
            [self.run(node, paths, clients, token) for node, token in ways]
            for _ in range(self.rounds)
        ]
        return [
            {name: statistics.median(run[name] for run in runs) for name in runs[0]}
            for runs in zip(*rounds, strict=True)
        ]


def fill(node: Node, ads: int) -> tuple[int, Paths]:
    """Returns the largest account, and queries about it."""
    node.load_generated(ads, 30 * DAY // MINUTE)
    rows = "".join(f"{number},{number},{START + 40 * DAY},1\n" for number in OTHER_ACCOUNTS)
    node.call("POST", "/v1/totals", f"account,ad,start,valid\n{rows}".encode())
    node.call("POST", "/v1/admin/compact", b"")
    account = node.call("GET", f"/v1/top?{MONTH}&by=account")["top"][0]["account"]
    top = node.call("GET", f"/v1/top?{MONTH}&account={account}&n=50")["top"]
    return account, {
        "An ad's day by minute": [
            f"/v1/ads/{r['ad']}/counts?{ONE_DAY}&granularity=minute" for r in top
        ],
        "An account's month": [f"/v1/accounts/{account}/clicks?{MONTH}&groupBy=country"],
        "The month's top ads": [f"/v1/top?{MONTH}"],
    }


def cores(driver: Driver, one: Node, every: Node, queries: Paths) -> Target:
    lines, gains = [], []
    for name, paths in queries.items():
        for clients in (FEW, MANY):
            slow, fast = driver.compare(paths, clients, (one, ""), (every, ""))
            gain = fast["per_second"] / slow["per_second"]
            gains += [gain] if clients == MANY else []
            rates = [f"{figures['per_second']:,.0f}" for figures in (slow, fast)]
            lines.append(
                [name, str(clients), *rates, f"{gain:.2f}×", f"{fast['driver_cores']:.2f}"]
            )
    every_core = f"{len(os.sched_getaffinity(0))} cores"
    print(
        table(
            ["Queries a second", "Clients", "One core", every_core, "Gain", "The driver's cores"],
            lines,
        )
    )
    return Target(f"{MANY} clients, {every_core} against one, at worst", min(gains), 1.5)


def mint(config: Path, accounts: list[int]) -> str:
    flags = ["--config", str(config), "--accounts", ",".join(map(str, accounts))]
    return subprocess.check_output([str(BUILD / "clickroll"), "token", *flags], text=True).strip()


def answer(node: Node, path: str, token: str) -> bytes:
    request = Request(node.url + path, headers={"Authorization": f"Bearer {token}"})
    with build_opener(ProxyHandler({})).open(request) as reply:
        return bytes(reply.read())


def tokens(driver: Driver, node: Node, narrow: str, wide: str, queries: Paths) -> Target:
    lines, ratios = [], []
    for name, paths in queries.items():
        if any(answer(node, path, narrow) != answer(node, path, wide) for path in paths):
            raise SystemExit(f"{name}: the two tokens get different answers")
        both = driver.compare(paths, 1, (node, narrow), (node, wide))
        ratios.append(both[1]["median_ms"] / both[0]["median_ms"])
        lines.append(
            [name, *(f"{figures['median_ms']:.3f}" for figures in both), f"{ratios[-1]:.2f}×"]
        )
    heading = ["Median, ms", "One account", f"10,000 accounts ({len(wide) // 1000} KB)", "Ratio"]
    print(table(heading, lines))
    return Target(
        "A token with 10,000 accounts against one, at worst", max(ratios), 2, is_ceiling=True
    )


def measure(folder: Path, program: Path, ads: int, driver: Driver) -> list[Target]:
    data, copy, config = folder / "data", folder / "copy", folder / "config.json"
    with Node(data, program=program) as node:
        account, queries = fill(node, ads)
    shutil.copytree(data, copy)
    with Node(copy, one_core=True, program=program) as one, Node(data, program=program) as every:
        gain = cores(driver, one, every, queries)

    (folder / "secrets").write_text(os.urandom(32).hex())
    config.write_text(json.dumps({"auth": {"secret_file": "secrets"}}))
    narrow, wide = mint(config, [account]), mint(config, [account, *OTHER_ACCOUNTS[2::2]])
    with Node(data, flags=["--config", str(config)], program=program) as node:
        return [gain, tokens(driver, node, narrow, wide, queries)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ads", type=int, default=300, help="in the month; 3000 is full size")
    parser.add_argument("--seconds", type=float, default=1, help="of each timed run")
    parser.add_argument("--rounds", type=int, default=3, help="of timed runs, whose median counts")
    parser.add_argument("--program", type=Path, default=BUILD / "clickroll", help="another build")
    arguments = parser.parse_args()
    driver = Driver(arguments.seconds, arguments.rounds)
    with tempfile.TemporaryDirectory(prefix="clickroll-bench-") as scratch:
        print(
            target_table(measure(Path(scratch), arguments.program.resolve(), arguments.ads, driver))
        )


if __name__ == "__main__":
    main()
