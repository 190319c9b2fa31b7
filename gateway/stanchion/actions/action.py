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


class Client(Struct, frozen=True):
    """Who calls, as an MCP server sees it. Calls of one client share an upstream session."""

    key: str = ""
    handshake: bool = False  # it speaks a revision that has `initialize`
    capabilities: dict[str, Any] = {}


class Run(Struct, frozen=True):
    """What the tool door keeps about a call that it runs."""

    server: str = ""  # the MCP server; empty for an HTTP tool
    client: Client = Client()
    scope: str = ""  # the session, or nothing if the call joined none
    idempotency_key: str = ""  # passed upstream
    took_effect: bool = True  # False once it is certain that the tool did nothing
    cause: str = ""  # of a failure or an unknown outcome, in the gateway's words
    protocol_error: bool = False  # the result is a JSON-RPC error
    told: float = 0  # when the caller first heard the outcome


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
    sampled: bool | None = None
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
    changed: float = 0  # when it reached its status
    result: Any = None  # a call's result, or the answer to an escalated request
    claimed_by: str = ""  # the approver who has taken an escalated request
    resolution: Signature | None = None  # who settled an unknown outcome
    undoes: str = ""  # the write that this call compensates
    undone_by: str = ""  # the compensating call, once it has succeeded
    handover: str = ""  # of a released call: the file that shows whether its reply left
    run: Run | None = None  # set when the tool door, not the agent, runs the call
