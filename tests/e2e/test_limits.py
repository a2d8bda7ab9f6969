"""Crowds of slow, idle and oversized clients, under caps on descriptors and memory."""

import gzip
import re
import resource
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from server import DAY, PROGRAM, lines, row, wait_until

SANITIZED = re.search(rb"__[at]san_init", Path(PROGRAM).read_bytes())
CHUNKED = b"POST /v1/totals HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"


def start_capped(server, descriptors=1024):
    """The sanitizers can't start under a cap on memory."""

    def cap():
        resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))
        if not SANITIZED:
            resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    server.start(preexec_fn=cap).send(row(valid=5))
    return server


def connect(stack, server, opening=b""):
    client = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=60))
    with suppress(ConnectionError):
        client.sendall(opening)
    return client


def still_works(server):
    assert server.send(row(valid=6))["accepted"] == 1
    server.compact()
    assert server.valid(ad=7) == 6 and "out of memory" not in server.log


def test_idle_and_dripping_clients_give_way_and_leave_descriptors_for_files(new):
    server = start_capped(new(), descriptors=300)
    with ExitStack() as stack:
        clients = [connect(stack, server, b"GET /v1/top?n=" * (i % 2)) for i in range(600)]
        still_works(server)
        assert server.metrics()["connections"] <= 300 - 128
        assert clients[0].recv(100) == b""
        assert (
            clients[1].recv(100).startswith(b"HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1")
        )
    wait_until(lambda: server.metrics()["connections"] == 1)


@pytest.mark.parametrize(
    "opening, count",
    [
        (b"POST /v1/totals HTTP/1.1\r\nContent-Length: 60000000\r\n\r\n" + b" " * 50_000_000, 30),
        (CHUNKED + (b"f4240\r\n" + b" " * 1_000_000 + b"\r\n") * 50, 30),
        (b"GET /v1/top HTTP/1.1\r\n" + b"a:\r\n" * 60_000, 300),
    ],
    ids=["bodies", "chunks", "headers"],
)
def test_unfinished_requests_dont_fill_the_memory(new, opening, count):
    server = start_capped(new())
    with ExitStack() as stack:
        for _ in range(count):
            connect(stack, server, opening)
        still_works(server)
        wait_until(lambda: server.metrics()["connections_turned_away_total"] > 0)


def test_endless_chunk_sizes_dont_fill_the_memory(new):
    server = start_capped(new())
    with ExitStack() as stack:
        clients = [connect(stack, server, CHUNKED + b"1" * 50_000_000) for _ in range(8)]
        still_works(server)
        assert {client.recv(12) for client in clients} == {b"HTTP/1.1 400"}


def test_gzipped_bodies_that_understate_their_size_are_stored_or_refused_under_a_cap(new):
    """Only the last member's size is at the end of a body."""
    server, last = start_capped(new()), gzip.compress(b"\n")
    large = gzip.compress(lines(row(ad=ad, padding="x" * 2000) for ad in range(100, 10_100)))
    bomb = gzip.compress(bytes(100 << 20)) * 20
    with ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(server.post, [large, large + last, bomb + last] * 4))
    assert [reply.status for reply in replies] == [200, 200, 413] * 4
    assert "67108864 bytes" in replies[2].message and server.valid() == 10_005
    still_works(server)


def test_each_limit_refuses_clearly_under_a_cap(new):
    server = start_capped(new({"limits": {"rows": 1000}}))
    server.send(*(row(ad=ad) for ad in range(100, 2000)))
    assert server.post(gzip.compress(bytes(100 << 20)) * 20).error == (413, "too_large")
    assert server.post(b" " * (65 << 20)).status == 413
    assert "nested too deeply" in server.post(b'{"x":' + b"[" * 10**6).json["errors"][0]["message"]
    assert server.post(b"{}\n" * 3_000_000).json["rejected"] == 3_000_000
    assert (
        server.post(b"ad,start\n" + b"," * (60 << 20) + b"x").json["errors"][0]["code"]
        == "malformed"
    )
    assert server.call("GET", "/v1/top", Cookie="x" * 300_000).status in (400, 413)
    assert "1500" in server.ask("/v1/clicks", {"last": "30d", "granularity": "minute"}).message
    assert "1000 rows" in server.ask("/v1/clicks", {**DAY, "groupBy": "ad"}).message
    still_works(server)
