"""One SIGKILL finds a call halted on either side of each step of a hold and of a write."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from support.drill import STORES, all_gone, descendants, drill, holds_in, order, released_in

HOLD = ("before pending", "after pending", "before approved", "after approved")
RELEASE = (*HOLD, "before released", "after released")
WRITE = {  # the outcome that the agent is told, and how often the write ran
    "before running": ("ok", 1),
    "after running": ("unknown", 0),
    "before done": ("unknown", 1),
    "after done": ("ok", 1),
}
APPROVED_WRITE = dict.fromkeys(HOLD, ("ok", 1)) | WRITE


def through_a_hold(gateway, send):
    [hold] = set(holds_in(send()))
    gateway.decide(hold)
    send()


@pytest.fixture(scope="module", params=STORES)
def restarted(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kills")
    with drill(folder, request.param, stops=True) as gateway, ThreadPoolExecutor(20) as pool:
        orders = gateway.orders = {
            (kind, stop): order(stop=stop)
            for kind, stops in (("model", RELEASE), ("refund", APPROVED_WRITE), ("note", WRITE))
            for stop in stops
        }
        for (kind, _), arguments in orders.items():
            if kind == "note":
                pool.submit(gateway.call, kind, arguments)
            else:
                send = gateway.propose if kind == "model" else partial(gateway.call, kind)
                pool.submit(through_a_hold, gateway, partial(send, arguments))
        try:
            for arguments in orders.values():
                gateway.halted(arguments)
            gateway.children = descendants(gateway.process.pid)
        finally:
            gateway.kill()
        pool.shutdown()
        del gateway.env["PYTHONPATH"]
        yield gateway.start()


def approve_if_it_was_not(gateway, stop, send):
    if stop in HOLD[:3]:
        [hold] = set(holds_in(send()))
        assert gateway.status(hold) == "pending"
        assert gateway.decide(hold).status_code == 200


def test_a_killed_hold_is_released_once_and_only_with_its_approval(restarted):
    for stop in RELEASE:
        arguments = restarted.orders["model", stop]
        approve_if_it_was_not(restarted, stop, partial(restarted.propose, arguments))
        assert released_in(restarted.propose(arguments)) == [arguments], stop
        assert released_in(restarted.propose(arguments)) == [], stop
    events = [
        r["event"]
        for r in restarted.records()
        if r["kind"] == "action" and r["session"] == arguments["order"]
    ]
    assert events == ["held", "approved", "released", "returned", "released", "held"]


def test_a_killed_write_runs_at_most_once_and_its_outcome_is_true(restarted):
    for tool, outcomes in (("refund", APPROVED_WRITE), ("note", WRITE)):
        for stop, outcome in outcomes.items():
            arguments = restarted.orders[tool, stop]
            approve_if_it_was_not(restarted, stop, partial(restarted.call, tool, arguments))
            assert restarted.outcome(tool, arguments) == outcome, (tool, stop)


def test_a_kill_leaves_no_child_and_a_log_that_verifies(restarted):
    assert restarted.children
    assert all_gone(restarted.children)
    restarted.verify()
