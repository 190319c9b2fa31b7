"""Which proposal a call at the tool door joins, long after it was made."""

import time
from types import SimpleNamespace

import pytest

from stanchion.pipeline.memory import Step
from stanchion.pipeline.proposals import find_proposal
from stanchion.pipeline.sessions import Session


@pytest.mark.parametrize(
    ("status", "joins"), [("unknown", True), ("pending", True), ("ok", False), ("failed", False)]
)
async def test_a_late_retry_joins_a_write_that_is_not_settled(status, joins):
    session = Session("agent", "", "session")
    step = Step("call_1", "pay", "key", {}, "turn", status, time.time() - 3600, proposed=True)
    session.remember("steps", "call_1 key", step)

    async def opened(*_):
        return session

    exchange = SimpleNamespace(
        stated_session=lambda: "session",
        gateway=SimpleNamespace(sessions=SimpleNamespace(open=opened)),
        agent_name="agent",
        record=SimpleNamespace(user=""),
    )
    assert await find_proposal(exchange, "key") == ((session, step) if joins else None)
