"""What is particular to OpenAI Responses."""

import json

import pytest
from openai.types.responses import Response

from stanchion.core.errors import Malformed, Refusal, UpstreamFailed
from stanchion.dialects.responses import RESPONSES
from support.dialect_samples import ITEMS
from support.dialects import ASK, Mask, copied, gist, parsed, wire
from support.dialects import RESPONSES_API as API
from support.model import Say, ToolCall

CALLING = Say("On it.", [ToolCall("wipe", {"all": True}, "c1")], thinking="Hmm.")


def test_a_plain_input_stays_plain_until_items_are_added():
    request = API.request("a SECRET")
    request.turns[0].texts[0].set("a mask")
    assert request.body["input"] == "a mask"
    request.insert_after(request.turns[0], RESPONSES.note("Note."))
    assert request.body["input"][0]["content"] == "a mask"


def test_hidden_history_is_reported():
    items = [{"id": "msg_1"}, {"type": "reasoning", "id": "rs_1", "summary": []}]
    request = API.request(
        items, previous_response_id="r", conversation={"id": "c"}, background=True
    )
    assert request.continues == ["r", "c", "msg_1", "rs_1"]
    assert (request.background, request.stored) == (True, True)
    assert not API.request(store=False).stored
    request.continue_from("r2")
    assert request.body["previous_response_id"] == "r2"
    request.continue_from("")
    assert "previous_response_id" not in request.body


@pytest.mark.parametrize(
    ("fields", "unseen"),
    [
        ({"prompt": {"id": "pmpt_1"}}, ["prompt"]),
        ({"tools": [{"type": "file_search", "vector_store_ids": ["vs_1"]}]}, ["file"]),
        ({"tools": [{"type": "code_interpreter", "container": {"file_ids": ["f"]}}]}, ["file"]),
        ({"tools": [{"type": "code_interpreter", "container": {"type": "auto"}}]}, []),
        ({"file_ids": ["f"]}, ["file"]),
    ],
)
def test_what_the_provider_keeps_is_not_inspected(fields, unseen):
    assert API.request(**fields).uninspected == unseen


@pytest.mark.parametrize("earlier", [None, "resp_1"])
def test_the_note_is_given_once_along_a_chain(earlier):
    plain, prompted = (
        API.request(previous_response_id=earlier, **fields)
        for fields in ({}, {"prompt": {"id": "p"}})
    )
    for request in (plain, prompted):
        request.add_system_note("Note.")
    assert (plain.body["instructions"], plain.body["input"]) == ("Note.", ASK)
    assert "instructions" not in prompted.body
    assert (b"Note." in prompted.encode()) == (earlier is None)


def test_a_conversation_is_not_told_what_it_has():
    request = API.request(conversation="conv_1")
    reply = RESPONSES.reply(API.whole(CALLING))
    errors = RESPONSES.tool_errors([(reply.calls[0], "Denied.")])
    request.follow(reply, errors)
    assert request.body["input"] == errors


def test_items_need_nothing_that_the_provider_may_not_have_stored():
    body = API.whole(CALLING)
    assert RESPONSES.reply(copied(body)).items() == body["output"]
    del body["output"][0]["encrypted_content"]
    items = RESPONSES.reply(copied(body)).items()
    assert [(item["type"], "id" in item) for item in items] == [
        ("message", False),
        ("function_call", False),
    ]
    assert RESPONSES.reply({**body, "store": True}).items() == body["output"]


def test_every_kind_of_call_can_be_answered_with_a_failure():
    calls = RESPONSES.reply({"output": copied(ITEMS)}).calls
    for call in calls:
        request = API.request(RESPONSES.tool_errors([(call, "Denied.")]))
        assert request.turns[0].results[0].call_id == call.id
        assert b"Denied." in request.encode()


def test_the_gateways_own_reply_is_a_valid_response():
    assert Response.model_validate(RESPONSES.text_reply("m", "Held.").body).output_text == "Held."


def test_compaction_and_input_items_are_filtered():
    asked = {"input": [{"role": "user", "content": "a SECRET"}]}
    reply = RESPONSES.reply(API.speaker.compacted(Say(), asked))
    reply.filter(Mask)
    assert reply.body["output"][0]["content"][0]["text"] == "a [masked]"
    assert API.request(reply.items()).compacted
    page = {"object": "list", "data": API.speaker.input_items(asked) + copied(ITEMS)}
    RESPONSES.filter_items(page, Mask)
    assert "SECRET" not in json.dumps(page)
    assert json.dumps(page).count("KEEP") == json.dumps(ITEMS).count("KEEP")


