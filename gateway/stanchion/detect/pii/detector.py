"""Puts the rules, the user's additions and the trained taggers together."""

import re
from functools import cache, partial

from stanchion.detect.findings import Finding
from stanchion.detect.pii import (
    assignments,
    contacts,
    cues,
    custom,
    engines,
    identifiers,
    labels,
    people,
    secrets,
    tables,
)
from stanchion.detect.pii.scanner import HOLD, Scanner
from stanchion.detect.pii.settings import PiiSettings
from stanchion.detect.pii.spans import flatten, overlay, without
from stanchion.detect.pii.stream import SensitiveStream
from stanchion.detect.pii.tagger import Tagger
from stanchion.detect.pii.types import CONTACT_TYPES, KNOWN_TYPES, PERSON, STREET_ADDRESS
from stanchion.detect.pii.view import View

__all__ = ["PiiDetector", "SensitiveStream"]

# The holder of a copyright, and their e-mail address, are published there on purpose.
_NOTICE = r"Copyright(?:Text:)? ?(?:\([Cc]\)|©)?[\d ,-]*(?:by )?"
_PUBLISHED_AFTER = {
    PERSON: re.compile(rf"{_NOTICE}\Z"),
    STREET_ADDRESS: re.compile(rf"{_NOTICE}\Z"),  # a year and a name can read like one
    "EMAIL_ADDRESS": re.compile(rf"{_NOTICE}(?:[A-Z][\w.-]* ){{1,4}}[<(]\Z"),
}


@cache
def _scanner() -> Scanner:
    modules = (secrets, assignments, identifiers, contacts, cues, labels)  # the surest first
    return Scanner([rule for module in modules for rule in module.rules()])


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
        found = [f for own in self._custom if own.type not in skip for f in own.find(text)]
        ruled, tagged = self._scanner.scan(text), []
        if PERSON not in skip or STREET_ADDRESS not in skip:
            tagged = people.decide(text, self._tagger.guesses(text))
        if "\n" in text:
            ruled += tables.columns(text, tagged)
        for engine in self._engines:
            tagged += engine(text)
        if not (found or ruled or tagged):
            return []
        found += [f for f in ruled if f.type != HOLD and not _is_published(f, text)]
        found = self._wanted(found, text, skip)
        tagged = self._wanted([f for f in tagged if not _is_published(f, text)], text, skip)
        # Where findings overlap, the part that may not be restored keeps its type.
        sensitive = flatten([f for f in found if f.type not in CONTACT_TYPES])
        contact = flatten([f for f in found if f.type in CONTACT_TYPES])
        found = overlay(overlay(sensitive, contact, text), flatten(tagged), text)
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
                found += [*pattern.find(text, start), *pattern.holds(text, start)]
        found += self._scanner.scan(text, streaming=True)
        if not found:
            return found
        found = [f for f in found if f.start >= start and f.type not in CONTACT_TYPES]
        holds = [f for f in found if f.type == HOLD]
        if more and any(hold.end == len(text) for hold in holds):
            return holds
        found = self._wanted([f for f in found if f.type != HOLD], text, skip)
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


def _is_published(finding: Finding, text: str) -> bool:
    notice = _PUBLISHED_AFTER.get(finding.type)
    return bool(notice and notice.search(text, max(0, finding.start - 80), finding.start))
