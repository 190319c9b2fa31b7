"""What an approver or admin can do to an agent. Each command is on disk before it takes effect."""

import time
from typing import Any

from stanchion.core.ids import new_id
from stanchion.pipeline.accounts import Period, account
from stanchion.pipeline.exchange import pause_key
from stanchion.pipeline.gateway import Gateway
from stanchion.pipeline.sessions import EVERYONE, Session
from stanchion.record.record import Record
from stanchion.state.store import NO_CAPS, Account, Amount, Balance, Change
from stanchion.upstream.prices import NANO


async def set_paused(gateway: Gateway, agent: str, paused: bool, actor: str) -> None:
    record = _record(gateway, "pause" if paused else "resume", agent, actor)
    change = Change(pause_key(agent), *((None, b"1") if paused else (b"1", None)))
    await gateway.recorder.write_durably(record)
    await gateway.store.swap([change], durable=True)


async def agent_status(gateway: Gateway, agent: str) -> dict[str, Any]:
    settings = gateway.current.config.agents[agent]
    keys = [_account(gateway, period, agent).key for period in ("day", "month")]
    day, month = await gateway.store.balances(keys)
    [paused] = await gateway.store.get([pause_key(agent)])
    return {
        "name": agent,
        "paused": bool(paused),
        "mode": settings.mode,
        "spend": _figures("day", day.used) | _figures("month", month.used),
        "granted": _figures("day", day.granted) | _figures("month", month.granted),
        "budget": settings.budget.model_dump(),
    }


async def reset_session(gateway: Gateway, agent: str, session: str, actor: str) -> None:
    """Its budget, clock and suspensions start afresh. What has entered it stays untrusted."""
    await gateway.recorder.write_durably(_record(gateway, "reset_session", agent, actor, session))
    spent = _account(gateway, "session", agent, session)
    [balance] = await gateway.store.balances([spent.key])
    await gateway.store.grant(spent, _owed(balance))
    fresh = Session(agent, EVERYONE, session)
    fresh.mark("started", time.time())
    fresh.mark("spent", [])
    await gateway.sessions.save(fresh, spent.ttl, {})
    await gateway.actions.reset_session(agent, session)


async def grant_budget(
    gateway: Gateway,
    agent: str,
    actor: str,
    *,
    session: str | None,
    period: Period,
    usd: float = 0,
    tokens: int = 0,
    steps: int = 0,
) -> None:
    record = _record(gateway, "grant_budget", agent, actor, session or "")
    record.note = f"{period}: {usd:g} USD, {tokens} tokens, {steps} steps"
    await gateway.recorder.write_durably(record)
    extra = Amount(round(usd * NANO), tokens, steps)
    await gateway.store.grant(_account(gateway, period, agent, session or ""), extra)


def _owed(balance: Balance) -> Amount:
    pairs = zip(balance.used, balance.granted, strict=True)
    return Amount(*(max(0, used - granted) for used, granted in pairs))


def _account(gateway: Gateway, period: Period, agent: str, session: str = "") -> Account:
    return account(period, agent, session, NO_CAPS, gateway.current.config.retention.sessions)


def _figures(period: Period, amount: Amount) -> dict[str, float]:
    return {
        f"{period}_usd": amount.nano_usd / NANO,
        f"{period}_tokens": amount.tokens,
        f"{period}_steps": amount.steps,
        f"{period}_time": amount.milliseconds / 1000,
    }


def _record(gateway: Gateway, event: str, agent: str, actor: str, session: str = "") -> Record:
    return Record(
        id=new_id("evt"),
        time=time.time(),
        kind="admin",
        event=event,
        agent=agent,
        session=session,
        actor=actor,
        revision=gateway.current.id,
    )
