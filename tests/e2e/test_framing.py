"""Where a request's body begins and ends: lengths, chunks, Expect, and the limits on them."""

import gzip
import http.client
import json
import socket
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from server import DAY, Reply, lines, row

POST = b"POST /v1/totals HTTP/1.1\r\n"
CHUNKED = POST + b"Transfer-Encoding: chunked\r\n\r\n"
ROW = lines([row(valid=5)])
SIZE = b"%x" % len(ROW)


def connect(server):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=20)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def reply_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return Reply(response)


def exchange(server, *pieces, pause=0.0):
    with connect(server) as connection:
        for piece in pieces:
            connection.sendall(piece)
            time.sleep(pause)
        return reply_on(connection)


@pytest.mark.parametrize("path", [b"/v1/totals", b"/v1/runs/r/totals"])
@pytest.mark.parametrize(
    "rest",
    [
        b"HTTP/1.0\r\n",
        b"HTTP/1.1\r\n",
        b"HTTP/1.1\r\nTransfer-Encoding: identity\r\n",
        b"HTTP/1.1\r\nContent-Length : %d\r\n" % len(ROW),
        b"HTTP/1.1\r\nContent-Length: 0\r\nContent-Length: %d\r\n" % len(ROW),
    ],
)
def test_rows_with_no_clear_length_are_refused(server, path, rest):
    server.ok("PUT", "/v1/runs/r", DAY)
    reply = exchange(server, b"POST %s %s\r\n%s" % (path, rest, ROW * 10_000))
    assert reply.error == (400, "bad_body") and reply.headers["Connection"] == "close"
    assert server.valid() == 0


@pytest.mark.parametrize("header", [b"Content-Length : 5", b"Transfer-Encoding\t: chunked"])
def test_a_body_under_a_misspelt_header_isnt_taken_for_the_next_request(server, header):
    reply = exchange(server, b"GET /healthz HTTP/1.1\r\n%s\r\n\r\n0\r\n\r\n" % header)
    assert reply.error == (400, "bad_body") and reply.headers["Connection"] == "close"


@pytest.mark.parametrize("when", ["with the headers", "later"])
def test_a_commit_doesnt_go_ahead_without_guards_that_had_no_length(server, when):
    server.stage("r", DAY, [row(valid=5)])
    head = b"POST /v1/runs/r/commit HTTP/1.1\r\nContent-Type: application/json\r\n\r\n"
    guards = b'\r\n{"totals":{"valid":6}}'
    pieces = [head, guards] if when == "later" else [head + guards]
    reply = exchange(server, *pieces, pause=0.3)
    assert reply.error == (400, "bad_body") and "Content-Length" in reply.message
    assert server.ok("GET", "/v1/runs/r")["state"] == "staged"


def test_a_post_that_needs_no_body_needs_no_length(server):
    def post(path):
        command = ["curl", "--silent", "--fail", "--noproxy", "*", "-X", "POST", server.url + path]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    server.stage("r", DAY, [row(valid=5)])
    assert post("/v1/runs/r/commit")["state"] == "committed"
    assert post("/v1/runs/r/withdraw")["state"] == "withdrawn"
    assert "tiers" in post("/v1/admin/compact")
    server.stage("next", DAY, [row(valid=6)])
    pipelined = b"POST /v1/runs/next/commit HTTP/1.1\r\n\r\nGET /healthz HTTP/1.1\r\n\r\n"
    assert exchange(server, pipelined).json["state"] == "committed"
    assert exchange(server, CHUNKED + b"0\r\n\r\n").json["accepted"] == 0


@pytest.mark.parametrize("step", [1, 7, 1000])
def test_chunk_extensions_and_trailers_are_passed_over(server, step):
    body = b'9;a=b\r\n{"x":";",\r\n%X \t; q="1;2"\r\n%s\r\n' % (len(ROW) - 1, ROW[1:])
    request = CHUNKED + body + b"0;last\r\nChecksum: 1\r\n\r\n"
    pieces = [request[i : i + step] for i in range(0, len(request), step)]
    assert exchange(server, *pieces, pause=0.001).json["accepted"] == 1
    assert server.valid() == 5


def test_chunks_of_any_size_arrive_whole(server, rng):
    body, pieces, at = lines(row(ad=f"a;{ad}") for ad in range(30_000)), [CHUNKED], 0
    while chunk := body[at : at + rng.choice([1, 100, 4096, 300_000])]:
        pieces.append(b"%x;n=%d\r\n%s\r\n" % (len(chunk), at, chunk))
        at += len(chunk)
    assert exchange(server, b"".join(pieces) + b"0\r\n\r\n").json["accepted"] == 30_000
    assert server.valid(ad="a;29999") == 1


def test_rows_in_two_transfer_codings_are_stored(server):
    body = gzip.compress(ROW)
    head = POST + b"Transfer-Encoding: gzip, chunked\r\n\r\n"
    reply = exchange(server, head + b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body))
    assert (reply.status, server.valid()) == (200, 5)


@pytest.mark.parametrize(
    "body, words",
    [
        (b"0" * (4 << 20), "4096 bytes"),
        (b"1;" + b"x" * 5000, "4096 bytes"),
        (b"%s\r\n%s\r\n \r\n\r\n" % (SIZE, ROW), "hexadecimal"),
        (b"\r\n" * 10_000, "hexadecimal"),
        (b"%x\r\n%s0\r\n\r\n" % (len(ROW), ROW), "longer than its size"),
    ],
    ids=["endless size", "endless extension", "blank size", "endless blank lines", "no line end"],
)
def test_a_broken_chunk_is_refused_and_the_connection_closed(new, body, words):
    server = new({"limits": {"body_bytes": 1 << 20}}).start()
    with connect(server) as connection:
        connection.sendall(CHUNKED + body)
        reply = reply_on(connection)
        assert reply.error == (400, "bad_body") and words in reply.message
        assert connection.recv(1) == b""
    assert server.valid() == 0


