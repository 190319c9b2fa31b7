"""Triage with a classifier, through the gateway's own redaction and policy."""

import asyncio
import tempfile
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from stanchion.config.agents import Budget
from stanchion.config.root import Config
from stanchion.core import jsonio
from stanchion.core.errors import Refusal
from stanchion.core.jsonio import JsonObject
from stanchion.dialects.chat import CHAT
from stanchion.doors.model.consult import Consultant
from stanchion.doors.model.outlet import Outlet
from stanchion.doors.model.routing import Routing
from stanchion.doors.model.visit import Visit
from stanchion.evaluation.records import RecordError
from stanchion.evaluation.triage import Case, Sorted
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.gateway import Gateway
from stanchion.pipeline.triage import lane_for
from stanchion.server.worker import open_gateway


async def classify(config: Config, agent: str, cases: Sequence[Case]) -> list[Sorted]:
    """One at a time, so that the provider's rate limit does not pass for a failed classifier."""
    async with AsyncExitStack() as stack:
        state = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="stanchion-")))
        gateway = await open_gateway(_apart(config, agent, state), stack)
        return [await _sort(gateway, agent, case) for case in cases]


def _apart(config: Config, name: str, state: Path) -> Config:
    """Touches neither the live state nor the agent's budget, and redacts in any mode."""
    changes = {"models": ("*",), "budget": Budget(), "mode": "enforce"}
    agents = config.agents | {name: config.agents[name].model_copy(update=changes)}
    return config.model_copy(update={"state": state, "redis": None, "agents": agents})


async def _sort(gateway: Gateway, agent: str, case: Case) -> Sorted:
    exchange = Exchange(gateway, "model", "eval", {})
    exchange.become(gateway.current.identities.profiles[agent])
    settings = exchange.agent.triage
    assert settings and settings.classifier
    no_client: asyncio.Queue[Any] = asyncio.Queue()
    outlet = Outlet(exchange, no_client.get, no_client.put)
    body = {
        "model": settings.classifier.model,
        "messages": [{"role": "user", "content": case.text}],
    }
    visit = Visit(exchange, outlet, CHAT, "/chat/completions", jsonio.encode(body))
    answers: list[JsonObject | None] = []

    async def ask(model: str, instructions: str, text: str, patience: float) -> JsonObject | None:
        answers.append(await Consultant(visit, Routing(visit))(model, instructions, text, patience))
        return answers[-1]

    try:
        await visit.screen(gateway.sessions.new(agent, ""))
        lane = await lane_for(settings, case.text, visit.redacted_user_turn(), ask)
    except Refusal as refusal:
        raise RecordError(f"{case.place}: {refusal.message}") from None
    return Sorted(case, lane, None in answers)
