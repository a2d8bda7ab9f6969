"""The real Flink job, and a real nginx with the shipped config."""

import json
import re
import struct
import subprocess
import sys
import threading
import urllib.request
from ipaddress import ip_address
from pathlib import Path

from broker import SCRIPT, Broker, Topic, free_ports
from confluent_kafka import Consumer, KafkaError, TopicPartition
from confluent_kafka.admin import AdminClient
from nginx import Nginx

ROOT = Path(__file__).parents[2]
FLINK = ROOT / "tools" / "flink" / "run"
LISTEN = "0A"
PATIENCE = 180


def fetch(url, method="GET", headers=None, context=None):
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    request = urllib.request.Request(url, method=method, headers=headers or {})
    with urllib.request.build_opener(*handlers).open(request, timeout=60) as response:
        return json.load(response)


class OwnBroker(Broker):
    """A broker for one test, which can give it other settings at each start."""

    def start(self, *settings):
        subprocess.run([SCRIPT, "start", self.folder, str(self.port), *settings], check=True)
        self.admin = AdminClient(self.settings)
        return self


def written(broker, topic):
    """Every message of a topic's first partition, committed or not."""
    settings = {"isolation.level": "read_uncommitted", "enable.partition.eof": True}
    consumer = Consumer({**broker.settings, **settings, "group.id": "test"})
    consumer.assign([TopicPartition(topic, 0, 0)])
    messages = []
    while not (message := consumer.poll(60)).error():
        messages.append(message)
    assert message.error().code() == KafkaError._PARTITION_EOF
    consumer.close()
    return messages


def transactional_ids(broker, prefix):
    """Those that the broker still knows. In its log, a key has four bytes before the id."""
    states = {m.key()[4:].decode(): m.value() for m in written(broker, "__transaction_state")}
    return [name for name, state in states.items() if state and name.startswith(prefix)]


def run_sql(script, folder):
    """Starts a Flink SQL script. What it prints is in the file `log`."""
    project, jars = FLINK.parent / "sql", folder / "classpath"
    goal = ["dependency:build-classpath", f"-Dmdep.outputFile={jars}"]
    subprocess.run(["mvn", "--batch-mode", "--quiet", "--file", project, *goal], check=True)
    command = ["java", "-XX:TieredStopAtLevel=1", "-cp", jars.read_text()]
    command += [project / "RunScript.java", script]
    with open(folder / "log", "w") as log:
        return subprocess.Popen(command, stderr=log)


class Job:
    def __init__(self, folder, config, clicks):
        self.folder, self.archive, self.port = folder, folder / "archive", free_ports(1)
        self.flags = ["--config", config, "--clicks-topic", clicks, "--idle-seconds", "5"]
        self.flags += [f"-Drest.port={self.port}", "-Dparallelism.default=2"]
        self.flags += ["-Dexecution.checkpointing.interval=2s"]
        self.flags += ["-Dmetrics.fetcher.update-interval=1s"]

        self.log = folder.with_suffix(".log")

    def start(self, *flags):
        command = [FLINK, "stream", self.folder, *self.flags, *flags]
        with open(self.log, "w") as log:
            self.process = subprocess.Popen(command, stderr=log)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()
        sys.stderr.write(self.log.read_text())  # pytest shows it if the test fails

    def ask(self, path, method="GET"):
        jobs = f"http://127.0.0.1:{self.port}/jobs"
        return fetch(f"{jobs}/{fetch(jobs)['jobs'][0]['id']}{path}", method)

    def listens_on(self):
        """The addresses of its listening sockets. /proc has them as 32-bit words, in hex."""
        process, addresses = Path(f"/proc/{self.process.pid}"), set()
        files = {file.resolve().name for file in (process / "fd").iterdir()}
        for table in (process / "net").glob("tcp*"):
            for _, local, _, state, *rest in map(str.split, table.read_text().splitlines()):
                if state == LISTEN and f"socket:[{rest[5]}]" in files:
                    words = re.findall(r"\w{8}", local)
                    address = ip_address(b"".join(struct.pack("=I", int(w, 16)) for w in words))
                    addresses.add(str(getattr(address, "ipv4_mapped", None) or address))
        return addresses

    def metric(self, name):
        """One value for each subtask. The name starts with its operator's."""
        vertex = next(v for v in self.ask("")["vertices"] if name.split(".")[0] in v["name"])
        names = ",".join(f"{subtask}.{name}" for subtask in range(2))
        found = self.ask(f"/vertices/{vertex['id']}/metrics?get={names}")
        return [int(metric["value"]) for metric in found]


def make_stream(broker, folder, config):
    """The topic of clicks, a job that is yet to be started, and what reads its totals."""
    clicks, totals = Topic(broker).create(1), Topic(broker).create(1)
    for side in ("late", "unreadable"):
        Topic(broker, f"{clicks.name}-{side}").create(1)
    job = Job(folder / "job", config, clicks.name)
    job.flags += ["--brokers", broker.address, "--totals-topic", totals.name]

    def read_totals():
        return [m.value() for m in written(broker, totals.name) if m.key() != b"watermark"]

    return clicks, job, read_totals


def batch(folder, config, clicks, *flags):
    command = [FLINK, "batch", "--config", config, "--output", folder / "out", *flags, clicks]
    return subprocess.run(command, cwd=folder, stderr=subprocess.PIPE, text=True, timeout=PATIENCE)


def batch_totals(folder):
    return "".join(file.read_text() for file in (folder / "out").glob("totals/*"))


class Balancer(Nginx):
    def __init__(self, folder, nodes):
        super().__init__(folder, nodes)
        self.token = nodes[0].token

    def call(self, path, method="GET"):
        headers = {"Authorization": f"Bearer {self.token}"}
        return fetch(f"https://127.0.0.1:{self.port}{path}", method, headers, self.context)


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
