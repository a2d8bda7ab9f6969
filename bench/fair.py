"""Times small requests beside heavy work, as ratios to the same server when it is idle.

queries    bursts of large grouped queries, beside small queries, writes and /healthz
scattered  one body with each row in another hour, beside a live writer; then SIGTERM
jobs       a live row's time to be visible, beside a backfill, a move, a correction, a backup
           and a compact
"""

import argparse
import json
import resource
import selectors
import socket
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import bystanders
from bystanders import Client, Probe, Timings, describe_statuses, timing
from node import BUILD, Node
from workloads import DAY, HOUR, MINUTE, START

YEAR_2001 = 978307200
BURST_SECONDS = 32  # the server times a query out after 30


@dataclass(frozen=True)
class Size:
    ads: int
    hours: int  # of history, with a row for each ad in each; a reply holds a million at most
    bursts: tuple[int, ...]
    scattered_hours: tuple[int, ...]
    watch_seconds: float  # the idle server, or the aftermath of a scattered body
    patience_seconds: float  # after which work is given up, so that a frozen server ends the case


SIZES = {
    # The server takes a body of 40,000 hours, and refuses one of 200,000.
    "usual": Size(
        ads=90_000,
        hours=10,
        bursts=(200, 700),
        scattered_hours=(40_000, 200_000),
        watch_seconds=2,
        patience_seconds=10,
    ),
    "tiny": Size(
        ads=500,
        hours=2,
        bursts=(5, 20),
        scattered_hours=(50,),
        watch_seconds=0.2,
        patience_seconds=10,
    ),
}
Request = tuple[str, str, bytes | None]


@contextmanager
def fresh_node(program: Path) -> Iterator[Node]:
    with tempfile.TemporaryDirectory(prefix="clickroll-bench-") as scratch:
        config = Path(scratch, "config.json")
        config.write_text(json.dumps({"backup_dir": "backups"}))
        with Node(Path(scratch, "data"), flags=["--config", str(config)], program=program) as node:
            yield node


def hour_bodies(size: Size, start: int, valid: int) -> list[bytes]:
    def body(hour: int) -> bytes:
        rows = (f"{ad},{ad % 500},{hour + MINUTE * (ad % 60)},{valid}\n" for ad in range(size.ads))
        return f"ad,account,start,valid\n{''.join(rows)}".encode()

    return [body(start + HOUR * i) for i in range(size.hours)]


def load_history(node: Node, size: Size) -> None:
    for body in hour_bodies(size, START, valid=1):
        node.call("POST", "/v1/totals", body)
    node.call("POST", "/v1/admin/compact")


class Watch:
    """Times some probes on the idle node, and then beside each piece of work."""

    def __init__(self, node: Node, size: Size, probes: dict[str, Probe]) -> None:
        self.timing = partial(timing, node, probes, size.patience_seconds)
        with self.timing() as self.idle:
            time.sleep(size.watch_seconds)
        if any(set(timings.statuses) != {"200"} for timings in self.idle.values()):
            raise SystemExit(f"the idle server fails: {[str(t) for t in self.idle.values()]}")
        self.report("idle", self.idle)

    def beside(self, name: str, work: Callable[[], Counter[str]]) -> None:
        with self.timing() as busy:
            began = time.perf_counter()
            statuses = work()
            seconds = time.perf_counter() - began
        self.report(f"beside {name}, for {seconds:.2f} s ({describe_statuses(statuses)})", busy)

    def report(self, heading: str, results: dict[str, Timings]) -> None:
        print(f"  {heading}")
        for name, timings in results.items():
            ratio = timings.p99() / self.idle[name].p99()
            print(f"    {name:12} {ratio:8.1f}× idle: {timings}", flush=True)


def send_in_turn(node: Node, size: Size, requests: Iterable[Request]) -> Counter[str]:
    statuses: Counter[str] = Counter()
    deadline = time.perf_counter() + size.patience_seconds
    with closing(Client(node, size.patience_seconds)) as client:
        for request in requests:
            statuses[client.ask(*request) if time.perf_counter() < deadline else "unsent"] += 1
    return statuses


