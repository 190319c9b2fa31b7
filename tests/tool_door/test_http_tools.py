import asyncio
import itertools
import socket

import pytest
from mcp import MCPError

from support.gateway import SECOND_TOKEN, GatewayProcess
from support.model import ModelServer, Say, ToolCall
from support.tool_door import FREE, READ, agents, key, soon, text, unique

STURDY = {"breaker": {"failures": 1000}}
RULES = {
    "look": READ | {"timeout": "300ms"},
    "find": READ,
    "flaky": READ,
    "note": FREE,
    "gone": FREE,
    "brief": FREE | {"timeout": "300ms"},
    "refund": {},
    "wire": {"risk": "critical"},
    "register": FREE
    | {
        "timeout": "300ms",
        "idempotency_key": ["code"],
        "lookup": {"tool": "find", "done": {"found": True}, "not_done": {"found": False}},
        "compensate": {"tool": "remove", "arguments": {"id": "result.got.code"}},
    },
    "remove": {},
    "hidden": READ,
    "second": FREE | {"requires": ["look"]},
}


@pytest.fixture(scope="module")
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture(scope="module")
def gateway(service, model, tmp_path_factory):
    tools = {name: service.tool(name, **STURDY) for name in RULES}
    tools["look"] |= {"headers": {"authorization": "Bearer upstream-secret"}}
    tools["refund"] |= {"schema": {"type": "object", "properties": {"n": {"type": "integer"}}}}
    tools["flaky"] |= {"breaker": {"failures": 2, "pause": "1s"}}
    allowed = sorted({*RULES, "missing"} - {"hidden", "remove", "find"})
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        tools["gone"]["url"] = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        config = {
            "models": {"*": {"base_url": model.openai_url}},
            "http_tools": tools,
            "tools": RULES,
            "agents": agents(
                shop={"tools": allowed},
                other={"tools": allowed},
                hasty={"tools": allowed, "rate": {"requests_per_minute": 1}},
                trial={"tools": ["wire"], "mode": "observe"},
            ),
            "holds": {"tool_wait": "100ms", "wait": "10s"},
        }
        with GatewayProcess(tmp_path_factory.mktemp("gateway"), config) as running:
            yield running


async def test_a_read_is_screened_and_credentials_stay_where_they_belong(desk, service):
    tag, trace = unique(), "ab" * 16
    answer = await desk.call(
        "look",
        {"tag": tag, "body": {"mail": "kim.lee@example.com", "big": 2**70}},
        headers={"traceparent": f"00-{trace}-{'cd' * 8}-01"},
    )
    assert (answer["http"], answer["status"], answer["replayed"]) == (200, "ok", False)
    assert answer["result"]["mail"].startswith("<EMAIL_ADDRESS_")
    assert answer["result"]["big"] == 2**70
    [call] = service.calls("look", tag=tag)
    assert call.headers["authorization"] == "Bearer upstream-secret"
    assert call.headers["traceparent"].startswith(f"00-{trace}-")
    await desk.call("note", {"tag": tag, "to": answer["result"]["mail"]})
    assert service.calls("note", tag=tag, to="kim.lee@example.com")


@pytest.mark.parametrize("charset", ["GBK", "utf-16", "utf-8-sig"])
async def test_an_answer_is_read_in_the_charset_that_it_names(desk, charset):
    answer = await desk.call("look", {"charset": charset, "body": {"state": "已发货"}})
    assert answer["result"] == {"state": "已发货"}


async def test_refused_requests_reach_no_tool(desk, service):
    assert (await desk.call("look", agent="nobody"))["http"] == 401
    assert (await desk.call("missing"))["http"] == 404
    assert (await desk.call("note", [1]))["http"] == 400
    assert (await desk.call("note", headers={"idempotency-key": "k" * 256}))["http"] == 400
    for tool, arguments in (("hidden", {}), ("invented", {}), ("refund", {"n": "one"})):
        answer = await desk.call(tool, arguments)
        assert (answer["http"], answer["status"]) == (403, "denied")
        assert answer["reasons"]
    assert not service.calls("hidden")
    assert not service.calls("refund", n="one")


