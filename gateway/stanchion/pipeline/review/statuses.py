"""The writes of this turn that did not succeed, whatever the model says of them."""

from collections.abc import Collection
from typing import NamedTuple

from stanchion.actions.action import Status
from stanchion.config.review import WriteStatus
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.memory import Step, StepStatus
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


class Unfinished(NamedTuple):
    tool: str
    status: WriteStatus
    why: str  # of a refusal, redacted
    another_succeeded: bool  # a call to the same tool, with other arguments


async def unfinished_writes(
    exchange: Exchange, transcript: Transcript, told: Collection[str]
) -> list[Unfinished]:
    """`told` are the keys of the calls that the reply speaks of already."""
    steps = transcript.writes_this_turn()
    if not steps:
        return []
    calls: dict[str, tuple[Step, StepStatus]] = {}
    for step in steps:
        status = step.status
        if step.action and status in ("pending", "unknown"):
            action = await exchange.gateway.actions.get(step.action)
            status = _OF_ACTION[action.status] if action else status
        if step.key not in calls or _RANK.index(status) < _RANK.index(calls[step.key][1]):
            calls[step.key] = (step, status)
    succeeded = {step.tool for step, status in calls.values() if status == "ok"}
    reasons = {
        (step.tool, status): step.result if step.status == "refused" else ""
        for key, (step, status) in calls.items()
        if key not in told
    }
    return [
        Unfinished(tool, owned, why, tool in succeeded)
        for (tool, status), why in reasons.items()
        for owned in exchange.agent.output.statuses
        if owned == status
    ]
