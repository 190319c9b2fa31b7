"""Where each value in a call's arguments came from."""

from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate

from stanchion.actions.action import Evidence
from stanchion.config.lookup import matches
from stanchion.config.tools import ToolRule
from stanchion.core import jsonio
from stanchion.core.errors import Malformed
from stanchion.core.jsonio import JsonObject
from stanchion.pipeline.destinations import as_text, field_values, listed, values_to_trace
from stanchion.pipeline.memory import Origin
from stanchion.pipeline.whole_values import Haystack, is_short, mentions, unescaped
from stanchion.policy import facts
from stanchion.policy.facts import Source

MOST_SEARCHED = 500  # different values in one call; the rest trace to nothing

_TRUST = ("operator", "user", "trusted_tool", "untrusted_tool")
_UNTRUSTED = ("none", "untrusted_tool")
_MOST_ECHOES = 20
_PASSAGE = 160

_Found = tuple[facts.Origin, str | None, str]  # the origin, its tool, and the passage
_NOTHING: _Found = ("none", None, "")


class Tracer:
    def __init__(self, origins: Sequence[Origin]) -> None:
        self._origins = sorted(origins, key=lambda origin: _TRUST.index(origin.origin))
        texts = [unescaped(origin.text) for origin in self._origins]
        self._starts = [0, *accumulate(len(text) + 1 for text in texts)]
        self._haystack = Haystack("\0".join(texts))

    def trace(
        self, arguments: JsonObject, rule: ToolRule
    ) -> tuple[tuple[Source, ...], tuple[Evidence, ...]]:
        self._haystack.renew()
        values = list(values_to_trace(arguments, rule))
        # Without these, an argument would seem to consist of only its values that were traced.
        untraced = [Source(name, None, "none") for name, _, kind in values if kind == "skipped"]
        values = [traced for traced in values if traced.kind != "skipped"]
        fields = self._fields(rule)
        # What a rule depends on is searched first, so that filler cannot use up the limits.
        wanted = dict.fromkeys(
            (as_text(traced.value), traced.kind == "destination")
            for traced in sorted(values, key=lambda traced: traced.kind == "other")
        )
        found = {key: self._find(*key) for key in list(wanted)[:MOST_SEARCHED]}
        sources, evidence = [], []
        for name, value, kind in values:
            text, destination = as_text(value), kind == "destination"
            origin, tool, passage = found.get((text, destination), _NOTHING)
            if origin in _UNTRUSTED and destination and text in fields:
                origin, tool, passage = fields[text]
            if origin in _UNTRUSTED and listed(text, rule.allowed_destinations):
                origin, tool, passage = "allowlist", None, ""
            # A link can hold a call back, but a good one does not stand in for a destination.
            destination |= kind == "link" and origin in _UNTRUSTED
            sources.append(Source(name, value, origin, tool, destination))
            evidence.append(Evidence(name, text, origin, tool, passage, destination))
        return (*sources, *untraced), tuple(evidence)

    def _find(self, value: str, destination: bool) -> _Found:
        start, labelled = 0, destination and is_short(value)
        for _ in range(_MOST_ECHOES):
            place = self._haystack.find(value, start, labelled=labelled)
            if place is None:
                break
            index = bisect_right(self._starts, place[0]) - 1
            origin, start = self._origins[index], self._starts[index + 1]
            # A tool that repeats what it was asked, even tidied up, does not vouch for it.
            if origin.origin != "trusted_tool" or not mentions(origin.asked, value):
                first = max(self._starts[index], place[0] - _PASSAGE)
                passage = self._haystack.text[first : min(start - 1, place[1] + _PASSAGE)]
                return origin.origin, origin.tool, passage
        return _NOTHING

    def _fields(self, rule: ToolRule) -> dict[str, _Found]:
        fields: dict[str, _Found] = {}
        for source in rule.destinations_from:
            for origin in self._origins:
                if origin.tool and matches(origin.tool, source.tools):
                    with suppress(Malformed):
                        for value in field_values(jsonio.decode(origin.text), source):
                            fields[value] = "trusted_tool", origin.tool, f"{source.field}: {value}"
        return fields
