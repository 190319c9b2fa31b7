"""The writes of this turn that did not succeed, whatever the model says of them."""

from collections.abc import Collection

from stanchion.actions.action import Status
from stanchion.config.review import WriteStatus
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.memory import StepStatus
from stanchion.pipeline.transcript import Transcript

# Of several attempts at one call, the first of these tells how it stands.
_RANK: tuple[StepStatus, ...] = ("ok", "unknown", "released", "pending", "failed", "refused")
_OF_ACTION: dict[Status, StepStatus] = {
    "pending": "pending",
    "approved": "pending",
    "running": "pending",
    "released": "released",
    "done": "ok",
    "failed": "failed",
    "unknown": "unknown",
    "denied": "refused",
    "expired": "refused",
}


async def unfinished_writes(
    exchange: Exchange, transcript: Transcript, told: Collection[str]
) -> list[tuple[str, WriteStatus]]:
    """`told` are the keys of the calls that the reply speaks of already."""
    calls: dict[str, tuple[str, StepStatus]] = {}
    for step in transcript.writes_this_turn():
        status = step.status
        if step.action and status in ("pending", "unknown"):
            action = await exchange.gateway.actions.get(step.action)
            status = _OF_ACTION[action.status] if action else status
        if step.key not in calls or _RANK.index(status) < _RANK.index(calls[step.key][1]):
            calls[step.key] = (step.tool, status)
    found = [(tool, status) for key, (tool, status) in calls.items() if key not in told]
    return [
        (tool, owned)
        for tool, status in dict.fromkeys(found)
        for owned in exchange.agent.output.statuses
        if owned == status
    ]
