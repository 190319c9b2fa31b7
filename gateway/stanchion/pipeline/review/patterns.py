"""Replacing the matches of a pattern in text that arrives in pieces."""

import functools
from collections.abc import Callable

import regex

from stanchion.core.errors import Unavailable

_CONTEXT = 256
_PATIENCE = 1.0


class StreamPattern:
    def __init__(self, source: str, may_begin: Callable[[str], bool] | None = None) -> None:
        """`may_begin` is a quick test that fails only if no match can begin in a text."""
        self.may_begin = may_begin
        self.whole = regex.compile(source)
        # It never matches in full: it finds where a match begins that more text could change.
        self.growing = regex.compile(rf"(?:{source})\Z[\s\S]")


class PatternFilter:
    """`replace` gets a match, and the text since the match before it."""

    def __init__(self, pattern: StreamPattern, replace: Callable[[str, str], str]) -> None:
        self._pattern = pattern
        self._replace = replace
        self._context = ""
        self._since: list[str] = []
        self._held = ""

    def feed(self, piece: str) -> str:
        may_begin = self._pattern.may_begin
        if self._held or not may_begin or may_begin(piece):
            return self._release(piece, final=False) if piece else ""
        self._context = (self._context + piece)[-_CONTEXT:]
        self._since.append(piece)
        return piece

    def close(self) -> str:
        return self._release("", final=True) if self._held else ""

    def _release(self, piece: str, *, final: bool) -> str:
        text, at = self._context + self._held + piece, len(self._context)
        pattern, end = self._pattern, -1
        out: list[str] = []
        try:
            while True:
                if end < at:
                    growing = not final and pattern.growing.search(
                        text, at, partial=True, concurrent=False, timeout=_PATIENCE
                    )
                    end = growing.start() if growing else len(text)
                match = pattern.whole.search(text, at, concurrent=False, timeout=_PATIENCE)
                if not match or match.start() >= end or not match[0]:
                    break
                out.append(text[at : match.start()])
                since, self._since = "".join([*self._since, out[-1]]), []
                out.append(self._replace(match[0], since))
                at = match.end()
        except TimeoutError:
            raise Unavailable("A pattern of the output review took too long.") from None
        out.append(text[at:end])
        self._since.append(out[-1])
        self._context, self._held = text[max(0, end - _CONTEXT) : end], text[end:]
        return "".join(out)


def term_pattern(terms: tuple[str, ...]) -> str:
    """Any letter case and spacing. A term in Latin letters is not found inside a longer word."""

    def one(term: str) -> str:
        term = term.strip()
        start = r"(?<![a-z\d])" if term[0].isascii() and term[0].isalnum() else ""
        end = r"(?![a-z\d])" if term[-1].isascii() and term[-1].isalnum() else ""
        return start + r"\s+".join(map(regex.escape, term.split())) + end

    return f"(?i:{'|'.join(map(one, sorted(terms, key=len, reverse=True)))})"


@functools.lru_cache(maxsize=256)
def forbidden(terms: tuple[str, ...], patterns: tuple[str, ...]) -> list[StreamPattern]:
    return [StreamPattern(source) for source in (*patterns, *[term_pattern(terms)] * bool(terms))]
