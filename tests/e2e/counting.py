"""Sends raw clicks to a server, and reads back its counts and its archive."""

import gzip
import json
from urllib.parse import urlencode

import jwt
from clicks import FIRST
from server import DAY, lines, wait_until

HOUR, DAY_SECONDS = 3600, 86400
NOON, NEXT_NOON = FIRST + 12 * HOUR, FIRST + 36 * HOUR
LINK_SECRET = "k" * 64


def post(server, body, **params):
    body = lines(body) if isinstance(body, list) else body
    body = body.encode() if isinstance(body, str) else body
    return server.call("POST", f"/v1/clicks?{urlencode(params)}".rstrip("?"), body)


def await_counter(server):
    wait_until(lambda: not server.ok("GET", "/v1/status")["clicks"]["counter"]["backlog_bytes"], 20)
    return server


def collect(server, *clicks):
    """Returns the reply once the clicks are counted."""
    reply = post(server, list(clicks))
    assert (reply.status, reply.json.get("accepted")) == (202, len(clicks)), reply.body[:600]
    await_counter(server)
    return reply.json


def collect_uncounted(server, *clicks):
    """Leaves just enough room on the disk to save the clicks. It needs set_quota."""
    rooms = range(0, 4000, 24)
    replies = (post(server.set_quota(server.disk_bytes() + room), lines(clicks)) for room in rooms)
    assert any(reply.status == 202 for reply in replies)
    wait_until(lambda: server.metrics()["clicks_failing"], 10)


def link(now, **claims):
    claims = {"ad": 7, "account": 42, "url": "https://shoes.example/", "iat": now - 5, **claims}
    return "/c/" + jwt.encode(claims, LINK_SECRET)


def totals(server, source="stream", span=DAY, **params):
    params = {**span, "granularity": "total", "source": source, **params}
    return server.get("/v1/clicks", params)["totals"]


def verdicts(server, source="stream", span=DAY, **params):
    """The valid and the invalid clicks."""
    found = totals(server, source, span, **params)
    return found["valid"], found["invalid"]


def grouped(server, field, measure="valid", source="stream", **params):
    params |= {**DAY, "granularity": "total", "groupBy": field, "source": source}
    rows = server.get("/v1/clicks", params)["series"]
    return {row[field]: row[measure] for row in rows if row[measure]}


def recount(server, **body):
    return server.call("POST", "/v1/admin/recount", {**DAY, **body})


def recounted(server, **body):
    reply = recount(server, **body)
    assert reply.status in (200, 201), reply.body
    return reply.json


def warned(reply):
    return [warning["code"] for warning in reply.get("warnings", [])]


def archive_files(folder):
    return sorted(folder.glob("*/*/*.jsonl.gz"))


def read_archive(folder):
    texts = (gzip.decompress(path.read_bytes()) for path in archive_files(folder))
    return [json.loads(line) for text in texts for line in text.splitlines()]


def archived(server):
    server.compact()
    return read_archive(server.data / "archive")


def files_with(folder, text):
    """Gzipped files are searched unpacked."""

    def content(path):
        raw = path.read_bytes()
        return gzip.decompress(raw) if path.name.endswith(".gz") else raw

    return [p for p in folder.rglob("*") if p.is_file() and text.encode() in content(p)]
