"""The manual's page on collectors prints what it shows."""

from manual import NEEDS_KAFKA, check_walkthrough


def test_the_walkthrough_shows_what_its_commands_print(broker, topic, tmp_path):
    text = NEEDS_KAFKA.read_text().replace("127.0.0.1:9092", broker.address)
    check_walkthrough(text.replace('"topic": "clicks"', f'"topic": "{topic.name}"'), tmp_path)