async def test_a_read_is_retried_twice(desk, service):
    tag = unique()
    service.script["look"] += [{"status": 503}, {"sleep": 1}]
    assert (await desk.call("look", {"tag": tag}))["status"] == "ok"
    assert len(service.calls("look", tag=tag)) == 3
    assert (await desk.call("look", {"tag": tag, "drop": True}))["http"] == 502
    assert (await desk.call("look", {"tag": tag, "status": 404}))["http"] == 502
    assert len(service.calls("look", tag=tag)) == 3 + 3 + 1


@pytest.mark.parametrize(
    ("fault", "code", "status"),
    [
        ({"status": 500}, 502, "failed"),
        ({"body": {"success": False}}, 502, "failed"),
        ({"status": 504}, 504, "unknown"),
        ({"drop": True}, 504, "unknown"),
        ({"sleep": 1}, 504, "unknown"),
    ],
)
async def test_a_write_that_was_sent_is_not_sent_again(desk, service, fault, code, status):
    arguments = fault | {"tag": unique()}
    for replayed in (False, True):
        answer = await desk.call("brief", arguments)
        assert (answer["http"], answer["status"], answer["replayed"]) == (code, status, replayed)
    assert len(service.calls("brief", **arguments)) == 1


async def test_a_write_that_never_left_has_failed_and_may_be_tried_again(desk):
    for _ in range(2):
        answer = await desk.call("gone")
        assert (answer["status"], answer["replayed"]) == ("failed", False)
        assert "was not run" in answer["message"]


@pytest.mark.parametrize("session", [True, None])
async def test_six_identical_writes_make_one(desk, service, session):
    arguments = {"tag": unique(), "sleep": 0.2}
    calls = (desk.call("note", arguments, session=session) for _ in range(6))
    answers = await asyncio.gather(*calls)
    assert [answer["result"] for answer in answers] == [{"got": arguments}] * 6
    assert sum(not answer["replayed"] for answer in answers) == 1
    assert len(service.calls("note", **arguments)) == 1


async def test_a_key_goes_upstream_and_is_bound_to_its_arguments_and_agent(desk, service):
    tag = unique()
    keyed = {"headers": {"idempotency-key": tag}}
    await desk.call("note", {"tag": tag}, **keyed)
    assert (await desk.call("note", {"tag": tag}, session=unique(), **keyed))["replayed"]
    assert (await desk.call("note", {"tag": tag, "n": 2}, **keyed))["status"] == "denied"
    assert not (await desk.call("note", {"tag": tag}, agent="other", **keyed))["replayed"]
    assert [c.headers["idempotency-key"] for c in service.calls("note", tag=tag)] == [tag] * 2


async def test_writes_of_a_session_do_not_overlap(desk, service):
    tag = unique()
    await asyncio.gather(*(desk.call("note", {"tag": tag, "n": n, "sleep": 0.1}) for n in range(4)))
    spans = sorted(span for arguments, *span in service.spans if arguments.get("tag") == tag)
    assert len(spans) == 4
    assert all(first[1] <= second[0] for first, second in itertools.pairwise(spans))


async def test_a_write_finishes_after_its_caller_has_left(desk, service):
    arguments = {"tag": unique(), "sleep": 0.5}
    leaving = asyncio.create_task(desk.call("note", arguments))
    await soon(lambda: service.calls("note", **arguments))
    leaving.cancel()
    await desk.call("note", {"tag": unique()})
    answer = await desk.call("note", arguments)
    assert (answer["status"], answer["replayed"]) == ("ok", True)


async def test_approval_makes_the_gateway_run_the_call(desk, service):
    arguments = {"tag": unique()}
    held = await desk.call("refund", arguments)
    assert (held["http"], held["status"]) == (202, "pending_action")
    assert (await desk.call("refund", arguments))["hold"] == held["hold"]
    assert not service.calls("refund", **arguments)
    desk.decide(held["hold"], "approve")
    await desk.until(held["hold"], "done")
    assert (await desk.call("refund", arguments))["result"] == {"got": arguments}
    assert len(service.calls("refund", **arguments)) == 1
    steps = desk.steps()
    events = [step["event"] for step in steps if step["kind"] == "action"]
    assert events == ["held", "approved", "running", "done"]
    assert sum(not call.get("counted") for step in steps for call in step.get("calls", ())) == 1


