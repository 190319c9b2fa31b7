"""What holds for the streams of every API. The real SDKs read what is sent."""

import random
from dataclasses import replace

import anthropic
import openai
import pytest

from stanchion.core.errors import Refusal, UpstreamFailed
from stanchion.core.usage import Usage
from support.dialects import RESPONSES_API, Mask, copied, gist, parsed, wire
from support.model import Say, ToolCall

READ = ToolCall("read", {"path": "PRIVATE/é"}, "call_1")
WIPE = ToolCall("wipe", {"all": True, "n": 2**70}, "call_2")
ANSWER = Say("A SECRET, né 🙂 SEC", [READ, WIPE], thinking="Let me see.", cached_tokens=4)
SHOWN = "A [masked], né 🙂 SEC"
SDK_ERRORS = (openai.APIError, anthropic.APIError)


def begun(api, say=ANSWER):
    stream = api.stream()
    sent = stream.feed(wire(api.events(say)))
    rest, reply = stream.finish()
    return stream, sent + rest, reply


def assert_numbered(api, data):
    if api is RESPONSES_API:
        events = parsed(data)
        assert [event["sequence_number"] for event in events] == list(range(len(events)))
        added = [e["output_index"] for e in events if e["type"] == "response.output_item.added"]
        assert added == list(range(len(events[-1]["response"]["output"])))


def joined(data):
    """The events, with those made one that differ only in their piece of a text."""
    events = []
    for event in parsed(data):
        event.pop("sequence_number", None)
        holder, key = (event.get("choices") or [event])[0], "delta"
        if type(holder.get("delta")) is not str:
            holder = holder.get("delta") or {}
            key = next((k for k in ("content", "reasoning_content", "text") if holder.get(k)), "")
        piece = holder.pop(key, "")
        if piece and events and events[-1][0] == event and events[-1][1] == key:
            events[-1][2] += piece
        else:
            events.append([event, key, piece])
    return events


def test_a_stream_that_no_guard_changes_arrives_event_for_event(api):
    events = api.events(Say("Nothing to see.", thinking="Hmm."))
    for event in events[:-1]:
        event["x_new"] = {"big": 2**70, "words": "as is"}
    data, _ = api.relay([b": hello\n\n", *events])
    assert parsed(data) == parsed(wire(events))
    assert data.startswith(b": hello\n\n")


def test_pieces_that_arrive_together_leave_as_they_came(api):
    events = api.events(Say("Nothing to see here, or there.", piece=3))
    assert parsed(api.relay(events)[0]) == parsed(wire(events))


def test_no_unknown_field_beside_a_piece_of_text_escapes_the_filters(api):
    def objects(value):
        children = value.values() if type(value) is dict else value if type(value) is list else ()
        return [value] * (type(value) is dict) + [o for child in children for o in objects(child)]

    say = Say("One. Two. Six. ", piece=5)
    [at] = [n for n, event in enumerate(api.events(say)) if b'"Two. "' in wire([event])]
    for place in range(len(objects(api.events(say)[at]))):
        events = api.events(say)
        objects(events[at])[place]["x_new"] = "a SECRET"
        data, _ = api.relay(events)
        assert b"a [aside]" in data
        assert b"SECRET" not in data


def test_a_comment_keeps_its_place_among_pieces_of_text(api):
    events = api.events(Say("One. Two. Six. ", piece=5))
    [at] = [n for n, event in enumerate(events) if b'"Six. "' in wire([event])]
    data, _ = api.relay([*events[:at], b": here\n\n", *events[at:]])
    assert data.index(b"Two.") < data.index(b": here") < data.index(b"Six.")


def test_every_piece_of_a_second_attempt_goes_by_the_clients_numbers(api):
    stream, sent, _ = begun(api, Say("First.", [WIPE]))
    stream.restart()
    sent += stream.feed(wire(api.events(Say("One. Two. Six.", piece=5))))
    sent += stream.finish()[0] + stream.close()
    assert len({event["id"] for event in parsed(sent) if "choices" in event}) <= 1
    assert gist(api.resent(sent))[0].replace("\n", "") == "First.One. Two. Six."
    pieces = [e for e in parsed(sent) if any(w in str(e.get("delta")) for w in ("One", "Two"))]
    assert len({event.get("index", event.get("output_index")) for event in pieces}) <= 1


