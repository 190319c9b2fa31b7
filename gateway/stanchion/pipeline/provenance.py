"""Where each value in a call's arguments came from."""

import json
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from stanchion.actions.action import Evidence
from stanchion.config.tools import ToolRule
from stanchion.core import jsonio
from stanchion.core.jsonio import Json, JsonObject
from stanchion.pipeline.memory import Origin
from stanchion.pipeline.urls import host_allowed
from stanchion.policy.facts import Source

_TRUST = ("operator", "user", "trusted_tool", "untrusted_tool")
_MOST_TRACED = 64  # beside the arguments that a rule names
_LONGEST_TRACED = 500
_PASSAGE = 160
_LIST = re.compile(r"\s*[,;，；]\s*")
_ADDRESS = re.compile(r"[\w.+'-]+@[\w.-]+")
_WEB = re.compile(r"https?://")
# A value is only part of a longer one if a letter or digit touches it, directly or across a sign.
_PART_BEFORE = re.compile(r"(?:[a-z0-9_]|[a-z0-9][.@+/%'-]+)\Z")
_PART_AFTER = re.compile(r"[a-z0-9_]|[.@+/%-]+[a-z0-9]|:\d|,\d{3}")
_ESCAPE = re.compile(r"\\(?:[nrt]|u[0-9a-f]{4})\Z")


class Tracer:
    def __init__(self, origins: Sequence[Origin]) -> None:
        ranked = sorted(origins, key=lambda origin: _TRUST.index(origin.origin))
        self._origins = [(origin, origin.text.lower(), origin.asked.lower()) for origin in ranked]

    def trace(
        self, arguments: JsonObject, rule: ToolRule
    ) -> tuple[tuple[Source, ...], tuple[Evidence, ...]]:
        sources, evidence = [], []
        for name, value, destination in _values(arguments, rule):
            text = _as_text(value)
            origin, passage = self._find(text)
            source = Source(name, value, "none", None, destination)
            if origin:
                source = Source(name, value, origin.origin, origin.tool, destination)
            if source.origin in ("none", "untrusted_tool") and _listed(text, rule):
                source, passage = Source(name, value, "allowlist", None, destination), ""
            sources.append(source)
            evidence.append(Evidence(name, text, source.origin, source.tool, passage, destination))
        return tuple(sources), tuple(evidence)

    def _find(self, value: str) -> tuple[Origin | None, str]:
        spellings = _spellings(value)
        for origin, text, asked in self._origins:
            for spelling in spellings:
                at = _whole(spelling, text)
                # A tool that repeats what it was asked does not vouch for it.
                if at >= 0 and not (
                    origin.origin == "trusted_tool" and _whole(spelling, asked) >= 0
                ):
                    return origin, origin.text[
                        max(0, at - _PASSAGE) : at + len(spelling) + _PASSAGE
                    ]
        return None, ""


def _values(arguments: JsonObject, rule: ToolRule) -> Iterator[tuple[str, Json, bool]]:
    others = 0
    for path, value in jsonio.leaves(arguments):
        if value is None or (isinstance(value, str) and not value.strip()):
            continue
        name = ".".join([part for part in path if isinstance(part, str)])
        destination = _under(name, rule.destinations)
        if destination and isinstance(value, str) and "@" in value and not _WEB.match(value):
            for address in filter(None, _LIST.split(value)):
                yield name, address, True
        elif destination or _under(name, tuple(rule.arguments)):
            yield name, value, destination
        elif others < _MOST_TRACED and len(str(value)) <= _LONGEST_TRACED:
            others += 1
            yield name, value, False


def _under(name: str, arguments: Sequence[str]) -> bool:
    return any(name == argument or name.startswith(f"{argument}.") for argument in arguments)


def _as_text(value: Json) -> str:
    if isinstance(value, str):
        return value.strip()
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)


def _spellings(value: str) -> list[str]:
    value = value.lower()
    if _WEB.match(value):
        value = value.removesuffix("/")
        return [value, _WEB.sub("", value, count=1)]
    return list(dict.fromkeys((value, json.dumps(value)[1:-1])))


def _whole(value: str, text: str) -> int:
    at = text.find(value) if value else -1
    while at >= 0:
        before = text[max(0, at - 8) : at]
        begins = not _PART_BEFORE.search(before) or _ESCAPE.search(before)
        if begins and not _PART_AFTER.match(text, at + len(value)):
            break
        at = text.find(value, at + 1)
    return at


def _listed(value: str, rule: ToolRule) -> bool:
    """A wildcard never stretches over a second address, or out of a URL's host."""
    patterns = [pattern.lower() for pattern in rule.allowed_destinations]
    value = value.lower()
    if not patterns or value in patterns:
        return bool(patterns)
    if _ADDRESS.fullmatch(value):
        return any("@" in pattern and fnmatchcase(value, pattern) for pattern in patterns)
    if re.search(r"[/:?\\]", value):
        return host_allowed(value, [pattern for pattern in patterns if "@" not in pattern])
    single = not re.search(r"[\s,;@]|.#", value)
    return single and any(fnmatchcase(value, pattern) for pattern in patterns)
