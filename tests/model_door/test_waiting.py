"""What happens while a reply waits for a person, and when policy changes."""

from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from support.gateway import eventually
from support.model import Say, ToolCall

CONFIG = {
    "holds": {"wait": "30s"},
    "agents": {"plain": {"tools": ["refund"]}, "paused": {"tools": ["refund"]}},
}
NO_REFUNDS = 'package stanchion.rules\n\ndeny contains "closed" if input.call.name == "refund"\n'


@pytest.fixture
def waiting(gateway, model):
    """Starts a request in the background, and returns its hold and its future answer."""
    with ThreadPoolExecutor(1) as pool:

        def start(conversation):
            mark = f"{conversation.api}{conversation.stream}{len(gateway.log)}{id(conversation)}"
            model.say(Say("One moment.", [ToolCall("refund", {"mark": mark})]))
            answer = pool.submit(conversation.ask, "Refund me")
            return eventually(lambda: gateway.holds(arguments={"mark": mark}))[0], answer

        yield start


def test_a_call_approved_in_time_arrives_in_the_same_reply(talk, gateway, waiting):
    hold, answer = waiting(talk(tools=["refund"]))
    gateway.decide(hold["id"])
    assert answer.result().calls == [("refund", hold["arguments"])]
    assert answer.result().text == "One moment."


def test_a_call_denied_in_time_is_refused_in_the_same_reply(talk, gateway, waiting, model):
    hold, answer = waiting(talk(tools=["refund"]))
    gateway.decide(hold["id"], "deny", note="Not eligible")
    assert answer.result().calls == []
    assert "Not eligible" in answer.result().text
    assert len(model.requests) == 1


def test_an_approval_is_kept_for_a_client_that_left(chat, gateway, model):
    conversation = chat(tools=["refund"])
    conversation.options["timeout"] = 2
    model.say(Say(calls=[ToolCall("refund", {"left": True})]))
    with pytest.raises(openai.APITimeoutError):
        conversation.ask("I will not wait")
    [hold] = gateway.holds(arguments={"left": True})
    eventually(lambda: [s for s in gateway.timeline(hold["session"]) if s.get("status") == 499])
    gateway.decide(hold["id"])
    assert gateway.holds("approved", id=hold["id"])
    assert conversation.go().calls == [("refund", {"left": True})]


def test_pause_stops_waiting_requests_and_new_ones(chat, gateway, waiting):
    _, answer = waiting(chat("paused", tools=["refund"]))
    gateway.admin("POST", "/api/agents/paused/pause")
    for request in (answer.result, lambda: chat("paused").ask("Hi")):
        with pytest.raises(openai.PermissionDeniedError, match="paused"):
            request()
    assert chat().ask("Hi").text == "OK"
    gateway.admin("POST", "/api/agents/paused/resume")
    assert chat("paused").ask("Hi").text == "OK"


def test_a_release_is_checked_against_the_newest_good_policy(chat, gateway, waiting):
    hold, answer = waiting(chat(tools=["refund"]))
    assert gateway.reload(gateway.config, NO_REFUNDS)
    revision = gateway.admin("GET", "/api/policy").json()["revision"]
    assert not gateway.reload(gateway.config, "package stanchion.rules\n\ndeny contains if {")
    policy = gateway.admin("GET", "/api/policy").json()
    assert policy["revision"] == revision != hold["revision"]
    assert "rules.rego:3" in policy["reload_error"]
    gateway.decide(hold["id"])
    assert answer.result().calls == []
    assert "closed" in answer.result().text
    assert gateway.holds("denied", id=hold["id"])
    assert gateway.reload(gateway.config, "package stanchion.rules\n")
    assert gateway.admin("GET", "/api/policy").json()["reload_error"] is None
