"""Masks forward only: a value is hidden from the text where it was found, and in every later one.

An earlier text is never changed by a later finding, so what the provider has seen stays a prefix.
"""

from collections.abc import Collection, Sequence

from stanchion.core import jsonio
from stanchion.core.jsonio import Json
from stanchion.detect.findings import Finding
from stanchion.pipeline.matcher import Matcher
from stanchion.pipeline.memory import Value
from stanchion.pipeline.pieces import Piece
from stanchion.pipeline.scanner import Found, Scanner, Span
from stanchion.pipeline.vault import CUT, PLACEHOLDER, Vault, value_found


class Redactor:
    def __init__(self, vault: Vault, scanner: Scanner, present: Collection[str]) -> None:
        """`present` are the digests of the texts at hand. Values from others count as earlier."""
        self._vault = vault
        self._masked = scanner.masked
        self.overlapped = False  # masking has added a value
        self._matchers: list[Matcher] = []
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
        values = vault.values
        tokens = [values[value].token for value in found.values]
        self.known = (len(self._known), hash((self.known[1], piece.digest, *tokens, *cuts)))
        piece.known, piece.spans = self.known, found.spans
        return new

    def matcher(self, made: Matcher | None) -> Matcher | None:
        """For the values known so far. `made` is one that was made for the same values."""
        if made is None and self._known:
            made = Matcher(list(self._known), 0)
        self._matchers = [made] if made else []
        return made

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
        spans = sorted([*own, *self._mentions(text, count)], key=lambda s: (s[0], -s[1]))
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

    def _mentions(self, text: str, count: int) -> list[Span]:
        matchers = self._matchers
        covered = matchers[-1].end if matchers else 0
        if covered < count:
            matchers.append(Matcher(list(self._known)[covered:], covered))
        found = [hit for each in matchers if each.first < count for hit in each.find(text, count)]
        if found and "<" in text:
            taken = {at for match in PLACEHOLDER.finditer(text) for at in range(*match.span())}
            found = [hit for hit in found if hit[0] not in taken or hit[1] - 1 not in taken]
        # One value's escaped spelling can be another value, which then comes first.
        return sorted(found, key=lambda hit: (len(hit[2]) != hit[1] - hit[0], hit[2]))


def _with_cuts(findings: Sequence[Finding], cuts: Sequence[tuple[int, int]]) -> list[Finding]:
    """A cut takes with it every finding that it touches."""
    merged: list[Finding] = []
    for span in sorted([*findings, *(Finding(start, end, CUT) for start, end in cuts)]):
        if merged and span.start < merged[-1].end:
            merged[-1] = Finding(merged[-1].start, max(merged[-1].end, span.end), CUT)
        else:
            merged.append(span)
    return merged
