"""Quotations in a reply that its sources do not contain."""

import re
from collections.abc import Sequence

from stanchion.pipeline.memory import Origin
from stanchion.pipeline.vault import unescaped

_QUOTED = re.compile(r'"([^"\n]+)"|“([^“”]+)”|「([^「」]+)」|『([^『』]+)』|(?m:^>[ \t]+(.+))')
_OMISSION = re.compile(r"\.{3}|…+|\[[^\[\]]*\]")
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4}|\\[nrt\"/])+")
_SHORTEST = 12  # bytes; anything shorter is a term in quotation marks


def quotations(text: str) -> list[str]:
    quoted = ("".join(groups) for groups in _QUOTED.findall(text))
    return [quote for quote in quoted if len(quote.encode(errors="replace")) >= _SHORTEST]


def unfounded(quotes: Sequence[str], origins: Sequence[Origin]) -> bool:
    sources = [_letters(_ESCAPES.sub(lambda m: unescaped(m[0]), o.text)) for o in origins]
    return any(
        not any(_letters(part) in source for source in sources)
        for quote in quotes
        for part in _OMISSION.split(quote)
    )


def _letters(text: str) -> str:
    """Letter case, spacing and punctuation differ harmlessly, but not inside a number."""
    return re.sub(r"(?<!\d)[\W_]+|[\W_]+(?!\d)|\s+", "", text.casefold())
