"""The manual's pages that need Kafka print what they show."""

import os
import re
import subprocess

import pytest
from broker import Topic, free_ports
from manual import BROKER, NEED_KAFKA, PATH, ROOT, check_walkthrough
from pipeline import FLINK

POM = ROOT / "tools" / "kafka.pom.xml"
SCRIPTS = {"kafka-console-producer.sh": "ConsoleProducer", "kafka-topics.sh": "TopicCommand"}


@pytest.fixture(scope="module")
def kafka_bin(tmp_path_factory):
    """Stands for the `bin` of Apache Kafka, whose scripts start these classes."""
    folder = tmp_path_factory.mktemp("kafka-bin")
    version = re.search(r"kafka_2.13</artifactId>\s*<version>(.*?)<", POM.read_text())[1]
    goals = ["dependency:copy-dependencies", "dependency:copy", f"-DoutputDirectory={folder}"]
    goals += [f"-Dartifact=org.apache.kafka:kafka-tools:{version}"]
    subprocess.run(["mvn", "--batch-mode", "--quiet", "--file", POM, *goals], check=True)
    java = "java -XX:TieredStopAtLevel=1 -Dorg.slf4j.simpleLogger.defaultLogLevel=error"
    for name, main in SCRIPTS.items():
        command = f"exec {java} -cp '{folder}/*' org.apache.kafka.tools.{main} \"$@\""
        (folder / name).write_text(f"#!/bin/sh\n{command}\n")
        (folder / name).chmod(0o755)
    return folder


@pytest.mark.parametrize("page", NEED_KAFKA, ids=lambda page: page.name)
def test_the_walkthrough_shows_what_its_commands_print(page, kafka_bin, request, tmp_path):
    text = page.read_text()
    if "/kafka start " in text:  # the page starts its own broker
        text = re.sub(r"\b9092\b", str(free_ports(2)), text)
    else:
        broker = request.getfixturevalue("broker")
        topic = Topic(broker).create(2)
        text = text.replace(BROKER, broker.address)
        text = text.replace('"topic": "clicks"', f'"topic": "{topic.name}"')
    if "/flink/run " in text:
        subprocess.run([FLINK, "build"], check=True)

    (tmp_path / "tools").symlink_to(ROOT / "tools")
    # tools/kafka finds its jars in the user's cache.
    env = {name: os.environ[name] for name in ("HOME", "XDG_CACHE_HOME") if name in os.environ}
    env["PATH"] = f"{kafka_bin}:{PATH}:{os.environ['PATH']}"
    check_walkthrough(text, tmp_path, env)
