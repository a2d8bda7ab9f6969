"""Starts the real program on loopback, and talks to it as a client would."""

import http.client
import json
import os
import re
import subprocess
import time
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from stat import S_ISREG
from urllib.parse import urlencode

PROGRAM = os.environ.get("CLICKROLL", str(Path(__file__).parents[2] / "build" / "clickroll"))
DAY = {"from": "2024-10-14", "to": "2024-10-14"}


def at(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=timezone.utc).timestamp())


def iso(seconds):
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def row(start="10:00", valid=1, **fields):
    """A total for ad 7 on the day of DAY, unless told otherwise."""
    if isinstance(start, int):
        start = iso(start)
    elif len(start) == 5:
        start = f"2024-10-14T{start}:00Z"
    usual = {"account": 42, "campaign": 81, "ad": 7, "country": "US", "device": "mobile"}
    return {**usual, "start": start, "valid": valid, "invalid": 0, **fields}


def lines(rows):
    return "".join(json.dumps(r) + "\n" for r in rows).encode()


def wait_until(condition, seconds=60, pause=0.01):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return result


class Reply:
    def __init__(self, response):
        self.status, self.headers, self.body = response.status, response.headers, response.read()

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def error(self):
        return self.status, self.json.get("error", {}).get("code")

    @property
    def message(self):
        return self.json["error"]["message"]


class Server:
    def __init__(self, folder, config=None):
        folder.mkdir()
        self.folder, self.data = folder, folder / "data"
        self.config, self.env, self.flags = config or {}, {}, ["--listen", "127.0.0.1:0"]
        self.program, self.process, self.port, self.token = PROGRAM, None, None, None
        self.now, self.leapt = None, 0

    def set_clock(self, seconds, leaps=False):
        """Time passes until then, unless the clock leaps. The first call comes before the start."""
        self.leapt += seconds - self.now if leaps else 0
        self.now = seconds
        self.program = Path(PROGRAM).parent / "tests" / "clickroll_clocked"
        self.env["CLOCK_FILE"] = str(self.folder / "clock")
        (self.folder / "next").write_text(f"{seconds} {self.leapt}")
        (self.folder / "next").replace(self.folder / "clock")
        return self

    def set_quota(self, size):
        """The bytes that the data directory may hold. It needs set_clock."""
        self.env |= {"QUOTA_FILE": str(self.folder / "quota"), "QUOTA_DIRECTORY": str(self.data)}
        (self.folder / "next").write_text(str(size))
        (self.folder / "next").replace(self.folder / "quota")
        return self

    def disk_bytes(self, pattern="*"):
        """If the server removes a file meanwhile, it counts again."""
        while True:
            with suppress(FileNotFoundError):
                found = (path.stat() for path in self.data.rglob(pattern))
                return sum(file.st_size for file in found if S_ISREG(file.st_mode))

    def metrics(self):
        text = self.call("GET", "/metrics").body.decode()
        samples = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
        return {name.removeprefix("clickroll_"): float(value) for name, value in samples}

    def launch(self, **options):
        """True once it listens; False if it exited instead."""
        (self.folder / "config.json").write_text(json.dumps(self.config))
        command = [
            self.program,
            "serve",
            "--data",
            self.data,
            "--config",
            self.folder / "config.json",
        ]
        with open(self.folder / "log", "wb") as log:
            env = {**os.environ, **self.env}
            self.process = subprocess.Popen(command + self.flags, stderr=log, env=env, **options)
        address = re.compile(r" on http://\S+:(\d+), with")
        wait_until(lambda: address.search(self.log) or self.process.poll() is not None)
        found = address.search(self.log)
        self.port = found and int(found[1])
        return bool(found)

    def start(self, **options):
        assert self.launch(**options), self.log
        return self

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def kill(self):
        self.process.kill()
        self.process.wait()
        return self

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log
        return self

    def call(self, method, path, body=None, **headers):
        if self.token:
            headers.setdefault("Authorization", f"Bearer {self.token}")
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(
                method, path, json.dumps(body) if isinstance(body, dict) else body, headers
            )
            return Reply(connection.getresponse())
        finally:
            connection.close()

    def ok(self, method, path, body=None):
        reply = self.call(method, path, body)
        assert reply.status in (200, 201), f"{method} {path}: {reply.body[:600]}"
        return reply.json

    def ask(self, path, params):
        return self.call("GET", f"{path}?{urlencode(params)}")

    def get(self, path, params):
        return self.ok("GET", f"{path}?{urlencode(params)}")

    def post(self, body):
        return self.call("POST", "/v1/totals", body.encode() if isinstance(body, str) else body)

    def send(self, *rows):
        return self.ok("POST", "/v1/totals", lines(rows))

    def compact(self):
        self.ok("POST", "/v1/admin/compact")

    def stage(self, name, spec, rows=()):
        self.ok("PUT", f"/v1/runs/{name}", spec)
        self.ok("POST", f"/v1/runs/{name}/totals", lines(rows))

    def commit(self, name, spec, rows=()):
        self.stage(name, spec, rows)
        return self.ok("POST", f"/v1/runs/{name}/commit", {"force": True})

    def tiers(self):
        return self.ok("GET", "/v1/status")["tiers"]

    def valid(self, span=DAY, **params):
        """All valid clicks in a range."""
        return self.get("/v1/clicks", {**span, "granularity": "total", **params})["totals"]["valid"]

    def cli(self, *args, **options):
        return cli(*args, env={**os.environ, "CLICKROLL_SERVER": self.url}, **options)


def cli(*args, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    return subprocess.run([PROGRAM, *map(str, args)], timeout=120, **options)
