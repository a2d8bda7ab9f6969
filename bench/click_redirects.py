"""Signed redirects a second, against nginx answering a bare `return 302` with an access log.

Both get the same requests from the same driver, in a closed loop over 256 kept-alive connections.
Each link has an id of its own, and comes with a browser's agent and a proxy's X-Forwarded-For. The
servers take turns to go first, and start afresh for each turn. The figure is the ratio of the
median rates.

nginx has a worker and a listening socket for each core, no limit to the requests on a connection,
and a buffered log, which it never syncs. clickroll has the default of no rules. It syncs each click
before it replies, and its clock runs until a query shows them all."""

import signal
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from click_trial import Drive, Driver, Figure, Requests, Trial, await_counted, check, recent, totals
from report import table

CONNECTIONS = 256
NGINX_CONFIG = """
daemon off; worker_processes auto; pid nginx.pid;
events { worker_connections 1024; }
http {
    access_log access.log combined buffer=256k flush=1s;
    keepalive_requests 1000000000;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server { listen 127.0.0.1:PORT reuseport; return 302 https://shop.example/autumn; }
}
"""


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def nginx(folder: Path) -> Iterator[int]:
    """Yields its port. Its log is whole once the block has ended."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    (folder / "nginx.conf").write_text(NGINX_CONFIG.replace("PORT", str(port)))
    command = ["nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as process:
        try:
            while not is_listening(port):
                check("nginx's exit code", process.poll(), None)
                time.sleep(0.01)
            yield port
        finally:
            process.send_signal(signal.SIGQUIT)


def nginx_turn(trial: Trial, links: Requests) -> tuple[float, Drive]:
    with trial.scratch() as scratch:
        with nginx(scratch) as port:
            drive = Driver(port, links, CONNECTIONS).finish()
        logged = (scratch / "access.log").read_bytes().count(b"\n")
    check("lines in nginx's log", logged, trial.size.redirects)
    return drive.seconds, drive


def our_turn(trial: Trial, links: Requests) -> tuple[float, Drive]:
    with trial.scratch() as scratch, trial.node(scratch, has_rules=False) as node:
        drive = Driver(node.port, links, CONNECTIONS).finish()
        counted = await_counted(node, trial.size.redirects)
        found = totals(node, recent())
    check("valid clicks", found["valid"], trial.size.redirects)
    check("their cost", round(100 * found["cost"]), links.truth["valid_cents"])
    return counted - drive.began, drive


def redirects(trial: Trial) -> list[Figure]:
    servers = [("clickroll", our_turn), ("nginx", nginx_turn)]
    rates: dict[str, list[float]] = {name: [] for name, _ in servers}
    rows = []
    with trial.requests("links", trial.size.redirects) as links:
        for _ in range(trial.size.turns):
            for name, turn in servers:
                seconds, drive = turn(trial, links)
                rates[name].append(rate := trial.size.redirects / seconds)
                cores = drive.cpu_seconds / drive.seconds
                rows.append([name, f"{rate:,.0f}", f"{drive.p99_ms:.2f}", f"{cores:.2f}"])
            servers.reverse()
    print(table(["Turn", "Redirects a second", "p99, ms", "The driver's cores"], rows))
    ratio = statistics.median(rates["clickroll"]) / statistics.median(rates["nginx"])
    return [Figure("Signed redirects a second, against nginx", ratio, 0.5, 1, "×")]
