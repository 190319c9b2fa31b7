"""What a caller is told about a call, in words that a model will not take for success."""

from typing import Literal

from msgspec import Struct

from stanchion.actions.action import Action, Run
from stanchion.core.jsonio import Json
from stanchion.doors.tool.tool import Reply, Tool
from stanchion.pipeline.tool_guard import ToolCall, ToolGuard

Word = Literal["ok", "pending_action", "denied", "failed", "unknown", "interrupted"]
HTTP_STATUS = {"ok": 200, "pending_action": 202, "denied": 403, "failed": 502, "unknown": 504}


class Answer(Struct, kw_only=True):
    status: Word
    message: str = ""
    value: Json = None  # from the upstream, screened
    protocol_error: bool = False  # `value` is a JSON-RPC error, not a result
    from_mcp: bool = False  # `value` is an MCP result
    replayed: bool = False  # this request did not run the call
    action: str = ""
    reasons: tuple[str, ...] = ()


def denied(tool: str, reasons: tuple[str, ...], action: str = "") -> Answer:
    message = f"{tool} was not run: {'; '.join(reasons)}"
    return Answer(status="denied", message=message, reasons=reasons, action=action)


def refused(call: ToolCall) -> Answer:
    told = denied(call.name, call.record.reasons)
    if call.rule.requires and not call.has_session:
        told.message += " Earlier calls count only if all carry the same x-stanchion-session."
    return told


def pending(action: Action) -> Answer:
    if action.status == "pending":
        state = "waits for a person's approval"
    else:
        state = "is approved, and waits for its turn"
    message = (
        f"{action.tool} has not run yet: it {state} (hold {action.id}). Do not say that it is "
        "done. Repeat the same call later to get its result; it will not run twice."
    )
    reasons = action.redacted_reasons
    return Answer(status="pending_action", message=message, action=action.id, reasons=reasons)


async def screened(guard: ToolGuard, call: ToolCall, tool: Tool | None, reply: Reply) -> Answer:
    value = None if reply.value is None else await guard.screen(call, reply.value)
    told = of_reply(call.name, reply, value)
    told.from_mcp = bool(tool and tool.server)
    if tool and reply.status == "interrupted":
        told.value = tool.resumable(value, reply.value)
    return told


def of_reply(tool: str, reply: Reply, value: Json) -> Answer:
    cause = f": {reply.cause}" if reply.cause else ""
    message = ""
    if reply.status == "failed":
        message = f"{tool} {'did not succeed' if reply.delivered else 'was not run'}{cause}."
    elif reply.status == "unknown":
        message = (
            f"{tool} may or may not have taken effect{cause}. Do not assume that it succeeded, and "
            "do not try it in another way. Tell the user that the outcome is being checked."
        )
    return Answer(
        status=reply.status, message=message, value=value, protocol_error=reply.protocol_error
    )


def stored_reply(action: Action) -> Reply:
    """The outcome of an action that has run, as its tool gave it."""
    run = action.run or Run()
    cause = run.cause or "the gateway lost track of the call while it was running"
    if action.status == "done":
        return Reply("ok", action.result)
    if action.status != "failed":
        return Reply("unknown", action.result, cause, run.protocol_error)
    cause = "a check found that it did not take effect" if action.resolution else run.cause
    return Reply("failed", action.result, cause, run.protocol_error, run.took_effect)


def why_not(action: Action) -> str:
    if action.denial is None:
        return "its hold expired, which counts as a denial"
    note = f": {action.denial.note}" if action.denial.note else ""
    if action.denial.approver == "policy":
        return f"policy no longer allows it{note}"
    return f"an approver denied it{note}"
