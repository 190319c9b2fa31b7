"""The one shape in which all training text travels."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

PERSON = "PERSON"
ADDRESS = "STREET_ADDRESS"
UNSURE = "?"  # left out of the loss

Span = tuple[int, int, str]


class Example(NamedTuple):
    text: str
    spans: list[Span]


def read_rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8-sig") as lines:
        return [json.loads(line) for line in lines]


def load(path: Path) -> list[Example]:
    return [Example(row["text"], [tuple(s) for s in row["spans"]]) for row in read_rows(path)]


def save(path: Path, examples: Iterable[Example]) -> None:
    rows = "".join(json.dumps(example._asdict()) + "\n" for example in examples)
    path.write_text(rows, encoding="utf-8")


def listed(words: str) -> list[str]:
    return words.split()
