"""The accounts in which an agent's spending is counted, and their caps."""

import functools
import time
from typing import Literal

from stanchion.config.agents import Budget
from stanchion.state.store import UNCAPPED, Account, Amount
from stanchion.upstream.prices import NANO

Period = Literal["session", "day", "month"]
PERIODS: tuple[Period, ...] = ("session", "day", "month")
UNITS = ("usd", "tokens", "steps", "time")

_SCALES = (NANO, 1, 1, 1000)
_DAY = 86400


def caps_of(budget: Budget) -> dict[Period, Amount]:
    def cap(period: Period, unit: str, scale: int) -> int:
        value = getattr(budget, f"{period}_{unit}")
        # A session's time is its age, which no account counts.
        uncounted = value is None or (period, unit) == ("session", "time")
        return UNCAPPED if uncounted else round(value * scale)

    return {
        period: Amount(*(cap(period, unit, n) for unit, n in zip(UNITS, _SCALES, strict=True)))
        for period in PERIODS
    }


def account(period: Period, agent: str, session: str, caps: Amount, session_ttl: float) -> Account:
    """Days and months are UTC's."""
    if period == "session":
        return Account(f"spend:{agent}:{session}", caps, session_ttl)
    return _calendar_account(period, agent, caps, int(time.time() // _DAY))


@functools.lru_cache(maxsize=4096)
def _calendar_account(period: Period, agent: str, caps: Amount, day: int) -> Account:
    date = time.gmtime(day * _DAY)
    if period == "day":
        return Account(f"spend:{agent}/{date.tm_year}-{date.tm_yday}", caps, 2 * _DAY)
    return Account(f"spend:{agent}/{date.tm_year}m{date.tm_mon}", caps, 33 * _DAY)
