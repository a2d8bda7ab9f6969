import pytest
from broker import Broker, Topic

pytest.register_assert_rewrite("feed")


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
