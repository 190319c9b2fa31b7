"""The one record that a request, a decision on a hold or an admin command ends in.

The audit log, the history and telemetry are all made from it. Only `Detail` may hold a
detected value; it is encrypted in the history and goes nowhere else.
"""

from typing import Any, Literal

from msgspec import Struct

from stanchion.core.usage import Usage


class CallRecord(Struct, omit_defaults=True):
    """The decision on one tool call."""

    tool: str
    verdict: Literal["allow", "hold", "deny"]
    reasons: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()  # `loop` among them is a detected loop
    risk: str = "write"
    known: bool = True  # the configuration names this tool, so it is safe as a metric label
    call_id: str = ""
    action: str = ""  # the hold or ledger entry
    status: str = ""  # that action's status when the request ended
    counted: bool = False  # an earlier record has counted this call, at either door


class Outcome(Struct, omit_defaults=True):
    """How a tool call ended. Each call's outcome is recorded once."""

    tool: str
    status: Literal["ok", "failed", "unknown"]
    known: bool = True


class Injection(Struct, omit_defaults=True):
    channel: str
    score: float
    action: str
    tool: str = ""


class Phase(Struct, array_like=True):
    """A stretch of the request, in seconds from its start."""

    name: Literal["input", "model", "behavior", "tool", "approval", "output"]
    start: float
    end: float
    subject: str = ""  # the model or tool
    span_id: str = ""  # set where it was passed upstream in `traceparent`
    error: str = ""


class Excerpt(Struct, array_like=True):
    """The beginning of a text that was new in this request, redacted."""

    channel: Literal["user", "tool_result", "tool_call", "reply"]
    text: str
    tool: str = ""


class Decided(Struct, array_like=True):
    """One policy decision, kept for `policy explain` and `policy replay`."""

    input: Any
    decision: Any


class Detail(Struct, omit_defaults=True):
    excerpts: list[Excerpt] = []
    decisions: list[Decided] = []


class Record(Struct, kw_only=True, omit_defaults=True):
    id: str
    time: float
    kind: Literal["model", "tool", "action", "admin", "policy"]
    event: str  # the route or MCP method; for the other kinds `approved`, `pause`, `reload`, ...
    agent: str = ""
    session: str = ""
    parent_session: str = ""  # the session that this one forked from
    user: str = ""  # a keyed hash of the end user's id
    actor: str = ""  # the approver or admin
    action: str = ""  # the action that this record is about
    tool: str = ""
    note: str = ""
    status: int = 0
    error: str = ""  # the refusal's code
    observed: bool = False  # `observe` mode: the verdicts were not enforced
    verdict: Literal["allow", "hold", "deny", ""] = ""
    reasons: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    revision: str = ""
    model: str = ""
    model_entry: str = ""  # the name or glob in the configuration, safe as a metric label
    provider: str = ""
    response_id: str = ""
    finish_reasons: tuple[str, ...] = ()
    streamed: bool = False
    triage: str = ""
    pii: dict[str, int] = {}  # new findings by type
    injections: list[Injection] = []
    uninspected: tuple[str, ...] = ()
    withheld_tools: tuple[str, ...] = ()
    output_findings: tuple[str, ...] = ()
    calls: list[CallRecord] = []
    outcomes: list[Outcome] = []
    usage: Usage | None = None
    cost_usd: float = 0
    duration: float = 0  # for a decided action: the time since it was held
    overhead: float = 0  # the duration less the waits for upstreams and people
    first_token: float | None = None
    trace_id: str = ""
    span_id: str = ""
    parent_span_id: str = ""
    sampled: bool | None = None  # the caller's flag in `traceparent`
    phases: list[Phase] = []
    detail: Detail | None = None
