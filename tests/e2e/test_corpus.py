"""clickroll rollup on the corpus that it shares with the Flink job."""

import corpus
from server import cli


def rollup(clicks, *flags, cwd):
    return cli("rollup", "--config", corpus.CONFIG, *corpus.VERDICT_FLAGS, *flags, clicks, cwd=cwd)


def test_rollup_gives_the_totals_of_the_corpus(tmp_path):
    (tmp_path / "empty").mkdir()
    done = rollup(corpus.CLICKS, "--verdicts", "empty", cwd=tmp_path)
    corpus.check_batch(done, done.stdout)


def test_the_order_of_the_clicks_does_not_matter(tmp_path):
    backwards = reversed(corpus.CLICKS.read_bytes().splitlines(keepends=True))
    (tmp_path / "clicks.jsonl").write_bytes(b"".join(backwards))
    done = rollup("clicks.jsonl", cwd=tmp_path)
    corpus.check_batch(done, done.stdout)
