"""What makes the commands one tool: help, suggestions, completion and progress."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from server import PROGRAM, cli, row

COMMANDS = re.findall(r"(?m)^  ([a-z]+) ", cli("--help").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_an_example_and_fits_a_screen(command):
    text = cli("help", command).stdout
    assert f"clickroll {command}" in text.split("\nExample")[1]
    assert max(map(len, text.splitlines())) <= 100


@pytest.mark.parametrize(
    "typed, meant",
    [
        ("qeury", "query"),
        ("stat", "status"),
        ("query clics", "clicks"),
        ("query top --groupby x", "--group-by"),
        ("query top --form x", "--from"),
        ("runs comit", "commit"),
        ("recount --sever x", "--server"),
        ("load --tokenfile x", "--token-file"),
        ("status --timout 5", "--timeout"),
        ("recount --cafile x", "--ca-file"),
        ("frobnicate", None),
    ],
)
def test_a_mistyped_word_gets_a_suggestion(typed, meant):
    done = cli(*typed.split())
    assert done.returncode == 2
    assert done.stderr.endswith(f"did you mean {meant}?\n" if meant else "try --help\n")


@pytest.mark.parametrize(
    "line, offered",
    [
        ("re", ["recount"]),
        ("runs w", ["withdraw"]),
        ("rollup --gr", ["--grain"]),
        ("rollup --grain d", ["day"]),
        ("load ", []),
    ],
)
def test_completion(line, offered):
    script = """. "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _clickroll "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
    source = Path(__file__).parents[2] / "tools" / "package" / "completion.bash"
    command = ["bash", "-c", script, "bash", source, PROGRAM, *line.split(" ")]
    assert subprocess.check_output(command, text=True).split() == offered


def test_status_and_a_sparkline(server):
    server.send(row("10:00", 100), row("10:02", 1), row("10:03", 50))
    shown = server.cli("status", "--format", "table").stdout
    assert "as of       2024-10-14T10:03:00Z" in shown and "country, device" in shown
    span = ["--from", "2024-10-14T10:00Z", "--to", "2024-10-14T10:04Z", "--format", "table"]
    assert "\n█▁▂▅\n" in server.cli("query", "counts", 7, *span).stdout


def test_a_query_takes_a_period_as_the_other_commands_do(server):
    server.send(row("03:00", 1), row("05:00", 2))
    done = server.cli("query", "top", "--day", "2024-10-14", "--tz", "America/New_York")
    assert json.loads(done.stdout)["top"][0]["valid"] == 2


def test_progress_shows_only_on_a_terminal():
    ours, theirs = os.openpty()
    command = [PROGRAM, "rollup", "-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, **pipes) as piped,
        subprocess.Popen(command, stderr=theirs, **pipes),
    ):
        drawn = b""
        while drawn.count(b"MB/s") < 2:
            drawn += os.read(ours, 999)
        assert drawn.startswith(b"\rreading") and piped.communicate()[1].startswith(b"read 0")
