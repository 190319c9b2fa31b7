"""Whatever the shape of the input, the only failure is the gateway's own clear error."""

import contextlib
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stanchion.core.errors import Malformed, UpstreamFailed
from stanchion.dialects.embeddings import EMBEDDINGS
from support.dialect_samples import REPLIES, REQUESTS
from support.dialects import APIS, ASK, Mask, copied, exposed, parsed, wire
from support.model import Say, ToolCall

ODD = [
    None,
    True,
    -1,
    1,
    1.5,
    "",
    "x\ud83d",
    "text",
    [],
    [[]],
    [None],
    ["x"],
    [{}],
    {},
    {"type": []},
]
KEYS = ["type", "role", "content", "text", "input", "tools", "name", "id", "output", "function"]
JSON = st.recursive(
    st.sampled_from([*ODD, "assistant", "tool_use", "function_call", "namespace"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=8,
)
ROUNDS = 500


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def damaged(sample, seed, replacement=None):
    chance = random.Random(seed)
    value = copied(sample)
    holder, key = chance.choice(list(places(value)))
    if replacement is None and chance.random() < 0.15:
        del holder[key]
    else:
        holder[key] = copied(replacement or chance.choice(ODD))
    return value


def use_request(dialect, body):
    with contextlib.suppress(Malformed):
        request = dialect.request(body)
        for text in exposed(request):
            text.set(text.value.upper())
        for turn in request.turns:
            for call in turn.calls:
                call.set_text(call.text)
                assert isinstance(call.arguments, dict | None)
        request.withhold(request.tools[::2])
        request.add_system_note("Note.")
        request.set_output_limit(request.usable_output())
        request.ask_for_usage()
        request.drop_reasoning()
        for turn in request.turns:
            if turn.role == "assistant":
                request.replace_turn(turn, ASK)
        assert request.encode()


def use_reply(api, reply):
    reply.turn()
    for call in reply.calls[::2]:
        api.dialect.tool_errors([(call, "No.")])
        reply.withhold(call)
    for choice in range(reply.choices):
        reply.add_text("Refused.", choice)
    reply.items()
    assert api.dialect.replay(api.request(), reply)


def test_damaged_requests(api):
    for seed in range(ROUNDS):
        use_request(api.dialect, damaged(REQUESTS[api.dialect.name], seed))


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(JSON)
def test_arbitrary_requests(value):
    for dialect in (*(api.dialect for api in APIS.values()), EMBEDDINGS):
        use_request(dialect, copied(value))
        for key in ("messages", "input", "tools", "system"):
            use_request(dialect, copied({"model": "m", "messages": ASK, key: value}))
            use_request(dialect, copied({"model": "m", "messages": ASK, key: [value]}))


def test_damaged_replies(api):
    for seed in range(ROUNDS):
        try:
            reply = api.dialect.reply(damaged(REPLIES[api.dialect.name], seed))
        except UpstreamFailed:
            continue
        reply.filter(Mask)
        use_reply(api, reply)


def test_damaged_streams(api):
    rich = api.dialect.replay(api.request(), api.dialect.reply(copied(REPLIES[api.dialect.name])))
    plain = wire(api.events(Say("A SECRET.", [ToolCall("a", {"b": 1})], thinking="Hmm.")))
    for seed in range(ROUNDS):
        events = damaged(parsed(plain if seed % 4 else rich), seed)
        stream = api.stream()
        try:
            stream.feed(wire([e if isinstance(e, dict) else b"data: 1\n\n" for e in events]))
            _, reply = stream.finish()
        except UpstreamFailed as error:
            stream.partial_usage()
            stream.error(error)
            continue
        use_reply(api, reply)
        assert stream.close()


def test_deep_nesting_is_refused_wherever_it_sits(api):
    deep = "x"
    for level in range(140):
        deep = {"a": deep} if level % 2 else [deep]
    body = copied(REQUESTS[api.dialect.name])
    for holder, key in list(places(body)):
        original, holder[key] = holder[key], deep
        with pytest.raises(Malformed):
            exposed(api.dialect.request(body))
            pytest.fail(f"accepted under {key!r} in {list(holder)}")
        holder[key] = original
