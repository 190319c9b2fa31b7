"""Finds known values in a text, also where JSON has escaped them."""

import json
import re
from collections.abc import Sequence

from ahocorasick_rs import AhoCorasick, Implementation

from stanchion.pipeline.scanner import Span

_NEEDS_ESCAPES = re.compile(r'[^ -~]|["\\]')


class Matcher:
    """For a run of a conversation's values, in the order in which they were found."""

    def __init__(self, values: Sequence[str], first: int) -> None:
        self.first, self.end = first, first + len(values)
        spellings = [
            (spelling, number, value)
            for number, value in enumerate(values, first)
            for spelling in (_spellings(value) if _NEEDS_ESCAPES.search(value) else (value,))
            if len(spelling) > 1
        ]
        self._meanings = spellings
        # The quickest to build, and it is mostly used on one new text.
        self._automaton = AhoCorasick(
            [spelling for spelling, _, _ in spellings],
            implementation=Implementation.NoncontiguousNFA,
        )

    def find(self, text: str, count: int) -> list[Span]:
        """Where those among the conversation's first `count` values occur."""
        found = []
        hits = self._automaton.find_matches_as_indexes(_searchable(text), overlapping=True)
        for pattern, start, end in hits:
            _, number, value = self._meanings[pattern]
            if number < count and _stands_alone(text, start, end):
                found.append((start, end, value))
        return found


def _spellings(value: str) -> set[str]:
    in_json = (json.dumps(value, ensure_ascii=only)[1:-1] for only in (True, False))
    return {_searchable(spelling) for spelling in (value, *in_json)}


def _searchable(text: str) -> str:
    """Lone surrogates become question marks, which keeps the offsets."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _stands_alone(text: str, start: int, end: int) -> bool:
    after_escape = text[start - 2 : start - 1] == "\\" or text[start - 6 : start - 4] == "\\u"
    if not after_escape and _joined(text[start - 1 : start], text[start]):
        return False
    return not _joined(text[end - 1], text[end : end + 1])


def _joined(left: str, right: str) -> bool:
    """Whether two neighbours are one word or one number. Chinese has no spaces to tell by."""
    pair = left + right
    return len(pair) == 2 and max(pair) < "\u2e80" and (pair.isalpha() or pair.isdigit())
