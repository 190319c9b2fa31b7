"""Runs many rules over a text in one Hyperscan pass."""

import threading
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import NamedTuple

import hyperscan
import regex

from stanchion.detect.findings import Finding

HOLD = "hold"
"""The type of a span whose reading more text could still change, at each place after its start.

A stream releases no text up to such a place. Elsewhere these spans mean nothing.
"""

_ALTERNATIVE = regex.compile(r"(?:[^|()]|(\((?:[^()]|(?1))*\)))+")


class Rule(NamedTuple):
    """A cheap sign that a value may start here, and the careful check of it.

    `trigger` is a Hyperscan expression over UTF-8. Its first byte is the one before the place
    that `check` is called with; the text is given a line break at each end for that.
    Several expressions of one length each are much quicker than one with many alternatives.
    A rule that reads words after its value does not `stream`, as the value has left by then.
    """

    trigger: str | list[str]
    check: Callable[[str, int], Finding | None]
    streams: bool = True


def alternatives(source: str) -> list[str]:
    """The parts of an expression between its outermost bars."""
    return [match[0] for match in _ALTERNATIVE.finditer(source)]


def _note(rule: int, start: int, _end: int, _flags: int, hits: object) -> None:
    hits.add((start, rule))  # type: ignore[attr-defined]


class Expressions:
    """Numbered Hyperscan expressions over UTF-8. Safe to share between threads."""

    def __init__(self, numbered: Sequence[tuple[int, str]], flags: int) -> None:
        self._database = hyperscan.Database()
        self._database.compile(
            [source.encode() for _, source in numbered],
            ids=[number for number, _ in numbered],
            flags=flags,
        )
        self._thread = threading.local()

    def hits(self, data: bytes) -> set[tuple[int, int]]:
        """Where each match starts, if the flags ask for that, and its expression's number."""
        try:
            scratch = self._thread.scratch
        except AttributeError:
            scratch = self._thread.scratch = hyperscan.Scratch(self._database)
        hits: set[tuple[int, int]] = set()
        self._database.scan(data, _note, 0, hits, scratch)
        return hits


def between_lines(text: str) -> bytes:
    return f"\n{text}\n".encode("utf-8", "surrogatepass")


class Scanner:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        triggers = [
            (number, trigger)
            for number, rule in enumerate(rules)
            for trigger in ([rule.trigger] if isinstance(rule.trigger, str) else rule.trigger)
        ]
        self._triggers = Expressions(triggers, hyperscan.HS_FLAG_SOM_LEFTMOST)

    def scan(self, text: str, *, streaming: bool = False) -> list[Finding]:
        """Every rule's findings. Among those at one place, the earlier rule's come first."""
        data = between_lines(text)
        hits = self._triggers.hits(data)
        if not hits:
            return []
        found = []
        is_ascii = text.isascii()
        byte = offset = 0
        for start, rule in sorted(hits):
            if is_ascii:
                offset = start
            elif data[start + 1] & 0xC0 == 0x80:
                continue
            else:
                offset += len(data[byte + 1 : start + 1].decode("utf-8", "surrogatepass"))
                byte = start
            _, check, streams = self._rules[rule]
            if (streams or not streaming) and (finding := check(text, offset)):
                found.append((rule, finding))
        found.sort(key=itemgetter(0))
        return [finding for _, finding in found]
