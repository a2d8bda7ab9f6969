"""rollup, the counter and the server's recount, on the corpus that they share with Flink."""

import json
import shutil

import pytest
from click_model import count_in_server, recount_in_server
from corpus import ALL, by_key
from server import cli

pytestmark = pytest.mark.parametrize("corpus", ALL, ids=lambda corpus: corpus.name)


def rollup(corpus, clicks, *flags, cwd):
    return cli("rollup", "--config", corpus.config, *corpus.flags, *flags, clicks, cwd=cwd)


def test_rollup_gives_the_totals_of_the_corpus(corpus, tmp_path):
    (tmp_path / "empty").mkdir()
    done = rollup(corpus, corpus.clicks, "--verdicts", "empty", cwd=tmp_path)
    corpus.check_batch(done, done.stdout)


def test_the_order_of_the_clicks_does_not_matter(corpus, tmp_path):
    (tmp_path / "clicks.jsonl").write_bytes(b"\n".join(reversed(corpus.lines)))
    done = rollup(corpus, "clicks.jsonl", cwd=tmp_path)
    corpus.check_batch(done, done.stdout)


def server_config(corpus, verdicts):
    """A server takes no --verdicts, so the reviews join the config's own in that new folder."""
    config = json.loads(corpus.config.read_text())
    rules = config["rules"]
    for key in {"agents", "networks", "verdicts"} & rules.keys():
        rules[key] = str(corpus.config.parent / rules[key])
    if corpus.reviews:
        shutil.copytree(rules["verdicts"], verdicts / "0")
        for number, path in enumerate(corpus.reviews, 1):
            (shutil.copytree if path.is_dir() else shutil.copy)(path, verdicts / str(number))
        rules["verdicts"] = str(verdicts)
    return config


def test_the_counter_and_the_recount_give_the_totals_of_the_corpus(corpus, new, tmp_path):
    server = new(server_config(corpus, tmp_path / "verdicts")).start()
    reply = server.call("POST", "/v1/clicks", corpus.clicks.read_bytes())
    assert reply.status == 422 and reply.json["rejected"] == len(corpus.unreadable), reply.body
    corpus.check_stream(by_key(count_in_server(server)))
    corpus.check_recount(by_key(recount_in_server(server)))
