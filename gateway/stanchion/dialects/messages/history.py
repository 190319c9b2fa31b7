"""Reads the content blocks of one message, from a request or a reply."""

from stanchion.core.jsonio import JsonObject
from stanchion.dialects.calls import PlacedCall, fields_call
from stanchion.dialects.declarations import Declared, listing_texts, schema_in, undated
from stanchion.dialects.shapes import check_depth, flag_in, object_in, objects_in, string_in, wrong
from stanchion.dialects.strings import Reading
from stanchion.dialects.view import Result, Role, Text, Turn

_ROLES: dict[str, Role] = {"assistant": "assistant", "system": "system"}
_HOSTED_CALLS = ("server_tool_use", "mcp_tool_use")
_CALL = frozenset(("type", "id", "name", "input"))
_RESULT = frozenset(("type", "tool_use_id", "content", "is_error"))
_TOOL_CHANGES = ("tool_addition", "tool_removal")
_TOOLSETS = ("computer_toolset", "browser_toolset")
_CLIENT_TOOLS = ("", "custom", "bash", "text_editor", "computer", "memory", "wait")


def is_call(block: JsonObject) -> bool:
    kind = string_in(block, "type")
    return kind not in _HOSTED_CALLS and (kind.endswith(("_use", "_call")) or "input" in block)


def declaration(tool: JsonObject, entry: JsonObject, siblings: list[JsonObject]) -> Declared:
    kind = undated(string_in(tool, "type"))
    if kind in _CLIENT_TOOLS:
        name = string_in(tool, "name") or kind
        return Declared(name, False, schema_in(tool, "input_schema"), tool, entry, siblings)
    name = kind.removesuffix("_toolset")
    return Declared(name, kind not in _TOOLSETS, None, tool, entry, siblings)


class BlockReading(Reading):
    __slots__ = ("tools",)

    def __init__(self, in_reply: bool = False) -> None:
        super().__init__(in_reply)
        self.tools: list[Declared] = []

    def turns(self, items: list[JsonObject], first: int = 0) -> list[Turn]:
        return [self.message(message, at) for at, message in self.placed(items, first)]

    def ties(self) -> int:
        return len(self.scored) + len(self.tools)

    def message(self, message: JsonObject, at: int) -> Turn:
        name = message.get("role")
        if type(name) is not str:
            raise wrong("A message's `role`", "a string")
        turn = self.blocks(message, _ROLES.get(name, "user"), at)
        if len(message) > 2 or "content" not in message:
            turn.extras = extras = list(turn.extras)
            self.fields(message, ("role", "content"), extras)
        return turn

    def blocks(self, message: JsonObject, role: Role, at: int) -> Turn:
        content = message.get("content")
        if type(content) is str:
            return Turn(role, [Text(message, "content", content)], (), (), (), at)
        texts: list[Text] = []
        extras: list[Text] = []
        calls: list[PlacedCall] = []
        results: list[Result] = []
        blocks = objects_in(message, "content")
        for block in blocks:
            kind = block.get("type")
            if kind == "tool_result":
                results.append(self._result(block))
            elif kind == "tool_use":
                calls.append(self._call(block, extras))
            elif kind == "text":
                self.part(block, kind, texts, extras)
            else:
                self._other(block, blocks, texts, extras, calls)
        if results and not texts and role == "user":
            role = "tool"
        return Turn(role, texts, calls, results, extras, at)

    def _call(self, block: JsonObject, extras: list[Text]) -> PlacedCall:
        call_id, name = string_in(block, "id"), string_in(block, "name")
        if not block.keys() <= _CALL:
            if toolset := string_in(block, "toolset_name"):
                return fields_call(call_id, undated(toolset).removesuffix("_toolset"), block)
            self.fields(block, _CALL, extras)
        check_depth(block.get("input"))
        return PlacedCall(call_id, name, block, block, "input")

    def _result(self, block: JsonObject) -> Result:
        content = block.get("content")
        if type(content) is str:
            texts = [Text(block, "content", content)]
        else:
            texts = []
            parts = objects_in(block, "content")
            for part in parts:
                kind = string_in(part, "type")
                self.part(part, kind, texts, texts)
                if kind == "tool_reference":
                    self.references.append((string_in(part, "tool_name"), part, parts))
        failed: bool | None = "is_error" in block and flag_in(block, "is_error") is True
        if not block.keys() <= _RESULT:
            self.fields(block, _RESULT, texts)
            status = block.get("status")
            failed = None if status == "running" else failed or status == "failed"
        return Result(string_in(block, "tool_use_id"), texts, failed)

    def _other(
        self,
        block: JsonObject,
        blocks: list[JsonObject],
        texts: list[Text],
        extras: list[Text],
        calls: list[PlacedCall],
    ) -> None:
        kind = string_in(block, "type")
        if is_call(block):
            calls.append(fields_call(string_in(block, "id"), kind, block))
        elif kind in _HOSTED_CALLS:
            self.fields(block, (), extras)
        elif kind in _TOOL_CHANGES:
            self._tool_change(block, blocks, extras)
        elif kind == "mcp_tool_listing":
            extras += listing_texts(block)
        elif kind == "compaction":
            self._compaction(block, extras)
        else:
            self.part(block, kind, texts, extras)

    def _compaction(self, block: JsonObject, extras: list[Text]) -> None:
        self.compacted = True
        if self.in_reply or block.get("signature") or block.get("encrypted_content"):
            check_depth(block)
        else:
            self.fields(block, ("tool_changes",), extras, attached=True)
        changes = objects_in(block, "tool_changes")
        known = len(self.references)
        for change in changes:
            self._tool_change(change, changes, extras)
        del self.references[known:]  # a reference gives no tool, so it need not break the seal

    def _tool_change(self, block: JsonObject, blocks: list[JsonObject], extras: list[Text]) -> None:
        tool = object_in(block, "tool")
        kind = string_in(tool, "type")
        self.fields(block, ("tool",), extras)
        if kind.endswith("_reference"):
            name = "mcp" if kind.startswith("mcp_") else string_in(tool, "name")
            self.references.append((name, block, blocks))
            self.fields(tool, ("name",), extras)
        elif kind == "tool_definition":
            self.tools.append(declaration(object_in(tool, "definition"), block, blocks))
            self.fields(tool, ("definition",), extras)
        else:
            self.tools.append(Declared(kind, True, None, tool, block, blocks))
