"""The command line."""

import gzip
import json
import os
import pty
import re
import subprocess

import pytest
from server import PROGRAM, at, cli, lines, row, wait_until
from stand_in import relay, stand_in

BAD = {1, 150, 151, 152, 299}
ROWS = [row(at("2024-10-14") + 60 * i, -1 if i in BAD else 1, device="a\nb") for i in range(300)]
CSV = "".join(f'{r["ad"]},{r["start"]},"{r["device"]}",{r["valid"]}\n' for r in ROWS)
PRETTY = "".join(json.dumps(r, indent=1) + "\n" for r in ROWS)
FILES = {  # each file, and the line on which row i starts
    "lines": (b"\n\n" + lines(ROWS), lambda i: i + 3),
    "gzip": (gzip.compress(lines(ROWS)), lambda i: i + 1),
    "pretty": (PRETTY.encode(), lambda i: 10 * i + 1),
    "array": (json.dumps(ROWS, indent=1).encode(), lambda i: 10 * i + 2),
    "array on a line": (json.dumps(ROWS).encode(), lambda i: 1),
    "csv": (("\nad,start,device,valid\n" + CSV).encode(), lambda i: 2 * i + 3),
}


@pytest.mark.parametrize("body_bytes", [700, 1 << 20])
@pytest.mark.parametrize("kind", FILES)
def test_load_reports_the_lines_of_the_file(new, tmp_path, kind, body_bytes):
    server = new({"limits": {"body_bytes": body_bytes}}).start()
    content, line_of = FILES[kind]
    (tmp_path / "f").write_bytes(content)
    done = server.cli("load", "f", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (3, "accepted 295, raised 295, rejected 5\n")
    reported = re.findall(r"^f:(\d+): bad_value: valid", done.stderr, re.M)
    assert reported == [str(line_of(i)) for i in sorted(BAD)]
    assert server.valid() == 295


@pytest.mark.parametrize(("body_bytes", "line_end"), [(3 << 20, "\r\n"), (64 << 20, "\n")])
def test_load_reports_the_lines_of_a_file_of_many_parts(new, tmp_path, body_bytes, line_end):
    """Most of its parts go straight from the file, but none that would end in the long rows."""
    server = new({"limits": {"body_bytes": body_bytes}}).start()
    count, bad = 70_000, [2, 33_000, 33_001, 69_990]
    with open(tmp_path / "f", "w", newline="") as file:
        for i in range(count):
            note = "n" * (100_000 if 40_000 <= i < 40_200 else 700)
            file.write(json.dumps(row(ad=i, valid=-1 if i in bad else 1, note=note)) + line_end)
    done = server.cli("load", "--ignore", "note", "f", cwd=tmp_path)
    assert done.stdout == f"accepted {count - 4}, raised {count - 4}, rejected 4\n"
    assert re.findall(r"^f:(\d+): bad_value", done.stderr, re.M) == [str(i + 1) for i in bad]


@pytest.mark.parametrize("body_bytes", [5 << 20, 64 << 20])
def test_load_reads_ahead_without_losing_a_byte(new, body_bytes):
    server = new({"limits": {"body_bytes": body_bytes}}).start()
    rows = (f"{i},1728900000,{'x' * 120},{1 if i != 299_998 else -1}\n" for i in range(300_000))
    done = server.cli("load", "-", input="ad,start,device,valid\n" + "".join(rows))
    assert (
        done.stdout == "accepted 299999, raised 299999, rejected 1\n" and ":300000:" in done.stderr
    )


def scattered_csv(bad=(), long=()):
    """A row in each of 200,000 hours: more than one body may have. Row i is on line i + 2."""
    first = at("2001-01-01")
    return ["ad,start,valid,note\n"] + [
        f"9,{first + 3600 * i},{-1 if i in bad else 1},{'x' * (2 << 20) if i in long else ''}\n"
        for i in range(200_000)
    ]


def test_load_checks_rows_in_too_many_hours_for_one_body(server, tmp_path):
    bad = [0, 49_999, 50_000, 123_456, 199_999]
    text = "".join(scattered_csv(bad))
    assert server.call("POST", "/v1/totals?check=true", text.encode()).error == (413, "too_large")
    (tmp_path / "f").write_text(text)
    done = server.cli("load", "--check", "--ignore", "note", "f", cwd=tmp_path)
    assert done.stdout == "would accept 199995, would reject 5; nothing was stored\n"
    assert re.findall(r"^f:(\d+): bad_value", done.stderr, re.M) == [str(i + 2) for i in bad]


@pytest.mark.parametrize("long", [(), (150_000,)], ids=["short rows", "a row longer than a part"])
def test_load_sends_rows_in_too_many_hours_whole_and_in_order(server, tmp_path, long):
    header, *rows = scattered_csv(long=long)
    taken, statuses = [], set()

    def check_instead_of_storing(request):
        """Storing them would make a file for each hour."""
        if len(request.body) < int(request.headers["Content-Length"]):
            return 400, {}, b""  # the client has cancelled it
        request.path += "&check=true"
        status, headers, body = relay(server, request)
        statuses.add(status)
        if status == 200:
            taken.extend(request.body.decode().splitlines(keepends=True)[1:])
        return status, headers, body

    (tmp_path / "f").write_text(header + "".join(rows))
    with stand_in(check_instead_of_storing) as url:
        done = cli("load", "--server", url, "--ignore", "note", tmp_path / "f")
    assert (done.returncode, done.stderr, statuses) == (0, "", {200, 413})
    assert taken == rows


def test_load_gets_past_a_long_stretch_of_rubbish(new):
    server = new({"limits": {"body_bytes": 700}}).start()
    text = (
        lines([row()]).decode()
        + "rubbish\n" * 499
        + "x" * (20 << 20)
        + "\n"
        + lines([row("10:01")]).decode()
    )
    done = server.cli("load", "-", input=text)
    assert done.stdout == "accepted 2, raised 2, rejected 500\n"
    assert re.findall(r":(\d+): malformed", done.stderr) == [str(n) for n in range(2, 502)]


@pytest.mark.parametrize(
    "content, words",
    [
        (gzip.compress(lines([row()]))[:-2], "cut short"),
        (b"[" + lines([row()]) + b",", "array"),
        (b"[" + lines([row()]), "closing ]"),
        (b"[]\nx\n", "more follows"),
        (b"a,b\n1,2\n", "header"),
        (b"a,b\n", "header"),
    ],
)
def test_load_fails_on_a_broken_file(server, tmp_path, content, words):
    (tmp_path / "f").write_bytes(content)
    done = server.cli("load", tmp_path / "f")
    assert done.returncode == 1 and words in done.stderr


@pytest.mark.parametrize("text", ["", "\n", "[]", " [ ]\n", "ad,start\n", "ad,start"])
def test_load_takes_a_file_with_no_rows(server, text):
    done = server.cli("load", "-", input=text)
    assert (done.returncode, done.stdout) == (0, "accepted 0, raised 0, rejected 0\n")


def test_load_sends_a_slow_stream_as_it_comes(server):
    command = [PROGRAM, "load", "--server", server.url, "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as load:
        text = lines([row(), row("10:01")])
        load.stdin.write(text[:-20])
        load.stdin.flush()
        wait_until(lambda: server.valid() == 1)
        assert load.communicate(text[-20:])[0] == b"accepted 2, raised 2, rejected 0\n"


def test_query_prints_json_csv_or_a_table(server):
    server.send(row(valid=1200), row(valid=5, country="\x1b[2J"), row(valid=9, ad="a/b"))
    day = ["--from", "2024-10-14", "--to=2024-10-14"]
    counts = server.cli("query", "counts", "a/b", *day, "--granularity", "day").stdout
    assert json.loads(counts)["totals"]["count"] == 9
    top = server.cli("query", "top", *day, "-n", 1, "country!=US", "--format", "csv").stdout
    assert top == "ad,valid,invalid\n7,5,0\n"
    ours, theirs = pty.openpty()
    server.cli("query", "clicks", 42, *day, "--group-by", "country", stdout=theirs)
    assert os.read(ours, 4096).decode().splitlines()[:4] == [
        "bucket      country  valid  invalid  status",
        "2024-10-14  \\x1b[2J      5        0  provisional",
        "2024-10-14  US        1209        0  provisional",
        "total                 1214        0",
    ]


def test_exit_codes(server):
    assert re.fullmatch(r"clickroll \d+\.\d+\.\d+\n", cli("--version").stdout)
    for args in (["--help"], ["serve", "--help"], ["load", "-h"], ["query", "top", "--help"]):
        done = cli(*args)
        assert done.returncode == 0 and "Usage:" in done.stdout
    for args in ([], ["sevre"], ["serve", "--date"], ["serve", "--data"], ["load"], ["query"]):
        assert cli(*args).returncode == 2, args
    assert server.cli("query", "top", "contry=US").returncode == 2
    assert server.cli("query", "counts", 7, "--last", "30d").returncode == 1
    assert server.cli("load", "no-such-file").returncode == 1
    with open("/dev/full", "w") as full:
        assert server.cli("query", "top", stdout=full).returncode == 1
    assert server.stop().cli("query", "top").returncode == 4


def test_bench_writes_only_when_told_to(server):
    flags = ["bench", "--seconds", 1, "--queries-per-second", 20]
    assert [line["requests"] for line in json.loads(server.cli(*flags).stdout)] == [20]
    assert server.ok("GET", "/v1/status")["ads"] == 0
    done = server.cli(*flags, "--rows-per-second", 1000, "--ads", 5, "/v1/top")
    assert [line["requests"] for line in json.loads(done.stdout)] == [20, 10]
    assert server.ok("GET", "/v1/status")["ads"] == 5
    assert server.cli(*flags, "/v1/nothing").returncode == 1
