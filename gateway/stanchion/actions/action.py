"""An action, as it is stored."""

from typing import Any, Literal

from msgspec import Struct

Status = Literal[
    "pending", "approved", "released", "running", "done", "failed", "unknown", "denied", "expired"
]
# Besides calls, the queue holds changed tool definitions, escalated requests and whole replies.
Kind = Literal["call", "definition", "escalation", "reply"]


class Signature(Struct, frozen=True):
    approver: str
    time: float
    note: str = ""


class Evidence(Struct, frozen=True):
    """Where one argument's value came from."""

    argument: str
    value: str
    origin: str
    tool: str | None = None
    passage: str = ""
    destination: bool = False


class EarlierStep(Struct, frozen=True):
    tool: str
    arguments: str
    outcome: str


class Context(Struct, frozen=True):
    """What an approver needs in order to judge. It holds real values."""

    user_request: str = ""
    evidence: tuple[Evidence, ...] = ()
    steps: tuple[EarlierStep, ...] = ()


class Action(Struct, kw_only=True):
    id: str
    kind: Kind = "call"
    status: Status = "pending"
    door: Literal["model", "tool"]
    agent: str
    user: str | None = None
    user_roles: tuple[str, ...] = ()
    session: str
    request: str = ""
    trace_id: str = ""
    span_id: str = ""
    tool: str
    arguments: dict[str, Any]  # real values
    redacted_arguments: dict[str, Any] = {}  # for viewers
    risk: str = "write"
    reasons: tuple[str, ...] = ()  # may quote real values
    redacted_reasons: tuple[str, ...] = ()  # for viewers, logs and notifications
    revision: str = ""
    context: Context = Context()
    approvals_needed: int = 1
    approvals: tuple[Signature, ...] = ()
    denial: Signature | None = None
    created: float
    expires: float
    result: Any = None  # a call's result, or the answer to an escalated request
