"""The billing walkthrough starts, uses and stops its own two nodes, and prints what it shows."""

import os
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from server import PROGRAM
from test_manual import ROOT, STEP, WALKTHROUGH, is_as_shown, on_screen

END_OF_STEP = "\x1e"


@pytest.fixture
def addresses():
    """A free address for each of the page's. A socket that is bound but doesn't listen keeps its
    port from other tests while a node is down, and still lets that node listen there."""
    with socket.socket() as a, socket.socket() as b:
        for holder in a, b:
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind(("127.0.0.1", 0))
        yield {
            "127.0.0.1:8081": f"127.0.0.1:{a.getsockname()[1]}",
            "127.0.0.1:8082": f"127.0.0.1:{b.getsockname()[1]}",
        }


def in_one_shell(script, folder):
    """What it leaves on a terminal, which holds little, so `cat` empties that into a file."""
    env = {"PATH": f"{Path(PROGRAM).parent}:/usr/bin:/bin", "LANG": "C.UTF-8", "TMPDIR": folder}
    screen, terminal = os.openpty()
    with open(folder / "screen", "wb") as copy:
        reader = subprocess.Popen(["cat"], stdin=screen, stdout=copy, stderr=subprocess.DEVNULL)
    shell = subprocess.Popen(
        ["bash", "-o", "pipefail", "-c", script],
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=terminal,
        stderr=terminal,
        start_new_session=True,
    )
    os.close(screen)
    os.close(terminal)
    try:
        with suppress(subprocess.TimeoutExpired):  # the caller names the step that didn't end
            shell.wait(300)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)  # nodes that a failed step left running
        shell.wait()
        reader.wait()
    return on_screen((folder / "screen").read_bytes())


def test_the_walkthrough_shows_what_its_commands_print(addresses, tmp_path):
    page = WALKTHROUGH.read_text()
    for shown, free in addresses.items():
        page = page.replace(shown, free)
    steps = [*STEP.findall(page), ("jobs -r", "")]  # the page must leave no node running
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    script = "".join(
        f"{command}\n(($? == 0)) || exit\necho {END_OF_STEP}\n" for command, _ in steps
    )

    *outputs, unfinished = in_one_shell(script, tmp_path).split(END_OF_STEP + "\n")

    for (command, shown), printed in zip(steps, outputs, strict=False):
        assert is_as_shown(printed, shown), f"{command}\n{printed}"
    assert len(outputs) == len(steps), f"it failed or hung: {steps[len(outputs)][0]}\n{unfinished}"
