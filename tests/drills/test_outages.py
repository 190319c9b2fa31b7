"""While a guard is down nothing gets through. Afterwards nothing is lost, and nobody restarts."""

import os
import re
import resource
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.drill import CHAT, all_gone, chat, descendants, drill, holds_in, order, released_in
from support.gateway import eventually
from support.model import Say, ToolCall

QUICK = {"policy": {"timeout": "1s"}}


@pytest.fixture(scope="module")
def on_redis(tmp_path_factory):
    with drill(tmp_path_factory.mktemp("redis"), "redis", QUICK) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def on_sqlite(tmp_path_factory):
    with drill(tmp_path_factory.mktemp("sqlite"), "sqlite", QUICK) as gateway:
        yield gateway


@contextmanager
def redis_killed(gateway):
    gateway.redis.kill()
    try:
        yield
    finally:
        gateway.redis.start()


@contextmanager
def redis_frozen(gateway):
    gateway.redis.freeze()
    try:
        yield
    finally:
        gateway.redis.thaw()


@contextmanager
def disk_full(gateway):
    """No file of the gateway can be written. The first write that fails tells it so."""
    pid = gateway.process.pid
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        eventually(lambda: gateway.request("GET", "/v1/models").status_code == 503)
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, before)


def spent(gateway):
    return gateway.admin("GET", "/api/agents/shop").json()["spend"]["day_usd"]


def opa_of(gateway):
    children = descendants(gateway.process.pid)
    return [pid for pid, command in children.items() if " run --server" in command]


@pytest.mark.parametrize(
    ("store", "outage"),
    [
        ("on_redis", redis_killed),
        ("on_redis", redis_frozen),
        ("on_redis", disk_full),
        ("on_sqlite", disk_full),
    ],
)
def test_an_outage_lets_nothing_through_and_loses_nothing(request, store, outage):
    gateway = request.getfixturevalue(store)
    approved, pending, done, new = order(), order(), order(), order()
    gateway.decide(*holds_in(gateway.propose(approved)))
    hold = gateway.call("refund", pending).json()["hold"]
    assert gateway.outcome("note", done) == ("ok", 1)
    asked, cost = len(gateway.model.requests), spent(gateway)

    with outage(gateway), ThreadPoolExecutor(6) as pool:
        attempts = [
            pool.submit(gateway.post, CHAT, chat()),
            pool.submit(gateway.propose, approved),
            pool.submit(gateway.call, "note", new),
            pool.submit(gateway.call, "note", done),
            pool.submit(gateway.decide, hold),
            pool.submit(gateway.request, "GET", "/readyz"),
        ]
        assert [attempt.result().status_code for attempt in attempts] == [503] * 6
        assert gateway.request("GET", "/healthz").status_code == 200

    eventually(gateway.ready)
    assert (len(gateway.model.requests), spent(gateway)) == (asked, cost)
    assert (gateway.runs("note", new), gateway.status(hold)) == (0, "pending")
    assert released_in(gateway.propose(approved)) == [approved]
    assert gateway.decide(hold).status_code == 200
    for tool, arguments in (("refund", pending), ("note", done), ("note", new)):
        assert gateway.outcome(tool, arguments) == ("ok", 1)
    refused = attempts[0].result().headers["x-stanchion-request"]
    eventually(lambda: refused in [record["id"] for record in gateway.records()])


@pytest.mark.parametrize(
    ("store", "outage"), [("on_redis", redis_killed), ("on_sqlite", disk_full)]
)
def test_a_write_and_a_stream_under_way_outlast_an_outage(request, store, outage):
    gateway = request.getfixturevalue(store)
    slow, stalled = order(sleep=1), Say("One two", fault="stall", fault_at=1, output_tokens=500)
    gateway.model.say(stalled)
    cost = spent(gateway)
    with ThreadPoolExecutor() as pool:
        stream = pool.submit(gateway.post, CHAT, chat(stream=True))
        eventually(lambda: not gateway.model.queue)
        write = pool.submit(gateway.call, "note", slow)
        eventually(lambda: gateway.runs("note", slow))
        with outage(gateway):
            stalled.resume.set()
            stream.result()
            eventually(lambda: slow in [span[0] for span in gateway.service.spans])
        assert write.result().json()["status"] == "ok"
    eventually(gateway.ready)
    assert gateway.outcome("note", slow) == ("ok", 1)
    eventually(lambda: spent(gateway) == pytest.approx(cost + (10 * 1 + 500 * 2) / 1e6))
    gateway.verify()


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_without_opa_no_call_leaves_and_a_new_one_takes_over(on_sqlite, fault):
    gateway, approved, new = on_sqlite, order(), order()
    [hold] = holds_in(gateway.propose(approved))
    gateway.decide(hold)
    under_way = Say(calls=[ToolCall("note", new)], fault="stall")
    gateway.model.say(under_way)
    tools = [{"type": "function", "function": {"name": "note"}}]
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(gateway.post, CHAT, chat(tools=tools, stream=True))
        eventually(lambda: not gateway.model.queue)
        [opa] = opa_of(gateway)
        with socket_blocked(gateway, opa):
            os.kill(opa, fault)
            under_way.resume.set()
            attempts = [
                pool.submit(gateway.propose, approved),
                pool.submit(gateway.call, "note", new),
            ]
            assert [attempt.result().status_code for attempt in attempts] == [503, 503]
            assert "policy_unavailable" in reply.result().text
            assert new["order"] not in reply.result().text
            assert all_gone([opa])
            assert not gateway.ready()
    eventually(gateway.ready)
    assert len(opa_of(gateway)) == 1
    assert (gateway.runs("note", new), gateway.status(hold)) == (0, "approved")
    assert released_in(gateway.propose(approved)) == [approved]


@contextmanager
def socket_blocked(gateway, opa):
    """A folder in the place of OPA's socket keeps a replacement from starting."""
    command = descendants(gateway.process.pid)[opa]
    path = Path(re.search(r"unix://(\S+)", command)[1])
    path.unlink()
    path.mkdir()
    try:
        yield
    finally:
        path.rmdir()
