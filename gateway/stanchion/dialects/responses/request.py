"""A Responses request, or one to count its tokens or compact it."""

from collections.abc import Sequence

from stanchion.core.jsonio import JsonObject
from stanchion.dialects.declarations import Declared
from stanchion.dialects.openai import forget_tools, read_format
from stanchion.dialects.request import BaseRequest, with_paragraph
from stanchion.dialects.responses.history import ItemReading, forget_ids, refers_to
from stanchion.dialects.shapes import (
    check_depth,
    count_in,
    flag_in,
    id_in,
    object_in,
    objects_in,
    string_in,
)
from stanchion.dialects.strings import Reading, every_string
from stanchion.dialects.view import Reply, Text, Turn

_SETTINGS = frozenset(
    (
        *("previous_response_id", "conversation", "background_options", "background", "prompt"),
        *("reasoning", "text", "tool_choice"),
    )
)


class ResponsesRequest(BaseRequest):
    HISTORY = "input"
    _LIMIT = "max_output_tokens"
    _READ = frozenset(("model", "input", "instructions", "prompt", "text", "tools", "tool_choice"))

    _reading: ItemReading

    def _read(self, body: JsonObject, extras: list[Text]) -> Reading:
        reading = ItemReading()
        self.tools = reading.tools
        self.stored = flag_in(body, "store") is not False
        self.output_limit = count_in(body, "max_output_tokens")
        if "tools" in body:
            reading.declare(objects_in(body, "tools"))
        earlier = (
            string_in(body, "previous_response_id"),
            id_in(body, "conversation"),
            string_in(object_in(body, "background_options"), "continuation_id"),
        )
        reading.continues += filter(None, earlier)
        given = body.get("input")
        self._plain = type(given) is str
        items = [{"role": "user", "content": given}] if self._plain else objects_in(body, "input")
        self._instructions = {"content": body.get("instructions")}
        prompts = []
        if instructions := string_in(body, "instructions"):
            prompts.append(Turn("system", [Text(self._instructions, "content", instructions)]))
        self._read_history(reading, prompts, items)
        if not _SETTINGS.isdisjoint(body):
            self._read_settings(body, reading, extras)
        return reading

    def _read_settings(self, body: JsonObject, reading: Reading, extras: list[Text]) -> None:
        self.background = flag_in(body, "background") is True
        self._reasons = object_in(body, "reasoning").get("effort") not in (None, "none")
        check_depth(body.get("tool_choice"))
        if text := object_in(body, "text"):
            self.output_schema = read_format(object_in(text, "format"), extras)
            reading.fields(text, ("format",), extras)
        if prompt := object_in(body, "prompt"):
            reading.uninspected.append("prompt")
            reading.fields(prompt, ("variables", "version"), extras)
            variables = object_in(prompt, "variables")
            for name, value in variables.items():
                if type(value) is dict:
                    reading.node(value, extras)
                else:
                    every_string(variables, name, extras)

    def _write(self, body: JsonObject, history: list[JsonObject]) -> None:
        instructions = self._instructions["content"]
        if self._note and (instructions or not body.get("prompt")):
            # Instructions are not carried over by `previous_response_id`, so notes never pile up.
            instructions = with_paragraph(instructions, self._note)
        elif self._note and not (body.get("previous_response_id") or body.get("conversation")):
            # Instructions would take the place of the stored prompt's own.
            history = [{"role": "developer", "content": self._note}, *history]
        if instructions is not None:
            body["instructions"] = instructions
        if self._plain and history is self._history:
            body["input"] = history[0]["content"]
        elif history or body.get("input"):
            body["input"] = history

    def continue_from(self, response_id: str) -> None:
        if response_id:
            self._body["previous_response_id"] = response_id
        else:
            self._body.pop("previous_response_id", None)

    def follow(self, reply: Reply, items: Sequence[JsonObject]) -> None:
        super().follow(reply, items)
        if self._body.get("conversation"):
            # The provider has added this request and its reply to the conversation already.
            new = set(map(id, items))
            self._drop([item for item in self._items() if id(item) not in new])

    def drop_reasoning(self) -> bool:
        items = self._own_items()
        reasoning = [item for item in items if item.get("type") == "reasoning"]
        if reasoning:
            forget_ids(items)
            self._drop(reasoning)
        return bool(reasoning)

    def _after_withholding(self, tools: Sequence[Declared]) -> None:
        names = {tool.name for tool in tools} - {tool.name for tool in self.tools}
        self._reading.prune(names)
        forget_tools(self._body, lambda choice: refers_to(choice, names), not self.tools)
        emptied = [item for item in self._history if item.get("tools") == []]
        if declaring := [item for item in emptied if item.get("type") == "additional_tools"]:
            self._drop(declaring)
