"""The user's own recognizers and deny lists."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from os.path import commonprefix
from pathlib import Path
from typing import Any

import regex
import yaml

from stanchion.detect.findings import Finding
from stanchion.detect.pii import presidio
from stanchion.detect.pii.scanner import HOLD
from stanchion.detect.pii.settings import PiiSettings
from stanchion.detect.pii.view import HAN, View

_CONFIDENT = 0.4  # a pattern that scores less needs one of its context words
_CONTEXT_CHARS = 60
_TIMEOUT_SECONDS = 10
_LETTER = rf"[^\W{HAN}]"
_PASSED_ON = ("name", "supported_entity", "supported_entities", "patterns", "context")


class CustomPattern:
    def __init__(
        self, kind: str, source: str, flags: int, context: list[str], recognizer: Any = None
    ) -> None:
        self.type = kind
        self._pattern = regex.compile(source, flags)
        # Never matches in full, so a partial match shows where more text could change the result.
        self._growing = regex.compile(rf"(?:{source})\Z[\s\S]", flags)
        self._context = [word.lower() for word in context]
        self._recognizer = recognizer

    def find(self, text: str, start: int = 0) -> Iterator[Finding]:
        for match in self._pattern.finditer(text, start, concurrent=True, timeout=_TIMEOUT_SECONDS):
            verdict = presidio.verdict(self._recognizer, match[0]) if self._recognizer else None
            if verdict is None and self._context:
                before = text[max(0, match.start() - _CONTEXT_CHARS) : match.start()].lower()
                verdict = any(word in before for word in self._context)
            if match[0] and verdict is not False:
                yield Finding(match.start(), match.end(), self.type)

    def holds(self, text: str, start: int) -> Iterator[Finding]:
        match = self._growing.search(text, start, partial=True, timeout=_TIMEOUT_SECONDS)
        if match and match.start() < len(text):
            yield Finding(match.start(), len(text), HOLD)


def _any_of(terms: list[str]) -> str:
    """Sorted terms as a tree of shared beginnings, so that a long list is no slower to search."""
    shared = commonprefix(terms)  # noqa: RUF071 (these are not paths)
    rests = [term[len(shared) :] for term in terms]
    branches = [_any_of(list(group)) for first, group in groupby(rests, lambda r: r[:1]) if first]
    optional = "?" if "" in rests else ""
    return regex.escape(shared) + (f"(?:{'|'.join(branches)}){optional}" if branches else "")


def _terms(kind: str, terms: Iterable[str]) -> CustomPattern:
    """Whole words, except in Chinese, which has no spaces to tell words by."""
    plain = (View(str(term)).text for term in terms)
    choices = _any_of(sorted({term.lower() if term.isascii() else term for term in plain}))
    edge = f"(?:(?<!{_LETTER})|(?!{_LETTER}))"
    return CustomPattern(kind, f"{edge}{choices}{edge}", regex.IGNORECASE, [])


def _entry_patterns(entry: dict[str, Any], flags: int) -> Iterator[CustomPattern]:
    if entry.get("type") == "predefined":
        recognizer = presidio.predefined(entry.get("class_name") or entry["name"])
    else:
        fields = {key: entry[key] for key in _PASSED_ON if key in entry}
        recognizer = presidio.custom(fields | {"deny_list": entry.get("deny_list")})
    kind = recognizer.supported_entities[0]
    if not re.fullmatch(r"[A-Z][A-Z0-9_]*", kind):
        raise ValueError(f"write the type {kind!r} in capitals, digits and underscores")
    context = list(recognizer.context or [])
    for language in entry.get("supported_languages") or []:
        context += language.get("context") or [] if isinstance(language, dict) else []
    for pattern in recognizer.patterns:
        if pattern.name == "deny_list":
            yield _terms(kind, recognizer.deny_list)
        else:
            needed = context if pattern.score < _CONFIDENT else []
            # Python counts Chinese characters as letters, so that \b would miss 工号E123.
            source = re.sub(r"(?<!\\)\\b", lambda _: r"(?a:\b)", pattern.regex)
            source = source if pattern.regex.isascii() else pattern.regex
            yield CustomPattern(kind, source, flags, needed, recognizer)


def _file_patterns(path: Path) -> list[CustomPattern]:
    try:
        document = yaml.safe_load(path.read_text("utf-8-sig"))
        if not isinstance(document, dict) or not isinstance(document.get("recognizers"), list):
            raise ValueError("expected a list under `recognizers`")
        flags = document.get(
            "global_regex_flags", regex.DOTALL | regex.MULTILINE | regex.IGNORECASE
        )
        return [
            pattern
            for entry in document["recognizers"]
            if entry.get("enabled", True)
            for pattern in _entry_patterns(entry, flags)
        ]
    except (
        OSError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        yaml.YAMLError,
        regex.error,
    ) as error:
        raise ValueError(f"cannot load the recognizers in {path}: {error}") from error


def load(settings: PiiSettings) -> list[CustomPattern]:
    patterns = [_terms(kind, terms) for kind, terms in settings.deny.items() if terms]
    return patterns + [pattern for path in settings.recognizers for pattern in _file_patterns(path)]
