"""Asks clickroll the questions, over one kept-alive connection."""

import json
import re
import socket
import time
from datetime import datetime
from zoneinfo import ZoneInfo

from node import Node
from workloads import START, Question, Row, Subject

HEAD = re.compile(rb"HTTP/1.1 200 .*?Content-Length: (\d+).*?\r\n\r\n", re.S)


def path_of(question: Question, subject: Subject) -> str:
    span = f"from={START + question.begin}&to={START + question.end}&tz={question.tz}"
    if question.about == "top":
        return f"/v1/top?{span}&by={question.by}&{question.where}"
    if question.about == "ad":
        return f"/v1/ads/{subject.ad}/counts?{span}&granularity={question.unit}"
    campaign = f"&campaign={subject.campaign}" if subject.campaign else ""
    grouping = f"granularity={question.unit}&groupBy=country"
    return f"/v1/accounts/{subject.account}/clicks?{span}&{grouping}{campaign}"


def reply_rows(question: Question, body: bytes) -> list[Row]:
    """As the peers give them: times as epoch seconds, and no empty buckets."""

    def epoch(label: str) -> int:
        return int(
            datetime.fromisoformat(label.rstrip("Z"))
            .replace(tzinfo=ZoneInfo(question.tz))
            .timestamp()
        )

    reply = json.loads(body)
    if question.about == "top":
        return [(r[question.by], r["valid"], r["invalid"]) for r in reply["top"]]
    if question.about == "ad":
        return [
            (epoch(r["start"]), r["count"], r["invalid"])
            for r in reply["counts"]
            if r["count"] or r["invalid"]
        ]
    return [(epoch(r["bucket"]), r["country"], r["valid"], r["invalid"]) for r in reply["series"]]


class Connection:
    """A bare socket, since http.client takes longer than most of these queries do."""

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.room = memoryview(bytearray(16 << 20))

    def get(self, path: str) -> tuple[float, bytes]:
        """Returns the seconds until the reply's last byte, and its body."""
        request = f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
        began = time.perf_counter()
        self.socket.sendall(request)
        size = self.socket.recv_into(self.room)
        if not (head := HEAD.match(self.room[:size])):
            raise SystemExit(f"{path}: {bytes(self.room[:size])!r}")
        while size < head.end() + int(head[1]):
            if not (more := self.socket.recv_into(self.room[size:])):
                raise SystemExit(f"{path}: the reply is cut short")
            size += more
        return time.perf_counter() - began, bytes(self.room[head.end() : size])


class Clickroll:
    def __init__(self, node: Node) -> None:
        self.connection = Connection(node.port)
        self.exchanges: list[tuple[str, int]] = []  # each request's path, and its reply's size

    def tables(self, question: Question) -> tuple[str, ...]:
        return ("",)

    def ask(self, question: Question, subject: Subject, table: str) -> tuple[float, bytes]:
        path = path_of(question, subject)
        seconds, body = self.connection.get(path)
        self.exchanges.append((path, len(body)))
        return seconds, body

    def rows_of(self, question: Question, answer: bytes) -> list[Row]:
        return reply_rows(question, answer)
