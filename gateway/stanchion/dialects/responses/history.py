"""Reads Responses items, from a request or a reply."""

from typing import cast

from stanchion.core.jsonio import JsonObject
from stanchion.dialects.calls import FreeTextCall, JsonCall, PlacedCall, fields_call, text_call
from stanchion.dialects.declarations import Declared, listing_texts
from stanchion.dialects.responses.tools import declarations, name_of, runs_in_container
from stanchion.dialects.shapes import check_depth, object_in, objects_in, remove, string_in
from stanchion.dialects.strings import Reading
from stanchion.dialects.view import Call, Result, Role, Text, Turn

_ROLES: dict[str, Role] = {"system": "system", "developer": "system", "assistant": "assistant"}
_HOSTED = frozenset(
    """
    web_search_call file_search_call code_interpreter_call image_generation_call mcp_call program
    program_output clock_call clock_call_output multi_agent_call multi_agent_call_output
    """.split()  # noqa: SIM905
)
_EITHER_SIDE = ("tool_search_", "video_read_", "video_metadata_")
# Items that the client writes and that are no message and no result.
_OWN_TURN: dict[str, Role] = {
    "additional_tools": "system",
    "configuration_update": "system",
    "compaction_trigger": "system",
    "mcp_approval_response": "tool",
}
_OBJECT_ARGUMENTS = {
    "local_shell_call": "action",
    "shell_call": "action",
    "apply_patch_call": "operation",
    "tool_search_call": "arguments",
}
_MESSAGE = frozenset(("type", "role", "content"))
_CALL = frozenset(("type", "call_id", "name", "arguments"))
_RESULT = frozenset(("type", "call_id", "output"))


def _is_hosted(item: JsonObject, kind: str) -> bool:
    if kind == "shell_call":
        return runs_in_container(item)
    return kind in _HOSTED or (kind.startswith(_EITHER_SIDE) and item.get("execution") == "server")


def _has_files(tool: JsonObject) -> bool:
    """Whether a hosted tool is given files that were uploaded earlier."""
    places = (tool, tool.get("container"), tool.get("environment"))
    return any(
        type(place) is dict and (place.get("file_ids") or place.get("vector_store_ids"))
        for place in places
    )


def is_call(item: JsonObject) -> bool:
    kind = string_in(item, "type")
    looks_like_one = kind.endswith("_call") or bool(item.get("call_id"))
    return looks_like_one and not kind.endswith("_output") and not _is_hosted(item, kind)


