"""How client commands reach a server: timeouts, proxies and certificates."""

import json
import os
import signal
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from server import DAY, cli, lines, row
from stand_in import relay, stand_in


@contextmanager
def frozen(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


def test_every_command_gives_up_on_a_silent_server(server, tmp_path):
    (tmp_path / "rows").write_bytes(lines([row()]))
    commands = [
        "status",
        "backup",
        "query top",
        "runs commit r",
        "export --day 2024-10-14",
        "bench --seconds 1",
        "load rows",
        "recount --day 2024-10-14 rows",
    ]
    with frozen(server), ThreadPoolExecutor(len(commands)) as pool:
        for done in pool.map(
            lambda c: server.cli(*c.split(), "--timeout=1", cwd=tmp_path), commands
        ):
            assert done.returncode == 4 and "--timeout" in done.stderr, done.args
    for wrong in ("0", "-1", "soon"):
        assert "seconds" in server.cli("status", "--timeout", wrong).stderr


def test_by_default_it_gives_up_on_a_hung_server_but_waits_for_a_live_one(new):
    hung, live, probes = new().start(), new().start(), []
    live.stage("r", DAY, [row()])

    def commit_slowly(request):
        if request.path == "/healthz":
            probes.append(request.headers["Authorization"])
            return 200, {}, b""
        time.sleep(45)  # longer than it takes to give up on the hung one
        return relay(live, request)

    with frozen(hung), stand_in(commit_slowly) as url, ThreadPoolExecutor() as pool:
        env = {**os.environ, "CLICKROLL_TOKEN": "t"}
        slow = pool.submit(cli, "runs", "commit", "r", "--server", url, env=env)
        assert hung.cli("status").returncode == 4
        assert json.loads(slow.result().stdout)["state"] == "committed"
    assert set(probes) == {None}


def test_waiting_for_its_own_input_is_no_timeout(server):
    script = 'echo "$1"; sleep 3; echo "$2"'
    rows = [json.dumps(row(start)) for start in ("10:00", "10:01")]
    with subprocess.Popen(["sh", "-c", script, "-", *rows], stdout=subprocess.PIPE) as source:
        done = server.cli("load", "--timeout=2", "-", stdin=source.stdout)
    assert (done.returncode, server.valid()) == (0, 2)


@pytest.mark.parametrize("no_proxy", [{}, {"no_proxy": "internal.example"}])
@pytest.mark.parametrize("variable", ["http_proxy", "ALL_PROXY"])
def test_only_another_machine_is_reached_through_the_proxy(new, variable, no_proxy):
    server, seen = new(), []
    server.flags.append("--no-auth")
    port = server.start().port

    def proxy(request):
        seen.append(request.path)
        return 200, {}, b"{}"

    with stand_in(proxy) as url:
        env = {variable: url, "CLICKROLL_TOKEN": "t", **no_proxy}
        for host in ("http://127.0.0.1", "127.0.0.1", "http://LOCALHOST", "http://127.1"):
            done = cli("status", "--server", f"{host}:{port}", env=env)
            assert not seen and "tiers" in done.stdout, host
        assert cli("status", "--server", "http://node.invalid", env=env).returncode == 0
    assert seen == ["http://node.invalid/v1/status"]


@pytest.mark.parametrize(
    "status, body, code",
    [
        (502, b"<html>Bad Gateway</html>", 4),
        (504, b"<html>Gateway Time-out</html>", 4),
        (504, b'{"error":{"code":"upstream","message":"no answer"}}', 4),
        (504, b'{"error":{"code":"timeout","message":"the query ran too long"}}', 1),
    ],
)
def test_a_proxy_that_gets_no_answer_is_exit_4(status, body, code):
    with stand_in(lambda _: (status, {}, body)) as url:
        for command in ("query top", "runs diff r", "export --day 2024-10-14", "load -"):
            done = cli(*command.split(), "--server", url, input=json.dumps(row()))
            assert done.returncode == code, command


def test_a_private_ca_is_trusted_only_when_it_is_given(server, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "ca.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with stand_in(lambda request: relay(server, request), tls) as url:
        load, rows = ("load", "--server", url, "-"), json.dumps(row())
        done = cli(*load, input=rows)
        assert done.returncode == 4 and "--ca-file" in done.stderr and server.valid() == 0
        assert cli(*load, "--ca-file", certificate, input=rows).returncode == 0
        assert server.valid() == 1
        env = {"CLICKROLL_CA_FILE": str(certificate)}
        assert cli("status", "--server", url, env=env).returncode == 0
        for wrong in (key, tmp_path / "none"):
            done = cli("status", "--server", url, "--ca-file", wrong)
            assert done.returncode == 2 and "CA file" in done.stderr


def test_a_closed_output_still_ends_a_command_quietly(server):
    reader, writer = os.pipe()
    os.close(reader)
    done = server.cli("status", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, "")
