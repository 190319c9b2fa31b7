"""Tool declarations in a Responses request, and the names that calls to them go by."""

from stanchion.core.errors import Malformed
from stanchion.core.jsonio import JsonObject, encode
from stanchion.dialects.declarations import Declared, schema_in, undated
from stanchion.dialects.shapes import check_depth, object_in, objects_in, string_in
from stanchion.dialects.view import Text

_MOST_SHARED_BYTES = 4 << 20
_NAMED = ("function", "custom")
_CLIENT_TOOLS = ("computer", "local_shell", "apply_patch")
_SAME_AS = {
    "computer_use_preview": "computer",
    "computer_use": "computer",
    "web_search_preview": "web_search",
    "video_metadata": "video_read",
    "custom_tool": "custom",
}


def name_of(holder: JsonObject, kind: str, namespace: str = "") -> str:
    """For a declaration, a reference to one, or a call, whose kind is given without `_call`."""
    kind = _SAME_AS.get(kind, kind)
    if kind not in _NAMED:
        kind = undated(kind)
        return _SAME_AS.get(kind, kind)
    name = string_in(holder, "name")
    if "namespace" in holder:
        namespace = namespace or string_in(holder, "namespace")
    # `functions` is the default namespace, and a deferred tool is called in one of its own name.
    if namespace in ("", "functions", name):
        return name
    return f"{namespace.rstrip('_')}__{name}"


def runs_in_container(holder: JsonObject) -> bool:
    return object_in(holder, "environment").get("type") not in (None, "local")


def declarations(tool: JsonObject, entry: JsonObject, siblings: list[JsonObject]) -> list[Declared]:
    if tool.get("type") != "namespace":
        return [Declared(*_describe(tool, ""), tool, entry, siblings)]
    members = objects_in(tool, "tools")
    name = string_in(tool, "name")
    shared = {**tool, "tools": None}
    check_depth(shared)
    if len(members) * len(encode(shared)) > _MOST_SHARED_BYTES:
        raise Malformed("A namespace's description is too long for the number of its tools.")
    return [
        Member(*_describe(member, name), {**tool, "tools": [member]}, member, members, tool)
        for member in members
    ]


class Member(Declared):
    """A tool in a namespace. The model reads the namespace's description with each of them."""

    namespace: JsonObject

    def texts(self) -> list[Text]:
        found = super().texts()
        for text in found:
            if text.holder is self.definition:
                text.holder = self.namespace
        return found


def _describe(tool: JsonObject, namespace: str) -> tuple[str, bool, JsonObject | None]:
    kind = string_in(tool, "type")
    name = name_of(tool, kind, namespace)
    if kind in _NAMED or name in _CLIENT_TOOLS:
        hosted = False
    elif kind == "shell":
        hosted = runs_in_container(tool)
    else:
        hosted = kind not in ("tool_search", "video_read") or tool.get("execution") != "client"
    return name, hosted, schema_in(tool, "parameters")