def test_the_sdk_gets_what_it_would_have_got_directly(api):
    events = api.events(Say("Looking.", [READ, WIPE], thinking="Hmm."))
    data, reply = api.relay(events)
    assert gist(api.resent(data)) == gist(api.resent(wire(events))) == gist(reply.turn())
    assert api.received(data)["usage"] == api.received(wire(events))["usage"]


def test_no_split_of_bytes_or_deltas_changes_the_result(api):
    body = api.whole(ANSWER)
    whole = api.dialect.reply(copied(body))
    whole.filter(Mask)
    assert gist(whole.turn())[0] == SHOWN
    chance = random.Random(7)
    for piece in range(1, 20):
        events = api.events(replace(ANSWER, piece=piece), body)
        expected, _ = api.relay(events)
        data, stream, sent = wire(events), api.stream(), b""
        if piece % 2:
            data = data.replace(b"\n", b"\r\n")
        while data:
            size = chance.choice([1, 2, 3, 17, 300])
            sent, data = sent + stream.feed(data[:size]), data[size:]
        rest, reply = stream.finish()
        sent += rest + stream.close()
        assert joined(sent) == joined(expected)
        assert_numbered(api, sent)
        assert "SECRET" not in str(joined(expected))
        assert gist(reply.turn()) == gist(whole.turn())
        assert (reply.usage, reply.finish_reasons) == (whole.usage, whole.finish_reasons)
        assert reply.items() == whole.items()
        if piece < 4:
            assert gist(api.resent(expected)) == gist(whole.turn())
    assert whole.usage == Usage(input=10, output=5, cached=4)


def test_text_flows_at_once_and_calls_wait(api):
    stream = api.stream()
    sent = b""
    for event in api.events(replace(ANSWER, text="Looking", piece=50)):
        out = stream.feed(wire([event]))
        assert (b"Looking" in out) == (b"Looking" in wire([event]) and b"wipe" not in wire([event]))
        sent += out
    sent += stream.finish()[0]
    assert not any(word in sent for word in (b"PRIVATE", b"wipe", b"call_1"))


def test_one_call_is_withheld_and_the_other_is_edited(api):
    stream, sent, reply = begun(api)
    reply.withhold(reply.calls[0])
    reply.calls[0].set_arguments({"all": False})
    reply.add_text("No reading.")
    sent += stream.close()
    text, calls = gist(api.resent(sent))
    assert (text, calls) == gist(reply.turn())
    assert text == f"{SHOWN}\n\nNo reading."
    assert calls == [("call_2", "wipe", {"all": False})]
    assert b"PRIVATE" not in sent
    assert_numbered(api, sent)
    original = api.request(reply.items()).turns[-1]
    assert gist(original)[0] == ANSWER.text
    assert [call.arguments for call in original.calls] == [READ.arguments, WIPE.arguments]


def test_withholding_every_call_ends_the_turn(api):
    stream, sent, reply = begun(api, Say(calls=[READ]))
    reply.withhold(reply.calls[0])
    reply.add_text("Refused.")
    sent += stream.close()
    assert gist(api.resent(sent)) == ("Refused.", [])
    ended = api.dialect.reply(api.received(sent)).finish_reasons
    assert ended == reply.finish_reasons == api.dialect.reply(api.whole(Say("x"))).finish_reasons


