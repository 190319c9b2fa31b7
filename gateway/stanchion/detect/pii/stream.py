"""Finds sensitive values in text that arrives in pieces.

Text is released up to its last *cut*: a place that no built-in rule matches across or looks past.
Rules look back less than CONTEXT characters. So scanning cut by cut, with that much of the released
text in front, finds what one scan of the whole would. Values with spaces of their own, such as key
blocks, are reported as HOLD spans, and the cut is moved in front of those.
"""

import re
from collections.abc import Callable

from stanchion.detect.findings import Finding
from stanchion.detect.pii.identifiers import PLATE_PROVINCES
from stanchion.detect.pii.scanner import HOLD
from stanchion.detect.pii.spans import flatten
from stanchion.detect.pii.view import View

Piece = tuple[str, str | None]
Scan = Callable[[str, int, bool], list[Finding]]
"""The findings from an offset on; or, if more may follow and the end is held, the HOLD spans."""

CONTEXT = 160
LIMIT = 16384  # the most that is held back
_LONGEST_ESCAPE = 8

# Matched against reversed text. A space is no cut between the groups of a number, and a backslash
# may turn out to be the escape of a digit.
_CUT = re.compile(
    r" (?![0-9A-Z])|(?<=[^0-9A-Z\\]) |(?<=[A-Z]) (?=[A-Z])(?![0-9A-Z]{4}(?![0-9A-Za-z]))"
    rf"|[\n\r\t]|(?![{PLATE_PROVINCES}])[\u3001-\u9fff]|(?<=[^A-Z\\])[{PLATE_PROVINCES}]"
)


class SensitiveStream:
    """One reply's scan. The pieces that it returns add up to the text that was fed."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self._context = ""
        self._held = ""

    def feed(self, chunk: str) -> list[Piece]:
        """The text that can be released now, each piece with its type if it is a finding."""
        pieces: list[Piece] = []
        at = 0
        # Filling the buffer exactly makes it overflow at the same place however the text is split.
        while len(chunk) - at >= (room := LIMIT - len(self._held)):
            self._held += chunk[at : at + room]
            at += room
            pieces += self._release_to_cut() or self._release_half()
        self._held += chunk[at:]
        if len(self._held) > len(chunk) + CONTEXT:  # do not read a long token again and again
            fresh = View(self._held[-len(chunk) - _LONGEST_ESCAPE :]).text
            cut = _CUT.search(fresh[::-1])
            if not cut or cut.start() > len(chunk):
                return pieces
        return pieces + self._release_to_cut()

    def close(self) -> list[Piece]:
        """Whatever was still held back."""
        if not self._held:
            return []
        view = View(self._held)
        text = self._context + view.text
        pieces = self._release(view, text, self._scan(text, len(self._context), False))
        rest, self._held = self._held, ""  # invisible characters at the very end
        return [*pieces, (rest, None)] if rest else pieces

    def _release_to_cut(self) -> list[Piece]:
        view, start = View(self._held), len(self._context)
        text = self._context + view.text
        backwards, latest = text[::-1], len(text)
        holds: list[Finding] = []
        while (match := _CUT.search(backwards, len(text) - latest)) and (
            cut := len(text) - match.start()
        ) > start:
            while holds and holds[-1].start >= cut:
                holds.pop()
            if not holds or holds[-1].end < cut:
                findings = self._scan(text[:cut], start, True)
                if not findings or findings[0].type != HOLD:
                    return self._release(view, text[:cut], findings)
                holds = flatten(findings)
            latest = holds.pop().start
        return []

    def _release_half(self) -> list[Piece]:
        """Makes room in a full buffer that has no cut, without dividing a finding."""
        view, start = View(self._held), len(self._context)
        text = self._context + view.text
        middle = start + len(view.text) // 2
        findings = [f for f in self._scan(text, start, False) if f.start < middle]
        end = max(middle, findings[-1].end) if findings else middle
        if end > start:
            return self._release(view, text[:end], findings)
        invisible, self._held = self._held[: LIMIT // 2], self._held[LIMIT // 2 :]
        return [(invisible, None)]

    def _release(self, view: View, ready: str, findings: list[Finding]) -> list[Piece]:
        held, start, at = self._held, len(self._context), 0
        pieces: list[Piece] = []
        for finding in findings:
            first, last = view.start(finding.start - start), view.end(finding.end - start)
            if first > at:
                pieces.append((held[at:first], None))
            pieces.append((held[first:last], finding.type))
            at = last
        end = view.end(len(ready) - start) if len(ready) > start else 0
        if end > at:
            pieces.append((held[at:end], None))
        self._context, self._held = ready[-CONTEXT:], held[end:]
        return pieces
