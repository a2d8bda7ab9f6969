"""The p99 of signed redirects at 10,000 a second, beside queries, a bulk load and a recount.

The loop is open, over 512 connections: a request is timed from when it was due. That includes any
wait of the driver's for a core or a connection, which is also shown by itself. Every rule is on.

Three neighbours repeat their work without a pause, from before the first redirect until after the
last. One asks small and large queries in turn; one sends the same hour of gen.c's totals with
`clickroll load`; and one has the server recount an earlier day from its archive. The same rate on
the server alone comes first, for comparison. At the end the redirects, the totals and the recounted
day must all be exact."""

import itertools
import json
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from click_batches import CONNECTIONS as BODY_CONNECTIONS
from click_batches import PER_BODY
from click_trial import (
    Drive,
    Driver,
    Figure,
    Trial,
    await_counted,
    check,
    check_verdicts,
    distinct,
    totals,
)
from node import Node
from report import table
from workloads import DAY, HOUR, MINUTE, START, generate

PER_SECOND, CONNECTIONS = 10_000, 512
LOADED = f"from={START}&to={START + DAY}"
QUERIES = [
    f"/v1/accounts/1000/clicks?{LOADED}&granularity=hour&groupBy=country",
    "/v1/top?last=5m",
    f"/v1/top?from={START + 7 * MINUTE}&to={START + 53 * MINUTE}&by=campaign&device=mobile",
]


@contextmanager
def repeating(work: dict[str, Callable[[], object]]) -> Iterator[Counter[str]]:
    """Repeats each piece of work on a thread of its own, and counts how often each was begun."""
    rounds: Counter[str] = Counter()
    stop = threading.Event()

    def repeat(name: str) -> None:
        while not stop.is_set():
            rounds[name] += 1
            work[name]()

    with ThreadPoolExecutor(len(work)) as pool:
        running = [pool.submit(repeat, name) for name in work]
        try:
            time.sleep(0.2)
            yield rounds
        finally:
            stop.set()
    for future in running:
        future.result()


def fill_archive(trial: Trial, node: Node, day: int) -> Counter[str]:
    with trial.requests("clicks", trial.size.archived, PER_BODY, begin=day + 12 * HOUR) as bodies:
        Driver(node.port, bodies, BODY_CONNECTIONS).finish()
    node.call("POST", "/v1/admin/compact")
    return bodies.truth


def row(name: str, drive: Drive) -> list[str]:
    times = drive.median_ms, drive.p99_ms, drive.longest_ms, drive.p99_send_delay_ms
    return [name, *(f"{ms:.2f}" for ms in times)]


def latency(trial: Trial) -> list[Figure]:
    size, day = trial.size, (int(time.time()) // DAY - 3) * DAY
    count = int(PER_SECOND * size.open_seconds)
    recount = json.dumps({"from": day, "to": day + DAY}).encode()
    queries = itertools.cycle(QUERIES)
    with (
        trial.requests("links", count // 5, first=size.archived) as few_links,
        trial.requests("links", count, first=size.archived + count) as links,
        trial.scratch() as scratch,
        trial.node(scratch, has_rules=True) as node,
    ):
        loaded = generate(scratch / "totals.ndjson", size.loaded_ads, HOUR // MINUTE)
        node.load(scratch / "totals.ndjson")
        archived = fill_archive(trial, node, day)
        os.sync()
        alone = Driver(node.port, few_links, CONNECTIONS, PER_SECOND).finish()
        neighbours: dict[str, Callable[[], object]] = {
            "queries": lambda: node.call("GET", next(queries)),
            f"loads of {loaded['rows']:,} rows": lambda: node.load(scratch / "totals.ndjson"),
            f"recounts of {size.archived:,} clicks": lambda: node.call(
                "POST", "/v1/admin/recount", recount
            ),
        }
        with repeating(neighbours) as rounds:
            beside = Driver(node.port, links, CONNECTIONS, PER_SECOND).finish()

        redirected = few_links.truth + links.truth
        await_counted(node, distinct(redirected))
        check_verdicts(node, redirected)
        check_verdicts(node, archived, f"from={day}&to={day + DAY}&source=final")
        found = totals(node, LOADED)
        for measure in ("valid", "invalid"):
            check(f"the loaded total of {measure}", found[measure], loaded[measure])
    work = ", ".join(f"{rounds[name]:,} {name}" for name in neighbours)
    heading = ["Redirects, ms", "Median", "p99", "Longest", "p99 of the wait to be sent"]
    print(table(heading, [row("Alone", alone), row(f"Beside {work}", beside)]))
    name = "A redirect's p99 at 10,000 a second, beside queries, a load and a recount"
    return [Figure(name, beside.p99_ms, 20, 5, " ms")]
