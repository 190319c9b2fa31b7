"""The `tools` section: what each tool may do, for both doors."""

from typing import Any, Literal

from stanchion.config.arguments import ArgumentRule
from stanchion.config.values import Seconds, Settings

Risk = Literal["read", "write", "critical"]
ResultAction = Literal["cut", "taint", "refuse", "allow"]
DescriptionAction = Literal["withhold", "taint", "allow"]


class InjectionRule(Settings):
    """What a clear injection leads to. A merely suspected one taints the session."""

    user: Literal["refuse", "taint", "allow"] = "refuse"
    tool_result: ResultAction = "cut"
    tool_description: DescriptionAction = "withhold"
    suspect: float = 0.5
    """The score from which a passage taints the session."""
    certain: float = 0.9
    """The score from which the actions above apply."""
    exceptions: tuple[str, ...] = ()
    """Sentences that are known to be harmless."""


class Requirement(Settings):
    """An earlier step that must have succeeded."""

    tool: str
    same: tuple[str, ...] = ()
    """Arguments that must be equal in both calls."""
    result: dict[str, Any] = {}
    """Fields of its JSON result, by dotted path, and the values that they must have."""


class Compensation(Settings):
    """The tool that undoes a write."""

    tool: str
    arguments: dict[str, str] | None = None
    """Its arguments, each taken from `args.NAME` or `result.NAME`. Default: the write's own."""


class Lookup(Settings):
    """A read tool that tells whether a write with an unknown outcome took place."""

    tool: str
    arguments: tuple[str, ...] = ()
    """The write's arguments to pass. Default: its `idempotency_key`."""
    done: dict[str, Any]
    """Fields of the result, by dotted path, whose values mean that the write took place."""
    not_done: dict[str, Any] | None = None
    """Likewise, that it did not. Without it, only a person can say so."""


class ResultField(Settings):
    """A field of other tools' JSON results that no outsider can choose."""

    tools: tuple[str, ...]
    field: str
    """Its dotted name, which reaches through lists."""
    where: dict[str, tuple[str, ...]] = {}
    """Fields beside it, and globs that each of their values must match."""


class ToolRule(Settings):
    risk: Risk = "write"
    approval: Literal["always", "untrusted", "never"] = "always"
    result: Literal["trusted", "untrusted"] = "untrusted"
    destinations: tuple[str, ...] = ()
    """Arguments that say where data or money goes."""
    allowed_destinations: tuple[str, ...] = ()
    """Addresses and hosts, or globs of them, that are always trusted."""
    destinations_from: tuple[ResultField, ...] = ()
    """Fields of otherwise untrusted results that may supply this tool's destinations."""
    without_destination: Literal["hold", "allow"] = "hold"
    """In a tainted session: `allow` if such a call touches only the user's own data."""
    links: tuple[str, ...] = ()
    """Arguments of free text whose links must be as trusted as a destination."""
    arguments: dict[str, ArgumentRule] = {}
    requires: tuple[str | Requirement, ...] = ()
    reveal: tuple[str, ...] = ()
    """Sensitive types whose real values this tool receives."""
    injection: InjectionRule | None = None
    """Overrides the agent's settings for this tool's description and results."""
    timeout: Seconds = 30
    idempotency_key: tuple[str, ...] = ()
    compensate: str | Compensation | None = None
    lookup: Lookup | None = None

    @property
    def requirements(self) -> tuple[Requirement, ...]:
        return tuple(Requirement(tool=r) if isinstance(r, str) else r for r in self.requires)
