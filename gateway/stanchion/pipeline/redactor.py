"""Masks forward only: a value is hidden from the text where it was found, and in every later one.

An earlier text is never changed by a later finding, so what the provider has seen stays a prefix.
"""

import json
import re
from collections.abc import Collection, Sequence

from ahocorasick_rs import AhoCorasick, Implementation

from stanchion.core import jsonio
from stanchion.core.jsonio import Json
from stanchion.detect.findings import Finding
from stanchion.pipeline.memory import Value
from stanchion.pipeline.pieces import Piece
from stanchion.pipeline.scanner import Found, Scanner, Span
from stanchion.pipeline.vault import CUT, PLACEHOLDER, Vault, value_found

_NEEDS_ESCAPES = re.compile(r'[^ -~]|["\\]')


class Redactor:
    def __init__(self, vault: Vault, scanner: Scanner, present: Collection[str]) -> None:
        """`present` are the digests of the texts at hand. Values from others count as earlier."""
        self._vault = vault
        self._masked = scanner.masked
        self.overlapped = False  # masking has added a value
        self._matcher: _Matcher | None = None
        # In the order in which they were found.
        self._known = {v: entry for v, entry in vault.values.items() if entry.anchor not in present}
        earlier = [(value, entry.token) for value, entry in self._known.items()]
        self.known = (len(earlier), hash(tuple(earlier)))

    def learn(
        self, piece: Piece, cuts: Sequence[tuple[int, int]] = (), *, in_json: bool = False
    ) -> Collection[Value]:
        """Note a text's values. Returns those that are new to the conversation."""
        vault, found = self._vault, piece.scan.found
        terms = (vault.owner, cuts, in_json)
        if found is None or found.terms != terms:
            found = piece.scan.found = self._read(piece, cuts, in_json, terms)
        new = vault.add(found.values)
        self._known.update(found.values)
        self._matcher = None
        values = vault.values
        tokens = [values[value].token for value in found.values]
        self.known = (len(self._known), hash((self.known[1], piece.digest, *tokens, *cuts)))
        piece.known, piece.spans = self.known, found.spans
        return new

    def mask(self, piece: Piece) -> str:
        """A text is masked once for each history that it follows."""
        count, fingerprint = piece.known
        key = (piece.digest, fingerprint, bool(piece.spans))
        masked = self._masked.get(key)
        if masked is None:
            masked, reusable = self._replace(piece.raw, piece.spans, count)
            if reusable:
                changed = "" if masked is piece.raw else masked
                self._masked.put(key, changed, 250 + len(changed))
        return masked or piece.raw

    def mask_text(self, text: str, count: int) -> str:
        return self._replace(text, (), count)[0]

    def mask_json(self, value: Json, count: int) -> Json:
        def mask(_: jsonio.Path, leaf: Json) -> Json:
            if leaf is None or isinstance(leaf, bool):
                return leaf
            text = str(leaf)
            masked = self.mask_text(text, count)
            return leaf if masked == text else masked

        return jsonio.map_leaves(value, mask, keys=True)

    def _read(
        self, piece: Piece, cuts: Sequence[tuple[int, int]], in_json: bool, terms: object
    ) -> Found:
        spans: list[Span] = []
        values: dict[str, Value] = {}
        findings = _with_cuts(piece.scan.findings, cuts) if cuts else piece.scan.findings
        for start, end, kind in findings:
            value = value_found(piece.raw[start:end], kind, in_json=in_json)
            if value not in values:
                values[value] = self._vault.entry(value, kind, piece.digest)
            spans.append((start, end, value))
        return Found(terms, spans, values)

    def _replace(self, text: str, own: Sequence[Span], count: int) -> tuple[str, bool]:
        """The masked text, and whether it needed no more than the values already known."""
        if not count:
            return text, True
        self._matcher = self._matcher or _Matcher(list(self._known))
        spans = sorted([*own, *self._matcher.find(text, count)], key=lambda s: (s[0], -s[1]))
        vault, tokens, at, reusable = self._vault, list[str](), 0, True
        for start, end, value in spans:
            entry = vault.values[value]
            if end <= at or not entry.token:
                continue
            if start < at:
                # What sticks out of an overlap is a value of its own, so that nothing shows.
                start, value, reusable = at, text[at:end], False
                self.overlapped = True
                vault.add({value: vault.entry(value, entry.type, entry.anchor)})
                entry = vault.values[value]
            tokens += (text[at:start], entry.token)
            at = end
        return "".join([*tokens, text[at:]]) if tokens else text, reusable


class _Matcher:
    def __init__(self, values: list[str]) -> None:
        self._values = values
        spellings = {value: number for number, value in enumerate(values)}
        for value in filter(_NEEDS_ESCAPES.search, values):
            number = spellings.pop(value)
            in_json = (json.dumps(value, ensure_ascii=only)[1:-1] for only in (True, False))
            for spelling in (value, *in_json):
                spellings.setdefault(_searchable(spelling), number)
        patterns = [spelling for spelling in spellings if len(spelling) > 1]
        self._numbers = [spellings[pattern] for pattern in patterns]
        # The quickest to build, and it is mostly used on one new text.
        self._automaton = AhoCorasick(patterns, implementation=Implementation.NoncontiguousNFA)

    def find(self, text: str, count: int) -> list[Span]:
        """Where the first `count` values occur."""
        hits = self._automaton.find_matches_as_indexes(_searchable(text), overlapping=True)
        found = [
            (start, end, self._values[number])
            for pattern, start, end in hits
            if (number := self._numbers[pattern]) < count and _stands_alone(text, start, end)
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
