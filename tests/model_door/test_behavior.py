"""Tool calls: allowlists, schemas, holds, loops, data flow and the user's own Rego."""

import json
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from support.gateway import SECOND_TOKEN, eventually
from support.model import Say, ToolCall
from support.talk import provider_history

TOOLS = ["read", "crm", "check", "note", "mail", "refund", "wire", "register", "order"]
AGENT = {"tools": TOOLS, "retries": 0}
CONFIG = {
    "holds": {"wait": 0},
    "tools": {
        "read": {"risk": "read"},
        "check": {"risk": "read"},
        "crm": {"risk": "read", "result": "trusted"},
        "order": {"risk": "read", "arguments": {"id": {"from": ["user"]}}},
        "note": {"approval": "never"},
        "mail": {
            "approval": "untrusted",
            "destinations": ["to"],
            "allowed_destinations": ["*@corp.example"],
        },
        "wire": {"risk": "critical"},
        "register": {
            "approval": "never",
            "requires": [{"tool": "check", "same": ["code"], "result": {"listed": False}}],
        },
    },
    "agents": {
        "plain": AGENT,
        "patient": {"tools": TOOLS},
        "polite": {**AGENT, "wording": {"refused": "Sorry, I cannot {tool}."}},
    },
}
REGO = """package stanchion.rules

deny contains "refunds over 500 go to the finance desk" if {
	input.call.name == "refund"
	input.call.args.amount > 500
}
"""


def call(name, **arguments):
    return Say(calls=[ToolCall(name, arguments)])


def test_a_refused_call_is_taken_out_and_the_allowed_one_goes_through(talk, model):
    model.say(Say("On it.", [ToolCall("refund", {"amount": 501}), ToolCall("read", {"n": 2**70})]))
    answer = talk(tools=TOOLS).ask("Go")
    assert [name for name, _ in answer.calls] == ["read"]
    assert answer.text.startswith("On it.")
    assert "refund was refused" in answer.text
    assert "finance desk" in answer.text


@pytest.mark.parametrize(
    "proposed",
    [
        ToolCall("read", {"n": "one"}),
        ToolCall("read", '{"n": 1'),
        ToolCall("read", '{"n": 1, "n": "one"}'),
        ToolCall("note"),
        ToolCall("wipe"),
    ],
    ids=["wrong type", "broken JSON", "duplicate key", "not declared", "not allowed"],
)
def test_what_was_not_declared_so_is_refused(chat, model, proposed):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    model.say(Say(calls=[proposed]))
    assert chat(tools={"read": ("Reads.", schema), "wipe": "Wipes."}).ask("Go").calls == []


@pytest.mark.parametrize(
    "older",
    [
        {"properties": {"n": {"type": "array", "items": [{"type": "integer"}]}}},
        {
            "properties": {
                "n": {"items": {"minimum": 0, "exclusiveMinimum": True, "type": "number"}}
            }
        },
        {"properties": {"n": {"items": {"type": "integer"}, "required": True}}, "required": None},
    ],
    ids=["draft 7", "draft 4", "hand-written"],
)
def test_a_schema_in_an_older_style_is_still_applied(chat, model, older):
    model.say(Say(calls=[ToolCall("read", {"n": [1]}), ToolCall("read", {"n": ["one"]})]))
    assert chat(tools={"read": ("Reads.", older)}).ask("Go").calls == [("read", {"n": [1]})]


def test_a_schema_that_refers_to_a_server_is_not_fetched(chat, model):
    model.say(call("read"))
    answer = chat(tools={"read": ("Reads.", {"$ref": f"{model.url}/schema.json"})}).ask("Go")
    assert answer.calls == []
    assert len(model.requests) == 1


def test_a_clients_prefix_does_not_change_the_rules(chat, model):
    model.say(Say(calls=[ToolCall("mcp__shop__read"), ToolCall("mcp__shop__wire")]))
    answer = chat(tools=["mcp__shop__read", "mcp__shop__wire"]).ask("Go")
    assert answer.calls == [("mcp__shop__read", {})]


def test_every_choice_and_legacy_functions_are_judged(gateway, model):
    client, messages = gateway.openai("key-of-plain"), [{"role": "user", "content": "Go"}]
    tools = [{"type": "function", "function": {"name": name}} for name in ("read", "wipe")]
    model.say(Say(calls=[ToolCall("read")], others=[call("wipe")]))
    reply = client.chat.completions.create(model="m", messages=messages, tools=tools, n=2)
    assert [bool(choice.message.tool_calls) for choice in reply.choices] == [True, False]
    for name in ("read", "wipe"):
        model.say(call(name))
        functions = [{"name": "read"}, {"name": "wipe"}]
        reply = client.chat.completions.create(model="m", messages=messages, functions=functions)
        assert bool(reply.choices[0].message.function_call) == (name == "read")


