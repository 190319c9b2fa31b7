"""Drives a dialect without a gateway: the scripted model on one side, a real SDK on the other."""

import json
import re
from dataclasses import dataclass
from types import ModuleType

import anthropic
import httpx2
import openai

from stanchion.demo import scripted_model
from stanchion.demo.speak import chat, messages, responses
from stanchion.dialects.chat import CHAT
from stanchion.dialects.messages import MESSAGES
from stanchion.dialects.responses import RESPONSES
from stanchion.dialects.view import Dialect

LIMIT = 1 << 20
ASK = [{"role": "user", "content": "hi"}]


class Mask:
    """Replaces SECRET, and holds back what could become it, as the real filters do."""

    def __init__(self, kind):
        self.replacement = {"said": "[masked]", "aside": "[aside]", "reasoning": "[thought]"}[kind]
        self.held = ""

    def feed(self, piece):
        text = (self.held + piece).replace("SECRET", self.replacement)
        self.held = re.search("(S|SE|SEC|SECR|SECRE|)\\Z", text)[0]
        return text[: len(text) - len(self.held)]

    def close(self):
        return self.held


def _client(sdk, data):
    headers = {"content-type": "text/event-stream"}
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, headers=headers, content=data))
    http_client = httpx2.Client(transport=transport)
    return sdk(api_key="k", base_url="http://127.0.0.1", http_client=http_client)


def _sdk_chat(data):
    with _client(openai.OpenAI, data).chat.completions.stream(model="m", messages=ASK) as stream:
        body = stream.get_final_completion().to_dict()
    for choice in body["choices"]:
        choice["message"].pop("parsed", None)
    return body, [body["choices"][0]["message"]]


def _sdk_messages(data):
    api = _client(anthropic.Anthropic, data).beta.messages
    with api.stream(model="m", max_tokens=9, messages=ASK) as stream:
        body = stream.get_final_message().to_dict()
    return body, [{"role": "assistant", "content": body["content"]}]


def _sdk_responses(data):
    with _client(openai.OpenAI, data).responses.stream(model="m", input="hi") as stream:
        body = stream.get_final_response().to_dict()
    return body, body["output"]


@dataclass(frozen=True)
class Api:
    dialect: Dialect
    speaker: ModuleType
    history: str
    _through_sdk: object

    def request(self, items=ASK, **fields):
        return self.dialect.request(copied({"model": "m", self.history: items, **fields}))

    def whole(self, say):
        return self.speaker.whole(say, {"model": "m"})

    def events(self, say, body=None, asked=None):
        asked = {"stream_options": {"include_usage": True}} if asked is None else asked
        return copied_events(self.speaker.events(say, body or self.whole(say), asked))

    def stream(self, limit=LIMIT):
        request = self.request(stream=True, stream_options={"include_usage": True})
        return self.dialect.stream(request, Mask, limit)

    def relay(self, events):
        """What the client gets if every call is allowed, and the reply."""
        stream = self.stream()
        sent = stream.feed(wire(events))
        rest, reply = stream.finish()
        return sent + rest + stream.close(), reply

    def received(self, data):
        """The whole reply that the real SDK makes of a stream."""
        return self._through_sdk(data)[0]

    def resent(self, data):
        """The turn that the gateway sees when the SDK sends that reply back."""
        return self.request([*ASK, *self._through_sdk(data)[1]]).turns[-1]


CHAT_API = Api(CHAT, chat, "messages", _sdk_chat)
MESSAGES_API = Api(MESSAGES, messages, "messages", _sdk_messages)
RESPONSES_API = Api(RESPONSES, responses, "input", _sdk_responses)
APIS = {api.dialect.name: api for api in (CHAT_API, MESSAGES_API, RESPONSES_API)}


def copied(value):
    return json.loads(json.dumps(value))


def copied_events(events):
    return [event if isinstance(event, bytes) else copied(event) for event in events]


def wire(events):
    return b"".join(map(scripted_model.frame, events))


def parsed(data):
    lines = data.decode().split("\n")
    return [json.loads(line[6:]) for line in lines if line.startswith("data: {")]


def gist(turn):
    calls = [(call.id, call.name, call.arguments) for call in turn.calls]
    return "".join(text.value for text in turn.texts), calls


def exposed(request):
    """Every text of a request, but for the arguments of its calls."""
    texts = [*request.extras, *(text for tool in request.tools for text in tool.texts())]
    for turn in request.turns:
        texts += [*turn.texts, *turn.extras]
        texts += [text for result in turn.results for text in result.texts]
    return texts
