"""An action as one person may see it. Each view lists what it shows, so a new field stays in."""

from itertools import islice

from msgspec.structs import replace

from stanchion.actions.action import Action, Context, Signature
from stanchion.admin.auth.people import Person
from stanchion.admin.fields import argument_fields, definition_fields
from stanchion.config.lookup import tool_rule
from stanchion.config.root import Config
from stanchion.config.tools import Compensation
from stanchion.core.jsonio import JsonObject, encode_text, leaves

_PREVIEW = 160


def brief(action: Action, person: Person) -> JsonObject:
    """A line of the queue."""
    shown = _shown(action, person)
    arguments = {} if action.kind == "definition" else shown.arguments
    values = (v if isinstance(v, str) else encode_text(v) for _, v in islice(leaves(arguments), 8))
    preview = " · ".join(value[:_PREVIEW] for value in values)
    return {**_outline(shown, person), "preview": preview[:_PREVIEW]}


def full(action: Action, person: Person) -> JsonObject:
    shown = _shown(action, person)
    return {
        **_outline(shown, person),
        "door": shown.door,
        "user": shown.user,
        "request": shown.request,
        "trace_id": shown.trace_id,
        "revision": shown.revision,
        "arguments": shown.arguments,
        "reasons": shown.reasons,
        "context": shown.context,
        "result": shown.result,
        "denial": shown.denial,
        "resolution": shown.resolution,
        "undoes": shown.undoes,
        "undone_by": shown.undone_by,
    }


def detailed(action: Action, person: Person, config: Config) -> JsonObject:
    """With the arguments laid out, and with what this person can do now."""
    shown = _shown(action, person)
    as_change = action.kind == "definition" and shown.arguments
    signed = {signature.approver for signature in action.approvals}
    return {
        **full(action, person),
        "fields": (definition_fields if as_change else argument_fields)(shown.arguments),
        "result_fields": [] if shown.result is None else argument_fields({"result": shown.result}),
        "may_sign": [
            name
            for name, approver in config.approvers.items()
            if approver.may_decide(action.agent, action.tool) and name not in signed
        ],
        "commands": _commands(action, person, config),
    }


def may_stand(action: Action, config: Config) -> bool:
    """Whether one approval may cover the session's further calls to this tool."""
    agent = config.agents.get(action.agent)
    return (
        agent is not None
        and action.kind == "call"
        and action.session != ""
        and action.approvals_needed == 1
        and "critical" not in (action.risk, tool_rule(config, agent, action.tool).risk)
    )


def undoing_tool(action: Action, config: Config) -> str | None:
    agent = config.agents.get(action.agent)
    named = tool_rule(config, agent, action.tool).compensate if agent else None
    return named.tool if isinstance(named, Compensation) else named


def _commands(action: Action, person: Person, config: Config) -> list[str]:
    if not person.may_decide(action.agent, action.tool):
        return []
    if action.status == "unknown":
        return ["resolve"]
    if action.status == "done" and action.run and not action.undone_by:
        tool = undoing_tool(action, config)
        return ["undo"] if tool and person.may_decide(action.agent, tool) else []
    if action.status != "pending":
        return []
    if action.kind == "escalation":
        if not action.claimed_by:
            return ["claim", "reply", "close"]
        return ["reply", "close"] if action.claimed_by == person.name else []
    if any(signature.approver == person.name for signature in action.approvals):
        return ["deny"]
    return ["approve", "deny", "allow"] if may_stand(action, config) else ["approve", "deny"]


def _outline(shown: Action, person: Person) -> JsonObject:
    return {
        "id": shown.id,
        "kind": shown.kind,
        "status": shown.status,
        "agent": shown.agent,
        "session": shown.session,
        "tool": shown.tool,
        "risk": shown.risk,
        "created": shown.created,
        "changed": shown.changed,
        "expires": shown.expires,
        "approvals_needed": shown.approvals_needed,
        "approvals": shown.approvals,
        "claimed_by": shown.claimed_by,
        "redacted": not person.may_decide(shown.agent, shown.tool),
    }


def _shown(action: Action, person: Person) -> Action:
    if person.may_decide(action.agent, action.tool):
        return action
    return replace(
        action,
        user=None,
        # The other kinds hold free text, and in it whatever the detectors missed.
        arguments=action.redacted_arguments if action.kind == "call" else {},
        reasons=action.redacted_reasons,
        context=Context(),
        result=None,
        approvals=tuple(map(_without_note, action.approvals)),
        denial=action.denial and _without_note(action.denial),
        resolution=action.resolution and _without_note(action.resolution),
    )


def _without_note(signature: Signature) -> Signature:
    return replace(signature, note="")
