"""Reads the manual's `$` commands and samples, and runs them as a reader would."""

import os
import re
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from server import PROGRAM

ROOT = Path(__file__).parents[2]
PATH = f"{Path(PROGRAM).parent}:/usr/bin:/bin"
COMMAND = r"(?:.*\\\n)*(?:.*<<'END'\n(?:.*\n)*?END$|.*)"
STEP = re.compile(rf"^\$ ({COMMAND})\n((?:(?!\$ |```).*\n)*)", re.M)
END_OF_STEP = "\x1e"

MANUAL = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
PAGES = [page for page in MANUAL if STEP.search(page.read_text())]
# A walkthrough starts and stops its own nodes, on these addresses.
WALKTHROUGHS = [page for page in PAGES if "\n$ clickroll serve " in page.read_text()]
ADDRESSES = ["127.0.0.1:8081", "127.0.0.1:8082"]
BROKER = "127.0.0.1:9092"
# tests/kafka runs the pages whose commands name the broker.
NEED_KAFKA = [
    page
    for page in PAGES
    if any(BROKER in command for command, _ in STEP.findall(page.read_text()))
]


def sample(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]


def shell_blocks(page):
    """Those that show no output."""
    return re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.S)


def on_screen(output):
    """What stays on the screen, without progress bars."""
    return re.sub(r"(?m)^.*\r\x1b\[K", "", re.sub("\r+\n", "\n", output.decode()))


def is_as_shown(printed, shown):
    return re.fullmatch(re.escape(shown).replace("…", ".+"), printed)


def in_one_shell(script, folder, more_env=None):
    """What it leaves on a terminal, which holds little, so `cat` empties that into a file."""
    env = {"PATH": PATH, "LANG": "C.UTF-8", "TMPDIR": folder, **(more_env or {})}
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


def hold_free_address(stack):
    """A socket that is bound but doesn't listen keeps its port from other tests while a node is
    down, and still lets that node listen there."""
    holder = stack.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return f"127.0.0.1:{holder.getsockname()[1]}"


def avoid_midnight():
    """A page that notes today's date must end on that day."""
    left = 86400 - time.time() % 86400
    if left < 60:
        time.sleep(left + 1)


def check_walkthrough(text, folder, more_env=None):
    avoid_midnight()
    (folder / "docs").symlink_to(ROOT / "docs")
    with ExitStack() as stack:
        for address in ADDRESSES:
            text = text.replace(address, hold_free_address(stack))
        steps = [*STEP.findall(text), ("jobs -r", "")]  # the page must leave no node running
        script = "".join(
            f"{command}\n(($? == 0)) || exit\necho {END_OF_STEP}\n" for command, _ in steps
        )
        *outputs, unfinished = in_one_shell(script, folder, more_env).split(END_OF_STEP + "\n")

    for (command, shown), printed in zip(steps, outputs, strict=False):
        assert is_as_shown(printed, shown), f"{command}\n{printed}"
    assert len(outputs) == len(steps), f"it failed or hung: {steps[len(outputs)][0]}\n{unfinished}"


def check_signing_sample(new, folder, language, interpreter):
    """The interpreter reads the sample from standard input."""
    secrets = folder / "click-secrets"
    secrets.write_text(f"{'new' * 12}\n{'old' * 12}\n")
    cost = {"name": "cost", "decimals": 6, "money": True}
    server = new({"measures": [cost], "clicks": {"secret_file": str(secrets)}}).start()

    for _ in range(2):  # each link has its own id, so both count
        code = sample("links.md", language)
        path = subprocess.check_output(interpreter, input=code, cwd=folder, text=True).strip()
        reply = server.call("GET", path)
        assert (reply.status, reply.headers["Location"]) == (302, "https://shoes.example/autumn")

    server.compact()
    top = server.ok("GET", "/v1/top?from=2025-01-01&account=42")["top"]
    assert top == [{"ad": 7, "valid": 2, "invalid": 0, "cost": 1}]