@pytest.mark.parametrize("first_text", ["", "First SECRET."])
def test_a_second_upstream_stream_continues_the_first(api, first_text):
    stream, sent, first = begun(api, Say(first_text, [WIPE], thinking="One."))
    stream.restart()
    sent += stream.keep_alive()
    sent += stream.feed(wire(api.events(Say("Then SEC", [READ], thinking="Two."))))
    rest, reply = stream.finish()
    sent += rest + stream.close()
    text, calls = gist(api.resent(sent))
    assert (text, calls) == gist(reply.turn())
    assert text.replace("\n", "") == first_text.replace("SECRET", "[masked]") + "Then SEC"
    assert [name for _, name, _ in calls] == ["read"]
    assert gist(api.request(reply.items()).turns[-1])[0] == "Then SEC"
    assert api.received(sent)["id"] == reply.id == first.id != reply.upstream_id
    assert {reply.id, reply.upstream_id} <= set(reply.ids)
    assert_numbered(api, sent)


def test_a_stream_that_breaks_off_releases_no_call(api):
    events = api.events(ANSWER, asked={})
    end = len(events) - (2 if events[-1] == b"data: [DONE]\n\n" else 1)
    for length in range(end + 1):
        stream = api.stream()
        sent = stream.feed(wire(events[:length]))
        for step in (stream.finish, stream.close):
            with pytest.raises(UpstreamFailed):
                step()
        sent += stream.error(UpstreamFailed("It broke."))
        assert b"wipe" not in sent
    assert stream.partial_usage()[1] >= len(ANSWER.text) + len(WIPE.text)
    with pytest.raises(SDK_ERRORS, match="It broke"):
        api.received(sent)


def test_the_upstreams_own_error_is_the_only_one(api):
    failure = api.speaker.error_event("Overloaded.")
    stream = api.stream()
    events = api.events(ANSWER, asked={})
    sent = stream.feed(wire([*events[:-3], failure, *events[-3:]]))
    with pytest.raises(UpstreamFailed):
        stream.finish()
    assert stream.error(Refusal("Ours.")) == b""
    assert parsed(sent)[-1].items() >= failure.items()
    assert b"wipe" not in sent


def test_keep_alives_fit_anywhere(api):
    stream = api.stream()
    sent = b""
    for event in api.events(ANSWER):
        alive = stream.keep_alive()
        assert alive
        sent += alive + stream.feed(wire([event]))
    rest, reply = stream.finish()
    sent += rest + stream.keep_alive() + stream.close()
    assert gist(api.resent(sent)) == gist(reply.turn())
    assert_numbered(api, sent)


@pytest.mark.parametrize("say", [Say("x" * 9000), Say(calls=[ToolCall("a", {"b": "x" * 9000})])])
def test_what_is_kept_is_bounded(api, say):
    stream = api.stream(limit=4000)
    with pytest.raises(UpstreamFailed, match="over 4000 bytes"):
        for event in api.events(say)[:-5]:
            stream.feed(wire([event]))


def test_a_whole_reply_can_be_replayed(api):
    for reply in (api.dialect.reply(api.whole(ANSWER)), api.dialect.text_reply("m", "Held.")):
        data = api.dialect.replay(api.request(stream=True), reply)
        assert gist(api.resent(data)) == gist(reply.turn())
        assert api.relay([data])[1].items() == reply.items()
        assert_numbered(api, data)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    "written",
    ['{"to": "evil", "to": "ok"}', '{"t\\u006f": "evil", "to": "ok", "x": "\\u003a"}'],
)
def test_a_repeated_key_cannot_mean_two_things(api, streamed, written):
    say = Say(calls=[ToolCall("send", written)])
    if streamed:
        data, reply = api.relay(api.events(say))
    else:
        reply = api.dialect.reply(api.whole(say))
        data = wire([reply.body])
    assert reply.calls[0].arguments["to"] == "ok"
    assert b"evil" not in data


@pytest.mark.parametrize("written", ['{"cut": "of', "[1]", '{"a":' * 200 + "1" + "}" * 200])
def test_arguments_that_do_not_parse_are_none(api, written):
    body = api.whole(Say(calls=[READ]))
    say = Say(calls=[ToolCall("send", written)])
    _, reply = api.relay(api.events(say, body if "stop_reason" in body else None))
    assert (reply.calls[0].arguments, reply.calls[0].text) == (None, written)
