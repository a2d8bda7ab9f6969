import pytest
from broker import Broker, Topic

pytest.register_assert_rewrite("feed", "click_nodes")

from click_nodes import Collector, with_links  # noqa: E402


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    broker = Broker(tmp_path_factory.mktemp("kafka"))
    try:
        yield broker.start()
    finally:
        broker.stop()


@pytest.fixture
def topic(broker):
    return Topic(broker).create(2)


@pytest.fixture
def new_collector(tmp_path):
    """As `new`, for `clickroll collect` with a secret for links."""
    collectors = []

    def make(config):
        collectors.append(Collector(tmp_path / f"collector-{len(collectors)}", config))
        return with_links(collectors[-1])

    yield make
    running = [c for c in collectors if c.process and c.process.returncode is None]
    try:
        for collector in running:
            collector.stop()
    finally:
        for collector in running:
            collector.kill()
