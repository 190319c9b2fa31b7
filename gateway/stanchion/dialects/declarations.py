"""Tool declarations, and the prose in them and in other JSON Schemas."""

import re
from typing import Any

from msgspec import Struct

from stanchion.core.jsonio import MAX_DEPTH, Json, JsonObject, too_deep
from stanchion.dialects.shapes import check_depth
from stanchion.dialects.strings import every_string
from stanchion.dialects.view import Text

_DATE = re.compile(r"_\d{4}_?\d\d_?\d\d$")
_BY_NAME = frozenset(
    ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions", "configs")
)
_EXAMPLES = frozenset(("default", "example", "examples", "input_examples"))
# Values that the model has to repeat, and what the provider needs to reach a server.
_VERBATIM = frozenset(
    """
    enum const required dependentRequired allowed_callers cache_control authorization headers
    authorization_token allowed_tools require_approval tool_configuration allowed_domains
    blocked_domains vector_store_ids file_ids input_image_mask network_policy container
    """.split()  # noqa: SIM905
)
_NAMES = frozenset(
    """
    id type name pattern format syntax $ref $dynamicRef $schema $id $anchor execution model url
    server_url server_label mcp_server_name connector_id tunnel_id container_id skill_id
    """.split()  # noqa: SIM905
)


class Declared(Struct, eq=False):
    name: str
    hosted: bool
    schema: JsonObject | None
    definition: JsonObject
    entry: JsonObject  # what has to leave `siblings` when the tool is withheld
    siblings: list[JsonObject]

    def texts(self) -> list[Text]:
        found: list[Text] = []
        prose(self.definition, found)
        return found


def undated(kind: str) -> str:
    return _DATE.sub("", kind)


def schema_in(holder: JsonObject, key: str) -> JsonObject | None:
    schema = holder.get(key)
    return schema if type(schema) is dict else None


def prose(node: Any, out: list[Text], depth: int = 1) -> None:
    """The strings in a declaration or a schema that are written to be read."""
    if depth > MAX_DEPTH:
        raise too_deep()
    for key, value in node.items() if type(node) is dict else enumerate(node):
        if key in _VERBATIM or (key in _NAMES and _is_names(value)):
            check_depth(value, depth + 1)
        elif type(value) is str or key in _EXAMPLES:
            every_string(node, key, out, depth=depth + 1)
        elif key in _BY_NAME and type(value) is dict:
            # A property may be called `enum` or `default`, so its name must not be looked at.
            prose([v for v in value.values() if type(v) is not str], out, depth + 1)
        elif type(value) is dict or type(value) is list:
            prose(value, out, depth + 1)


def listing_texts(listing: JsonObject) -> list[Text]:
    """The prose in the tools that a hosted MCP server offered to the provider."""
    found: list[Text] = []
    prose(listing, found)
    return [Text(text.holder, text.key, text.value, attached=True) for text in found]


def _is_names(value: Json) -> bool:
    return type(value) is str or (type(value) is list and all(type(v) is str for v in value))
