"""Writes, queries, runs, backups and kills, all at once. SOAK_SECONDS says for how long."""

import http.client
import itertools
import os
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from server import DAY, at, cli, iso

SECONDS = int(os.environ.get("SOAK_SECONDS", "8"))
FIRST, WRITERS, KEYS = at("2024-10-14"), 2, 3000


class Soak:
    """A writer's nth batch raises each of its keys to n, so its sum is a multiple of KEYS."""

    def __init__(self, server, rng):
        self.server, self.rng, self.names = server, rng, itertools.count()
        self.sent, self.acknowledged, self.seen = ([0] * WRITERS for _ in range(3))
        self.queries = 0

    def write(self, writer):
        level = self.sent[writer] = self.sent[writer] + 1
        rows = (
            f"{writer},{writer}-{key % 500},{iso(FIRST + key // 500 * 14400)},C{key % 7},{level}\n"
            for key in range(KEYS)
        )
        self.server.ok("POST", "/v1/totals", "account,ad,start,country,valid\n" + "".join(rows))
        self.acknowledged[writer] = level

    def read(self):
        for writer, granularity in itertools.product(range(WRITERS), ("minute", "hour", "day")):
            least = max(self.acknowledged[writer], self.seen[writer])
            params = {**DAY, "granularity": granularity, "source": "stream", "groupBy": "country"}
            total = self.server.get(f"/v1/accounts/{writer}/clicks", params)["totals"]["valid"]
            self.seen[writer], rest = divmod(total, KEYS)
            assert rest == 0 and least <= self.seen[writer] <= self.sent[writer]
            self.queries += 1

    def tend(self):
        server, name = self.server, next(self.names)
        server.commit(f"r{name}", DAY, [{"ad": "0-1", "start": FIRST, "valid": name}])
        server.ok("PUT", "/v1/ads/0-1/owner", {"campaign": name % 3})
        server.post('junk\n{"')
        server.metrics()
        shutil.rmtree(server.ok("POST", "/v1/admin/backup", {"name": f"b{name}"})["path"])
        if self.rng.random() < 0.3:
            server.compact()
        time.sleep(0.5)

    def live(self, seconds):
        """Returns the anonymous memory just before the kill, in MiB."""

        def repeat(work, *args):
            try:
                while True:
                    work(*args)
            except (OSError, http.client.HTTPException):
                pass

        with ThreadPoolExecutor(WRITERS + 2) as pool:
            jobs = [pool.submit(repeat, self.write, writer) for writer in range(WRITERS)]
            jobs += [pool.submit(repeat, self.read), pool.submit(repeat, self.tend)]
            time.sleep(seconds)
            status = Path(f"/proc/{self.server.process.pid}/status").read_text()
            has_ended = self.server.process.poll() is not None
            self.server.kill()
        assert not has_ended, self.server.log
        for job in jobs:
            job.result()
        self.server.start()
        self.read()
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1]) >> 10


def test_everything_at_once(new, rng):
    server = new({"backup_dir": "backups"}).start()
    soak, lives = Soak(server, rng), []
    for writer in range(WRITERS):
        soak.write(writer)
    while sum(lives) < SECONDS:
        lives.append(
            SECONDS / 4 if len(lives) % 10 == 3 else rng.uniform(0.1, 1) * min(SECONDS / 4, 20)
        )
        print(f"{lives[-1]:.0f} s: {soak.live(lives[-1])} MiB")
    print(f"{len(lives)} kills, {sum(soak.acknowledged)} writes, {soak.queries} queries")
    assert min(soak.acknowledged) > 1
    assert cli("verify", server.stop().data).returncode == 0
