"""The manual's JavaScript. It is here because `tools/test --all` has installed Node.js by now."""

from manual import check_signing_sample


def test_the_javascript_sample_signs_links_that_count(new, tmp_path):
    check_signing_sample(new, tmp_path, "js", ["node", "--input-type=module"])
