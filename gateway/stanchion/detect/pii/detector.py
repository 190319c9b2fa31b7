"""Puts the rules, the user's additions and the trained taggers together."""

import re
from functools import cache, partial

from stanchion.detect.findings import Finding
from stanchion.detect.pii import (
    contacts,
    custom,
    engines,
    identifiers,
    labels,
    people,
    secrets,
    tables,
)
from stanchion.detect.pii.scanner import UNFINISHED, Scanner
from stanchion.detect.pii.settings import PiiSettings
from stanchion.detect.pii.spans import flatten, overlay, without
from stanchion.detect.pii.stream import SensitiveStream
from stanchion.detect.pii.tagger import Tagger
from stanchion.detect.pii.types import CONTACT_TYPES, KNOWN_TYPES, PERSON, STREET_ADDRESS
from stanchion.detect.pii.view import View

__all__ = ["PiiDetector", "SensitiveStream"]


@cache
def _scanner() -> Scanner:
    return Scanner([*secrets.rules(), *identifiers.rules(), *contacts.rules(), *labels.rules()])


_tagger = cache(Tagger)


class PiiDetector:
    """Safe to share between threads. Raises ValueError if the settings cannot be used."""

    def __init__(self, settings: PiiSettings) -> None:
        self._scanner = _scanner()
        self._custom = custom.load(settings)
        self._tagger = _tagger()
        self._engines = engines.load(settings)
        own_types = {pattern.type for pattern in self._custom}
        self.types = KNOWN_TYPES.union(own_types, *(engine.types for engine in self._engines))
        names = "|".join(self.types)
        self._stand_ins = re.compile(rf"<(?:{names}|[A-Z_]{{1,40}})_[a-z0-9]{{8}}>|\[(?:{names})\]")
        allowed = (re.escape(View(term).text).replace(r"\*", ".*") for term in settings.allow)
        self._allowed = re.compile("|".join(allowed), re.IGNORECASE) if settings.allow else None

    def find(self, text: str, skip: frozenset[str] = frozenset()) -> list[Finding]:
        """The findings in order, without overlaps. Types in `skip` are not looked for."""
        view = View(text)
        text = view.text
        found = [
            f for pattern in self._custom if pattern.type not in skip for f in pattern.find(text)
        ]
        found += [f for f in self._scanner.scan(text) if f.type != UNFINISHED]
        tagged = []
        if not (PERSON in skip and STREET_ADDRESS in skip) and (
            guesses := self._tagger.guesses(text)
        ):
            tagged = people.decide(text, guesses)
        if "\n" in text:
            found += tables.columns(text, tagged)
        for engine in self._engines:
            tagged += engine(text)
        if not found and not tagged:
            return []
        found = self._wanted(found, text, skip)
        # Where findings overlap, the part that may not be restored keeps its type.
        sensitive = flatten(f for f in found if f.type not in CONTACT_TYPES)
        contact = flatten(f for f in found if f.type in CONTACT_TYPES)
        found = overlay(
            overlay(sensitive, contact, text), flatten(self._wanted(tagged, text, skip)), text
        )
        return view.in_source(self._around_stand_ins(found, text))

    def sensitive_stream(self, skip: frozenset[str] = frozenset()) -> SensitiveStream:
        """A scan of one reply for every type but contact data."""
        return SensitiveStream(partial(self._find_sensitive, skip))

    def _find_sensitive(
        self, skip: frozenset[str], text: str, start: int, more: bool
    ) -> list[Finding]:
        found: list[Finding] = []
        for pattern in self._custom:
            if pattern.type not in skip and pattern.type not in CONTACT_TYPES:
                found += [*pattern.find(text, start), *pattern.unfinished(text, start)]
        found += self._scanner.scan(text)
        if not found:
            return found
        found = [f for f in found if f.start >= start and f.type not in CONTACT_TYPES]
        if more and (unfinished := [f for f in found if f.type == UNFINISHED]):
            return [min(unfinished)]
        found = self._wanted([f for f in found if f.type != UNFINISHED], text, skip)
        return self._around_stand_ins(flatten(found), text)

    def _wanted(self, found: list[Finding], text: str, skip: frozenset[str]) -> list[Finding]:
        if self._allowed:
            found = [f for f in found if not self._allowed.fullmatch(text, f.start, f.end)]
        return [f for f in found if f.type not in skip] if skip else found

    def _around_stand_ins(self, found: list[Finding], text: str) -> list[Finding]:
        if not found or ("<" not in text and "[" not in text):
            return found
        holes = [Finding(*match.span(), "") for match in self._stand_ins.finditer(text)]
        return without(found, holes, text)
