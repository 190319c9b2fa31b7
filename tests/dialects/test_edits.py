"""Edits to a request, and the items that the gateway writes, in every API."""

import pytest

from stanchion.core.errors import Malformed, RateLimited, UpstreamFailed
from stanchion.dialects.embeddings import EMBEDDINGS
from support.dialects import ASK, Mask, copied, gist
from support.model import Say, ToolCall

CALLING = Say("Mail to SECRET.", [ToolCall("send", {"to": "x"}, "c1")], thinking="Hmm.")


def reread(api, request):
    return api.dialect.request(copied(request.body))


def said(request):
    return [(turn.role, gist(turn)[0]) for turn in request.turns]


def test_the_note_ends_the_prompt_in_whatever_order_the_edits_come(api):
    prompt = {"messages": {"system": "Be kind."}, "responses": {"instructions": "Be kind."}}
    fields = prompt.get(api.dialect.name, {})
    request = api.request(
        ASK if fields else [{"role": "system", "content": "Be kind."}, *ASK], **fields
    )
    request.add_system_note("Note.")
    request.encode()
    request.turns[0].texts[0].set("Be brief.")
    assert said(reread(api, request)) == [("system", "Be brief.\n\nNote."), ("user", "hi")]


def test_the_note_becomes_the_prompt_if_there_is_none(api):
    request = api.request()
    request.add_system_note("Note.")
    assert said(reread(api, request)) == [("system", "Note."), ("user", "hi")]


def test_a_turn_goes_back_to_what_the_provider_wrote(api):
    reply = api.dialect.reply(api.whole(CALLING))
    reply.filter(Mask)
    reply.withhold(reply.calls[0])
    reply.add_text("Refused.")
    shown = api.dialect.reply(copied(reply.body)).items()
    request = api.request([*ASK, *shown, *ASK, *shown, *ASK])
    before = said(request)
    call = api.dialect.reply(api.whole(CALLING)).calls[0]
    for turn in request.turns[1::2]:
        request.insert_after(turn, api.dialect.tool_errors([(call, "Denied.")]))
        request.replace_turn(turn, reply.items())
    request.insert_after(None, api.dialect.note("First."))
    request.turns[-1].texts[0].set("bye")
    after = reread(api, request)
    exchange = [("user", "hi"), ("assistant", CALLING.text), ("tool", "")]
    assert said(after) == [("user", "First."), *exchange * 2, ("user", "bye")]
    (result,) = after.turns[3].results
    assert (result.call_id, result.texts[0].value) == ("c1", "Denied.")
    assert said(request)[:-1] == before[:-1]


def test_following_a_reply_frees_the_choice_of_tool(api):
    request = api.request(tool_choice={"type": "any"})
    reply = api.dialect.reply(api.whole(CALLING))
    for _ in range(2):
        request.follow(reply, api.dialect.tool_errors([(reply.calls[0], "Denied.")]))
    assert [role for role, _ in said(reread(api, request))] == ["user", *["assistant", "tool"] * 2]
    assert "tool_choice" not in request.body


def test_signed_reasoning_can_be_dropped(api):
    items = api.dialect.reply(api.whole(CALLING)).items()
    if api.dialect.name == "chat":
        items[0]["thinking_blocks"] = [{"type": "thinking", "signature": CALLING.signature}]
    request = api.request([*ASK, *items])
    assert [request.drop_reasoning(), request.drop_reasoning()] == [True, False]
    assert CALLING.signature.encode() not in request.encode()
    assert gist(reread(api, request).turns[1]) == gist(request.turns[1])


def test_the_model_and_the_output_limit(api):
    request = api.request()
    assert (request.output_limit, request.usable_output()) == (None, 256)
    request.set_model("other")
    request.set_output_limit(100)
    again = reread(api, request)
    assert (again.model, again.output_limit, again.usable_output()) == ("other", 100, 100)


@pytest.mark.parametrize("fields", [{"model": ""}, {"stream": "true"}, {"tools": {}}])
def test_a_malformed_request_names_the_field(api, fields):
    with pytest.raises(Malformed, match=next(iter(fields))):
        api.request(**fields)


def test_a_reply_of_another_shape_is_the_upstreams_fault(api):
    with pytest.raises(UpstreamFailed, match="cannot be read"):
        api.dialect.reply({"detail": "Not Found"})


def test_errors_and_models(api):
    error = api.dialect.error(RateLimited("Slow down."), "req_1")["error"]
    assert (error["type"], error["message"]) == ("rate_limit_error", "Slow down.")
    assert [model["id"] for model in api.dialect.models(["a", "b"])["data"]] == ["a", "b"]


def test_embeddings():
    request = EMBEDDINGS.request({"model": "m", "input": ["a", [1, 2]], "user": "ann"})
    request.turns[0].texts[0].set("b")
    request.add_system_note("Note.")
    request.set_output_limit(5)
    assert request.body == {"model": "m", "input": ["b", [1, 2]], "user": "ann"}
    assert (request.uninspected, [text.value for text in request.extras]) == (["tokens"], ["ann"])
    assert EMBEDDINGS.request({"model": "m", "input": [1, 2]}).uninspected == ["tokens"]
    usage = EMBEDDINGS.reply({"data": [], "usage": {"prompt_tokens": 7, "total_tokens": 7}}).usage
    assert (usage.input, usage.output) == (7, 0)
