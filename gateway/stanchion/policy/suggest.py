"""A least-privilege draft of the configuration, from what agents were seen to do."""

import glob
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from stanchion.config.lookup import matches
from stanchion.config.root import Config
from stanchion.policy.facts import Decision, PolicyInput

_READING = re.compile(
    r"(get|list|search|read|lookup|find|check|view|describe)(?![a-z])", re.IGNORECASE
)
_PLAIN = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)


@dataclass
class _Use:
    models: set[str] = field(default_factory=set)
    called: Counter[str] = field(default_factory=Counter)
    offered: set[str] = field(default_factory=set)


class Draft:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._uses: defaultdict[str, _Use] = defaultdict(_Use)

    def add(self, facts: PolicyInput, decision: Decision) -> None:
        use = self._uses[facts.agent]
        if request := facts.request:
            use.offered.update(tool.name for tool in request.tools)
            if request.model:
                use.models.update((request.model.requested, *request.other_models))
        # A call that was refused for any other reason is no evidence of a need.
        if facts.call and all(reason.rule == "allowlist" for reason in decision.deny):
            use.called[facts.call.name] += 1

    def lines(self) -> Iterator[str]:
        yield "# A draft from recorded traffic, which may include calls that an attacker caused."
        yield "# Review it, then merge it into the configuration."
        yield "agents:"
        for name, use in sorted(self._uses.items()):
            yield f"  {_quoted(name)}:"
            yield f"    models: {_names(use.models)}"
            yield f"    tools: {_names(use.called)}"
            if unused := use.offered.difference(use.called):
                yield f"    # Offered, and never called or always refused: {_names(unused)}"
        calls = sum((use.called for use in self._uses.values()), Counter[str]())
        if new := sorted(name for name in calls if not matches(name, self._config.tools)):
            yield "tools:"
        for name in new:
            hint = "; its name suggests `risk: read`" if _READING.match(name) else ""
            yield f"  {_quoted(glob.escape(name))}: {{risk: write}}  # calls: {calls[name]}{hint}"


def _names(names: Iterable[str]) -> str:
    """A tool that calls itself `*` must not allow them all."""
    return f"[{', '.join(_quoted(glob.escape(name)) for name in sorted(names))}]"


def _quoted(text: str) -> str:
    plain = _PLAIN.fullmatch(text) and text.lower() not in ("true", "false", "null")
    return text if plain else json.dumps(text).replace("${", "$${")
