"""Runs `clickroll demo`."""

import os
import subprocess
from contextlib import contextmanager

from server import PROGRAM


@contextmanager
def running_demo(scratch):
    """Gives what it prints at its start."""
    command, env = [PROGRAM, "demo", "--listen", "127.0.0.1:0"], {**os.environ, "TMPDIR": scratch}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as demo:
        try:
            welcome = ""
            while "Ctrl-C" not in welcome and (line := demo.stdout.readline()):
                welcome += line
            yield welcome
        finally:
            demo.terminate()
    assert demo.returncode == 0
