"""Finding the settings that apply to a name, where sections are keyed by name or glob."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from pydantic import SecretStr

from stanchion.config.agents import Agent
from stanchion.config.models import Model
from stanchion.config.root import Config
from stanchion.config.tools import InjectionRule, ToolRule
from stanchion.config.values import Settings

_T = TypeVar("_T")
_CLIENT_PREFIX = re.compile(r"mcp__(.+?)__(?=.)")


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def policy_name(wire_name: str) -> str:
    """A tool's one name in policy, without the `mcp__server__` that a client puts before it."""
    prefix = _CLIENT_PREFIX.match(wire_name)
    return wire_name[prefix.end() :] if prefix else wire_name


def model_entry(config: Config, name: str) -> str | None:
    found = _patterns(config.models, name)
    return found[-1] if found else None


def model_for(config: Config, name: str) -> Model | None:
    entry = model_entry(config, name)
    return None if entry is None else config.models[entry]


def tool_rule(config: Config, agent: Agent, tool: str) -> ToolRule:
    """Every entry that matches, merged field by field: the more specific and the agent's win."""
    layers = [*_matching(config.tools, tool), *_matching(agent.tool_rules, tool)]
    return ToolRule().model_copy(update=_merged(layers))


def injection_rule(agent: Agent, rule: ToolRule) -> InjectionRule:
    if rule.injection is None:
        return agent.injection
    return agent.injection.model_copy(update=_merged([rule.injection]))


def key_hash(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def key_hashes(agent: Agent) -> list[str]:
    keys = (agent.key,) if isinstance(agent.key, SecretStr) else agent.key
    hashes = (agent.key_sha256,) if isinstance(agent.key_sha256, str) else agent.key_sha256
    return [key_hash(key.get_secret_value()) for key in keys] + [h.lower() for h in hashes]


def _patterns(section: Iterable[str], name: str) -> list[str]:
    """The keys that match a name, from the shortest glob to the exact name."""
    patterns = [pattern for pattern in section if pattern == name or fnmatchcase(name, pattern)]
    return sorted(patterns, key=lambda pattern: (pattern == name, len(pattern)))


def _matching(section: Mapping[str, _T], name: str) -> list[_T]:
    return [section[pattern] for pattern in _patterns(section, name)]


def _merged(layers: Iterable[Settings]) -> dict[str, Any]:
    return {field: getattr(layer, field) for layer in layers for field in layer.model_fields_set}
