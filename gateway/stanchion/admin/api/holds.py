"""The approvers' queue, and their decisions."""

import asyncio
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request
from pydantic import Field

from stanchion.actions.action import Action, Status
from stanchion.admin import hold_views
from stanchion.admin.auth.people import Person
from stanchion.admin.web import Body, Caller, Note, Reply, TheGateway
from stanchion.core.errors import Conflict, NotFound
from stanchion.doors.tool.door import ToolDoor
from stanchion.pipeline.gateway import Gateway

router = APIRouter(tags=["holds"])

_OPEN: tuple[Status, ...] = ("unknown", "pending", "approved")
_DECIDED: tuple[Status, ...] = ("running", "released", "done", "failed", "denied", "expired")
_PAGE = 200
_DECIDED_SHOWN = 25


class Decision(Body):
    note: Note = ""


class Approval(Decision):
    allow_for: float | None = Field(default=None, gt=0, le=86400)
    """Seconds for which the session may call this tool again without asking."""


class Resolution(Decision):
    outcome: Literal["done", "not_done"]


class Answer(Body):
    text: str = Field(min_length=1, max_length=20_000)


async def _visible(gateway: TheGateway, person: Caller, id: str) -> Action:
    action = await gateway.actions.get(id)
    if action is None or not person.may_see(action.agent, action.tool):
        raise NotFound(f"There is no hold {id} that {person.name} may see.")
    return action


Visible = Annotated[Action, Depends(_visible)]


async def _decidable(person: Caller, action: Visible) -> Action:
    person.require(person.may_decide(action.agent, action.tool), f"decide on {action.id}")
    return action


Decidable = Annotated[Action, Depends(_decidable)]


@router.get("/holds")
async def list_holds(
    gateway: TheGateway,
    person: Caller,
    status: Status = "pending",
    limit: Annotated[int, Query(ge=1, le=1000)] = _PAGE,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Reply:
    """Open holds by their deadline, others newest first. Go on from `next` until it is null."""
    actions, next_offset = await _page(gateway, person, status, limit, offset)
    return Reply({"holds": [hold_views.full(a, person) for a in actions], "next": next_offset})


@router.get("/queue")
async def queue(gateway: TheGateway, person: Caller, decided: bool = False) -> Reply:
    """A line for all that needs attention, or for what was decided last."""
    statuses, limit = (_DECIDED, _DECIDED_SHOWN) if decided else (_OPEN, _PAGE)
    pages = [await _page(gateway, person, status, limit, 0) for status in statuses]
    actions = [action for page, _ in pages for action in page]
    if decided:
        actions.sort(key=lambda action: action.changed, reverse=True)
    return Reply(
        {
            "holds": [hold_views.brief(action, person) for action in actions],
            "more": any(next_offset for _, next_offset in pages),
        }
    )


@router.get("/holds/{id}")
async def show(gateway: TheGateway, person: Caller, action: Visible) -> Reply:
    config = gateway.current.config
    return Reply(await asyncio.to_thread(hold_views.detailed, action, person, config))


@router.post("/holds/{id}/approve")
async def approve(
    gateway: TheGateway, person: Caller, action: Decidable, body: Approval | None = None
) -> Reply:
    body = body or Approval()
    if action.kind == "escalation":
        raise Conflict(f"{action.id} is an escalated request: reply to it, or close it.")
    if body.allow_for and not hold_views.may_stand(action, gateway.current.config):
        raise Conflict(f"Each call to {action.tool} must be approved by itself.")
    action = await gateway.actions.approve(action.id, person.name, body.note)
    if body.allow_for:
        await gateway.actions.allow_tool(
            action.agent, action.session, action.tool, body.allow_for, person.name
        )
    return Reply(hold_views.full(action, person))


@router.post("/holds/{id}/deny")
async def deny(
    gateway: TheGateway, person: Caller, action: Decidable, body: Decision | None = None
) -> Reply:
    denied = await gateway.actions.deny(action.id, person.name, body.note if body else "")
    return Reply(hold_views.full(denied, person))


@router.post("/holds/{id}/resolve")
async def resolve(
    gateway: TheGateway, person: Caller, action: Decidable, body: Resolution
) -> Reply:
    """Say whether a write with an unknown outcome took place."""
    resolved = await gateway.actions.resolve(action.id, person.name, body.outcome, body.note)
    return Reply(hold_views.full(resolved, person))


@router.post("/holds/{id}/undo")
async def undo(request: Request, gateway: TheGateway, person: Caller, action: Decidable) -> Reply:
    """Run the tool that compensates a finished write. The answer is the compensating call."""
    tool = hold_views.undoing_tool(action, gateway.current.config)
    person.require(person.may_decide(action.agent, tool), f"run {tool}")
    tools: ToolDoor = request.app.state.tools
    return Reply(hold_views.full(await tools.compensate(action.id, person.name), person))


@router.post("/holds/{id}/claim")
async def claim(gateway: TheGateway, person: Caller, action: Decidable) -> Reply:
    """Take an escalated request, so that nobody else answers it."""
    return Reply(hold_views.full(await gateway.actions.claim(action.id, person.name), person))


@router.post("/holds/{id}/reply")
async def reply(gateway: TheGateway, person: Caller, action: Decidable, body: Answer) -> Reply:
    """Answer an escalated request."""
    answered = await gateway.actions.answer(action.id, person.name, body.text)
    return Reply(hold_views.full(answered, person))


@router.post("/holds/{id}/close")
async def close(
    gateway: TheGateway, person: Caller, action: Decidable, body: Decision | None = None
) -> Reply:
    """End an escalated request without an answer."""
    closed = await gateway.actions.close(action.id, person.name, body.note if body else "")
    return Reply(hold_views.full(closed, person))


async def _page(
    gateway: Gateway, person: Person, status: Status, limit: int, offset: int
) -> tuple[list[Action], int | None]:
    """Up to `limit` actions that this person may see, and the offset at which to go on."""
    total = await gateway.actions.count(status)
    # Open lists are read to the end, so that other teams' holds cannot hide this person's.
    end = total if status in _OPEN else min(total, offset + 10 * limit)
    found: list[Action] = []
    while offset < end and len(found) < limit:
        wanted = limit - len(found)
        actions = await gateway.actions.listed(status, limit=wanted, offset=offset)
        found += [action for action in actions if person.may_see(action.agent, action.tool)]
        offset += wanted
    return found, offset if offset < total else None
