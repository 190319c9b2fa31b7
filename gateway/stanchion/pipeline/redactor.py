"""Masks forward only: a value is hidden from the text where it was found, and in every later one.

An earlier text is never changed by a later finding, so what the provider has seen stays a prefix.
"""

import json
from collections.abc import Collection, Sequence

from ahocorasick_rs import AhoCorasick

from stanchion.core import jsonio
from stanchion.core.jsonio import Json
from stanchion.detect.findings import Finding
from stanchion.pipeline.pieces import Piece
from stanchion.pipeline.vault import CUT, PLACEHOLDER, Vault, value_found

Span = tuple[int, int, str]  # start, end and the value that stands there


class Redactor:
    def __init__(self, vault: Vault, present: Collection[str]) -> None:
        """`present` are the digests of the texts at hand. Values from others count as earlier."""
        self._vault = vault
        self._values: list[str] = []  # in the order in which they were found
        self._seen: set[str] = set()
        self._fingerprint = 0
        self._matcher: _Matcher | None = None
        for value, entry in vault.values.items():
            if entry.anchor not in present:
                self._know(value)

    def learn(
        self, piece: Piece, cuts: Sequence[tuple[int, int]] = (), *, in_json: bool = False
    ) -> tuple[list[Span], list[str]]:
        """Note a text's values, in order. Returns their spans, and the types of the new ones."""
        spans, new_types = [], []
        findings = _with_cuts(piece.scan.findings, cuts) if cuts else piece.scan.findings
        for start, end, kind in findings:
            value = value_found(piece.raw[start:end], kind, in_json=in_json)
            if value not in self._vault.values:
                self._vault.add(value, kind, piece.digest)
                new_types.append(kind)
            if value not in self._seen:
                self._know(value)
            spans.append((start, end, value))
        piece.known = self.known
        return spans, new_types

    @property
    def known(self) -> tuple[int, int]:
        return len(self._seen), self._fingerprint

    def echoes(self, piece: Piece) -> Sequence[tuple[int, int, int]]:
        """Where the values known at a text's place occur in it, with their numbers."""
        (count, fingerprint), scan = piece.known, piece.scan
        if scan.echoes_of != fingerprint:
            scan.echoes, scan.echoes_of = self._find(piece.raw, count), fingerprint
        return scan.echoes

    def mask(self, piece: Piece, own: Sequence[Span]) -> str:
        return self._replace(piece.raw, own, self.echoes(piece))

    def mask_text(self, text: str, count: int) -> str:
        return self._replace(text, (), self._find(text, count))

    def mask_json(self, value: Json, count: int) -> Json:
        def mask(_: jsonio.Path, leaf: Json) -> Json:
            if leaf is None or isinstance(leaf, bool):
                return leaf
            text = str(leaf)
            masked = self.mask_text(text, count)
            return leaf if masked == text else masked

        return jsonio.map_leaves(value, mask, keys=True)

    def _know(self, value: str) -> None:
        self._seen.add(value)
        self._values.append(value)
        self._fingerprint = hash((self._fingerprint, value))
        self._matcher = None

    def _find(self, text: str, count: int) -> list[tuple[int, int, int]]:
        if not count:
            return []
        self._matcher = self._matcher or _Matcher(self._values)
        return self._matcher.find(text, count)

    def _replace(
        self, text: str, own: Sequence[Span], echoes: Sequence[tuple[int, int, int]]
    ) -> str:
        if not (own or echoes):
            return text
        values, tokens = self._values, list[str]()
        spans = [*own, *[(start, end, values[number]) for start, end, number in echoes]]
        spans.sort(key=lambda span: (span[0], -span[1]))
        at = 0
        for start, end, value in spans:
            entry = self._vault.values[value]
            if end <= at or not entry.token:
                continue
            if start < at:
                # What sticks out of an overlap is a value of its own, so that nothing shows.
                start, value = at, text[at:end]
                if value not in self._vault.values:
                    self._vault.add(value, entry.type, entry.anchor)
                entry = self._vault.values[value]
            tokens += (text[at:start], entry.token)
            at = end
        tokens.append(text[at:])
        return "".join(tokens)


class _Matcher:
    def __init__(self, values: list[str]) -> None:
        spellings = {_searchable(value): number for number, value in enumerate(values)}
        for number, value in enumerate(values):
            spellings.setdefault(json.dumps(value)[1:-1], number)
            spellings.setdefault(_searchable(json.dumps(value, ensure_ascii=False)[1:-1]), number)
        self._numbers = [number for spelling, number in spellings.items() if len(spelling) > 1]
        self._automaton = AhoCorasick([spelling for spelling in spellings if len(spelling) > 1])

    def find(self, text: str, count: int) -> list[tuple[int, int, int]]:
        hits = self._automaton.find_matches_as_indexes(_searchable(text), overlapping=True)
        found = [
            (start, end, self._numbers[pattern])
            for pattern, start, end in hits
            if self._numbers[pattern] < count and _stands_alone(text, start, end)
        ]
        if found and "<" in text:
            taken = {at for match in PLACEHOLDER.finditer(text) for at in range(*match.span())}
            found = [hit for hit in found if hit[0] not in taken or hit[1] - 1 not in taken]
        return found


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


def _with_cuts(findings: Sequence[Finding], cuts: Sequence[tuple[int, int]]) -> list[Finding]:
    """A cut takes with it every finding that it touches."""
    merged: list[Finding] = []
    for span in sorted([*findings, *(Finding(start, end, CUT) for start, end in cuts)]):
        if merged and span.start < merged[-1].end:
            merged[-1] = Finding(merged[-1].start, max(merged[-1].end, span.end), CUT)
        else:
            merged.append(span)
    return merged
