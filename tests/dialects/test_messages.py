"""What is particular to Anthropic Messages."""

from stanchion.core.usage import Usage
from stanchion.dialects.messages import MESSAGES
from support.dialects import ASK, gist, parsed, wire
from support.dialects import MESSAGES_API as API
from support.model import Say, ToolCall

MARK = {"cache_control": {"type": "ephemeral"}}
CALL = {"type": "tool_use", "id": "t1", "name": "wipe", "input": {"all": True}}


def text(value, **fields):
    return {"type": "text", "text": value, **fields}


def test_the_note_leaves_the_attribution_block_first_and_alone():
    system = [text("x-anthropic-billing-header: cc_version=2"), text("Be kind.", **MARK)]
    request = API.request(system=system)
    request.add_system_note("Note.")
    assert request.body["system"] == [*system, text("Note.")]


def test_a_replaced_turn_keeps_the_clients_cache_mark():
    request = API.request([*ASK, {"role": "assistant", "content": [text("Refused.", **MARK)]}])
    stored = [{"role": "assistant", "content": [text("Wiping."), CALL]}]
    request.replace_turn(request.turns[1], stored)
    assert request.body["messages"][1]["content"] == [text("Wiping."), CALL | MARK]
    assert "cache_control" not in CALL


def test_a_withheld_tools_cache_mark_moves_up():
    request = API.request(tools=[{"name": "a"}, {"name": "b", **MARK}])
    request.withhold(request.tools[1:])
    assert request.body["tools"] == [{"name": "a", **MARK}]


def test_the_output_limit_stays_above_the_thinking_budget():
    request = API.request(max_tokens=32000, thinking={"type": "enabled", "budget_tokens": 8000})
    assert request.usable_output() == 9024
    request.set_output_limit(9024)
    assert request.body["thinking"]["budget_tokens"] == 8000
    request.set_output_limit(4000)
    assert request.body["thinking"]["budget_tokens"] == 2000


def test_state_and_other_models_are_reported():
    request = API.request(
        max_tokens=500,
        thread={"type": "continue", "previous_message_id": "msg_1"},
        resumption={"type": "enabled", "token": "tok"},
        container={"id": "box"},
        fallbacks=[{"model": "dear", "max_tokens": 9000}],
        tools=[{"type": "advisor_20260301", "name": "advisor", "model": "wise"}],
    )
    assert (request.continues, request.stored) == (["msg_1", "tok", "box"], True)
    assert (request.other_models, request.output_limit) == (["wise", "dear"], 9000)
    assert "tok" not in [text.value for text in request.extras]
    request.set_output_limit(800)
    request.continue_from("msg_2")
    assert (request.body["max_tokens"], request.body["fallbacks"][0]["max_tokens"]) == (500, 800)
    assert request.body["thread"]["previous_message_id"] == "msg_2"


def test_usage_counts_caches_and_compaction():
    own = {"input_tokens": 5, "output_tokens": 7, "cache_read_input_tokens": 100}
    own |= {"cache_creation_input_tokens": 30, "cache_creation": {"ephemeral_1h_input_tokens": 20}}
    steps = [{"type": "compaction", "input_tokens": 1000, "output_tokens": 50}, own]
    reply = MESSAGES.reply({"content": [], "usage": {**own, "iterations": steps}})
    assert reply.usage == Usage(1135, 57, cached=100, cache_write=30, cache_write_1h=20)


def test_thinking_is_never_touched():
    data, _ = API.relay(API.events(Say("Yes.", thinking="A SECRET", piece=3)))
    thinking = API.received(data)["content"][0]
    assert (thinking["thinking"], thinking["signature"]) == ("A SECRET", "c2lnbmVk")


def test_a_call_inside_the_opening_message_waits_too():
    message = {**API.whole(Say()), "content": [text("A SECRET"), CALL], "stop_reason": "tool_use"}
    stream = API.stream()
    sent = stream.feed(
        wire([{"type": "message_start", "message": message}, {"type": "message_stop"}])
    )
    rest, reply = stream.finish()
    assert b"wipe" not in sent + rest
    sent += rest + stream.close()
    assert (
        gist(API.resent(sent))
        == gist(reply.turn())
        == ("A [masked]", [("t1", "wipe", {"all": True})])
    )
    assert API.received(sent)["stop_reason"] == "tool_use"


def test_blocks_after_a_withheld_call_close_ranks():
    body = {**API.whole(Say()), "content": [text("a"), CALL, text("b SECRET"), CALL | {"id": "t2"}]}
    stream = API.stream()
    sent = stream.feed(MESSAGES.replay(API.request(), MESSAGES.reply(body)))
    rest, reply = stream.finish()
    reply.withhold(reply.calls[0])
    blocks = API.received(sent + rest + stream.close())["content"]
    assert [block.get("text") or block["id"] for block in blocks] == ["a", "b [masked]", "t2"]


def test_an_incomplete_block_is_no_call_and_frees_its_index():
    events = API.events(Say(calls=[ToolCall("wipe", '{"al')]))
    events[-3]["incomplete"] = True
    events[-2:-2] = API.events(Say("Instead."))[2:-2]
    data, reply = API.relay(events)
    assert gist(API.resent(data)) == gist(reply.turn()) == ("Instead.", [])


def test_a_call_that_was_cut_off_has_no_arguments():
    events = API.events(Say(calls=[ToolCall("wipe", "")], truncated=True))
    del events[-3]
    _, reply = API.relay(events)
    assert reply.calls[0].arguments is None
    assert reply.items()[0]["content"][0]["input"] == {}


def test_unknown_events_pass_and_are_filtered():
    events = API.events(Say("Hi"))
    events.insert(2, {"type": "x_progress", "note": "a SECRET", "n": 2**70})
    assert parsed(API.relay(events)[0])[2] == {**events[2], "note": "a [aside]"}