def send_burst(node: Node, count: int) -> Counter[str]:
    """Sends `count` large queries at once, and reads the replies to their ends. It takes one thread
    and keeps no body, since hundreds of Python threads would themselves delay the probes."""
    path = f"/v1/clicks?from={START}&to={START + DAY}&granularity=hour&groupBy=account,ad"
    request = f"GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n".encode()
    deadline = time.perf_counter() + BURST_SECONDS
    statuses: Counter[str] = Counter()
    heads: dict[socket.socket, bytes] = {}
    room = memoryview(bytearray(1 << 20))
    with ExitStack() as stack, selectors.DefaultSelector() as selector:
        for _ in range(count):
            peer = stack.enter_context(socket.socket())
            peer.setblocking(False)
            peer.connect_ex(("127.0.0.1", node.port))
            selector.register(peer, selectors.EVENT_WRITE, peer)
            heads[peer] = b""
        while heads and time.perf_counter() < deadline:
            for key, events in selector.select(deadline - time.perf_counter()):
                peer = key.data
                try:
                    if events & selectors.EVENT_WRITE:
                        peer.sendall(request)
                        selector.modify(peer, selectors.EVENT_READ, peer)
                        continue
                    if received := peer.recv_into(room):
                        heads[peer] = heads[peer] or bytes(room[: min(received, 12)])
                        continue
                    status = heads[peer][len("HTTP/1.1 ") :].decode() or "dropped"
                except ConnectionError:
                    status = "dropped"
                statuses[status] += 1
                selector.unregister(peer)
                del heads[peer]
    return statuses + Counter(unanswered=len(heads))


def queries(program: Path, size: Size) -> None:
    probes: dict[str, Probe] = {
        "small query": bystanders.small_query,
        "write": bystanders.write,
        "/healthz": bystanders.health,
    }
    for count in size.bursts:  # a node each, since one may still be busy with the last burst
        with fresh_node(program) as node:
            load_history(node, size)
            watch = Watch(node, size, probes)
            watch.beside(f"{count} large queries", partial(send_burst, node, count))


def time_sigterm(node: Node, size: Size) -> str:
    began = time.perf_counter()
    node.process.terminate()
    try:
        code = node.process.wait(size.patience_seconds)
    except subprocess.TimeoutExpired:
        return f"still running after {size.patience_seconds:.0f} s"
    return f"{time.perf_counter() - began:.2f} s, with exit code {code}"


def scatter(node: Node, size: Size, hours: int) -> None:
    rows = "".join(f"9,{YEAR_2001 + HOUR * i},1\n" for i in range(hours))
    request = ("POST", "/v1/totals", f"ad,start,valid\n{rows}".encode())
    watch = Watch(node, size, {"write": bystanders.write})
    with ThreadPoolExecutor(1) as pool:

        def send_and_linger() -> Counter[str]:
            """The flush that follows the reply may hold up writers too."""
            sending = pool.submit(send_in_turn, node, size, [request])
            time.sleep(2 * size.watch_seconds)
            return sending.result() if sending.done() else Counter(unanswered=1)

        watch.beside(f"a body of {hours:,} hours", send_and_linger)
        print(f"    SIGTERM      {time_sigterm(node, size)}", flush=True)


def scattered(program: Path, size: Size) -> None:
    with fresh_node(program) as node:
        node.call("GET", "/v1/status")
        print(f"  idle\n    SIGTERM      {time_sigterm(node, size)}")
    for hours in size.scattered_hours:
        with fresh_node(program) as node:
            scatter(node, size, hours)


def jobs(program: Path, size: Size) -> None:
    correction = {"kind": "correction", "from": START, "to": START + HOUR * size.hours}
    work: dict[str, list[Request]] = {
        "a backfill": [("POST", "/v1/totals", b) for b in hour_bodies(size, START - DAY, valid=1)],
        "a move": [("PUT", "/v1/ads/7/owner", b'{"account":7,"campaign":1}')],
        "a correction": [
            ("PUT", "/v1/runs/fix", json.dumps(correction).encode()),
            *(("POST", "/v1/runs/fix/totals", b) for b in hour_bodies(size, START, valid=2)),
            ("POST", "/v1/runs/fix/commit", b'{"force":true}'),
        ],
        "a backup": [("POST", "/v1/admin/backup", b'{"name":"bench"}')],
        "a compact": [("POST", "/v1/admin/compact", None)],
    }
    late_rows = hour_bodies(size, START, valid=3)
    with fresh_node(program) as node:
        load_history(node, size)
        watch = Watch(node, size, {"live row": bystanders.write_until_visible})
        for name, requests in work.items():
            if name == "a compact":  # which would otherwise find nothing left to merge
                send_in_turn(node, size, [("POST", "/v1/totals", body) for body in late_rows])
            watch.beside(name, partial(send_in_turn, node, size, requests))


CASES = {"queries": queries, "scattered": scattered, "jobs": jobs}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--size", choices=SIZES, default="usual")
    parser.add_argument("--case", choices=CASES, help="only this one")
    parser.add_argument("--program", type=Path, default=BUILD / "clickroll", help="another build")
    arguments = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    for name in [arguments.case] if arguments.case else CASES:
        print(name, flush=True)
        CASES[name](arguments.program.resolve(), SIZES[arguments.size])


if __name__ == "__main__":
    main()
