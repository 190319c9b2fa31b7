"""How the tool door finds the session in which the model proposed a call."""

import time
from collections.abc import Sequence

from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.judge import Proposal
from stanchion.pipeline.memory import Step
from stanchion.pipeline.sessions import Session

_RETRY_WINDOW = 600  # for how long a proposal that has run still claims its repeats
_MOST_SESSIONS = 16


async def proposal_links(
    exchange: Exchange, session: Session, released: Sequence[Proposal]
) -> dict[str, bytes]:
    """Conversations often propose the same read at once, so its link lists several, newest first.

    A write's lists one, or a retry could be taken for another conversation's call and run again.
    """
    config, id = exchange.revision.config, session.id.encode()
    if not (config.mcp_servers or config.http_tools):
        return {}
    links = {_link(exchange, call.key): id for call in released}
    if reads := [_link(exchange, call.key) for call in released if call.rule.risk == "read"]:
        for link, earlier in zip(reads, await exchange.gateway.store.get(reads), strict=True):
            ids = dict.fromkeys([id, *(earlier or b"").split()])
            links[link] = b" ".join(list(ids)[:_MOST_SESSIONS])
    return links


async def find_proposal(exchange: Exchange, call_key: str) -> tuple[Session, Step] | None:
    """The newest that has not run yet, else the one that this call repeats."""
    if stated := exchange.stated_session():
        ids = [stated]
    else:
        [link] = await exchange.gateway.store.get([_link(exchange, call_key)])
        ids = (link or b"").decode().split()
    sessions, repeated = exchange.gateway.sessions, None
    for id in ids:
        session = await sessions.open(exchange.agent_name, exchange.record.user, id)
        steps = [step for step in session.memory.steps.values() if _claims(step, call_key)]
        for step in steps:
            if step.status == "released" and (id == ids[0] or _is_recent(step)):
                return session, step
        if steps and id == ids[0]:
            repeated = session, steps[-1]
    return repeated


def _link(exchange: Exchange, call_key: str) -> str:
    return exchange.link("proposal", call_key)


def _claims(step: Step, call_key: str) -> bool:
    """A call that the model door withheld gives the tool door nothing to go by."""
    if step.key != call_key or not step.proposed:
        return False
    return step.status in ("released", "pending", "unknown") or _is_recent(step)


def _is_recent(step: Step) -> bool:
    return time.time() - step.time < _RETRY_WINDOW
