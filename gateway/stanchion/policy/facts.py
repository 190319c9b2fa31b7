"""The policy's input and its decision. The input's JSON Schema is generated from these types."""

from typing import Any, Literal

from msgspec import Struct

INPUT_VERSION = 1

Origin = Literal["operator", "user", "trusted_tool", "untrusted_tool", "allowlist", "none"]
Level = Literal["none", "suspect", "certain"]
Verdict = Literal["allow", "hold", "deny"]


class User(Struct, frozen=True):
    id: str
    roles: tuple[str, ...] = ()


class SessionFacts(Struct, frozen=True):
    tainted: bool = False  # untrusted content has entered it
    injected: bool = False  # some of it looked like an injection
    sensitive: tuple[str, ...] = ()  # the types of data found in it
    degraded: bool = False  # two calls in a row have failed at the tool door
    unknown_outcome: bool = False  # a write's outcome is not known yet


class ModelFacts(Struct, frozen=True):
    name: str  # the model that would run
    requested: str  # the one that the agent asked for
    in_house: bool
    priced: bool


class ToolFacts(Struct, frozen=True):
    name: str
    hosted: bool = False
    injection: Level = "none"  # in its description
    injection_action: str = "withhold"


class InjectionFacts(Struct, frozen=True):
    channel: Literal["user", "tool_result"]
    level: Level
    action: str  # what the configuration asks for when the level is `certain`
    newest: bool  # it came after the model's last reply
    tool: str | None = None


class RequestFacts(Struct, frozen=True):
    """Stage `input`. At the tool door it describes a tool list or a result, and has no model."""

    model: ModelFacts | None = None
    other_models: tuple[str, ...] = ()  # that the provider may switch to by itself
    tools: tuple[ToolFacts, ...] = ()
    pii: tuple[str, ...] = ()  # the types found since the model's last reply
    injections: tuple[InjectionFacts, ...] = ()
    uninspected: tuple[str, ...] = ()
    triage: Literal["quick", "deep", "escalate"] | None = None


class Source(Struct, frozen=True):
    """Where one value in the arguments came from: the most trusted place in which it occurs."""

    argument: str  # dotted, without list positions: `to`, `payee.iban`
    value: Any
    origin: Origin
    tool: str | None = None
    destination: bool = False


class Unrestored(Struct, frozen=True):
    """A placeholder or mask in the arguments whose value the call may not have, or is lost."""

    argument: str
    type: str
    cause: Literal["not_revealed", "url", "unknown"]  # `unknown` cannot be put right by approval


class Step(Struct, frozen=True):
    """An earlier call to a tool that this one requires, oldest first."""

    tool: str
    args: Any
    ok: bool
    result: Any  # parsed, where it is JSON


class Repeats(Struct, frozen=True):
    """Counts since the last user turn or different write."""

    identical: int = 1  # this call, and the earlier ones like it with one and the same result
    same_call: int = 1  # this call, and the earlier ones like it whatever their results
    cycles: int = 0  # complete rounds of a short cycle that this call would start again


class CallFacts(Struct, frozen=True):
    """Stage `tool_call`."""

    name: str
    args: dict[str, Any]  # real values, placeholders restored
    rule: dict[str, Any]  # the tool's settings for this agent, globs and overrides merged
    declared: bool = True  # the model was shown this tool
    schema_errors: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    parsed: dict[str, Any] = {}  # by argument: what the SQL, path, URL or shell parser found
    unrestored: tuple[Unrestored, ...] = ()
    steps: tuple[Step, ...] = ()
    repeats: Repeats = Repeats()
    granted: bool = False  # an approver has allowed this tool for this session


class OutputFacts(Struct, frozen=True):
    """Stage `output`."""

    findings: tuple[str, ...] = ()  # the kinds of thing that review found
    masked: tuple[str, ...] = ()  # the types of value that were masked


class PolicyInput(Struct, frozen=True, omit_defaults=True):
    version: int
    stage: Literal["input", "tool_call", "output"]
    door: Literal["model", "tool"]
    agent: str
    user: User | None
    session: SessionFacts
    request: RequestFacts | None = None
    call: CallFacts | None = None
    output: OutputFacts | None = None


class Reason(Struct, frozen=True):
    rule: str  # a shipped rule's name, such as `allowlist` or `loop`; `custom` for the user's own
    message: str


class Withheld(Struct, frozen=True):
    tool: str
    rule: str
    message: str


class Decision(Struct, frozen=True):
    verdict: Verdict
    deny: tuple[Reason, ...] = ()
    hold: tuple[Reason, ...] = ()
    warn: tuple[Reason, ...] = ()
    approvals: int = 1  # the different approvers that a hold needs
    withhold: tuple[Withheld, ...] = ()  # stage `input`: tools that the model is not shown

    @property
    def reasons(self) -> tuple[Reason, ...]:
        return self.deny or self.hold

    @property
    def messages(self) -> list[str]:
        return [reason.message for reason in self.reasons]
