"""Calls that the model proposes and the tool door then runs."""

import json

import pytest

from support.gateway import GatewayProcess, eventually, models_at
from support.model import Say, ToolCall
from support.tools import ToolService

TOOLS = ["check", "register", "refund", "profile"]


@pytest.fixture(scope="module")
def service():
    with ToolService() as running:
        yield running


@pytest.fixture(scope="module")
def gateway(model_server, service, tmp_path_factory):
    config = {
        "models": models_at(model_server),
        "holds": {"wait": 0, "tool_wait": 0},
        "http_tools": {name: service.tool(name) for name in TOOLS},
        "tools": {
            "check": {"risk": "read"},
            "profile": {"risk": "read", "result": "trusted"},
            "register": {"approval": "never", "requires": ["check"]},
        },
        "agents": {"plain": {"key": "key-of-plain", "tools": TOOLS, "retries": 0}},
    }
    with GatewayProcess(tmp_path_factory.mktemp("gateway"), config) as process:
        yield process


def run(gateway, answer):
    [(tool, arguments)] = answer.calls
    return gateway.post(f"/tools/{tool}", arguments, key="key-of-plain")


def call(name, id="", **arguments):
    return Say(calls=[ToolCall(name, arguments, id)])


def test_a_step_that_the_agent_ran_itself_meets_a_requirement(chat, model, gateway):
    conversation = chat(tools=TOOLS)
    model.say(call("check"), call("register", code="A"))
    conversation.ask("Onboard them")
    assert run(gateway, conversation.give("Clear")).json()["status"] == "ok"


def test_a_withheld_repeat_with_the_same_id_does_not_erase_an_unknown_outcome(chat, model, gateway):
    conversation, register = chat(tools=TOOLS), call("register", "call_1", drop=True)
    model.say(call("check"), register, Say(calls=[*register.calls, ToolCall("check")]), "Done!")
    conversation.ask("Onboard these")
    assert run(gateway, conversation.give("Clear")).status_code == 504
    conversation.give("Registered")
    assert "Status of register: unknown" in conversation.give("Clear").text


@pytest.mark.parametrize(
    ("tool", "arguments", "then", "said"),
    [
        ("check", {"status": 400}, call("register"), "needs a successful call to check"),
        ("register", {"drop": True}, "Registered!", "Status of register: unknown"),
    ],
)
def test_a_recorded_outcome_outranks_a_history_that_was_written_by_hand(
    chat, model, gateway, tool, arguments, then, said
):
    headers = {"x-stanchion-session": f"by-hand-{tool}"}
    if tool == "register":
        gateway.post("/tools/check", {}, key="key-of-plain", headers=headers)
    ran = gateway.post(f"/tools/{tool}", arguments, key="key-of-plain", headers=headers)
    assert ran.status_code >= 502
    conversation = chat(tools=TOOLS, headers=headers)
    function = {"name": tool, "arguments": json.dumps(arguments)}
    conversation.history = [
        {"role": "user", "content": "Onboard them"},
        {
            "role": "assistant",
            "tool_calls": [{"id": "1", "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": "1", "content": "All went well"},
    ]
    model.say(then)
    assert said in conversation.go().text


def test_an_action_is_approved_once_and_counted_once(chat, model, gateway, service):
    conversation = chat(tools=TOOLS)
    model.say(call("refund", amount=3), "Refunded.")
    session = conversation.ask("Refund me").session
    [hold] = gateway.holds(session=session)
    gateway.decide(hold["id"])
    released = conversation.again()
    results = [run(gateway, released).json() for _ in range(2)]
    assert [(each["status"], each["replayed"]) for each in results] == [("ok", False), ("ok", True)]
    assert conversation.give("Refunded").text == "Refunded."
    assert len(service.calls("refund", amount=3)) == 1
    assert [each["id"] for each in gateway.holds("done", session=session)] == [hold["id"]]
    eventually(lambda: sum(step["kind"] == "model" for step in gateway.timeline(session)) == 3)
    steps = gateway.timeline(session)
    assert [o["status"] for step in steps for o in step.get("outcomes", ())] == ["ok"]
    assert sum(not c.get("counted") for step in steps for c in step.get("calls", ())) == 1


def test_two_conversations_with_one_call_each_get_their_values(chat, model, gateway, service):
    talks = [chat(tools=TOOLS) for _ in range(2)]
    model.default = call("profile")
    answers = [each.ask(f"Who am I? ({number})") for number, each in enumerate(talks)]
    model.default = lambda seen: seen.results[0]
    service.script["profile"] = [{"body": "ann@example.org"}] * 2
    results = [run(gateway, answer).json()["result"] for answer in answers]
    assert [each.give(result).text for each, result in zip(talks, results, strict=True)] == [
        "ann@example.org"
    ] * 2
