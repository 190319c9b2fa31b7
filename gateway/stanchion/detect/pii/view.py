"""Text as a reader sees it, with a way back to the offsets of the text as it was given.

JSON escapes are decoded, invisible characters dropped, and full-width or otherwise dressed-up
digits, letters, spaces and dashes made plain.
"""

import re
import unicodedata
from bisect import bisect_right
from functools import cached_property

from stanchion.detect.findings import Finding

HAN = "\u3400-\u9fff"
_INVISIBLE = (
    "\u00ad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"
    "\U000e0000-\U000e007f"
)
_ASCII = bytes(range(128))
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "/": "/"}
# A run of backslashes is one escape, so that JSON inside JSON reads like JSON.
_ESCAPE = r'\\(?<!\\\\)\\*+(?:[nrt"/]|u[0-9a-fA-F]{4})'
_ESCAPES = re.compile(_ESCAPE)
_RESIZED = re.compile(f"{_ESCAPE}|[{_INVISIBLE}]")
_IS_INVISIBLE = re.compile(f"[{_INVISIBLE}]").search


def _plain_forms() -> dict[str, str]:
    forms = dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-") | {"\u2018": "'", "\u2019": "'"}
    blocks = [(0xA0, 0xA1), (0x2000, 0x200B), (0x202F, 0x2030), (0x3000, 0x3001)]
    for first, stop in [*blocks, (0xFF01, 0xFF5F), (0x1D7CE, 0x1D800)]:
        forms |= {c: unicodedata.normalize("NFKC", c) for c in map(chr, range(first, stop))}
    for zero in (0x660, 0x6F0, 0x966):
        forms |= {chr(zero + digit): str(digit) for digit in range(10)}
    return forms


_PLAIN = _plain_forms()
_DRESSED = re.compile(
    "[\xa0\u0660-\u0669\u06f0-\u06f9\u0966-\u096f\u2000-\u200a\u2010-\u2013\u2018\u2019\u202f"
    "\u2212\u3000\uff01-\uff5e\U0001d7ce-\U0001d7ff]"
)


def _decode(match: re.Match[str]) -> str:
    source = match[0]
    if len(source) == 1:
        return ""
    if source[-1] in _ESCAPED:
        return _ESCAPED[source[-1]]
    char = chr(int(source[-4:], 16))
    return "" if _IS_INVISIBLE(char) else char


def beyond_ascii(text: str) -> str:
    """Its other characters. In English text they are few, and so much quicker to search."""
    if text.isascii():
        return ""
    others = text.encode("utf-8", "surrogatepass").translate(None, _ASCII)
    return others.decode("utf-8", "surrogatepass")


class View:
    def __init__(self, source: str) -> None:
        self._source = text = source
        others = beyond_ascii(source)
        self._resized = _RESIZED if others and _IS_INVISIBLE(others) else _ESCAPES
        if "\\" in text or self._resized is _RESIZED:
            text = self._resized.sub(_decode, text)
            others = beyond_ascii(text)
        if others:
            for char in set(_DRESSED.findall(others)):
                text = text.replace(char, _PLAIN[char])
        self.text = text

    def start(self, offset: int) -> int:
        """Where the character at `offset` begins in the source."""
        if len(self.text) == len(self._source):
            return offset
        offsets, shifts, _ = self._shifts
        return offset + shifts[bisect_right(offsets, offset) - 1]

    def end(self, offset: int) -> int:
        """Where the character before `offset` ends in the source."""
        if len(self.text) == len(self._source):
            return offset
        return self.start(offset - 1) + self._shifts[2].get(offset - 1, 1)

    def in_source(self, findings: list[Finding]) -> list[Finding]:
        if len(self.text) == len(self._source):
            return findings
        return [Finding(self.start(start), self.end(end), kind) for start, end, kind in findings]

    @cached_property
    def _shifts(self) -> tuple[list[int], list[int], dict[int, int]]:
        """From which offset on each shift applies, and how wide each escape was."""
        offsets, shifts, widths = [0], [0], {}
        for match in self._resized.finditer(self._source):
            width, kept = len(match[0]), len(_decode(match))
            offset = match.start() - shifts[-1]
            if kept:
                widths[offset] = width
            offsets.append(offset + kept)
            shifts.append(shifts[-1] + width - kept)
        return offsets, shifts, widths
