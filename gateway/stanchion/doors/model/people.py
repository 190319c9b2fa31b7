"""Requests and whole replies that wait for a person."""

from stanchion.actions.action import Action, Kind
from stanchion.doors.model.visit import Visit
from stanchion.policy.facts import Decision


async def queue(visit: Visit, kind: Kind, text: str, decision: Decision) -> Action:
    """The open hold on this very text, or a new one."""
    action = visit.judge.queued(kind, kind, {"text": text}, decision)
    return await visit.exchange.gateway.actions.hold(action)


async def decision_on(visit: Visit, action: Action) -> Action:
    """Waits a while. An approval is used up, so the status `released` means that it was given."""
    exchange, actions = visit.exchange, visit.exchange.gateway.actions
    exchange.record.action = action.id
    if action.status == "pending":
        with exchange.phase("approval", action.kind):
            async with visit.outlet.attended():
                action = await actions.wait(action.id, exchange.revision.config.holds.wait)
    if action.status == "approved":
        await exchange.check()
        if released := await actions.release(action.id):
            return released
        action.status = "pending"  # An identical request has taken it.
    return action
