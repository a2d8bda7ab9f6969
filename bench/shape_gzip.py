"""The month as gzipped bodies from many clients at once, against the same bodies sent plain."""

import gzip
import itertools
import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from report import Target, table
from trial import DailySums, Trial, load_peer

# Bodies of 14 MB count as large writes, whose unpacked bytes the server has to limit.
BODY_ROWS, MANY = 100_000, 8


@dataclass(frozen=True, order=True)
class Sending:
    seconds: float
    busy_cores: float  # the server's, on average


def cut_into_bodies(file: Path) -> list[bytes]:
    with open(file, "rb") as lines:
        return list(iter(lambda: b"".join(itertools.islice(lines, BODY_ROWS)), b""))


def send(trial: Trial, bodies: list[bytes], clients: int, sums: DailySums) -> Sending:
    """Times a new node until it has accepted them all."""
    os.sync()
    with trial.node() as node, ThreadPoolExecutor(clients) as pool:
        began = time.perf_counter()
        list(pool.map(lambda body: node.call("POST", "/v1/totals", body), bodies))
        seconds = time.perf_counter() - began
        sending = Sending(seconds, node.cpu_seconds() / seconds)
        sums.check(node)
    return sending


def gzipped(trial: Trial) -> list[Target]:
    file, rows = trial.month()
    _, sums = load_peer(trial, file)
    forms = {"Plain": cut_into_bodies(file)}
    with ThreadPoolExecutor() as pool:
        forms["Gzipped"] = list(pool.map(lambda body: gzip.compress(body, 3), forms["Plain"]))
    rounds: dict[tuple[str, int], list[Sending]] = {
        way: [] for way in itertools.product(forms, (1, MANY))
    }
    for _ in range(trial.size.rounds):
        for (form, clients), sendings in rounds.items():
            sendings.append(send(trial, forms[form], clients, sums))
    medians = {way: sorted(sendings)[len(sendings) // 2] for way, sendings in rounds.items()}
    lines = [
        [form, str(clients), f"{rows / sending.seconds / 1e6:.2f}", f"{sending.busy_cores:.2f}"]
        for (form, clients), sending in medians.items()
    ]
    print(table(["Bodies", "Clients", "Million rows a second", "Cores busy"], lines))
    gains = {form: medians[form, 1].seconds / medians[form, MANY].seconds for form in forms}
    # On few cores, one client's plain bodies leave no gain to be had, so the first figure is easy
    # to meet. Bodies that wait to be unpacked then show as idle cores.
    busy = medians["Gzipped", MANY].busy_cores / medians["Plain", MANY].busy_cores
    return [
        Target(
            "The gain from many clients, gzipped against plain",
            gains["Gzipped"] / gains["Plain"],
            1,
        ),
        Target("Cores busy with many clients, gzipped against plain", busy, 1),
    ]
