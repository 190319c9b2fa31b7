"""One conversation through the official SDKs, the same whichever API carries it."""

import json
from dataclasses import dataclass

from support.gateway import KEY

APIS = ("chat", "responses", "messages")
GRID = [(api, stream) for api in APIS for stream in (False, True)]
GRID_IDS = [f"{api}-{'streamed' if stream else 'whole'}" for api, stream in GRID]


@dataclass
class Answer:
    text: str
    calls: list  # of (name, arguments)
    ids: list
    items: list  # as the history takes it
    headers: dict

    @property
    def session(self):
        return self.headers["x-stanchion-session"]


class Talk:
    """`tools` maps a name to its description, or to (description, schema)."""

    def __init__(
        self, gateway, api, stream, key=KEY, *, tools=(), system="", headers=None, user="someone"
    ):
        self.api, self.stream, self.system = api, stream, system
        make = gateway.anthropic if api == "messages" else gateway.openai
        self.client = make(key, default_headers=headers)
        self.model = "claude-test" if api == "messages" else "gpt-test"
        self.tools = tools if isinstance(tools, dict) else dict.fromkeys(tools, "A tool.")
        self.history = []
        self.options = {"metadata": {"user_id": user}}
        self.last = None

    def ask(self, text):
        self.history.append({"role": "user", "content": text})
        return self.go()

    def give(self, *results):
        """Answers the newest calls, in order."""
        pairs = list(zip(self.last.ids, results, strict=True))
        if self.api == "chat":
            self.history += [{"role": "tool", "tool_call_id": i, "content": r} for i, r in pairs]
        elif self.api == "responses":
            kind = "function_call_output"
            self.history += [{"type": kind, "call_id": i, "output": r} for i, r in pairs]
        else:
            blocks = [{"type": "tool_result", "tool_use_id": i, "content": r} for i, r in pairs]
            self.history.append({"role": "user", "content": blocks})
        return self.go()

    def again(self):
        """Sends the newest request once more."""
        del self.history[len(self.history) - len(self.last.items) :]
        return self.go()

    def go(self):
        self.last = getattr(self, f"_{self.api}")()
        self.history += self.last.items
        return self.last

    def _declared(self):
        for name, about in self.tools.items():
            yield name, *(about if isinstance(about, tuple) else (about, {"type": "object"}))

    def _chat(self):
        system = [{"role": "system", "content": self.system}] if self.system else []
        request = {"model": self.model, "messages": system + self.history, **self.options}
        if self.tools:
            request["tools"] = [
                {"type": "function", "function": {"name": n, "description": d, "parameters": s}}
                for n, d, s in self._declared()
            ]
        if self.stream:
            with self.client.chat.completions.stream(**request) as stream:
                message = stream.get_final_completion().choices[0].message
                headers = stream._response.headers
        else:
            raw = self.client.chat.completions.with_raw_response.create(**request)
            message, headers = raw.parse().choices[0].message, raw.headers
        calls = message.tool_calls or []
        item = {"role": "assistant", "content": message.content}
        if reasoning := getattr(message, "reasoning_content", None):
            item["reasoning_content"] = reasoning
        if calls:
            item["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.function.name, "arguments": call.function.arguments},
                }
                for call in calls
            ]
        parsed = [(call.function.name, json.loads(call.function.arguments)) for call in calls]
        return Answer(message.content or "", parsed, [c.id for c in calls], [item], headers)

    def _responses(self):
        request = {"model": self.model, "input": self.history, "store": False, **self.options}
        if self.system:
            request["instructions"] = self.system
        if self.tools:
            request["tools"] = [
                {"type": "function", "name": n, "description": d, "parameters": s, "strict": False}
                for n, d, s in self._declared()
            ]
        if self.stream:
            with self.client.responses.stream(**request) as stream:
                deltas = [e.delta for e in stream if e.type == "response.output_text.delta"]
                response, headers = stream.get_final_response(), stream._response.headers
            assert "".join(deltas) == response.output_text
        else:
            raw = self.client.responses.with_raw_response.create(**request)
            response, headers = raw.parse(), raw.headers
        self.response_id = response.id
        calls = [item for item in response.output if item.type == "function_call"]
        items = [item.model_dump(exclude_none=True, warnings=False) for item in response.output]
        for item in items:
            item.pop("parsed_arguments", None)
        parsed = [(call.name, json.loads(call.arguments)) for call in calls]
        return Answer(response.output_text, parsed, [c.call_id for c in calls], items, headers)

    def _messages(self):
        request = {"model": self.model, "messages": self.history, "max_tokens": 500, **self.options}
        if self.system:
            request["system"] = self.system
        if self.tools:
            request["tools"] = [
                {"name": n, "description": d, "input_schema": s} for n, d, s in self._declared()
            ]
        if self.stream:
            with self.client.messages.stream(**request) as stream:
                message, headers = stream.get_final_message(), stream.response.headers
        else:
            raw = self.client.messages.with_raw_response.create(**request)
            message, headers = raw.parse(), raw.headers
        calls = [block for block in message.content if block.type == "tool_use"]
        text = "".join(block.text for block in message.content if block.type == "text")
        blocks = [block.model_dump(exclude_none=True, warnings=False) for block in message.content]
        items = [{"role": "assistant", "content": blocks}]
        return Answer(
            text, [(c.name, c.input) for c in calls], [c.id for c in calls], items, headers
        )


def provider_history(seen):
    return seen.body.get("messages") or seen.body["input"]
