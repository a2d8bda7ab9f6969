import os
import random

import pytest
from server import Server


def pytest_make_parametrize_id(val, argname):
    """Gzip writes the time into its bytes, and every process must give a test the same name."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture
def new(tmp_path):
    """Makes servers. Those left running must stop cleanly, which is when leaks are reported."""
    servers = []

    def make(config=None):
        servers.append(Server(tmp_path / f"server-{len(servers)}", config))
        return servers[-1]

    yield make
    running = [s for s in servers if s.process and s.process.returncode is None]
    try:
        for server in running:
            server.stop()
    finally:
        for server in running:
            server.kill()


@pytest.fixture
def server(new):
    return new().start()


@pytest.fixture
def rng():
    seed = int(os.environ.get("SEED", "1"))
    print(f"SEED={seed}")
    return random.Random(seed)
