"""Clicks, redirects, recounts, backups and kills, all at once. SOAK_SECONDS says for how long."""

import http.client
import itertools
import os
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from clicks import FIRST, click
from counting import HOUR, LINK_SECRET, NOON, archived, link, post, recounted, verdicts
from server import DAY, cli

SECONDS = int(os.environ.get("SOAK_SECONDS", "4"))
CONFIG = {"backup_dir": "backups", "clicks": {"secret_file": "secrets"}}


class Sender:
    """Sends one batch of ids until it is acknowledged, and now and then once more."""

    def __init__(self, name, send, sizes, rng):
        self.ids = (f"{name}-{n}" for n in itertools.count())
        self.send, self.sizes, self.rng = send, sizes, rng
        self.tried, self.acknowledged, self.batch = Counter(), Counter(), []

    def step(self):
        self.batch = self.batch or list(itertools.islice(self.ids, self.rng.choice(self.sizes)))
        self.tried.update(self.batch)
        self.send(self.batch)
        self.acknowledged.update(self.batch)
        if self.rng.random() < 0.9:
            self.batch = []
        time.sleep(0.005)


class Soak:
    def __init__(self, server, rng):
        self.server, self.rng, self.names = server, rng, itertools.count()
        self.senders = [
            Sender("few", self.post, [1, 5], rng),
            Sender("many", self.post, [20, 200], rng),
            Sender("link", self.follow, [1], rng),
        ]
        self.counted, self.backup = 0, None

    def post(self, ids):
        numbers = [int(i.split("-")[1]) for i in ids]
        clicks = [
            click(FIRST + n % 3 * HOUR, id=i, ad=n % 50) for i, n in zip(ids, numbers, strict=True)
        ]
        assert post(self.server, clicks).status == 202

    def follow(self, ids):
        assert self.server.call("GET", link(NOON, id=ids[0])).status == 302

    def read(self):
        before, self.counted = self.counted, self.server.valid(source="stream")
        assert before <= self.counted <= sum(len(sender.tried) for sender in self.senders)
        time.sleep(0.02)

    def tend(self):
        server, name = self.server, next(self.names)
        acknowledged = [dict(sender.acknowledged) for sender in self.senders]
        if name % 3 == 0:
            path = server.ok("POST", "/v1/admin/backup", {"name": f"b{name}"})["path"]
            if self.backup:
                shutil.rmtree(self.backup[0])
            self.backup = path, acknowledged
        elif name % 3 == 1:
            server.compact()
        else:
            run = recounted(server, force=True, tolerance=1)
            assert run["totals"]["valid"] >= sum(map(len, acknowledged))
        time.sleep(SECONDS / 80)

    def live(self, seconds):
        def repeat(work):
            try:
                while True:
                    work()
            except (OSError, http.client.HTTPException):
                pass

        works = [self.read, self.tend, *(sender.step for sender in self.senders)]
        with ThreadPoolExecutor(len(works)) as pool:
            jobs = [pool.submit(repeat, work) for work in works]
            time.sleep(seconds)
            has_ended = self.server.process.poll() is not None
            self.server.kill()
        assert not has_ended, self.server.log
        for job in jobs:
            job.result()
        self.server.start()

    def check(self, server, acknowledged):
        """A try that a kill cut short may have been saved, too."""
        copies = Counter(one["id"] for one in archived(server))
        assert not sum(map(Counter, acknowledged), Counter()) - copies
        assert not copies - sum((sender.tried for sender in self.senders), Counter())
        assert verdicts(server, span=DAY) == (len(copies), 0)
        assert recounted(server, force=True, tolerance=0)["totals"]["valid"] == len(copies)
        return len(copies)


def test_clicks_and_everything_else_at_once(new, rng):
    server, restored = (new(CONFIG).set_clock(NOON) for _ in range(2))
    for node in (server, restored):
        (node.folder / "secrets").write_text(LINK_SECRET)
    soak, lives = Soak(server.start(), rng), []
    for sender in soak.senders:
        sender.step()
    while sum(lives) < SECONDS or not soak.backup:
        lives.append(rng.uniform(0.1, 1) * min(SECONDS / 4, 20))
        soak.live(lives[-1])
    for sender in soak.senders:
        sender.step()
    clicks = soak.check(server, [sender.acknowledged for sender in soak.senders])
    print(f"{len(lives)} kills, {clicks} clicks")
    assert clicks == sum(len(sender.tried) for sender in soak.senders)

    shutil.move(soak.backup[0], restored.data)
    assert cli("verify", "--data", restored.data).returncode == 0
    soak.check(restored.start(), soak.backup[1])
    for node in (server, restored):
        assert cli("verify", "--data", node.stop().data).returncode == 0
