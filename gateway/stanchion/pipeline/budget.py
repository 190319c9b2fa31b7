"""Caps on spending: set aside before a call leaves, settled once however it ends."""

import asyncio
import math
import operator
import time
from collections.abc import Sequence
from typing import NamedTuple

from stanchion.core.errors import RateLimited, Refusal
from stanchion.pipeline.accounts import PERIODS, UNITS, account
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.sessions import Session
from stanchion.state.store import NO_CAPS, UNCAPPED, Amount, Balance
from stanchion.upstream.prices import Tariff

_PATIENCE = 3.0  # for other requests' reservations to be settled


class BudgetSpent(Refusal):
    code = "budget_exceeded"


class Estimate(NamedTuple):
    """The most that a model call can use."""

    input: int
    output: int  # for one choice
    usable_output: int
    choices: int
    tariff: Tariff | None

    def amount(self, output: int) -> Amount:
        usd = 0.0
        if self.tariff:
            rates = self.tariff.rates_for(self.input)
            usd = self.input * max(rates.input, rates.cache_write)
            usd += output * self.choices * max(rates.output, rates.reasoning)
        return Amount(math.ceil(usd), self.input + output * self.choices, 1, 1)


async def inherit(exchange: Exchange, heir: Session, parent: Session) -> None:
    """A fork starts with what its parent has spent and was granted."""
    if exchange.profile.caps["session"] != NO_CAPS:
        key = account("session", parent.agent, parent.id, NO_CAPS, 0).key
        [balance] = await exchange.gateway.store.balances([key])
        spent = zip(parent.marked("spent") or Amount(), balance.used, balance.granted, strict=True)
        heir.mark("spent", [earlier + used - granted for earlier, used, granted in spent])


class Spending:
    def __init__(self, exchange: Exchange, session: Session) -> None:
        self._exchange = exchange
        self._session = session
        self._reservation: str | None = None
        caps = exchange.profile.caps
        self._periods = PERIODS if caps["session"] != NO_CAPS else PERIODS[1:]
        if spent := session.marked("spent"):
            pairs = zip(caps["session"], spent, strict=True)
            left = [cap if cap == UNCAPPED else max(0, cap - used) for cap, used in pairs]
            caps = {**caps, "session": Amount(*left)}
        ttl = exchange.revision.config.retention.sessions
        self._accounts = [
            account(period, session.agent, session.id, caps[period], ttl)
            for period in self._periods
        ]

    def bounds_output(self, tariff: Tariff | None) -> bool:
        """Whether the length of a reply can break a cap."""
        costs = bool(tariff and tariff.rates.output)
        return any(
            a.caps.tokens != UNCAPPED or (costs and a.caps.nano_usd != UNCAPPED)
            for a in self._accounts
        )

    async def share_used(self) -> float:
        """Of the cap that is nearest its end."""
        balances = await self._exchange.gateway.store.balances([a.key for a in self._accounts])
        shares = [0.0]
        for period, entry, balance in zip(self._periods, self._accounts, balances, strict=True):
            whole = self._exchange.profile.caps[period]
            for unit, (cap, left) in enumerate(zip(whole, entry.caps, strict=True)):
                if cap != UNCAPPED:
                    used = cap - left + balance.used[unit]
                    shares.append(used / max(1, cap + balance.granted[unit]))
        if limit := self._exchange.agent.budget.session_time:
            shares.append(self._age() / limit)
        return max(shares)

    async def reserve(self, estimate: Estimate) -> int:
        """Returns the output limit that there is room for."""
        exchange, output = self._exchange, estimate.output
        limit = exchange.agent.budget.session_time
        if limit is not None and self._age() > limit:
            exchange.enforce(BudgetSpent("The session's time is up (budget.session_time)."))
        if not exchange.profile.capped:
            return output
        id = f"{exchange.record.id}.{len(exchange.record.phases)}"
        pause, deadline = 0.005, time.monotonic() + _PATIENCE
        while True:
            amount = estimate.amount(output)
            made, balances = await exchange.gateway.store.reserve(id, self._accounts, amount)
            if made:
                self._reservation = id
                return output
            if cap := self._broken(estimate.amount(min(output, estimate.usable_output)), balances):
                exchange.enforce(BudgetSpent(f"Too little is left of the budget {cap}."))
            if exchange.observing:
                return estimate.output
            if self._broken(amount, balances):
                output = self._largest_output(estimate, output, balances)
            elif time.monotonic() < deadline:
                await asyncio.sleep(pause)
                pause = min(2 * pause, 0.2)
            else:
                message = "What is left of the budget is set aside for requests in progress."
                raise RateLimited(message, code="budget_reserved", retry_after=1)

    async def settle(self, used: Amount) -> None:
        reservation, self._reservation = self._reservation, None
        await self._exchange.gateway.store.settle(reservation, self._accounts, used)

    def _age(self) -> float:
        return float(time.time() - self._session.marked("started"))

    def _broken(self, amount: Amount, balances: Sequence[Balance]) -> str | None:
        """The cap that has no room for an amount even when nothing else is reserved."""
        for period, entry, balance in zip(self._periods, self._accounts, balances, strict=True):
            needed = map(operator.add, balance.used, amount)
            for unit, need, cap, extra in zip(
                UNITS, needed, entry.caps, balance.granted, strict=True
            ):
                if cap != UNCAPPED and need > cap + extra:
                    return f"{period}_{unit}"
        return None

    def _largest_output(
        self, estimate: Estimate, too_much: int, balances: Sequence[Balance]
    ) -> int:
        fits = estimate.usable_output
        while too_much - fits > 1:
            middle = (fits + too_much) // 2
            if self._broken(estimate.amount(middle), balances):
                too_much = middle
            else:
                fits = middle
        return fits