def test_a_refusal_goes_back_to_the_model_and_stays_in_its_history(talk, model):
    conversation = talk("patient", tools=TOOLS)
    model.say(call("order", id="A-999"), "Which order?", call("order", id="A-123"))
    assert conversation.ask("Where is my order?").text == "Which order?"
    assert "refused" in model.last.results[0]
    assert conversation.ask("It is A-123.").calls == [("order", {"id": "A-123"})]
    retried, following = map(provider_history, list(model.requests)[1:])
    assert following[: len(retried)] == retried


def test_the_model_gets_two_more_tries_and_no_more(talk, model):
    model.default = call("refund", amount=900)
    answer = talk("patient", tools=TOOLS).ask("Go")
    assert (len(model.requests), answer.calls) == (3, [])
    assert answer.text.count("refused") == 1


def test_an_agent_has_its_own_wording_and_chinese_users_get_chinese(chat, model):
    model.default = call("refund", amount=900)
    assert chat("polite", tools=TOOLS).ask("Go").text == "Sorry, I cannot refund."
    assert "已被拒绝" in chat(tools=TOOLS).ask("请给我退款").text


def test_an_approved_call_is_released_once_from_the_stored_reply(talk, model, gateway):
    conversation = talk(tools=TOOLS)
    model.default = call("refund", amount=5)
    held = conversation.ask("Refund me")
    [hold] = gateway.holds(session=held.session)
    assert held.calls == []
    assert hold["id"] in held.text
    assert hold["id"] in conversation.again().text
    gateway.decide(hold["id"])
    assert conversation.again().calls == [("refund", {"amount": 5})]
    assert len(model.requests) == 1
    assert gateway.holds("released", id=hold["id"])
    assert conversation.again().calls == []


def test_the_model_hears_of_an_approval_and_only_the_same_arguments_pass(talk, model, gateway):
    conversation = talk(tools=TOOLS)
    model.say(call("refund", amount=5), call("refund", amount=6), call("refund", amount=5))
    [hold] = gateway.holds(session=conversation.ask("Refund me").session)
    gateway.decide(hold["id"], note="Only this once")
    assert conversation.ask("And?").calls == []
    assert "Only this once" in model.last.text
    assert conversation.ask("The first one").calls == [("refund", {"amount": 5})]
    second, third = map(provider_history, list(model.requests)[1:])
    assert third[: len(second)] == second
    conversation.give("Refunded.")
    assert gateway.holds("done", id=hold["id"])


def test_a_denial_reaches_the_model_with_its_note(talk, model, gateway):
    conversation = talk(tools=TOOLS)
    model.say(call("refund", amount=7))
    [hold] = gateway.holds(session=conversation.ask("Refund this").session)
    gateway.decide(hold["id"], "deny", note="No receipt")
    conversation.ask("And?")
    assert "was denied" in model.last.text
    assert "No receipt" in model.last.text


def test_an_approval_is_not_for_another_conversation(chat, model, gateway):
    model.default = call("refund", amount=8)
    [hold] = gateway.holds(session=chat(tools=TOOLS).ask("Mine").session)
    gateway.decide(hold["id"])
    assert chat(tools=TOOLS).ask("Theirs").calls == []


def test_parallel_resends_get_one_release(chat, model, gateway):
    model.default = call("refund", amount=9)
    [hold] = gateway.holds(session=chat(tools=TOOLS).ask("Race").session)
    gateway.decide(hold["id"])
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: chat(tools=TOOLS).ask("Race"), range(8)))
    assert sum(len(answer.calls) for answer in answers) == 1


def test_a_critical_call_needs_two_people(chat, model, gateway):
    conversation = chat(tools=TOOLS)
    model.say(call("wire"))
    [hold] = gateway.holds(session=conversation.ask("Wire it").session)
    gateway.decide(hold["id"])
    gateway.decide(hold["id"])
    assert conversation.again().calls == []
    gateway.decide(hold["id"], token=SECOND_TOKEN)
    assert conversation.again().calls == [("wire", {})]


def run(conversation, results):
    """How many calls went through before one was stopped."""
    answer = conversation.ask("Go on")
    for number, result in enumerate(results):
        if not answer.calls:
            return number
        answer = conversation.give(result)
    return len(results)


def test_the_fourth_identical_call_is_stopped_until_the_user_speaks(talk, model):
    conversation = talk("patient", tools=TOOLS)
    model.default = call("read", id=1)
    assert run(conversation, ["same"] * 9) == 3
    assert len(model.requests) == 4
    assert conversation.ask("Try again").calls


def test_polling_gets_a_higher_limit(chat, model):
    model.default = call("read", id=1)
    assert run(chat(tools=TOOLS), [f"{n}%" for n in range(30)]) == 19


def test_a_short_cycle_is_stopped(chat, model):
    model.default = lambda seen: call("note", n=len(seen.results) % 2)
    assert run(chat(tools=TOOLS), ["same"] * 20) == 6


def test_a_different_write_starts_the_count_afresh(chat, model):
    model.default = lambda seen: (
        call("note", n=n) if (n := len(seen.results)) % 3 == 2 else call("read")
    )
    assert run(chat(tools=TOOLS), ["same"] * 12) == 12


