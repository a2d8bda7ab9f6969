"""Collectors and counting nodes on a topic of clicks, and what the tests ask of them."""

import http.client
import itertools
import json
import os
import re
import subprocess
import threading
import time

import jwt
from confluent_kafka import Consumer, TopicPartition
from server import Server, at, iso, lines, wait_until

SECRET = "a secret for links, and for nothing else"
LANDING = "https://shoes.example/autumn"
TEN = at("2024-10-14T10:00")


class Collector(Server):
    """`clickroll collect`."""

    def launch(self):
        (self.folder / "config.json").write_text(json.dumps(self.config))
        paths = ["--data", self.data, "--config", self.folder / "config.json"]
        with open(self.folder / "log", "wb") as log:
            self.process = subprocess.Popen(
                [self.program, "collect", *paths, *self.flags],
                stderr=log,
                env={**os.environ, **self.env},
            )
        address = re.compile(r"collects clicks for .* on http://\S+:(\d+)")
        wait_until(lambda: address.search(self.log) or self.process.poll() is not None)
        found = address.search(self.log)
        self.port = found and int(found[1])
        return bool(found)


def config_for(*topics, **settings):
    names = [topic.name for topic in topics]
    kafka = {"brokers": topics[0].broker.address, "topic": names if names[1:] else names[0]}
    return {"clicks": {"kafka": kafka, **settings}}


def with_links(node):
    (node.folder / "secrets").write_text(SECRET + "\n")
    node.config = {**node.config, "clicks": {**node.config["clicks"], "secret_file": "secrets"}}
    return node


def link(name, **claims):
    usual = {"id": name, "ad": 7, "account": 42, "url": LANDING, "iat": int(time.time()) - 5}
    return "/c/" + jwt.encode({**usual, **claims}, SECRET, "HS256")


def click(name=None, **fields):
    """One on the day of DAY, with no id unless it is named."""
    return {"ad": 7, "account": 42, "time": iso(TEN), **({"id": name} if name else {}), **fields}


def clicks(prefix, count, **fields):
    return [click(f"{prefix}-{number}", **fields) for number in range(count)]


def post(node, *sent):
    reply = node.call("POST", "/v1/clicks", lines(sent))
    assert (reply.status, reply.json["accepted"]) == (202, len(sent)), reply.body


def around_now():
    """Whole days, which hold every redirect of a test."""
    now = int(time.time())
    return {"from": iso(now - 3600)[:10], "to": iso(now + 3600)[:10]}


class Visitors:
    """Threads that follow new links at one node until they are stopped, or the node is gone."""

    numbers = itertools.count()

    def __init__(self, node, count=2, pause=0.004):
        self.port, self.pause, self.finished = node.port, pause, threading.Event()
        self.redirected, self.unanswered, self.failures = [], [], []
        self.threads = [threading.Thread(target=self._visit, daemon=True) for _ in range(count)]
        for thread in self.threads:
            thread.start()

    def _visit(self):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        while not self.finished.wait(self.pause):
            number = next(self.numbers)
            try:
                connection.request("GET", link(f"visit-{number}", ad=number))
                reply = connection.getresponse()
                reply.read()
            except (OSError, http.client.HTTPException):
                self.unanswered.append(number)
                break
            is_good = (reply.status, reply.headers["Location"]) == (302, LANDING)
            (self.redirected if is_good else self.failures).append(number)
        connection.close()

    def await_more(self, count):
        wanted = len(self.redirected) + count
        wait_until(lambda: len(self.redirected) >= wanted or self.unanswered or self.failures)
        assert not self.unanswered and not self.failures

    def stop(self):
        self.finished.set()
        for thread in self.threads:
            thread.join()
        return self


def topics(server):
    return server.ok("GET", "/v1/status")["clicks"]["topics"]


def offsets(server):
    return [p["offset"] for topic in topics(server) for p in topic["partitions"]]


def ends(topic):
    consumer = Consumer({**topic.broker.settings, "group.id": "test"})
    count = len(topic.broker.admin.list_topics(timeout=60).topics[topic.name].partitions)
    places = (TopicPartition(topic.name, p) for p in range(count))
    found = [consumer.get_watermark_offsets(place, 60)[1] for place in places]
    consumer.close()
    return found


def records(topic):
    """All that it has now."""
    sizes = ends(topic)
    consumer = Consumer({**topic.broker.settings, "group.id": "test"})
    consumer.assign([TopicPartition(topic.name, p, 0) for p in range(len(sizes))])
    found = consumer.consume(sum(sizes), 60)
    consumer.close()
    return found


def drain(collector):
    wait_until(lambda: collector.metrics()["spool_bytes"] == 0)


def catch_up(server, *read):
    """Waits until all that the topics have now is counted."""
    wanted = [end for topic in read for end in ends(topic)]
    wait_until(lambda: offsets(server) == wanted)
    wait_until(lambda: server.metrics()["counting_backlog_bytes"] == 0)
    return server


def stops(server, *causes):
    wait_until(lambda: [p["cause"] for p in topics(server)[0]["partitions"]] == list(causes))
    assert server.metrics()['click_topics{state="stopped"}'] == 1
