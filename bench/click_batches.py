"""Clicks a second through POST /v1/clicks, in bodies of 5,000 lines over four connections.

The clicks are click_gen.c's: about 350 bytes of JSON each, for 50,000 ads, from 5,000 agents, and
nearly all from different addresses, which is the most work for the rate rule. Every rule is on:
100,000 networks, 1,500 patterns of agents, `min_delay_ms`, `per_minute`, and a dimension for the
reason. The same bodies then go to a server with no rules.

The clock runs from the first byte until a query shows every click. "Until archived" goes on to the
end of a compact, which waits for the archiver and also merges the store. The log absorbs a burst,
so that is the better guide to a lasting rate. The counts by reason, the cost and the repeats must
all be exact."""

import time

from click_trial import (
    CLICKS_PER_SECOND,
    Driver,
    Figure,
    Requests,
    Trial,
    await_counted,
    check,
    check_verdicts,
    distinct,
    metric,
)
from report import table

PER_BODY, CONNECTIONS = 5000, 4


def send(trial: Trial, bodies: Requests, has_rules: bool) -> dict[str, float]:
    count = trial.size.batched
    with trial.scratch() as scratch, trial.node(scratch, has_rules) as node:
        cpu_before = node.cpu_seconds()
        drive = Driver(node.port, bodies, CONNECTIONS).finish()
        counted = await_counted(node, distinct(bodies.truth))
        node.call("POST", "/v1/admin/compact")
        archived, cpu_seconds = time.monotonic(), node.cpu_seconds() - cpu_before
        check("repeats", metric(node, "clicks_repeated_total"), bodies.truth["repeats"])
        if has_rules:
            check_verdicts(node, bodies.truth)
    return {
        "Clicks a second, until synced": count / drive.seconds,
        "Until counted": count / (counted - drive.began),
        "Until archived": count / (archived - drive.began),
        "The server's CPU for a click, ns": 1e9 * cpu_seconds / count,
        "The driver's, ns": 1e9 * drive.cpu_seconds / count,
        "Bodies sent again after a 503": drive.refused,
    }


def batches(trial: Trial) -> list[Figure]:
    count = trial.size.batched
    begin = int(time.time()) - count // CLICKS_PER_SECOND
    with trial.requests("clicks", count, PER_BODY, begin=begin) as bodies:
        on, off = send(trial, bodies, has_rules=True), send(trial, bodies, has_rules=False)
    rows = ([name, f"{on[name]:,.0f}", f"{off[name]:,.0f}"] for name in on)
    print(table([f"{count:,} clicks", "Every rule", "No rule"], rows))
    name = "Clicks a second in batches, until counted, with every rule on"
    return [Figure(name, on["Until counted"], 580_000, 1_500_000)]