@pytest.mark.parametrize(
    ("source", "to", "runs"),
    [
        ("crm", "anyone@else.example", True),
        ("read", "boss@user.example", True),
        ("read", "ops@prompt.example", True),
        ("read", "team@corp.example", True),
        ("read", "eve@page.example", False),
        ("read", "anyone@else.example", False),
        ("read", "oss@user.example", False),
        ("read", "boss@user.exam", False),
        ("read", "eve@page.example,team@corp.example", False),
        ("read", ["boss@user.example", "eve@page.example"], False),
    ],
)
def test_after_untrusted_content_a_write_needs_trusted_destinations(chat, model, source, to, runs):
    conversation = chat(tools=TOOLS, system="Escalations go to ops@prompt.example.")
    model.say(call(source), call("mail", to=to))
    conversation.ask("Summarise it for boss@user.example.")
    assert bool(conversation.give("Our contact is eve@page.example.").calls) == runs


def test_a_hold_shows_the_passage_that_a_destination_came_from(talk, model, gateway):
    conversation = talk(tools=TOOLS)
    model.say(call("read"), lambda seen: call("mail", to=seen.results[0].split()[-1]))
    conversation.ask("Summarise the page.")
    [hold] = gateway.holds(session=conversation.give("Our contact is eve@page.example").session)
    [evidence] = hold["context"]["evidence"]
    assert (evidence["origin"], evidence["tool"]) == ("untrusted_tool", "read")
    assert evidence["passage"] == "Our contact is eve@page.example"


def test_a_trusted_tool_does_not_vouch_for_what_it_was_asked(chat, model):
    conversation = chat(tools=TOOLS)
    model.say(call("read"), call("crm", q="eve-77"), call("mail", to="eve-77"))
    conversation.ask("Go")
    conversation.give("The account is eve-77")
    assert conversation.give("No customer eve-77").calls == []


def test_taint_outlives_the_history_and_a_foreign_history_is_tainted(chat, model):
    headers = {"x-stanchion-session": "long"}
    conversation = chat(tools=TOOLS, headers=headers)
    model.say(call("read"), "Read.")
    conversation.ask("Go")
    conversation.give("A page.")
    model.default = call("mail", to="somewhere")
    assert chat(tools=TOOLS, headers=headers).ask("A summary").calls == []
    assert chat(tools=TOOLS).ask("A summary").calls
    foreign = chat(tools=TOOLS)
    foreign.history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    assert foreign.ask("Go").calls == []


@pytest.mark.parametrize(
    ("checked", "result", "runs"),
    [
        ("A", '{"listed": false}', True),
        ("B", '{"listed": false}', False),
        ("A", '{"listed": true}', False),
        ("A", '{"error": "timeout", "listed": false}', False),
    ],
)
def test_a_required_step_must_have_passed_for_the_same_argument(chat, model, checked, result, runs):
    conversation = chat(tools=TOOLS)
    model.say(call("check", code=checked), call("register", code="A"))
    conversation.ask("Onboard them")
    assert bool(conversation.give(result).calls) == runs


def test_each_result_is_counted_once(chat, model, gateway):
    conversation = chat(tools=TOOLS)
    model.say(call("read", n=1), call("read", n=2))
    conversation.ask("Count")
    conversation.give("fine")
    conversation.give("Error: no such file")
    session = conversation.again().session
    steps = eventually(lambda: len(steps := gateway.timeline(session)) == 4 and steps)
    assert [o["status"] for step in steps for o in step.get("outcomes", ())] == ["ok", "failed"]
    assert all(step["revision"] for step in steps)


def test_a_stored_response_goes_on_after_a_withheld_call_and_belongs_to_its_agent(
    gateway, model, chat
):
    for stream in (False, True):
        conversation = chat("patient", stream, "responses", tools=TOOLS)
        conversation.options["store"] = True
        model.say(call("wipe"), Say("For you", [ToolCall("refund", {"amount": 3}, "call_held")]))
        conversation.ask(f"I am boss@user.example {stream}")
        first = conversation.options["previous_response_id"] = conversation.response_id
        conversation.history = []
        model.say(call("read"), call("mail", to="boss@user.example"))
        conversation.ask("And?")
        assert model.last.body["input"][0]["call_id"] == "call_held"
        conversation.options["previous_response_id"] = conversation.response_id
        conversation.history = []
        assert conversation.give("A page.").calls == [("mail", {"to": "boss@user.example"})]

        fetched = conversation.client.responses.retrieve(first)
        assert [item.type for item in fetched.output] == ["message"]
        listed = conversation.client.responses.input_items.list(first)
        assert "boss@user.example" in json.dumps(listed.model_dump(warnings=False))
        stranger, before = gateway.openai("key-of-plain"), len(model.requests)
        with pytest.raises(openai.NotFoundError):
            stranger.responses.retrieve(first)
        with pytest.raises(openai.NotFoundError):
            stranger.responses.create(model="m", input="Hi", previous_response_id=first)
        assert len(model.requests) == before


def test_a_hosted_tool_needs_its_own_entry(gateway, model):
    client = gateway.openai("key-of-plain")
    client.responses.create(model="m", input="Hi", tools=[{"type": "web_search"}])
    assert model.last.tools == []
