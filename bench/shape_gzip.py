"""The month as gzipped bodies from many clients at once, against the same bodies sent plain."""

import gzip
import itertools
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from report import Target, table
from trial import DailySums, Trial, load_peer

BODY_ROWS, MANY = 20_000, 8


def cut_into_bodies(file: Path) -> list[bytes]:
    with open(file, "rb") as lines:
        return list(iter(lambda: b"".join(itertools.islice(lines, BODY_ROWS)), b""))


def send(trial: Trial, bodies: list[bytes], clients: int, sums: DailySums) -> float:
    """Returns the seconds that a new node takes to accept them all."""
    os.sync()
    with trial.node() as node, ThreadPoolExecutor(clients) as pool:
        began = time.perf_counter()
        list(pool.map(lambda body: node.call("POST", "/v1/totals", body), bodies))
        seconds = time.perf_counter() - began
        sums.check(node)
    return seconds


def gzipped(trial: Trial) -> list[Target]:
    file, rows = trial.month()
    _, sums = load_peer(trial, file)
    forms = {"Plain": cut_into_bodies(file)}
    with ThreadPoolExecutor() as pool:
        forms["Gzipped"] = list(pool.map(lambda body: gzip.compress(body, 3), forms["Plain"]))
    seconds: dict[tuple[str, int], list[float]] = {
        way: [] for way in itertools.product(forms, (1, MANY))
    }
    for _ in range(trial.size.rounds):
        for (form, clients), times in seconds.items():
            times.append(send(trial, forms[form], clients, sums))
    rates = {way: rows / statistics.median(times) / 1e6 for way, times in seconds.items()}
    gains = {form: rates[form, MANY] / rates[form, 1] for form in forms}
    lines = [
        [form, f"{rates[form, 1]:.2f}", f"{rates[form, MANY]:.2f}", f"{gains[form]:.2f}×"]
        for form in forms
    ]
    print(table(["Million rows a second", "One client", f"{MANY} clients", "Gain"], lines))
    ratio = gains["Gzipped"] / gains["Plain"]
    return [Target("The gain from many clients, gzipped against plain", ratio, 1)]
