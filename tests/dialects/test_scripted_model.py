"""The scripted model is only a fair stand-in if the providers' own SDKs accept it."""

import anthropic
import httpx
import openai
import pytest

from support.model import ModelServer, Say, ToolCall

ASK = [{"role": "user", "content": "hi"}]
ANSWER = Say("Héllo there 🙂", [ToolCall("find", {"q": "x"})], thinking="Hmm, well.", chunk=7)


@pytest.fixture(scope="module")
def model():
    with ModelServer(ANSWER) as server:
        yield server


@pytest.fixture(scope="module")
def client(model):
    with openai.OpenAI(base_url=model.openai_url, api_key="k", max_retries=0) as client:
        yield client


def test_chat(model, client):
    with client.chat.completions.stream(model="m", messages=ASK, n=2) as stream:
        streamed = stream.get_final_completion()
    for reply in (streamed, client.chat.completions.create(model="m", messages=ASK, n=2)):
        assert [choice.message.content for choice in reply.choices] == [ANSWER.text] * 2
        assert reply.choices[1].message.tool_calls[0].function.arguments == '{"q": "x"}'
    assert model.last.said == ["hi"]
    assert model.last.headers["authorization"] == "Bearer k"


def test_responses_and_their_sub_routes(client):
    with client.responses.stream(model="m", input="hi") as stream:
        streamed = stream.get_final_response()
    for reply in (streamed, client.responses.retrieve(streamed.id)):
        assert reply.output_text == ANSWER.text
        assert [item.type for item in reply.output] == ["reasoning", "message", "function_call"]
    assert client.responses.input_items.list(streamed.id).data[0].content[0].text == "hi"
    assert client.responses.compact(model="m", input="hi").output[-1].type == "compaction"
    assert client.responses.input_tokens.count(model="m", input="hi").input_tokens > 0
    assert client.embeddings.create(model="m", input=["a", "b"]).data[1].embedding[0] == 0.25


def test_messages(model):
    with anthropic.Anthropic(base_url=model.url, api_key="k") as client:
        with client.messages.stream(model="m", max_tokens=9, messages=ASK) as stream:
            thinking, text, call = stream.get_final_message().content
        assert client.messages.count_tokens(model="m", messages=ASK).input_tokens > 0
    assert (thinking.signature, text.text, call.input) == ("c2lnbmVk", ANSWER.text, {"q": "x"})


@pytest.mark.parametrize(
    ("say", "error"),
    [
        (Say("x", fault="reset"), httpx.TransportError),
        (Say("x", fault="reset", fault_at=1), httpx.TransportError),
        (Say("x", fault="stall"), httpx.ReadTimeout),
        (Say("x", fault="stall", fault_at=1), httpx.ReadTimeout),
    ],
)
def test_faults_of_the_connection(model, say, error):
    model.say(say)
    with pytest.raises(error):
        httpx.post(f"{model.openai_url}/chat/completions", json={"stream": True}, timeout=0.5)


def test_faults_of_the_answer(model, client):
    model.say(Say("Busy.", status=429), Say("x", fault="error", fault_at=2))
    with pytest.raises(openai.RateLimitError, match="Busy"):
        client.chat.completions.create(model="m", messages=ASK)
    with pytest.raises(openai.APIError, match="failed"):
        list(client.chat.completions.create(model="m", messages=ASK, stream=True))
