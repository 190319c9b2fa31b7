"""Every place where a text, a declaration, a call or a result can sit, in every API."""

import json

import pytest

from stanchion.core.jsonio import leaves
from support.dialect_samples import REPLIES, REQUESTS
from support.dialects import Mask, copied, exposed, gist, wire

TOOLS = {
    "chat": (["KEEP", "patch", "old"], ["teleport", "web_search"]),
    "messages": (
        ["KEEP", "str_replace_based_edit_tool", "browser", "late"],
        ["web_search", "mcp", "teleport", "mcp"],
    ),
    "responses": (
        [
            *("KEEP", "crm__patch", "computer", "local_shell", "shell", "tool_search"),
            *("video_read", "found", "apply_patch", "late"),
        ],
        ["web_search", "mcp", "teleport"],
    ),
}
UNKNOWN_CALLS = {"chat": "teleport", "messages": "teleport_use", "responses": "teleport_call"}


@pytest.fixture
def sample(api):
    return copied(REQUESTS[api.dialect.name])


def test_a_request_that_no_guard_changes_is_unchanged(api, sample):
    assert json.loads(api.dialect.request(copied(sample)).encode()) == sample


def test_all_that_was_written_is_exposed_and_nothing_else(api, sample):
    request = api.dialect.request(copied(sample))
    for text in exposed(request):
        assert "KEEP" not in text.value
        text.set(text.value.replace("SECRET", "masked"))
    for call in (call for turn in request.turns for call in turn.calls):
        call.set_text(call.text.replace("SECRET", "masked"))
    assert json.loads(request.encode()) == json.loads(
        json.dumps(sample).replace("SECRET", "masked")
    )


def test_declarations_wherever_they_are_made(api, sample):
    tools = api.dialect.request(sample).tools
    by_side = [[tool.name for tool in tools if tool.hosted is side] for side in (False, True)]
    assert tuple(by_side) == TOOLS[api.dialect.name]
    assert tools[0].schema["required"] == ["KEEP"]


def test_calls_go_by_their_declarations_and_unknown_ones_by_their_type(api, sample):
    declared = {tool.name for tool in api.dialect.request(sample).tools if not tool.hosted}
    calls = api.dialect.reply(copied(REPLIES[api.dialect.name])).calls
    assert [c.name for c in calls if c.name not in declared] == [UNKNOWN_CALLS[api.dialect.name]]
    assert len(calls) == {"chat": 4, "messages": 3, "responses": 9}[api.dialect.name]
    assert all(call.arguments for call in calls)


def test_results_and_what_cannot_be_read(api, sample):
    request = api.dialect.request(sample)
    results = [(r.call_id, r.failed) for turn in request.turns for r in turn.results]
    assert (results, sorted(request.uninspected)) == {
        "chat": ([("KEEP", None), ("", None)], ["audio", "audio", "file", "image"]),
        "messages": ([("KEEP", True), ("c2", False)], ["file", "image"]),
        "responses": (
            [("c1", None), ("c2", None), ("c5", True), ("c6", True), ("c7", None)],
            ["file", "image", "image", "prompt"],
        ),
    }[api.dialect.name]
    assert request.compacted == (api.dialect.name != "chat")
    assert request.output_schema["required"] == ["KEEP"]


@pytest.mark.parametrize("streamed", [False, True])
def test_every_text_of_a_reply_is_filtered(api, streamed):
    body = REPLIES[api.dialect.name]
    reply = api.dialect.reply(copied(body))
    if streamed:
        stream = api.stream()
        sent = stream.feed(api.dialect.replay(api.request(), reply))
        rest, reply = stream.finish()
    else:
        reply.filter(Mask)
    for call in reply.calls:
        assert "SECRET" in call.text or call.name == "video_read"
        call.set_text(call.text.replace("SECRET", "[call]"))
    data = sent + rest + stream.close() if streamed else wire([reply.body])
    assert b"SECRET" not in data
    assert gist(reply.turn())[0] == "a [masked]" * 2
    shown = dict(leaves(reply.body))
    for path, value in leaves(body):
        assert shown[path] == value or "SECRET" in value


def test_a_reply_is_one_turn_when_it_is_resent(api):
    reply = api.dialect.reply(copied(REPLIES[api.dialect.name]))
    (turn,) = api.request(reply.items()).turns
    assert gist(turn) == gist(reply.turn())


def test_each_tool_can_be_withheld(api, sample):
    names = [tool.name for tool in api.dialect.request(copied(sample)).tools]
    for name in set(names):
        request = api.dialect.request(copied(sample))
        request.withhold([next(tool for tool in request.tools if tool.name == name)])
        body = json.loads(request.encode())
        left = [tool.name for tool in api.dialect.request(body).tools]
        assert left == [tool.name for tool in request.tools] == [n for n in names if n != name]
        assert (body["tool_choice"] in ("none", {"type": "none"})) == (name == "KEEP")
        referred = any(word in json.dumps(body) for word in ('"reference"', '"tool_reference"'))
        assert referred == (name != "KEEP" and api.dialect.name != "chat")


def test_withholding_every_tool_leaves_no_trace(api, sample):
    request = api.dialect.request(sample)
    request.withhold(request.tools)
    fields = {"tools", "tool_choice", "functions", "mcp_servers", "web_search_options"}
    assert not fields & request.body.keys()
    assert all(item.get("content") != [] for item in request.body[api.history])
