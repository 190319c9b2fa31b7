"""Agents: their spending, and the commands that stop them or let them go on."""

from typing import Annotated, Literal, Self

from fastapi import APIRouter, Depends
from pydantic import Field, model_validator

from stanchion.admin.auth.people import Person
from stanchion.admin.web import SESSION_HINT, Body, Caller, Name, Reply, TheGateway, check_agent
from stanchion.core.errors import NotFound
from stanchion.core.jsonio import JsonObject
from stanchion.pipeline import controls
from stanchion.pipeline.gateway import Gateway

router = APIRouter(tags=["agents"])


class SessionName(Body):
    session: Name


class Grant(Body):
    period: Literal["session", "day", "month"]
    session: Name | None = None
    usd: float = Field(default=0, ge=0, le=1e6)
    tokens: int = Field(default=0, ge=0, le=10**12)
    steps: int = Field(default=0, ge=0, le=10**9)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.period == "session") != (self.session is not None):
            raise ValueError("name a session when, and only when, the period is `session`")
        if not (self.usd or self.tokens or self.steps):
            raise ValueError("grant some usd, tokens or steps")
        return self


async def _agent(gateway: TheGateway, person: Caller, name: str) -> str:
    check_agent(gateway, person, name)
    return name


AgentName = Annotated[str, Depends(_agent)]


@router.get("/agents")
async def list_agents(gateway: TheGateway, person: Caller) -> Reply:
    names = person.visible(gateway.current.config.agents)
    return Reply({"agents": [await _status(gateway, person, name) for name in names]})


@router.get("/agents/{name:path}")
async def show(gateway: TheGateway, person: Caller, agent: AgentName) -> Reply:
    return Reply(await _status(gateway, person, agent))


@router.post("/agents/{name:path}/pause")
async def pause(gateway: TheGateway, person: Caller, agent: AgentName) -> Reply:
    return await _set_paused(gateway, person, agent, paused=True)


@router.post("/agents/{name:path}/resume")
async def resume(gateway: TheGateway, person: Caller, agent: AgentName) -> Reply:
    return await _set_paused(gateway, person, agent, paused=False)


@router.post("/agents/{name:path}/reset-session")
async def reset_session(
    gateway: TheGateway, person: Caller, agent: AgentName, body: SessionName
) -> Reply:
    person.require(person.may_administer(agent), "reset a session; that needs `role: admin`")
    await _check_session(gateway, agent, body.session)
    await controls.reset_session(gateway, agent, body.session, person.name)
    return Reply({"agent": agent, "session": body.session})


@router.post("/agents/{name:path}/grant")
async def grant(gateway: TheGateway, person: Caller, agent: AgentName, body: Grant) -> Reply:
    """Raise the caps of one session, of today or of this month."""
    person.require(person.may_administer(agent), "grant budget; that needs `role: admin`")
    if body.session:
        await _check_session(gateway, agent, body.session)
    await controls.grant_budget(gateway, agent, person.name, **body.model_dump())
    return Reply(await _status(gateway, person, agent))


async def _check_session(gateway: Gateway, agent: str, session: str) -> None:
    if not await gateway.recorder.history.timeline(session, agent, limit=1, details=False):
        raise NotFound(f"{agent} has no session {session!r}. {SESSION_HINT}")


async def _set_paused(gateway: Gateway, person: Person, agent: str, *, paused: bool) -> Reply:
    person.require(person.may_decide(agent), f"pause or resume {agent}")
    await controls.set_paused(gateway, agent, paused, person.name)
    return Reply(await _status(gateway, person, agent))


async def _status(gateway: Gateway, person: Person, agent: str) -> JsonObject:
    commands = ["pause"] * person.may_decide(agent) + ["grant"] * person.may_administer(agent)
    return {**await controls.agent_status(gateway, agent), "commands": commands}
