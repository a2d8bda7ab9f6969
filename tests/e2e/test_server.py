"""Starting, stopping, and HTTP itself."""

import contextlib
import gzip
import http.client
import os
import resource
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from server import at, lines, row, wait_until


@pytest.mark.parametrize(
    "config, words",
    [
        ({"dimension": []}, '"dimension"'),
        ({"limits": {"bucket": 1}}, 'limits: unknown key "bucket"'),
        ({"limits": {"rows": -1}}, "rows"),
        ({"dimensions": "country"}, "list"),
        ({"dimensions": ["Country"]}, "Country"),
        ({"dimensions": ["from"]}, "already uses"),
        ({"dimensions": ["adid"]}, "already uses"),
        ({"dimensions": [f"d{i}" for i in range(9)]}, "d8"),
        ({"measures": ["country"]}, "taken"),
        ({"retention": {"minute": 30}}, "30d"),
        ({"retention": {"hour": "30d"}}, "minute needs a limit"),
        ({"retention": {"minute": "2d", "hour": "47h"}}, "minute needs a limit"),
        ({"filters": {"x": "colour=red"}}, "colour"),
    ],
)
def test_a_bad_config_is_refused_by_name(new, config, words):
    server = new(config)
    assert not server.launch()
    assert server.process.returncode == 2 and words in server.log
    assert not (server.data / "manifest").exists()


def test_measures_may_only_be_appended(new):
    server = new({"measures": ["a"]}).start()
    server.send(row(a=1))
    server.compact()
    server.stop().config = {"measures": ["b"]}
    assert not server.launch() and "appended" in server.log
    server.config = {"measures": ["a", "b"]}
    server.start().send(row(a=1, b=2))
    server.compact()
    server.kill().config = {}
    top = server.start().ok("GET", "/v1/top?from=2024-10-14")["top"]
    assert top == [{"ad": 7, "valid": 1, "invalid": 0, "a": 1, "b": 2}]


def test_it_stays_on_loopback_unless_told(new):
    server = new()
    server.flags = ["--listen", "0.0.0.0:0"]
    assert not server.launch() and "--no-auth" in server.log
    assert not server.data.exists()


def test_a_directory_or_a_port_has_one_server(new, server):
    second = new()
    second.flags = ["--listen", f"127.0.0.1:{server.port}"]
    assert not second.launch() and "in use" in second.log
    assert not second.data.exists()
    second.data, second.flags = server.data, server.flags
    assert not second.launch() and "another clickroll" in second.log


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=60)


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(1 << 20), b""))


def test_head_has_a_length_and_no_body(server):
    with connect(server) as connection:
        connection.sendall(
            b"HEAD /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
        )
        reply = read_all(connection)
    assert b"Content-Length: 16\r\n" in reply and reply.endswith(b"\r\n\r\n")


def test_any_wrong_method_is_405(server):
    for method in ("PATCH", "OPTIONS", "GET", "BREW"):
        reply = server.call(method, "/v1/totals")
        assert (reply.error, reply.headers["Allow"]) == ((405, "method_not_allowed"), "POST")


def test_an_oversized_body_is_413(new):
    server = new({"limits": {"body_bytes": 1000}}).start()
    assert server.post(b" " * 1000).status == 200
    assert server.post(b" " * (20 << 20)).status == 413
    assert server.post(gzip.compress(b" " * 1001)).error == (413, "too_large")


def large_reply_under_way(server):
    server.send(*(row(at("2024-10-14") + 60 * (i % 1000), ad=i // 1000) for i in range(100_000)))
    connection = connect(server)
    path = b"/v1/clicks?from=2024-10-14&to=2024-10-14&granularity=minute&groupBy=ad,country"
    connection.sendall(b"GET " + path + b" HTTP/1.1\r\nHost: localhost\r\n\r\n")
    return connection


def test_a_client_that_half_closes_gets_its_whole_reply(server):
    with large_reply_under_way(server) as connection:
        connection.shutdown(socket.SHUT_WR)
        assert read_all(connection).count(b'"bucket"') == 100_000


def test_sigterm_lets_a_reply_finish(server):
    with large_reply_under_way(server) as connection:
        first = connection.recv(1)
        server.process.terminate()
        wait_until(lambda: "stopping" in server.log)
        assert (first + read_all(connection)).count(b'"bucket"') == 100_000
    assert server.process.wait(60) == 0


def test_a_client_that_leaves_harms_nobody(server):
    large_reply_under_way(server).close()
    assert server.valid() == 100_000


def test_a_connection_is_kept_alive_across_loop_and_workers(server):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    for valid in range(1, 20):
        connection.request("POST", "/v1/totals", lines([row(valid=valid)]))
        assert b'"raised":1' in connection.getresponse().read()
        connection.request("GET", "/v1/top?from=2024-10-14")
        assert b'"valid":%d,' % valid in connection.getresponse().read()
    connection.close()


def test_clients_are_spread_evenly_over_a_loop_for_each_core(server):
    def watched():
        """The number of descriptors in each epoll set."""
        folder = Path(f"/proc/{server.process.pid}")
        counts = []
        for fd in sorted(folder.glob("fdinfo/*")):
            with contextlib.suppress(FileNotFoundError):
                counts.append(fd.read_text().count("tfd:"))
        return [count for count in counts if count]

    loops, before = min(len(os.sched_getaffinity(0)), 8), watched()
    with contextlib.ExitStack() as stack:
        for each in (1, 2):
            for _ in range(loops):
                connection = stack.enter_context(connect(server))
                connection.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
                assert connection.recv(1000).startswith(b"HTTP/1.1 200")
            assert [now - then for now, then in zip(watched(), before, strict=True)] == [
                each
            ] * loops


def test_sigterm_lets_every_loop_finish_its_replies(server):
    with large_reply_under_way(server) as first, large_reply_under_way(server) as second:
        begun = [connection.recv(1) for connection in (first, second)]
        server.process.terminate()
        wait_until(lambda: "stopping" in server.log)
        with ThreadPoolExecutor(2) as pool:
            rests = list(pool.map(read_all, (first, second)))
        for start, rest in zip(begun, rests, strict=True):
            assert (start + rest).count(b'"bucket"') == 100_000
    assert server.process.wait(60) == 0


def test_sigterm_waits_for_a_client_that_had_paused_before_it(server):
    with large_reply_under_way(server) as connection:
        first = connection.recv(1)
        time.sleep(10)
        server.process.terminate()
        wait_until(lambda: "stopping" in server.log)
        time.sleep(0.5)
        assert (first + read_all(connection)).count(b'"bucket"') == 100_000
    assert server.process.wait(60) == 0


def test_clients_on_every_loop_get_their_own_answers(server):
    def converse(ad):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
            for valid in range(100 * ad, 100 * ad + 20):
                connection.request("POST", "/v1/totals", lines([row(ad=ad, valid=valid)]))
                assert b'"raised":1' in connection.getresponse().read()
                for _ in range(10):
                    connection.request("GET", f"/v1/top?from=2024-10-14&ad={ad}")
                    assert b'"valid":%d,' % valid in connection.getresponse().read()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(converse, range(1, 9)))


def test_it_outlives_running_out_of_descriptors(server):
    most = len(os.listdir(f"/proc/{server.process.pid}/fd")) + 25
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (most, most))
    with contextlib.ExitStack() as stack:
        for _ in range(60):
            last = stack.enter_context(connect(server))
        last.settimeout(0.3)
        last.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        with pytest.raises(TimeoutError):
            last.recv(1)
    assert server.call("GET", "/healthz").status == 200
    assert len(server.log.splitlines()) < 5
