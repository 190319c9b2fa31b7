"""The threat model names tests that exist."""

import re
from pathlib import Path

TESTS = Path(__file__).parents[1]


def test_each_promise_names_tests_that_exist():
    page = (TESTS.parent / "docs" / "threat-model.md").read_text()
    _, *promises = page.partition("## What is not promised")[0].split("\n### ")
    assert len(promises) == 11
    for promise in promises:
        rows = re.findall(r"^\| `(\S+\.py)` \| (.+) \|$", promise, re.MULTILINE)
        assert rows, promise
        for file, names in rows:
            defined = re.findall(r"def (test_\w+)", (TESTS / file).read_text())
            assert set(re.findall(r"`(\w+)`", names)) <= set(defined), file
