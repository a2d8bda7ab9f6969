"""A reply whose status line has been sent arrives whole."""

import http.client
import os
import socket
import time
from contextlib import ExitStack

import pytest
from server import row, wait_until
from test_limits import connect, start_capped, still_works

QUERY = b"GET /v1/clicks?from=2024-10-14&to=2024-10-14&groupBy=ad,account "


def fill(server, ads=100_000):
    """The reply to QUERY then has about 350 bytes for each ad."""
    server.send(*(row(ad=f"{ad:0128}", account=f"{ad:0128}") for ad in range(1, ads + 1)))
    return server


def begin(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response


def is_whole(response):
    """Reading fails if the body is shorter than its Content-Length."""
    return response.status == 200 and response.read().endswith(b"}\n")


def test_a_reply_that_cant_be_held_is_refused_before_its_status_line(new):
    server = fill(start_capped(new()))
    with ExitStack() as stack:
        unread = [begin(connect(stack, server, QUERY + b"HTTP/1.1\r\n\r\n")) for _ in range(16)]
        still_works(server)
        refused = [response for response in unread if response.status != 200]
        assert all(is_whole(response) for response in unread if response not in refused)
        assert 0 < len(refused) < 12
        for response in refused:
            assert (response.status, response.headers["Retry-After"]) == (503, "1")
            assert b'"busy"' in response.read()
        assert is_whole(begin(connect(stack, server, QUERY + b"HTTP/1.1\r\n\r\n")))


def test_clients_that_leave_give_their_replies_memory_back(new):
    server = fill(start_capped(new()))
    for _ in range(12):
        with ExitStack() as stack:
            assert connect(stack, server, QUERY + b"HTTP/1.1\r\n\r\n").recv(12) == b"HTTP/1.1 200"
        wait_until(lambda: server.metrics()["connections"] == 1)


def test_a_crowd_of_connections_doesnt_push_a_reader_out(new):
    server = fill(start_capped(new(), descriptors=300))
    with ExitStack() as stack:
        response = begin(connect(stack, server, QUERY + b"HTTP/1.1\r\n\r\n"))
        for _ in range(400):
            connect(stack, server)
            response.read(20_000)
        assert server.metrics()["connections_turned_away_total"] > 0
        assert is_whole(response)


def test_input_that_is_never_read_doesnt_reset_the_reply(server):
    fill(server, 30_000)
    with ExitStack() as stack:
        connection = connect(stack, server, QUERY + b"HTTP/1.1\r\nConnection: close\r\n\r\n")
        response = begin(connection)
        connection.sendall(b"\r\n")
        received = 0
        while piece := response.read(100_000):
            received += len(piece)
            time.sleep(0.002)
        assert received == int(response.headers["Content-Length"])


def test_an_http_1_0_reply_has_a_length(server):
    with ExitStack() as stack:
        response = begin(connect(stack, server, QUERY + b"HTTP/1.0\r\n\r\n"))
        assert response.headers["Content-Length"] == str(len(response.read()))


def test_stopping_waits_for_a_slow_reader_but_not_for_one_that_has_stalled(server):
    fill(server)
    with ExitStack() as stack:
        slow, _stalled = (
            begin(connect(stack, server, QUERY + b"HTTP/1.1\r\n\r\n")) for _ in range(2)
        )
        server.process.terminate()
        for _ in range(120):
            slow.read(100_000)
            time.sleep(0.1)
        assert is_whole(slow)
        assert server.process.wait(40) == 0


def test_the_idle_timeout_spares_a_slow_reader_but_not_one_that_reads_nothing(server):
    """At 5 KB a second, the kernel's buffer has no room for our next write for over a minute."""
    fill(server)
    with ExitStack() as stack:
        slow, stalled = (
            begin(connect(stack, server, QUERY + b"HTTP/1.1\r\n\r\n")) for _ in range(2)
        )
        for _ in range(70):
            slow.read(5000)
            time.sleep(1)
        assert is_whole(slow)
        with pytest.raises(http.client.IncompleteRead):
            stalled.read()


def test_every_way_of_closing_gives_the_descriptor_back(server):
    def descriptors():
        folder = f"/proc/{server.process.pid}/fd"
        return len(os.listdir(folder))

    before = descriptors()
    for request in (
        b"",
        b"GET /healthz HTTP/1.1\r\n\r\n",
        b"GET /healthz HTTP/1.0\r\n\r\n",
        b"nonsense\r\n\r\n",
        b"POST /v1/totals HTTP/1.1\r\nContent-Length: x\r\n\r\n",
        b"POST /v1/totals HTTP/1.1\r\nContent-Length: 9\r\n\r\n{",
    ):
        with ExitStack() as stack:
            connection = connect(stack, server, request)
            connection.shutdown(socket.SHUT_WR)
            while connection.recv(1 << 16):
                pass
    wait_until(lambda: descriptors() <= before)
