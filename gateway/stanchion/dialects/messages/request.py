"""A Messages request, or one to count its tokens."""

from collections.abc import Sequence

from stanchion.core.jsonio import JsonObject
from stanchion.dialects.declarations import Declared, prose, schema_in
from stanchion.dialects.messages.history import BlockReading, declaration
from stanchion.dialects.request import THINKING_BLOCKS, BaseRequest, with_paragraph
from stanchion.dialects.shapes import (
    check_depth,
    count_in,
    id_in,
    object_in,
    objects_in,
    remove,
    string_in,
    wrong,
)
from stanchion.dialects.strings import Reading
from stanchion.dialects.view import Reply, Text, Tool

_SMALLEST_THINKING_BUDGET = 1024
_WITHHELD = "[A tool that was named here is not available.]"
_BETA_FIELDS = frozenset(("thread", "resumption", "container", "fallbacks", "mcp_servers"))
_FORMAT_FIELDS = frozenset(("output_config", "output_format"))


class MessagesRequest(BaseRequest):
    _LIMIT = "max_tokens"
    _READ = _FORMAT_FIELDS | {
        *("model", "messages", "system", "max_tokens"),
        *("tools", "tool_choice", "mcp_servers"),
    }

    _reading: BlockReading
    _budget = 0  # for thinking

    def _read(self, body: JsonObject, extras: list[Text]) -> Reading:
        self._reading = reading = BlockReading()
        if body.get("messages") is None:
            raise wrong("`messages`", "a list of objects")
        self.output_limit = count_in(body, "max_tokens")
        self.tools = reading.tools
        if "tools" in body:
            declared = objects_in(body, "tools")
            reading.tools += [declaration(tool, tool, declared) for tool in declared]
            self.other_models = [string_in(tool, "model") for tool in declared if "model" in tool]
        if "tool_choice" in body:
            check_depth(object_in(body, "tool_choice"))
        self._system = {"content": body.get("system")}
        prompts = [reading.blocks(self._system, "system", -1)] if body.get("system") else []
        self._read_history(reading, prompts, objects_in(body, "messages"))
        if thinking := object_in(body, "thinking"):
            self._budget = count_in(thinking, "budget_tokens") or 0
            self._reasons = thinking.get("type") != "disabled"
        if not _FORMAT_FIELDS.isdisjoint(body):
            self._read_format(body, extras)
        if not _BETA_FIELDS.isdisjoint(body):
            self._read_beta(body, reading)
        return reading

    def _read_format(self, body: JsonObject, extras: list[Text]) -> None:
        config, older = object_in(body, "output_config"), object_in(body, "output_format")
        self._reading.fields(config, ("format",), extras)
        for form in filter(None, (older, object_in(config, "format"))):
            prose(form, extras)
            self.output_schema = schema_in(form, "schema") or {}

    def _read_beta(self, body: JsonObject, reading: BlockReading) -> None:
        servers = objects_in(body, "mcp_servers")
        reading.tools += [Declared("mcp", True, None, each, each, servers) for each in servers]
        thread = object_in(body, "thread")
        self.stored = bool(thread)
        earlier = (
            string_in(thread, "previous_message_id"),
            string_in(object_in(body, "resumption"), "token"),
            id_in(body, "container"),
        )
        reading.continues += filter(None, earlier)
        named = body.get("fallbacks")
        others = [named] if type(named) is str else []
        for fallback in self._fallbacks():
            others.append(string_in(fallback, "model"))
            if limit := count_in(fallback, "max_tokens"):
                self.output_limit = max(limit, self.output_limit or 0)
        self.other_models = [*self.other_models, *others]

    def _fallbacks(self) -> list[JsonObject]:
        by_name = type(self._body.get("fallbacks")) is str
        return [] if by_name else objects_in(self._body, "fallbacks")

    def _write(self, body: JsonObject, history: list[JsonObject]) -> None:
        body["messages"] = history
        system = self._system["content"]
        if self._note:
            # In a list the note is a block of its own, so every earlier block stays as it was.
            system = with_paragraph(system, self._note)
        if system is not None:
            body["system"] = system

    def usable_output(self) -> int:
        usable = super().usable_output()
        if self._budget and self.output_limit:
            return min(self._budget + usable, self.output_limit)
        return usable

    def set_output_limit(self, tokens: int, *, legacy: bool = False) -> None:
        own = self._body.get("max_tokens") or tokens
        if tokens <= self._budget < own:
            self._budget = max(tokens // 2, _SMALLEST_THINKING_BUDGET)
            self._body["thinking"]["budget_tokens"] = self._budget
        super().set_output_limit(min(own, tokens) if self._fallbacks() else tokens)
        self.output_limit = tokens
        for fallback in self._fallbacks():
            if (fallback.get("max_tokens") or 0) > tokens:
                fallback["max_tokens"] = tokens

    def continue_from(self, response_id: str) -> None:
        self._body["thread"] = {
            **object_in(self._body, "thread"),
            "type": "continue",
            "previous_message_id": response_id,
        }

    def follow(self, reply: Reply, items: Sequence[JsonObject]) -> None:
        super().follow(reply, items)
        # The token resumes the reply that has now been given.
        object_in(self._body, "resumption").pop("token", None)

    def drop_reasoning(self) -> bool:
        found = False
        for message in self._own_items():
            blocks = message.get("content")
            if type(blocks) is list and (
                signed := [block for block in blocks if block.get("type") in THINKING_BLOCKS]
            ):
                found = True
                remove(blocks, signed)
                if not blocks:
                    self._drop([message])
        return found

    def withhold(self, tools: Sequence[Tool]) -> None:
        # A server and its toolset are accepted only together.
        servers = {_server_of(tool) for tool in tools if tool.name == "mcp"}
        paired = [t for t in self.tools if t.name == "mcp" and _server_of(t) in servers]
        gone = [*tools, *paired]
        _move_cache_marks(objects_in(self._body, "tools"), {id(tool.definition) for tool in gone})
        super().withhold(gone)

    def _after_withholding(self, tools: Sequence[Declared]) -> None:
        body = self._body
        names = {tool.name for tool in tools} - {tool.name for tool in self.tools}
        references = self._reading.references
        if not names.isdisjoint(self._prefix.referred):
            self._own_items()
            own = BlockReading()
            own.turns(self._history[self._prefix.first :][: len(self._prefix.items)])
            references = [*references, *own.references]
        for name, block, siblings in references:
            if name in names:
                remove(siblings, [block])
                if not siblings:
                    siblings.append({"type": "text", "text": _WITHHELD})
        emptied = {id(tool.siblings) for tool in tools if not tool.siblings}
        for message in self._history:
            if id(message.get("content")) in emptied:
                message["content"].append({"type": "text", "text": _WITHHELD})
        for key in ("tools", "mcp_servers"):
            if not body.get(key):
                body.pop(key, None)
        if not self.tools:
            body.pop("tool_choice", None)
        elif string_in(object_in(body, "tool_choice"), "name") in names:
            body["tool_choice"] = {"type": "none"}


def _server_of(tool: Tool) -> str:
    return string_in(tool.definition, "mcp_server_name") or string_in(tool.definition, "name")


def _move_cache_marks(declared: list[JsonObject], gone: set[int]) -> None:
    """The mark that caches the tools sits on the last one, which may be the one that goes."""
    kept = None
    for at, tool in enumerate(declared):
        if id(tool) not in gone:
            kept = None if tool.get("defer_loading") else at
        elif (
            kept is not None and tool.get("cache_control") and "cache_control" not in declared[kept]
        ):
            # A copy, since other requests may share the entry.
            declared[kept] = {**declared[kept], "cache_control": tool["cache_control"]}
