"""The real Flink job, and a real nginx with the shipped config."""

import json
import ssl
import subprocess
import threading
import urllib.request
from contextlib import suppress
from pathlib import Path

from broker import free_ports
from server import wait_until

ROOT = Path(__file__).parents[2]
FLINK = ROOT / "tools" / "flink" / "run"


def fetch(url, method="GET", headers=None, context=None):
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    request = urllib.request.Request(url, method=method, headers=headers or {})
    with urllib.request.build_opener(*handlers).open(request, timeout=60) as response:
        return json.load(response)


class Job:
    def __init__(self, folder, config, clicks):
        self.folder, self.archive, self.port = folder, folder / "archive", free_ports(1)
        self.flags = ["--config", config, "--clicks-topic", clicks, "--idle-seconds", "5"]
        self.flags += [f"-Drest.port={self.port}", "-Dparallelism.default=2"]
        self.flags += ["-Dexecution.checkpointing.interval=2s"]
        self.flags += ["-Dmetrics.fetcher.update-interval=1s"]

    def start(self):
        self.process = subprocess.Popen([FLINK, "stream", self.folder, *self.flags])
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def ask(self, path):
        jobs = f"http://127.0.0.1:{self.port}/jobs"
        return fetch(f"{jobs}/{fetch(jobs)['jobs'][0]['id']}{path}")

    def metric(self, name):
        """One value for each subtask."""
        vertex = next(v for v in self.ask("")["vertices"] if "first" in v["name"])
        names = ",".join(f"{subtask}.{name}" for subtask in range(2))
        found = self.ask(f"/vertices/{vertex['id']}/metrics?get={names}")
        return [int(metric["value"]) for metric in found]


class Balancer:
    def __init__(self, folder, nodes):
        folder.mkdir()
        self.port, self.token = free_ports(1), nodes[0].token
        make = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN=x"
        command = ["openssl", *make.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        self.context = ssl.create_default_context(cafile=folder / "certificate.pem")
        site = (ROOT / "deploy" / "nginx.conf").read_text()
        for shipped, ours in {
            "10.0.0.11:8080": f"127.0.0.1:{nodes[0].port}",
            "10.0.0.12:8080": f"127.0.0.1:{nodes[1].port}",
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "/etc/ssl/clickroll": str(folder),
        }.items():
            assert shipped in site
            site = site.replace(shipped, ours)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = "".join(f"{kind}_temp_path {folder};" for kind in kinds)
        (folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {folder}/pid; events {{}}\n"
            f"http {{ access_log off; {paths}\n{site} }}"
        )
        self.process = subprocess.Popen(["nginx", "-e", "stderr", "-c", folder / "nginx.conf"])
        wait_until(self.is_ready)

    def is_ready(self):
        with suppress(OSError):
            return self.call("/v1/top")

    def call(self, path, method="GET"):
        headers = {"Authorization": f"Bearer {self.token}"}
        return fetch(f"https://127.0.0.1:{self.port}{path}", method, headers, self.context)

    def stop(self):
        self.process.terminate()
        self.process.wait()


class Reader(threading.Thread):
    """Queries through the balancer until told to stop."""

    def __init__(self, balancer):
        super().__init__(daemon=True)
        self.balancer, self.stopping = balancer, threading.Event()
        self.answers, self.failures = 0, []

    def run(self):
        while not self.stopping.wait(0.05):
            try:
                self.balancer.call("/v1/top?from=2024-10-14&to=2024-10-14&n=3")
                self.answers += 1
            except Exception as failure:
                self.failures.append(failure)
