"""Searching sessions, sampling them, and reading one."""

import random
import time
from math import inf
from typing import Annotated

import msgspec
from fastapi import APIRouter, Query

from stanchion.admin.auth.people import Person
from stanchion.admin.web import SESSION_HINT, AgentsInView, Caller, Reply, TheGateway
from stanchion.core.errors import NotFound
from stanchion.core.jsonio import JsonObject
from stanchion.record.archive.entries import Flag
from stanchion.record.counts import Counts
from stanchion.record.history import SessionSummary
from stanchion.record.record import Record

router = APIRouter(tags=["sessions"])

_SAMPLED_SPAN = 7 * 86400
_STEPS_A_PAGE = 300


@router.get("/sessions")
async def search(
    gateway: TheGateway,
    agents: AgentsInView,
    q: Annotated[str, Query(max_length=512)] = "",
    only: Flag | None = None,
    before: Annotated[float | None, Query(gt=0, lt=1e11)] = None,
    limit: Annotated[int, Query(ge=1, le=100)] = 30,
) -> Reply:
    """Newest first. `q` is the start of a session id, a tool, or a request, trace or hold id."""
    history = gateway.recorder.history
    found: list[SessionSummary] = []
    for agent in agents:
        found += await history.sessions(
            q, agent=agent, only=only, limit=limit, before=before or inf
        )
    page = sorted(found, key=lambda summary: summary.cursor, reverse=True)[:limit]
    next_page = page[-1].cursor if len(page) == limit else None
    return Reply({"sessions": list(map(_row, page)), "next": next_page})


@router.get("/sample")
async def sample(
    gateway: TheGateway, agents: AgentsInView, size: Annotated[int, Query(ge=1, le=100)] = 10
) -> Reply:
    """Sessions of the last seven days, drawn at random for a spot check."""
    since = time.time() - _SAMPLED_SPAN
    drawn: list[SessionSummary] = []
    for agent in agents:
        drawn += await gateway.recorder.history.sample(size, agent=agent, since=since)
    return Reply({"sessions": list(map(_row, random.sample(drawn, min(size, len(drawn)))))})


@router.get("/sessions/{id:path}")
async def timeline(
    gateway: TheGateway,
    person: Caller,
    agents: AgentsInView,
    id: str,
    offset: Annotated[int, Query(ge=0, le=50_000)] = 0,
) -> Reply:
    """A session's records, oldest first. Two agents may use one id: `agent` tells them apart."""
    records: list[Record] = []
    for agent in agents:
        records = records or await gateway.recorder.history.timeline(
            id, agent, limit=_STEPS_A_PAGE + 1, offset=offset
        )
    if not records:
        raise NotFound(f"There is no session {id!r} that {person.name} may see. {SESSION_HINT}")
    page = records[:_STEPS_A_PAGE]
    owner = page[-1].agent
    counts = Counts()
    for record in page:
        counts.add(record)
    return Reply(
        {
            "session": id,
            "agent": owner,
            "first": page[0].time,
            "last": page[-1].time,
            **counts.as_dict(),
            "steps": [_step(record, person) for record in page],
            "next": offset + len(page) if len(records) > len(page) else None,
            "redacted": not person.may_decide(owner),
            "commands": ["mark"] * person.may_decide(owner)
            + ["reset"] * person.may_administer(owner),
        }
    )


def _row(summary: SessionSummary) -> JsonObject:
    row = msgspec.structs.asdict(summary)
    del row["cursor"], row["counts"]
    return {**row, **summary.counts.as_dict()}


def _step(record: Record, person: Person) -> JsonObject:
    """Excerpts are redacted, but what a detector missed is in them, so viewers get none."""
    hidden = {} if person.may_decide(record.agent) else {"user": "", "note": ""}
    step: JsonObject = msgspec.to_builtins(msgspec.structs.replace(record, detail=None, **hidden))
    step["excerpts"] = [
        {"index": index, **msgspec.structs.asdict(excerpt)}
        for index, excerpt in enumerate(record.detail.excerpts if record.detail else ())
        if person.may_decide(record.agent, excerpt.tool or None)
    ]
    return step
