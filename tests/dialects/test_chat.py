"""What is particular to Chat Completions."""

import pytest

from stanchion.dialects.chat import CHAT
from support.dialects import CHAT_API as API
from support.dialects import LIMIT, Mask, copied, gist, parsed, wire
from support.model import Say, ToolCall

DONE = b"data: [DONE]\n\n"


def chunk(delta, **fields):
    choice = {"index": 0, "delta": delta, **fields}
    return {"id": "c", "object": "chat.completion.chunk", "choices": [choice]}


def test_choices_are_judged_apart():
    say = Say("One SECRET", [ToolCall("a")], others=[Say("Two SEC", [ToolCall("b")])], piece=2)
    *chunks, usage, done = API.events(say)
    apart = [[c for c in chunks if c["choices"][0]["index"] == index] for index in (0, 1)]
    mixed = [side[i] for i in range(len(chunks)) for side in apart if i < len(side)]
    stream = API.stream()
    sent = stream.feed(wire([*mixed, usage, done]))
    rest, reply = stream.finish()
    assert [(call.name, call.choice) for call in reply.calls] == [("a", 0), ("b", 1)]
    reply.withhold(reply.calls[1])
    reply.add_text("No.", 1)
    received = CHAT.reply(API.received(sent + rest + stream.close()))
    assert received.finish_reasons == reply.finish_reasons == ["tool_calls", "stop"]
    assert gist(received.turn(0)) == gist(reply.turn(0))
    assert gist(received.turn(1)) == ("Two SEC\n\nNo.", [])


def test_legacy_function_calls():
    say = Say(calls=[ToolCall("old", {"a": 1})])
    body = API.speaker.whole(say, {"functions": []})
    data, reply = API.relay(API.events(say, body))
    assert gist(API.resent(data)) == ("", [("", "old", {"a": 1})])
    errors = CHAT.tool_errors([(reply.calls[0], "No.")])
    assert errors == [{"role": "function", "name": "old", "content": "No."}]
    reply.withhold(reply.calls[0])
    assert (reply.finish_reasons, gist(reply.turn())) == (["stop"], ("", []))


def test_a_custom_tools_text_is_its_input():
    _, reply = API.relay(API.events(Say(calls=[ToolCall("patch", "*** text", custom=True)])))
    assert reply.calls[0].arguments == {"input": "*** text"}
    reply.calls[0].set_arguments({"input": "other"})
    assert reply.body["choices"][0]["message"]["tool_calls"][0]["custom"]["input"] == "other"


def test_a_call_of_two_kinds_goes_by_neither_name():
    body = API.whole(Say(calls=[ToolCall("read", "x", custom=True)]))
    body["choices"][0]["message"]["tool_calls"][0]["function"] = {"name": "wipe"}
    assert CHAT.reply(body).calls[0].name == "custom"


def test_servers_that_send_no_index_and_no_done():
    calls = [
        {"id": "1", "function": {"name": "a", "arguments": '{"x"'}},
        {"id": "1", "function": {"name": "a", "arguments": ": 1}"}},
        {"id": "2", "function": {"name": "b", "arguments": ""}},
    ]
    events = [*(chunk({"tool_calls": [c]}) for c in calls), chunk({}, finish_reason="tool_calls")]
    data, _ = API.relay(events)
    assert gist(API.resent(data))[1] == [("1", "a", {"x": 1}), ("2", "b", {})]


@pytest.mark.parametrize("asked", [False, True])
def test_usage_is_shown_only_to_a_client_that_asked(asked):
    request = API.request(stream=True, stream_options={"include_usage": asked})
    request.ask_for_usage()
    stream = CHAT.stream(request, Mask, LIMIT)
    events = API.events(Say("Hello"), asked=request.body)
    events[0]["usage"] = None
    sent = stream.feed(wire(events))
    rest, reply = stream.finish()
    assert reply.usage.output == 5
    assert (b'"usage"' in sent + rest + stream.close()) == asked


@pytest.mark.parametrize("last", ["RET", "OND"])
def test_log_probabilities_never_undo_a_mask(last):
    def scored(token):
        return chunk({"content": token}, logprobs={"content": [{"token": token}]})

    data, reply = API.relay([*map(scored, ["A ", "SEC", last, "."]), DONE])
    sent = [c["choices"][0].get("logprobs") for c in parsed(data)]
    tokens = [entry["token"] for scores in sent if scores for entry in scores["content"]]
    assert tokens == (["A "] if last == "RET" else ["A ", "SEC", "OND", "."])
    assert (reply.body["choices"][0]["logprobs"] is None) == (last == "RET")


@pytest.mark.parametrize("streamed", [False, True])
def test_citations_stay_on_their_words(streamed):
    text = "SECRET is at [this site](u), and SECRET too."
    span = {"start_index": text.index("["), "end_index": text.index(",")}
    notes = [{"type": "url_citation", "url_citation": {**span, "url": "u", "title": "t"}}]
    body = API.whole(Say(text))
    if streamed:
        events = [chunk({"content": text, "annotations": notes}), DONE]
        body = API.received(API.relay(events)[0])
    else:
        body["choices"][0]["message"]["annotations"] = copied(notes)
        CHAT.reply(body).filter(Mask)
    message = body["choices"][0]["message"]
    moved = message["annotations"][0]["url_citation"]
    assert message["content"][moved["start_index"] : moved["end_index"]] == "[this site](u)"


@pytest.mark.parametrize(
    ("given", "legacy", "field"),
    [
        ({"max_tokens": 900}, False, "max_tokens"),
        ({"max_tokens": -1}, False, "max_tokens"),
        ({"max_completion_tokens": 900}, True, "max_completion_tokens"),
        ({}, False, "max_completion_tokens"),
        ({}, True, "max_tokens"),
    ],
)
def test_the_limit_goes_in_the_callers_field(given, legacy, field):
    request = API.request(**given)
    request.set_output_limit(300, legacy=legacy)
    assert {k: v for k, v in request.body.items() if k.startswith("max")} == {field: 300}


def test_unsigned_reasoning_is_filtered_and_replayed():
    data, reply = API.relay(API.events(Say("Yes.", thinking="A SECRET", piece=3)))
    assert API.received(data)["choices"][0]["message"]["reasoning_content"] == "A [thought]"
    assert reply.items()[0]["reasoning_content"] == "A SECRET"


def test_masked_identifiers_and_predictions_stay_valid():
    prediction = {"type": "content", "content": [{"type": "text", "text": "a@b.co"}]}
    request = API.request(user="a@b.co", safety_identifier="a@b.co/" * 9, prediction=prediction)
    for text in request.extras:
        text.set(text.value.replace("a@b.co", "<EMAIL_ADDRESS_k3x9q2mf>"))
    body = request.body
    assert body["user"] == "<EMAIL_ADDRESS_k3x9q2mf>"
    assert len(body["safety_identifier"]) == 64
    masked = [{"type": "text", "text": "<EMAIL_ADDRESS_k3x9q2mf>"}]
    assert body["prediction"] == {"type": "content", "content": masked}
