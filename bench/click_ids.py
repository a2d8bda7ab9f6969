"""The memory for an hour's ids at 58,000 a second, and a restart with them after kill -9.

The clicks are lines of CSV with only an id and an ad, made and sent in 20 rounds, under the default
limits and no rules. The server is killed as soon as the last is counted, whatever the archiver is
doing. The times run from the signal, so they include the end of the old process: to the 302 of one
redirect, and to the query that shows its click. The page cache stays warm, as after a crash.

Then some ids of every round are sent again, and must all be repeats. Memory is the larger peak
resident size of the two processes, mapped files included."""

import re
import time
from pathlib import Path

from click_trial import Driver, Figure, Trial, await_counted, check, metric
from node import Node
from report import progress, table

ROUNDS, PER_BODY, CONNECTIONS = 20, 50_000, 4


def peak_gib(node: Node) -> float:
    status = Path(f"/proc/{node.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 2**20


def send_rounds(trial: Trial, node: Node, count: int) -> None:
    """Sends the first `count` ids of each round."""
    for first in range(0, trial.size.ids, trial.size.ids // ROUNDS):
        with trial.requests("ids", count, PER_BODY, first) as bodies:
            drive = Driver(node.port, bodies, CONNECTIONS).finish()
        if drive.seconds > 1:
            progress(f"  {first + count:,} ids, at {count / drive.seconds:,.0f} a second")


def ids(trial: Trial) -> list[Figure]:
    count = trial.size.ids
    again = count // ROUNDS // 100
    with trial.requests("links", 1) as link, trial.scratch() as scratch:
        with trial.node(scratch, has_rules=False) as node:
            began = time.monotonic()
            send_rounds(trial, node, count // ROUNDS)
            counted = await_counted(node, count)
            check("ids remembered", metric(node, "dedup_ids"), count)
            peak_before, killed = peak_gib(node), time.monotonic()
        gone = time.monotonic()
        with trial.node(scratch, has_rules=False) as node:
            drive = Driver(node.port, link, connections=1).finish()
            redirecting = drive.began + drive.seconds - killed
            counting = await_counted(node, count + 1) - killed
            send_rounds(trial, node, again)
            node.call("POST", "/v1/admin/compact")
            await_counted(node, count + 1)
            check("repeats", metric(node, "clicks_repeated_total"), again * ROUNDS)
            peak_after, disk_bytes = peak_gib(node), node.disk_bytes()
    rows = [
        ["Clicks a second, with the time to make them", f"{count / (counted - began):,.0f}"],
        ["Peak memory before the kill", f"{peak_before:.2f} GiB"],
        ["Peak memory after it", f"{peak_after:.2f} GiB"],
        ["From the signal until the process is gone", f"{gone - killed:.2f} s"],
        ["The data directory at the end", f"{disk_bytes / 2**30:.2f} GiB"],
    ]
    print(table([f"{count:,} ids", "Measured"], rows))
    return [
        Figure(f"Memory with {count:,} ids", max(peak_before, peak_after), 3, 2, " GiB"),
        Figure("From `kill -9` to the first redirect", redirecting, 2, 0.5, " s"),
        Figure("From `kill -9` to counting again", counting, 30, 5, " s"),
    ]
