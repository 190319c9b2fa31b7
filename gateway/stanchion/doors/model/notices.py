"""What a reply says in place of the calls that it loses, and of this turn's unfinished writes."""

from collections.abc import Sequence
from urllib.parse import quote

from stanchion.core import jsonio
from stanchion.dialects.view import Reply
from stanchion.doors.model.calls import Verdict
from stanchion.doors.model.visit import Visit
from stanchion.pipeline.review.statuses import Unfinished, unfinished_writes


async def own_up(visit: Visit, verdicts: Sequence[Verdict]) -> list[Unfinished]:
    """The statuses that belong in the text. Structured output gets them in a header instead."""
    structured = visit.request.output_schema is not None
    writes: list[Unfinished] = []
    if not any(verdict.fate == "released" for verdict in verdicts):
        told = () if structured else [verdict.proposal.key for verdict in verdicts]
        writes = await unfinished_writes(visit.exchange, visit.transcript, told)
    if not structured:
        return writes
    statuses: list[tuple[str, str]] = [(write.tool, write.status) for write in writes]
    statuses += [(v.proposal.record.tool, v.fate) for v in verdicts if v.is_stopped]
    if fields := dict.fromkeys(f"{quote(jsonio.utf8(tool))}={status}" for tool, status in statuses):
        visit.outlet.headers.append((b"x-stanchion-status", ", ".join(fields).encode()))
    return []


def amend(
    visit: Visit, reply: Reply, choice: int, gone: Sequence[Verdict], writes: Sequence[Unfinished]
) -> bool:
    """Take calls out of one choice, and say why. Returns whether it has changed."""
    lines = [_notice(visit, verdict) for verdict in gone if verdict.is_stopped]
    lines += [_status(visit, write) for write in writes]
    structured = visit.request.output_schema is not None
    if structured and any(text.value.strip() for text in reply.turn(choice).texts):
        lines = []
    for verdict in gone:
        reply.withhold(verdict.call)
    if lines:
        reply.add_text("\n".join(dict.fromkeys(lines)), choice)
    return bool(lines or gone)


def _notice(visit: Visit, verdict: Verdict) -> str:
    tool, reasons = _name(visit, verdict.proposal.record.tool), visit.filters.reviewed(verdict.why)
    if verdict.action and verdict.fate == "pending":
        return visit.voice.say("held", tool=tool, hold=verdict.action.id, reasons=reasons)
    return visit.voice.say("refused", tool=tool, reasons=reasons)


def _status(visit: Visit, write: Unfinished) -> str:
    tool, reasons = _name(visit, write.tool), visit.filters.reviewed(write.why)
    return visit.voice.status(
        tool, write.status, reasons, another_succeeded=write.another_succeeded
    )


def _name(visit: Visit, tool: str) -> str:
    """One that is not in the configuration is the model's own text."""
    return tool if visit.exchange.profile.tool(tool).known else visit.filters.reviewed(tool[:128])
