"""The state machine, free of I/O.

`released` means that the agent has the call and may run it; `running` means that the gateway is
running it. Nothing leads from `running` back to a state from which it could start again, except
the tool's own statement that it has done nothing yet and needs input.
"""

from typing import Any, Literal

from msgspec.structs import replace

from stanchion.actions.action import Action, Signature, Status
from stanchion.core.errors import Conflict

Event = Literal[
    "held", "signed", "approved", "claimed", "answered", "closed", "denied", "revoked", "expired",
    "released", "running", "interrupted", "done", "failed", "unknown", "resolved", "undone",
    "applied", "returned",
]  # fmt: skip

_OPEN: tuple[Status, ...] = ("pending", "approved")

# For each event: the statuses in which it may happen, and those to which it may lead.
TRANSITIONS: dict[Event, tuple[tuple[Status, ...], tuple[Status, ...]]] = {
    "signed": (("pending",), ("pending",)),
    "claimed": (("pending",), ("pending",)),
    "approved": (("pending",), ("approved",)),
    "answered": (("pending",), ("approved",)),
    "denied": (("pending",), ("denied",)),
    "closed": (_OPEN, ("denied",)),
    "revoked": (_OPEN, ("denied",)),
    "expired": (_OPEN, ("expired",)),
    "released": (("approved",), ("released",)),
    "returned": (("released",), ("approved",)),  # its reply provably never left
    "applied": (("approved",), ("done",)),  # an accepted definition
    "running": (("approved", "released"), ("running",)),
    "interrupted": (("running",), ("released",)),
    # From `unknown` too: the answer may arrive after the call was taken for an orphan.
    "done": (("released", "running", "unknown"), ("done",)),
    "failed": (("released", "running", "unknown"), ("failed",)),
    "unknown": (("running",), ("unknown",)),
    "resolved": (("unknown",), ("done", "failed")),
    "undone": (("done",), ("done",)),
}

# These let something happen, or are a person's word: their record is on disk first.
RECORDED_FIRST: frozenset[Event] = frozenset(
    {"held", "signed", "approved", "answered", "denied", "released", "running", "resolved"}
)
FINISHED: frozenset[Status] = frozenset({"released", "done", "failed", "denied", "expired"})

Step = tuple[Event, Action]


def step(action: Action, event: Event, now: float, **changes: Any) -> Step:
    """The action after an event. Raises `Conflict` if its status does not allow the event."""
    sources, targets = TRANSITIONS[event]
    status = changes.pop("status", targets[0])
    if action.status not in sources or status not in targets:
        raise Conflict(f"{action.id} is {action.status}, so it cannot be {event}.")
    changed = action.changed if status == action.status else now
    return event, replace(action, status=status, changed=changed, **changes)


def overdue(action: Action, now: float) -> Step | None:
    """What time alone does: silence denies, and a call whose gateway died has no known outcome."""
    if now < action.expires:
        return None
    if action.status in _OPEN:
        return step(action, "expired", now)
    return step(action, "unknown", now) if action.status == "running" else None


def sign(action: Action, signature: Signature) -> Step:
    if action.status == "pending" and any(
        earlier.approver == signature.approver for earlier in action.approvals
    ):
        raise Conflict(f"{signature.approver} has approved {action.id}; it needs someone else.")
    approvals = (*action.approvals, signature)
    if action.status == "pending" and len(approvals) < action.approvals_needed:
        return step(action, "signed", signature.time, approvals=approvals)
    expires = _time_to_collect(action, signature.time)
    return step(action, "approved", signature.time, approvals=approvals, expires=expires)


def answer(action: Action, signature: Signature, text: str) -> Step:
    check_claim(action, signature.approver)
    return step(
        action,
        "answered",
        signature.time,
        approvals=(signature,),
        result=text,
        expires=_time_to_collect(action, signature.time),
    )


def check_claim(action: Action, approver: str) -> None:
    if action.kind != "escalation":
        raise Conflict(f"{action.id} is not an escalated request.")
    if action.claimed_by not in ("", approver):
        raise Conflict(f"{action.claimed_by} has claimed {action.id}.")


def resolve(action: Action, signature: Signature, *, done: bool) -> Step:
    return step(
        action,
        "resolved",
        signature.time,
        status="done" if done else "failed",
        resolution=signature,
        result=None,
        run=action.run and replace(action.run, took_effect=done, told=0),
    )


def _time_to_collect(action: Action, now: float) -> float:
    """An approval given in the last second gets as long to be collected as the hold had."""
    return now + action.expires - action.created
