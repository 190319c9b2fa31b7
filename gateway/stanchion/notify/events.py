"""What there is to tell about an action, and whom. Free of I/O.

Events follow from an action's stored state, so one that a crash interrupted is found again.
"""

from datetime import UTC, datetime
from typing import Literal, NamedTuple

from stanchion.actions.action import Action
from stanchion.config.admin import Notify, Target
from stanchion.core.jsonio import JsonObject

EventName = Literal["held", "escalated", "approved", "denied", "expired", "unknown", "resolved"]

_FIRST, _SECOND = "to", "escalate"
_LONGEST_TEXT = 300
_MOST_REASONS = 5


class Event(NamedTuple):
    name: EventName
    time: float
    by: tuple[str, ...] = ()


def targets(notify: Notify) -> dict[str, Target]:
    groups = {_FIRST: notify.to, _SECOND: notify.escalate.to}
    return {f"{g}.{name}": target for g, group in groups.items() for name, target in group.items()}


def events_so_far(action: Action, notify: Notify, now: float) -> list[Event]:
    signers = tuple(signature.approver for signature in action.approvals)
    approved = len(signers) >= action.approvals_needed and bool(signers)
    overdue = now >= action.created + notify.escalate.after and not action.claimed_by
    events = []
    if signers or action.status in ("pending", "denied", "expired"):
        events.append(Event("held", action.created))
    if (action.status == "pending" and overdue) or (action.status == "expired" and not approved):
        events.append(Event("escalated", now))
    if approved:
        events.append(Event("approved", action.approvals[-1].time, signers))
    if action.denial:
        events.append(Event("denied", action.denial.time, (action.denial.approver,)))
    if action.status == "expired":
        events.append(Event("expired", action.changed))
    if action.status == "unknown":
        events.append(Event("unknown", action.changed))
    if action.resolution:
        events.append(Event("resolved", action.resolution.time, (action.resolution.approver,)))
    return events


def audience(action: Action, event: Event, notify: Notify, *, escalated: bool) -> list[str]:
    """The second group hears of an escalation, and then how the hold ends."""
    groups = (
        [_SECOND] if event.name == "escalated" else [_FIRST, _SECOND] if escalated else [_FIRST]
    )
    return [
        name
        for name, target in targets(notify).items()
        if name.partition(".")[0] in groups and target.covers(action.agent, action.tool)
    ]


def payload(action: Action, event: Event, console: str) -> JsonObject:
    """No argument, note, result, session or end user is in it."""
    return {
        "type": f"hold.{event.name}",
        "timestamp": _iso(event.time),
        "data": {
            "id": action.id,
            "kind": action.kind,
            "status": action.status,
            "agent": action.agent,
            "tool": action.tool[:_LONGEST_TEXT],
            "risk": action.risk,
            "reasons": [text[:_LONGEST_TEXT] for text in action.redacted_reasons[:_MOST_REASONS]],
            "approvals_needed": action.approvals_needed,
            "by": event.by,
            "expires": _iso(action.expires),
            "url": f"{console}/#/approvals/{action.id}",
        },
    }


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
