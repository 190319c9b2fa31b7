"""Caps, rates, prices and the choice of model."""

import json
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from support.gateway import eventually
from support.model import Say, ToolCall

# One output token costs a tenth of a cent, and input nothing.
DEAR = {"price": {"input": 0, "output": 1000}}


def CONFIG(model):  # noqa: N802
    at = {"base_url": model.openai_url}
    return {
        "holds": {"wait": 0},
        "tools": {"read": {"risk": "read"}},
        "models": {
            "dear": {**at, **DEAR},
            "cheap": {**at, "price": {"input": 0, "output": 1}},
            "cached": {**at, "price": {"input": 1000, "cached": 100, "output": 2000}},
            "nameless": at,
            "gpt-4o-mini": at,
            "flaky": {**at, "price": {"input": 0}, "fallbacks": ["dear", "local"]},
            "local": {**at, "price": {"input": 0}, "in_house": True},
            "local-flaky": {
                **at,
                "price": {"input": 0},
                "in_house": True,
                "fallbacks": ["dear", "local"],
            },
        },
        "agents": {
            "plain": {},
            "cached": {},
            "listed": {"budget": {"day_usd": 1}},
            "crowd": {"budget": {"day_usd": 1}},
            "leaver": {"budget": {"day_usd": 100}},
            "fallback": {"budget": {"day_usd": 100}},
            "session": {"budget": {"session_usd": 1}},
            "steps": {"tools": ["read"], "budget": {"session_steps": 2, "reply": "That is all."}},
            "timed": {"budget": {"session_time": "1ms"}},
            "tokens": {"budget": {"month_tokens": 2000}},
            "thrifty": {"budget": {"session_usd": 1, "downgrade": {"at": 0.5, "to": "cheap"}}},
            "rated": {"rate": {"requests_per_minute": 2}},
            "watched": {"mode": "observe", "budget": {"day_usd": 0}},
            "bank": {"in_house": {"types": ["IBAN_CODE"]}},
            "routed_bank": {"in_house": {"types": ["IBAN_CODE"], "model": "local"}},
            "desk": {
                "tools": ["read"],
                "triage": {
                    "quick": "cheap",
                    "deep": "dear",
                    "keywords": {"escalate": ["投诉", "complain"], "deep": ["contract"]},
                    "classifier": {"model": "sorter", "timeout": "1s"},
                },
            },
        },
    }


def ask(gateway, agent, model="dear", text="Hi", session=None, **fields):
    body = {"model": model, "messages": [{"role": "user", "content": text}], **fields}
    headers = {"x-stanchion-session": session} if session else {}
    return gateway.post("/v1/chat/completions", body, key=f"key-of-{agent}", headers=headers)


def spent(gateway, agent):
    return gateway.admin("GET", f"/api/agents/{agent}").json()["spend"]["day_usd"]


def use_it_all(seen):
    return Say("Long", output_tokens=seen.body["max_tokens"], delay=0.05)


def test_parallel_requests_cannot_pass_a_cap(gateway, model):
    model.default = use_it_all
    with ThreadPoolExecutor(30) as pool:
        replies = list(pool.map(lambda _: ask(gateway, "crowd", max_tokens=100), range(30)))
    assert [reply.status_code for reply in replies].count(200) == 10 == len(model.requests)
    assert spent(gateway, "crowd") == 1
    refused = ask(gateway, "crowd", max_tokens=100)
    assert (refused.status_code, refused.headers["x-should-retry"]) == (403, "false")
    assert "day_usd" in refused.text
    gateway.admin("POST", "/api/agents/crowd/grant", {"period": "day", "usd": 0.1})
    assert ask(gateway, "crowd", max_tokens=100).status_code == 200


def test_the_output_limit_is_lowered_to_what_is_left_but_not_below_a_usable_size(gateway, model):
    model.say(Say("a", output_tokens=300), Say("b", output_tokens=600))
    for _ in range(2):
        ask(gateway, "session", session="lowered", n=2)
    assert [seen.body["max_tokens"] for seen in model.requests] == [500, 350]
    assert ask(gateway, "session", session="lowered").status_code == 403
    assert ask(gateway, "session", session="another").status_code == 200
    gateway.admin("POST", "/api/agents/session/reset-session", {"session": "lowered"})
    assert ask(gateway, "session", session="lowered").status_code == 200


def test_a_request_that_only_reservations_stand_against_is_told_to_retry(gateway, model):
    model.say(slow := Say("Slow", fault="stall"))
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(ask, gateway, "session", session="busy")
        eventually(lambda: model.requests)
        assert ask(gateway, "session", session="busy").status_code == 429
        slow.resume.set()
        assert first.result().status_code == 200
    assert ask(gateway, "session", session="busy").status_code == 200


def test_a_failed_call_costs_nothing(gateway, model):
    model.say(Say(status=500))
    assert ask(gateway, "session", session="failing").status_code == 500
    ask(gateway, "session", session="failing")
    assert model.last.body["max_tokens"] == 1000


def test_steps_are_counted_through_forks_and_the_end_has_its_own_reply(talk):
    conversation = talk("steps")
    assert [conversation.ask(text).text for text in "abc"] == ["OK", "OK", "That is all."]


def test_a_retry_stays_within_the_budget(chat, model):
    model.default = Say(calls=[ToolCall("wipe")])
    assert "refused" in chat("steps", tools=["read"]).ask("Go").text
    assert len(model.requests) == 2