class ItemReading(Reading):
    __slots__ = ("hosted_calls", "listings", "tools")

    def __init__(self, in_reply: bool = False) -> None:
        super().__init__(in_reply)
        self.tools: list[Declared] = []
        self.listings: list[list[JsonObject]] = []  # the lists that declarations are in
        self.hosted_calls: set[str] = set()

    def turns(self, items: list[JsonObject], first: int = 0) -> list[Turn]:
        """Each run of items that the model wrote is one turn."""
        turns = []
        run = None
        for at, item in self.placed(items, first):
            kind = item.get("type")
            if type(kind) is not str:
                kind = string_in(item, "type") or (
                    "message" if "role" in item else "item_reference"
                )
            turn = None if kind == "function_call" else self._from_client(item, kind, at)
            if turn:
                turns.append(turn)
                run = None
                continue
            if run is None:
                run = Turn("assistant", [], [], (), [], at, 0)
                turns.append(run)
            run.size += 1
            self._from_model(item, kind, run)
        return turns

    def ties(self) -> int:
        return len(self.scored) + len(self.listings) + len(self.hosted_calls)

    def _from_client(self, item: JsonObject, kind: str, at: int) -> Turn | None:
        texts: list[Text] = []
        extras: list[Text] = []
        if kind == "message":
            role = _ROLES.get(string_in(item, "role"), "user")
            if role == "assistant":
                return None
            self._message(item, texts, extras)
            return Turn(role, texts, (), (), extras, at)
        if kind.endswith("_output"):
            call_id = string_in(item, "call_id") or string_in(item, "id")
            if kind != "function_call_output" and (
                call_id in self.hosted_calls or _is_hosted(item, kind)
            ):
                return None
            return Turn("tool", (), (), (self._result(item, call_id),), (), at)
        if kind in _OWN_TURN:
            self._with_tools(item, extras)
            return Turn(_OWN_TURN[kind], (), (), (), extras, at)
        return None

    def _message(self, item: JsonObject, texts: list[Text], extras: list[Text]) -> None:
        self.content(item, "content", texts, extras)
        if not item.keys() <= _MESSAGE:
            self.fields(item, _MESSAGE, extras)

    def _result(self, item: JsonObject, call_id: str) -> Result:
        texts: list[Text] = []
        output = item.get("output")
        failed = None
        if type(output) is str:
            texts.append(Text(item, "output", output))
        elif type(output) is list:
            self.content(item, "output", texts, texts)
            if outcomes := [object_in(part, "outcome") for part in output if "outcome" in part]:
                failed = any(outcome.get("exit_code") != 0 for outcome in outcomes)
        else:
            self.node(object_in(item, "output"), texts)
        if not item.keys() <= _RESULT:
            self._with_tools(item, texts, _RESULT)
            if item.get("type") == "apply_patch_call_output":
                failed = item.get("status") == "failed"
        return Result(call_id, texts, failed)

    def _from_model(self, item: JsonObject, kind: str, run: Turn) -> None:
        extras = cast(list[Text], run.extras)
        if kind == "function_call" or is_call(item):
            cast(list[Call], run.calls).append(self._call(item, kind, extras))
        elif kind == "message":
            self._message(item, cast(list[Text], run.texts), extras)
        elif kind == "reasoning":
            self._reasoning(item, extras)
        elif kind == "mcp_list_tools":
            extras += listing_texts(item)
        elif kind == "image_generation_call":
            self.uninspected.append("image")
            self.fields(item, ("result",) if string_in(item, "result") else (), extras)
        else:
            if kind == "item_reference":
                self.continues.append(string_in(item, "id"))
            elif kind == "shell_call":
                self.hosted_calls.add(string_in(item, "call_id"))
            self.compacted = self.compacted or kind.startswith("compaction")
            self._with_tools(item, extras, attached=True)

    def _reasoning(self, item: JsonObject, extras: list[Text]) -> None:
        # Only `encrypted_content` is sealed. The summary beside it is plain text.
        found: list[Text] = []
        self.fields(item, (), found)
        for text in found:
            text.reasoning = True
        extras += found
        if item.get("id") and not carries_reasoning(item):
            self.continues.append(string_in(item, "id"))

    def _call(self, item: JsonObject, kind: str, extras: list[Text]) -> PlacedCall:
        call_id = string_in(item, "call_id") or string_in(item, "id")
        name = name_of(item, kind.removesuffix("_call"))
        if kind == "function_call":
            if not item.keys() <= _CALL:
                self.fields(item, _CALL, extras)
            return text_call(JsonCall, call_id, name, item, item, "arguments")
        if kind == "custom_tool_call":
            self.fields(item, ("name", "input"), extras)
            return text_call(FreeTextCall, call_id, name, item, item, "input")
        if key := _OBJECT_ARGUMENTS.get(kind):
            self.fields(item, (key,), extras)
            check_depth(item.get(key))
            return PlacedCall(call_id, name, item, item, key)
        if kind == "computer_call":
            self.fields(item, item.keys() - {"pending_safety_checks"}, extras)
        elif not kind.startswith(_EITHER_SIDE):
            name = kind
        return fields_call(call_id, name, item)

    def _with_tools(
        self,
        item: JsonObject,
        out: list[Text],
        known: frozenset[str] = frozenset(),
        attached: bool = False,
    ) -> None:
        """The rest of an item, whose `tools` are declarations whatever its type."""
        tools = item.get("tools")
        if type(tools) is dict:
            for key in ("add", "replace"):
                self.declare(objects_in(tools, key))
            self.fields(tools, ("add", "replace"), out)
        elif tools:
            self.declare(objects_in(item, "tools"))
        self.fields(item, known | {"tools"}, out, attached)

    def declare(self, entries: list[JsonObject]) -> None:
        self.listings.append(entries)
        for entry in entries:
            if "type" not in entry and "reference" in entry:
                check_depth(entry)  # it restores a tool that is declared elsewhere
            else:
                tool = definition_in(entry)
                self.tools += declarations(tool, entry, entries)
                self.uninspected += ["file"] * _has_files(tool)

    def prune(self, names: set[str]) -> None:
        """Remove the namespaces that have been emptied, and references to these tools."""
        for entries in self.listings:
            remove(entries, [entry for entry in entries if _is_void(entry, names)])


def definition_in(entry: JsonObject) -> JsonObject:
    return entry if "type" in entry else object_in(entry, "definition") or entry


def refers_to(reference: JsonObject, names: set[str]) -> bool:
    return name_of(reference, string_in(reference, "type")) in names


def _is_void(entry: JsonObject, names: set[str]) -> bool:
    if "type" not in entry and "reference" in entry:
        return refers_to(object_in(entry, "reference"), names)
    tool = definition_in(entry)
    return tool.get("type") == "namespace" and not tool.get("tools")


def carries_reasoning(item: JsonObject) -> bool:
    """Otherwise the provider has to look the reasoning up by the item's id."""
    return bool(item.get("encrypted_content") or item.get("content"))


def forget_ids(items: list[JsonObject]) -> None:
    """OpenAI refuses an item that it knows by id unless the reasoning before it comes too."""
    for item in items:
        by_model = item.get("role") == "assistant"
        if by_model or item.get("type") in ("function_call", "custom_tool_call"):
            item.pop("id", None)
