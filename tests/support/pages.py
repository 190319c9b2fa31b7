"""The project's Markdown pages, taken apart."""

import re
import shlex
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")])

_FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    page: Path
    line: int
    text: str

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"


def blocks(*languages, pages=PAGES):
    return [
        Block(page, text.count("\n", 0, fenced.start()) + 1, textwrap.dedent(fenced[2]))
        for page in pages
        for text in [page.read_text(encoding="utf-8")]
        for fenced in _FENCED.finditer(text)
        if fenced[1] in languages
    ]


def prose(page):
    return _FENCED.sub("", page.read_text(encoding="utf-8"))


def commands(block):
    """The arguments of each `stanchion` command. Where there are prompts, the rest is output."""
    lines = block.text.replace("\\\n", " ").splitlines()
    for line in [line[2:] for line in lines if line.startswith("$ ")] or lines:
        for found in re.finditer(
            r"(?:^|[|;&])\s*(?:\w+=\S+ +)*(?:\S*/)?stanchion ([^|;&<>]*)", line
        ):
            yield shlex.split(found[1], comments=True)