def test_time_and_tokens_are_capped(gateway, model):
    ask(gateway, "timed", session="old")
    assert "session_time" in ask(gateway, "timed", session="old").text
    model.say(Say(input_tokens=1000, output_tokens=900))
    assert ask(gateway, "tokens").status_code == 200
    assert "month_tokens" in ask(gateway, "tokens").text


def test_prices_come_from_the_table_and_an_unpriced_model_is_refused(gateway, model):
    assert "no known price" in ask(gateway, "listed", "nameless").text
    assert ask(gateway, "plain", "nameless").status_code == 200
    model.say(Say(input_tokens=1_000_000, output_tokens=0))
    ask(gateway, "listed", "gpt-4o-mini")
    assert spent(gateway, "listed") == pytest.approx(0.15)


def test_cached_tokens_cost_less_in_a_stream_that_did_not_ask_for_usage(gateway, model):
    model.say(Say("Hi", input_tokens=100, cached_tokens=90, output_tokens=10, reasoning_tokens=5))
    assert "usage" not in ask(gateway, "cached", "cached", stream=True).text.replace(
        '"usage":null', ""
    )
    assert spent(gateway, "cached") == pytest.approx(0.01 + 0.009 + 0.02)


def test_a_client_that_leaves_mid_stream_is_charged_an_estimate(gateway, model):
    model.say(Say("word " * 100, fault="stall", fault_at=20))
    messages = [{"role": "user", "content": "Hi"}]
    client = gateway.openai("key-of-leaver")
    with client.chat.completions.create(model="dear", messages=messages, stream=True) as stream:
        next(chunk for chunk in stream if chunk.choices[0].delta.content)
    [step] = eventually(lambda: gateway.timeline(stream.response.headers["x-stanchion-session"]))
    assert step["usage"]["estimated"]
    assert 0 < spent(gateway, "leaver") < 0.2
    eventually(lambda: model.last.abandoned)


def test_a_cheaper_model_answers_near_the_end(gateway, model):
    model.say(Say(output_tokens=400), Say(output_tokens=200))
    for _ in range(3):
        ask(gateway, "thrifty", session="near")
    assert [seen.body["model"] for seen in model.requests] == ["dear", "dear", "cheap"]


def test_rates_apply_and_observe_only_records(gateway, model):
    replies = [ask(gateway, "rated") for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert int(replies[2].headers["retry-after"]) > 0
    assert ask(gateway, "watched").status_code == 200
    assert "max_tokens" not in model.last.body


@pytest.mark.parametrize("stream", [False, True])
def test_a_fallback_answers_and_is_the_one_priced(gateway, model, stream):
    before = spent(gateway, "fallback")
    model.say(Say(status=503), Say("Second", output_tokens=7))
    assert "Second" in ask(gateway, "fallback", "flaky", stream=stream).text
    assert spent(gateway, "fallback") - before == pytest.approx(0.007)
    model.say(Say("Too long", status=400))
    assert ask(gateway, "fallback", "flaky", stream=stream).status_code == 400


def test_sensitive_data_goes_only_to_in_house_models_fallbacks_included(gateway, model):
    text = "Check DE89 3704 0044 0532 0130 00"
    assert "in-house" in ask(gateway, "bank", text=text).text
    model.say(Say(status=503))
    ask(gateway, "bank", "local-flaky", text)
    ask(gateway, "routed_bank", text=text)
    ask(gateway, "routed_bank")
    assert [seen.body["model"] for seen in model.requests] == [
        "local-flaky",
        "local",
        "local",
        "dear",
    ]


def lane(name, confidence=0.9):
    return json.dumps({"lane": name, "confidence": confidence})


def test_triage_picks_the_model_once_a_turn(chat, model):
    model.say(lane("quick"))
    chat("desk", tools=["read"]).ask("When do you open?")
    assert (model.last.body["model"], model.last.tools) == ("cheap", [])
    conversation = chat("desk", tools=["read"])
    model.say(lane("quick"), Say(calls=[ToolCall("read")]))
    conversation.ask("About my contract")
    conversation.give("Clause 4")
    assert [seen.body["model"] for seen in model.requests][2:] == ["sorter", "dear", "dear"]


@pytest.mark.parametrize(
    "verdict",
    [
        lane("escalate"),
        lane("quick", 0.5),
        lane("easy"),
        "quick",
        Say(status=500),
        Say(fault="stall"),
    ],
    ids=["asked for", "unsure", "unknown lane", "no JSON", "failed", "late"],
)
def test_a_doubtful_classifier_means_a_person(chat, model, gateway, verdict):
    model.say(verdict)
    answer = chat("desk").ask("Something is odd")
    [hold] = gateway.holds(session=answer.session, kind="escalation")
    assert hold["id"] in answer.text
    assert len(model.requests) == 1


def test_a_persons_answer_reaches_the_user(talk, model, gateway):
    conversation = talk("desk")
    [hold] = gateway.holds(session=conversation.ask("我要投诉").session)
    gateway.decide(hold["id"], "reply", text="We will call you today.")
    assert conversation.again().text == "We will call you today."
    assert not model.requests


def test_a_closed_escalation_is_refused(chat, gateway):
    conversation = chat("desk")
    [hold] = gateway.holds(session=conversation.ask("A complaint").session)
    gateway.decide(hold["id"], "close")
    with pytest.raises(openai.PermissionDeniedError, match=hold["id"]):
        conversation.again()
