"""Trying a text or a call against the live policy. Nothing is sent, stored or recorded."""

from typing import Any

from stanchion.core.jsonio import JsonObject
from stanchion.detect.findings import Channel
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.gateway import Gateway
from stanchion.pipeline.judge import Judge
from stanchion.pipeline.pieces import Piece
from stanchion.pipeline.screening import Screening
from stanchion.pipeline.transcript import Transcript
from stanchion.policy.facts import Decision, Reason, RequestFacts, ToolFacts


async def try_text(gateway: Gateway, agent: str, text: str, channel: Channel) -> dict[str, Any]:
    screening = _blank(gateway, agent)
    exchange = screening.exchange
    # A description is tried as if its tool were allowed.
    tool = exchange.profile.tool("tool") if channel == "tool_description" else None
    piece = Piece(text, exchange.digest(text), None if channel == "system" else channel, tool=tool)
    await exchange.revision.scanner.scan([piece], exchange.profile.left_types)
    tools: tuple[ToolFacts, ...] = ()
    if tool:
        tools = (screening.learn_tool(piece),)
    else:
        screening.learn(piece, newest=True)
    facts = RequestFacts(
        tools=tools, pii=tuple(sorted(screening.new_types)), injections=tuple(screening.injections)
    )
    decision = await exchange.decide(screening.session_facts(), facts)
    if poisoned := [item for item in decision.withhold if item.rule == "injection"]:
        decision = Decision("deny", deny=tuple(Reason(i.rule, i.message) for i in poisoned))
    return {
        **_told(decision),
        "text": screening.redactor.mask(piece),
        "pii": [finding._asdict() for finding in piece.scan.findings],
        "injection": {
            "flagged": bool(exchange.record.injections),
            "score": max((passage.score for passage in piece.scan.passages), default=0),
        },
    }


async def try_call(
    gateway: Gateway, agent: str, tool: str, arguments: JsonObject, *, tainted: bool
) -> dict[str, Any]:
    screening = _blank(gateway, agent)
    if tainted:
        screening.taint()
    judge = Judge(screening, Transcript(screening.exchange, screening.session, None))
    return _told(await judge.decide(judge.propose("", tool, arguments, None)))


def _blank(gateway: Gateway, agent: str) -> Screening:
    exchange = Exchange(gateway, "model", "trial", {})
    exchange.become(exchange.revision.identities.profiles[agent])
    return Screening(exchange, gateway.sessions.new(agent, ""), ())


def _told(decision: Decision) -> dict[str, Any]:
    return {
        "verdict": decision.verdict,
        "reasons": decision.messages,
        "warnings": [reason.message for reason in decision.warn],
        "approvals": decision.approvals,
    }