def test_expect_is_answered_before_the_body_is_sent(new):
    server = new({"limits": {"body_bytes": 1000}}).start()
    head = POST + b"Expect: %s\r\nContent-Length: %d\r\n\r\n"
    with connect(server) as connection:
        connection.sendall(head % (b"100-Continue", len(ROW)))
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(ROW)
        assert reply_on(connection).json["accepted"] == 1
    assert exchange(server, head % (b"100-continue", 1001)).error == (413, "too_large")
    assert exchange(server, head % (b"miracles", 10)).error == (417, "bad_parameter")


def test_an_oversized_body_is_told_the_limit(new):
    server = new({"limits": {"body_bytes": 1000}}).start()
    chunk = b"1f4\r\n" + b" " * 500 + b"\r\n"
    assert exchange(server, CHUNKED + chunk * 2 + b"0\r\n\r\n").status == 200
    for reply in (
        server.post(b" " * (20 << 20)),
        exchange(server, CHUNKED + chunk * 40_000),
        exchange(server, CHUNKED + b"1" + b"0" * 16 + b"\r\n\r\n"),
    ):
        assert reply.error == (413, "too_large") and "1000 bytes" in reply.message


def test_a_long_filter_is_told_the_limit(server):
    ads = [str(uuid.UUID(int=i)) for i in range(10_000)]
    server.send(row(ad=ads[0], valid=5))
    assert server.valid(ad=",".join(ads[:6000])) == 5
    for reply in (
        server.ask("/v1/clicks", {**DAY, "ad": ",".join(ads)}),
        server.call("GET", "/v1/top", Cookie="x" * 300_000),
    ):
        assert reply.error == (400, "bad_parameter") and "262144 bytes" in reply.message


def test_pipelined_requests_are_answered_in_order_up_to_a_bad_one(server):
    good = CHUNKED + b"%s;a\r\n%s\r\n0\r\n\r\n" % (SIZE, ROW)
    with connect(server) as connection:
        connection.sendall(good * 2 + CHUNKED + b"x\r\n" + good)
        replies = b"".join(iter(lambda: connection.recv(1 << 16), b"")).split(b"HTTP/1.1 ")[1:]
    assert [reply[:3] for reply in replies] == [b"200", b"200", b"400"]
    assert b"bad_body" in replies[2]


def test_a_long_pipeline_is_answered_in_order_though_the_client_reads_late(server):
    """The replies don't fit in the socket's buffers, nor the requests in one read."""
    requests = b"".join(
        b"GET /v1/ads/%d/counts?last=12h HTTP/1.1\r\nX: %s\r\n\r\n" % (ad, b"x" * 150)
        for ad in range(500)
    )
    with connect(server) as connection, ThreadPoolExecutor() as pool:
        sent = pool.submit(connection.sendall, requests + b"GET /healthz HTTP/1.0\r\n\r\n")
        time.sleep(0.5)
        replies = b"".join(iter(lambda: connection.recv(1 << 20), b"")).split(b"HTTP/1.1 200 ")[1:]
        sent.result()
    bodies = [json.loads(reply.partition(b"\r\n\r\n")[2]) for reply in replies]
    assert [body.get("ad") for body in bodies] == [*range(500), None]


@pytest.mark.parametrize(
    "head",
    [
        b"nonsense\r\n",
        b"GET /healthz\r\n",
        b"GET /healthz HTTP/2.0\r\n",
        b" /healthz HTTP/1.1\r\n",
        b"GET /healthz HTTP/1.1\r\nno colon\r\n",
        b"GET /healthz HTTP/1.1\r\n: no name\r\n",
        b"GET /healthz HTTP/1.1\r\n Folded: onto nothing\r\n",
        b"GET /healthz HTTP/1.1\r\nOrigin: a\rb\r\n",
        b"GET /healthz HTTP/1.1\r\nOrigin: a\0b\r\n",
    ],
)
def test_a_head_that_isnt_http_is_refused(server, head):
    reply = exchange(server, head + b"\r\n")
    assert reply.error == (400, "bad_parameter") and reply.headers["Connection"] == "close"


@pytest.mark.parametrize(
    "head, status",
    [
        (b"\r\nGET /v1/schema HTTP/1.1\nhOST:localhost \n", 200),
        (b"GET http://localhost:1/v1/top?n=1#part HTTP/1.1\r\n", 200),
        (b"GET /v1/schema HTTP/1.1\r\nX: a\r\n b\r\nHost:\r\n\tlocalhost\r\n", 200),
        (b"GET /v1/schema HTTP/1.1\r\nX: a\r\n b\r\nHost:\r\n\tother.example\r\n", 403),
    ],
)
def test_unusual_heads_are_understood_however_they_arrive(server, head, status):
    request = head + b"\r\n"
    assert exchange(server, request).status == status
    assert exchange(server, *(bytes([byte]) for byte in request), pause=0.001).status == status


def test_http_1_0_is_kept_alive_if_it_asks(server):
    with connect(server) as connection:
        for asked, told in ((b"Connection: Keep-Alive\r\n", "keep-alive"), (b"", "close")):
            connection.sendall(b"GET /healthz HTTP/1.0\r\n%s\r\n" % asked)
            headers = reply_on(connection).headers
            assert headers["Connection"] == told and headers["Date"].endswith(" GMT")
        assert connection.recv(1) == b""