async def test_a_denial_reaches_the_agent_with_its_note(desk, service):
    arguments = {"tag": unique()}
    desk.decide((await desk.call("refund", arguments))["hold"], "deny", note="Too much.")
    answer = await desk.call("refund", arguments)
    assert answer["http"] == 403
    assert "Too much." in answer["reasons"][0]
    assert not service.calls("refund", **arguments)


@pytest.mark.parametrize("agent", ["shop", "trial"])
async def test_critical_needs_two_approvers_even_when_observing(desk, agent):
    hold = (await desk.call("wire", agent=agent))["hold"]
    desk.decide(hold, "approve")
    assert (await desk.call("wire", agent=agent))["status"] == "pending_action"
    desk.decide(hold, "approve", token=SECOND_TOKEN)
    assert (await desk.call("wire", agent=agent))["status"] == "ok"


async def test_observing_enforces_the_ledger_and_leaves_the_rest(desk):
    arguments = {"to": "kim.lee@example.com"}
    for replayed in (False, True):
        answer = await desk.call("refund", arguments, agent="trial")
        assert (answer["result"], answer["replayed"]) == ({"got": arguments}, replayed)


async def test_an_approval_waits_out_a_pause(desk, service):
    arguments = {"tag": unique()}
    hold = (await desk.call("refund", arguments, agent="other"))["hold"]
    desk.gateway.admin("POST", "/api/agents/other/pause")
    desk.decide(hold, "approve")
    await asyncio.sleep(0.8)
    assert not service.calls("refund", **arguments)
    desk.gateway.admin("POST", "/api/agents/other/resume")
    await desk.until(hold, "done")


async def test_a_paused_agent_hears_of_its_earlier_write_and_makes_no_new_one(desk, service):
    done, new = {"tag": unique()}, {"tag": unique()}
    await desk.call("note", done, agent="other")
    async with desk.mcp(agent="other") as client:
        await client.list_tools()
        desk.gateway.admin("POST", "/api/agents/other/pause")
        try:
            assert (await desk.call("note", done, agent="other"))["replayed"]
            assert (await desk.call("note", new, agent="other"))["code"] == "agent_paused"
            assert (await desk.call("look", new, agent="other"))["code"] == "agent_paused"
            assert not (await client.call_tool("note", done)).is_error
            assert text(await client.call_tool("note", new)).startswith("denied")
            with pytest.raises(MCPError, match="paused"):
                await client.list_tools()
        finally:
            desk.gateway.admin("POST", "/api/agents/other/resume")
    assert len(service.calls("note", **done)) == 1
    assert not service.calls("note", **new) + service.calls("look", **new)


async def test_the_ledger_outranks_the_rate_limit(desk):
    done = {"tag": unique()}
    await desk.call("note", done, agent="hasty")
    assert (await desk.call("note", done, agent="hasty"))["replayed"]
    assert (await desk.call("note", {"tag": unique()}, agent="hasty"))["http"] == 429


async def test_an_observed_call_off_the_allowlist_is_recorded_once(desk):
    assert (await desk.call("look", agent="trial"))["status"] == "ok"
    path = f"/api/sessions/{desk.session}"
    [step] = await soon(lambda: desk.gateway.admin("GET", path).json().get("steps"))
    assert len(step["calls"]) == 1


async def test_a_missing_prerequisite_names_the_missing_session(desk):
    await desk.call("look", session=None)
    assert "x-stanchion-session" in (await desk.call("second", session=None))["message"]
    assert "x-stanchion-session" not in (await desk.call("second"))["message"]