def test_every_copy_of_a_text_agrees():
    say = Say("SECRET at [site](u), SECRET.", thinking="A SECRET", piece=3)
    note = {"type": "url_citation", "start_index": 10, "end_index": 19, "title": "SECRET"}
    body = API.whole(say)
    part = body["output"][1]["content"][0]
    part |= {"annotations": [note], "logprobs": [{"token": "SEC"}]}
    events = API.events(say, body)
    at = {"output_index": 1, "content_index": 0}
    events.insert(-4, {"type": "response.output_text.annotation.added", "annotation": note, **at})
    for event in events:
        if event["type"] == "response.content_part.added":
            event["part"] |= {"annotations": [], "logprobs": []}
        elif "logprobs" in event:
            event["logprobs"] = [{"token": event.get("delta", "SEC")}]
    data, _ = API.relay(events)
    assert b"SEC" not in data
    last = {event["type"].removeprefix("response."): event for event in parsed(data)}
    shown = last["completed"]["response"]["output"][1]["content"][0]
    deltas = [e["delta"] for e in parsed(data) if e["type"] == "response.output_text.delta"]
    assert (
        shown == last["content_part.done"]["part"] == last["output_item.done"]["item"]["content"][0]
    )
    assert shown["text"] == last["output_text.done"]["text"] == "".join(deltas)
    (moved,) = shown["annotations"]
    assert moved == last["output_text.annotation.added"]["annotation"]
    assert shown["text"][moved["start_index"] : moved["end_index"]] == "[site](u)"
    assert last["reasoning_summary_text.done"]["text"] == "A [thought]"


def test_a_hosted_tools_code_is_filtered_across_deltas():
    item = {"type": "code_interpreter_call", "id": "ci", "code": "a SECRET"}
    at = {"output_index": 0, "item_id": "ci"}
    stem = "response.code_interpreter_call_code"
    events = API.events(Say())
    events[2:2] = [
        {"type": "response.output_item.added", "output_index": 0, "item": {**item, "code": ""}},
        *({"type": f"{stem}.delta", "delta": piece, **at} for piece in ("a SEC", "RET")),
        {"type": f"{stem}.done", "code": "a SECRET", **at},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
    ]
    data, reply = API.relay(events)
    assert b"SEC" not in data
    assert (reply.calls, API.received(data)["output"][0]["code"]) == ([], "a [aside]")


@pytest.mark.parametrize("kept", ["output_item.done", "completed"])
def test_servers_that_send_only_finished_items(kept):
    first, *rest, last = API.events(CALLING)
    rest = [{"type": e["type"], "item": e["item"]} for e in rest if e["type"].endswith(kept)]
    if rest:
        last["response"]["output"] = []
    stream = API.stream()
    sent = stream.feed(wire([first, *rest, last]))
    more, reply = stream.finish()
    assert b"wipe" not in sent + more
    assert gist(API.resent(sent + more + stream.close())) == gist(reply.turn())
    assert gist(reply.turn()) == ("On it.", [("c1", "wipe", {"all": True})])


@pytest.mark.parametrize("kind", ["response.failed", "response.in_progress", "response.x_new"])
def test_no_snapshot_carries_a_call_out(kind):
    events = API.events(CALLING)
    events[-1]["type"] = kind
    stream = API.stream()
    sent = stream.feed(wire(events))
    assert parsed(sent)[-1]["type"] == kind
    assert b"wipe" not in sent
    with pytest.raises(UpstreamFailed):
        stream.finish()


def test_codex_gets_events_to_stay_alive_and_to_stop():
    stream = API.stream()
    stream.feed(wire(API.events(CALLING)[:1]))
    assert parsed(stream.keep_alive()) == [{"type": "keepalive", "sequence_number": 1}]
    failed = parsed(stream.error(Refusal("No.")))[-1]
    assert failed["response"]["error"] == {"code": "invalid_prompt", "message": "No."}


def test_a_namespace_cannot_multiply_its_description_without_bound():
    members = [{"type": "function", "name": "f"}] * 5000
    with pytest.raises(Malformed, match="too long"):
        API.request(tools=[{"type": "namespace", "description": "x" * 5000, "tools": members}])
