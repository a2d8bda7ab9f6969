"""Small requests that are timed while a node does something heavy."""

import http.client
import itertools
import json
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from node import Node
from workloads import DAY, START

PERIOD_SECONDS = 0.02
# Makes one attempt, and returns its status, or the word for why it has none.
Probe = Callable[["Client"], str]


@dataclass
class Client:
    """One kept-alive connection, which is opened again after a failure."""

    node: Node
    patience_seconds: float
    reply: bytes = b""

    def __post_init__(self) -> None:
        self.connection = http.client.HTTPConnection(
            "127.0.0.1", self.node.port, timeout=self.patience_seconds
        )

    def ask(self, method: str, path: str, body: bytes | None = None) -> str:
        try:
            self.connection.request(method, path, body)
            response = self.connection.getresponse()
            self.reply = response.read()
            return str(response.status)
        except (OSError, http.client.HTTPException) as failure:
            self.close()
            return "unanswered" if isinstance(failure, TimeoutError) else "dropped"

    def close(self) -> None:
        self.connection.close()


def describe_statuses(statuses: Counter[str]) -> str:
    return ", ".join(f"{count:,} × {status}" for status, count in sorted(statuses.items()))


@dataclass
class Timings:
    seconds: list[float] = field(default_factory=list)
    statuses: Counter[str] = field(default_factory=Counter)

    def p99(self) -> float:
        return sorted(self.seconds)[math.ceil(0.99 * len(self.seconds)) - 1]

    def __str__(self) -> str:
        times = f"p99 {1000 * self.p99():9.1f} ms, at most {1000 * max(self.seconds):9.1f} ms"
        return f"{times} ({describe_statuses(self.statuses)})"


def repeat(client: Client, probe: Probe, stop: threading.Event) -> Timings:
    """Probes at a steady rate. The probes that fall due during a slow one count as having waited
    for it, or else a long freeze would be one sample among many quick ones."""
    timings = Timings()
    with closing(client):
        while True:
            began = time.perf_counter()
            timings.statuses[probe(client)] += 1
            seconds = time.perf_counter() - began
            due = math.ceil(seconds / PERIOD_SECONDS)
            timings.seconds += [seconds - PERIOD_SECONDS * i for i in range(due)]
            if stop.wait(due * PERIOD_SECONDS - seconds):
                return timings


@contextmanager
def timing(
    node: Node, probes: dict[str, Probe], patience_seconds: float
) -> Iterator[dict[str, Timings]]:
    """Runs each probe on a thread of its own. The result is filled in when the block ends."""
    results: dict[str, Timings] = {}
    stop = threading.Event()
    with ThreadPoolExecutor(len(probes)) as pool:
        running = {
            name: pool.submit(repeat, Client(node, patience_seconds), probe, stop)
            for name, probe in probes.items()
        }
        try:
            yield results
        finally:
            stop.set()
    results.update((name, future.result()) for name, future in running.items())


def health(client: Client) -> str:
    return client.ask("GET", "/healthz")


def small_query(client: Client) -> str:
    return client.ask("GET", f"/v1/ads/7/counts?from={START}&to={START + DAY}&granularity=hour")


live_ads = (f"live-{number}" for number in itertools.count())


def write_live_row(client: Client, ad: str) -> str:
    row = {"ad": ad, "start": int(time.time()) // 60 * 60, "valid": 1}
    return client.ask("POST", "/v1/totals", json.dumps(row).encode())


def write(client: Client) -> str:
    return write_live_row(client, next(live_ads))


def write_until_visible(client: Client) -> str:
    """Writes a row for a new ad, and queries until it shows."""
    ad, deadline = next(live_ads), time.perf_counter() + client.patience_seconds
    status = write_live_row(client, ad)
    while status == "200":
        status = client.ask("GET", f"/v1/top?from={int(time.time()) - 3600}&ad={ad}")
        if status == "200" and json.loads(client.reply)["top"]:
            break
        if time.perf_counter() > deadline:
            return "invisible"
    return status