async def test_an_unknown_outcome_suspends_writes_until_it_is_resolved(desk, service):
    earlier = await desk.call("refund", {"tag": unique()})
    doubtful = {"tag": unique(), "drop": True}
    unknown = await desk.call("note", doubtful)
    assert "Do not assume" in unknown["message"]
    assert (await desk.call("note", {"tag": unique()}))["status"] == "pending_action"
    assert (await desk.call("look"))["status"] == "ok"
    desk.decide(earlier["hold"], "approve")
    await asyncio.sleep(0.6)
    await desk.until(earlier["hold"], "approved")
    desk.decide(unknown["hold"], "resolve", outcome="done")
    await desk.until(earlier["hold"], "done")
    assert (await desk.call("note", doubtful))["status"] == "ok"
    assert len(service.calls("note", **doubtful)) == 1


@pytest.mark.parametrize(("found", "status", "runs"), [(True, "done", 1), (False, "failed", 2)])
async def test_a_lookup_resolves_an_unknown_outcome(desk, service, found, status, runs):
    arguments = {"code": unique(), "name": "Acme"}
    service.script["register"] = [{"drop": True}]
    service.script["find"] = [{"body": {"found": found}}] * 20
    await desk.until((await desk.call("register", arguments))["hold"], status)
    assert service.received["find"][-1].arguments == {"code": arguments["code"]}
    assert (await desk.call("register", arguments))["status"] == "ok"
    assert len(service.calls("register", **arguments)) == runs


async def test_a_degraded_session_needs_a_person_until_a_write_succeeds(desk):
    for n in range(2):
        await desk.call("look", {"status": 404, "n": n})
    assert (await desk.call("look"))["status"] == "ok"
    hold = (await desk.call("note", {"n": 1}))["hold"]
    await desk.until(hold, "pending")
    desk.decide(hold, "approve")
    await desk.until(hold, "done")
    assert (await desk.call("note", {"n": 2}))["status"] == "ok"


async def test_the_circuit_opens_and_closes_again(desk, service):
    for n in range(2):
        await desk.call("flaky", {"status": 500, "n": n})
    assert "circuit breaker" in (await desk.call("flaky", {"n": 2}))["message"]
    assert not service.calls("flaky", n=2)
    await asyncio.sleep(1)
    assert (await desk.call("flaky", {"n": 3}))["status"] == "ok"


async def test_an_approver_can_undo_a_write_once(desk, service):
    code = unique()
    write = (await desk.call("register", {"code": code}))["hold"]
    assert desk.decide(write, "undo")["status"] == "done"
    assert desk.gateway.decide(write, "undo").status_code == 409
    assert len(service.calls("remove", id=code)) == 1
    assert "undone" in [step["event"] for step in desk.steps()]
    assert not (await desk.call("register", {"code": code}))["replayed"]


async def test_a_call_that_passes_both_doors_is_approved_and_counted_once(desk, model, service):
    arguments = {"tag": unique()}
    model.say(Say(calls=[ToolCall("mcp__gateway__refund", arguments)]))
    function = {"name": "mcp__gateway__refund", "parameters": {"type": "object"}}
    request = {
        "model": "m",
        "messages": [{"role": "user", "content": "Refund me."}],
        "tools": [{"type": "function", "function": function}],
    }
    headers = {"x-api-key": key("shop"), "x-stanchion-session": desk.session}
    url = f"{desk.gateway.url}/v1/chat/completions"
    reply = asyncio.create_task(desk.http.post(url, json=request, headers=headers))
    [hold] = await soon(lambda: desk.gateway.holds(session=desk.session))
    desk.decide(hold["id"], "approve")
    assert (await reply).json()["choices"][0]["message"]["tool_calls"]
    async with desk.mcp(session=False) as client:
        for _ in range(2):
            result = await client.call_tool("refund", arguments)
            assert result.structured_content == {"got": arguments}
    assert len(service.calls("refund", **arguments)) == 1
    steps = desk.steps()
    events = [step["event"] for step in steps if step["kind"] == "action"]
    assert events == ["held", "approved", "released", "running", "done"]
    assert sum(not call.get("counted") for step in steps for call in step.get("calls", ())) == 1
