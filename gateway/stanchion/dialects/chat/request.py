"""A Chat Completions request."""

from collections.abc import Sequence

from stanchion.core.jsonio import JsonObject
from stanchion.dialects.chat.history import MessageReading
from stanchion.dialects.declarations import Declared, schema_in, undated
from stanchion.dialects.openai import forget_tools, read_format
from stanchion.dialects.request import BaseRequest, with_paragraph
from stanchion.dialects.shapes import (
    check_depth,
    count_in,
    object_in,
    objects_in,
    string_in,
    wrong,
)
from stanchion.dialects.strings import Reading
from stanchion.dialects.view import Reply, Text, Turn

_LIMITS = ("max_completion_tokens", "max_tokens")
_SIGNED_REASONING = ("thinking_blocks", "reasoning_details")
_SEARCH = "web_search_options"
_TOOL_FIELDS = frozenset(("tools", "functions", _SEARCH, "tool_choice", "function_call"))


class ChatRequest(BaseRequest):
    _READ = _TOOL_FIELDS | {"model", "messages", "response_format", "n", *_LIMITS}

    wants_usage = False  # the client asked for it
    hides_usage = False  # only the gateway did

    def _read(self, body: JsonObject, extras: list[Text]) -> Reading:
        reading = MessageReading()
        if body.get("messages") is None:
            raise wrong("`messages`", "a list of objects")
        self._read_history(reading, [], objects_in(body, "messages"))
        if len(body) == 2:
            return reading
        self.choices = count_in(body, "n") or 1
        for key in _LIMITS:
            # -1 is how some local servers are told that there is no limit.
            if key in body and body[key] != -1 and (limit := count_in(body, key)):
                self.output_limit = max(limit, self.output_limit or 0)
        self._reasons = body.get("reasoning_effort") not in (None, "none")
        if not _TOOL_FIELDS.isdisjoint(body):
            self.tools = _read_tools(body)
        if "stream_options" in body:
            self.wants_usage = bool(object_in(body, "stream_options").get("include_usage"))
        if "response_format" in body:
            self.output_schema = read_format(object_in(body, "response_format"), extras)
        if type(body.get("models")) is list:
            self.other_models = [name for name in body["models"] if type(name) is str]
        return reading

    def _write(self, body: JsonObject, history: list[JsonObject]) -> None:
        if self._note:
            # Many chat templates allow one system message, so the note joins the one there is.
            end = _prompt_length(history)
            prompt = history[end - 1] if end else {"role": "system"}
            noted = {**prompt, "content": with_paragraph(prompt.get("content"), self._note)}
            history = [*history[: max(end - 1, 0)], noted, *history[end:]]
        body["messages"] = history

    def set_output_limit(self, tokens: int, *, legacy: bool = False) -> None:
        used = [key for key in _LIMITS if self._body.get(key) is not None]
        self._body.update(dict.fromkeys(used or [_LIMITS[legacy]], tokens))
        self.output_limit = tokens

    def ask_for_usage(self) -> None:
        if self.stream and not self.wants_usage:
            self.hides_usage = True
            options = object_in(self._body, "stream_options")
            self._body["stream_options"] = {**options, "include_usage": True}

    def insert_after(self, turn: Turn | None, items: Sequence[JsonObject]) -> None:
        if turn is None and (end := _prompt_length(self._history)):
            turn = self.turns[end - 1]
        super().insert_after(turn, items)

    def follow(self, reply: Reply, items: Sequence[JsonObject]) -> None:
        super().follow(reply, items)
        if type(self._body.get("function_call")) is dict:
            del self._body["function_call"]

    def drop_reasoning(self) -> bool:
        dropped = [item.pop(key, None) for item in self._own_items() for key in _SIGNED_REASONING]
        return any(dropped)

    def _after_withholding(self, tools: Sequence[Declared]) -> None:
        body = self._body
        names = {tool.name for tool in tools}
        if any(tool.entry is body.get(_SEARCH) for tool in tools):
            del body[_SEARCH]
        forget_tools(body, lambda choice: _name_of(choice) in names, not body.get("tools"))
        forced = body.get("function_call")
        if not body.get("functions"):
            body.pop("functions", None)
            body.pop("function_call", None)
        elif type(forced) is dict and string_in(forced, "name") in names:
            body["function_call"] = "none"


def _prompt_length(history: list[JsonObject]) -> int:
    for length, message in enumerate(history):
        if message.get("role") not in ("system", "developer"):
            return length
    return len(history)


def _name_of(tool: JsonObject) -> str:
    kind = string_in(tool, "type") or "function"
    if kind in ("function", "custom"):
        return string_in(object_in(tool, kind), "name") or kind
    return undated(kind)


def _read_tools(body: JsonObject) -> list[Declared]:
    check_depth([body.get("tool_choice"), body.get("function_call")])
    tools = []
    declared = objects_in(body, "tools")
    for tool in declared:
        kind = tool.get("type")
        hosted = kind not in ("function", "custom") and (kind is not None or "function" not in tool)
        schema = None if hosted else schema_in(object_in(tool, "function"), "parameters")
        tools.append(Declared(_name_of(tool), hosted, schema, tool, tool, declared))
    functions = objects_in(body, "functions")
    for tool in functions:
        schema = schema_in(tool, "parameters")
        tools.append(Declared(string_in(tool, "name"), False, schema, tool, tool, functions))
    if body.get(_SEARCH) is not None:
        options = object_in(body, _SEARCH)
        tools.append(Declared("web_search", True, None, options, options, []))
    return tools
