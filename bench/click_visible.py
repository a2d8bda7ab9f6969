"""The time from a click until a query shows it, at 58,000 clicks a second with every rule on.

The clicks are those of `batches`, in 200 bodies a second, in an open loop. Each body ends with the
only click of an ad. A watcher asks for the ads that it hasn't seen yet, pausing 5 ms between
queries. A body's time runs from when it was due to the end of the first reply that shows its ad."""

import itertools
import json
import statistics
import time
from contextlib import closing

from bystanders import Client
from click_trial import (
    CLICKS_PER_SECOND,
    PATIENCE_SECONDS,
    Driver,
    Figure,
    Trial,
    await_counted,
    check,
    check_verdicts,
    distinct,
)
from report import table

BODIES_PER_SECOND, CONNECTIONS, PAUSE_SECONDS, MOST_ASKED = 200, 32, 0.005, 400
PER_BODY = CLICKS_PER_SECOND // BODIES_PER_SECOND


def watch(client: Client, driver: Driver, bodies: int) -> list[float]:
    due = {f"probe-{n}": driver.began + n / BODIES_PER_SECOND for n in range(bodies)}
    since = int(time.time()) - 60
    waits: list[float] = []
    while due and not driver.process.poll():
        now = time.monotonic()
        oldest = itertools.islice(due, MOST_ASKED)
        if awaited := list(itertools.takewhile(lambda ad: due[ad] <= time.monotonic(), oldest)):
            if now - due[awaited[0]] > PATIENCE_SECONDS:
                raise SystemExit(f"{awaited[0]} never showed")
            path = f"/v1/top?from={since}&n={MOST_ASKED}&ad={','.join(awaited)}"
            check("the watcher's query", client.ask("GET", path), "200")
            now = time.monotonic()
            waits += [now - due.pop(line["ad"]) for line in json.loads(client.reply)["top"]]
        time.sleep(PAUSE_SECONDS)
    return waits


def visible(trial: Trial) -> list[Figure]:
    count = int(BODIES_PER_SECOND * trial.size.open_seconds)
    with (
        trial.requests("probed", count * PER_BODY, PER_BODY) as bodies,
        trial.scratch() as scratch,
        trial.node(scratch, has_rules=True) as node,
        closing(Client(node, PATIENCE_SECONDS)) as client,
    ):
        driver = Driver(node.port, bodies, CONNECTIONS, BODIES_PER_SECOND)
        waits = watch(client, driver, count)
        drive = driver.finish()
        await_counted(node, distinct(bodies.truth))
        check_verdicts(node, bodies.truth)
    cuts = statistics.quantiles(waits, n=100, method="inclusive")
    times = {
        "Until synced": (drive.median_ms, drive.p99_ms, drive.longest_ms),
        "Until visible": (1000 * cuts[49], 1000 * cuts[98], 1000 * max(waits)),
    }
    rows = ([name, *(f"{ms:.1f}" for ms in row)] for name, row in times.items())
    print(table([f"{count:,} bodies, ms", "Median", "p99", "Longest"], rows))
    return [Figure("From a click to visible, p99, at 58,000 a second", cuts[98], 1, 0.2, " s")]
