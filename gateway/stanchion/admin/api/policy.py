"""The live policy, and trying a text or a call against it."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from stanchion.admin.web import Body, Caller, Name, Reply, TheGateway, check_agent
from stanchion.config.agents import Agent
from stanchion.config.lookup import matches, tool_rule
from stanchion.config.root import Config
from stanchion.core.jsonio import JsonObject
from stanchion.detect.findings import Channel
from stanchion.pipeline import trial

router = APIRouter(tags=["policy"])


class TextTrial(Body):
    agent: Name
    text: str = Field(max_length=100_000)
    channel: Channel = "user"


class CallTrial(Body):
    agent: Name
    tool: Name
    arguments: dict[str, Any] = {}
    tainted: bool = False
    """As if untrusted content had entered the session."""


@router.get("/policy")
async def show(gateway: TheGateway, person: Caller) -> Reply:
    """The revision on the replica that answers, and what each agent may do."""
    revision = gateway.current
    config = revision.config
    error = gateway.reload_error
    # An error may quote the file, and the file may hold credentials.
    if error and person.role == "viewer":
        error = "An approver or admin can read the cause here, and so can the gateway's log."
    return Reply(
        {
            "revision": revision.id,
            "loaded": revision.loaded,
            "reload_error": error,
            "pii_types": sorted(revision.pii.types),
            "agents": [_rights(config, name) for name in person.visible(config.agents)],
        }
    )


@router.post("/policy/try-text")
async def try_text(gateway: TheGateway, person: Caller, body: TextTrial) -> Reply:
    """Nothing is sent, stored or counted."""
    check_agent(gateway, person, body.agent)
    return Reply(await trial.try_text(gateway, body.agent, body.text, body.channel))


@router.post("/policy/try-call")
async def try_call(gateway: TheGateway, person: Caller, body: CallTrial) -> Reply:
    """Nothing is run, held or counted."""
    check_agent(gateway, person, body.agent)
    return Reply(
        await trial.try_call(gateway, body.agent, body.tool, body.arguments, tainted=body.tainted)
    )


def _rights(config: Config, name: str) -> JsonObject:
    agent = config.agents[name]
    ruled = [tool for tool in (*config.tools, *agent.tool_rules) if matches(tool, agent.tools)]
    return {
        "name": name,
        "mode": agent.mode,
        "models": agent.models,
        "budget": agent.budget.model_dump(
            exclude={"output_ceiling", "downgrade", "reply"}, exclude_none=True
        ),
        "requests_per_minute": agent.rate.requests_per_minute,
        "tools": [_tool(config, agent, tool) for tool in dict.fromkeys((*ruled, *agent.tools))],
    }


def _tool(config: Config, agent: Agent, name: str) -> JsonObject:
    rule = tool_rule(config, agent, name)
    return {
        "name": name,
        **rule.model_dump(include={"risk", "approval", "result", "reveal"}),
        "requires": [requirement.tool for requirement in rule.requirements],
    }
