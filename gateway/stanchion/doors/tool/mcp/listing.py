"""What one server offers one client: fetched page by page, and kept for a short while."""

import asyncio
import time
from typing import NamedTuple

from mcp.shared.inbound import find_invalid_x_mcp_header
from mcp_types import METHOD_NOT_FOUND

from stanchion.config.lookup import policy_name
from stanchion.core.jsonio import JsonObject
from stanchion.doors.tool.mcp.connection import Connection
from stanchion.doors.tool.mcp.link import SessionLost, object_at
from stanchion.doors.tool.tool import PROMPT, RESOURCE, Unanswered, Undelivered

MAX_AGE = 30.0
_MAX_ITEMS = 10_000


class Kind(NamedTuple):
    capability: str
    method: str
    member: str  # of the result
    identity: str  # of an item
    policy_prefix: str


TOOLS = Kind("tools", "tools/list", "tools", "name", "")
PROMPTS = Kind("prompts", "prompts/list", "prompts", "name", PROMPT)
RESOURCES = Kind("resources", "resources/list", "resources", "uri", RESOURCE)
TEMPLATES = Kind(
    "resources", "resources/templates/list", "resourceTemplates", "uriTemplate", RESOURCE
)
KINDS = {kind.method: kind for kind in (TOOLS, PROMPTS, RESOURCES, TEMPLATES)}


class Listing:
    def __init__(self, connection: Connection, items: dict[str, JsonObject]) -> None:
        self.connection = connection
        self.server = connection.upstream.name
        self.items = items  # by the name or URI that agents see
        self.fetched = time.monotonic()
        self.pinned: set[str] = set()  # the tools found to agree with their pins


async def listing(connection: Connection, kind: Kind, max_age: float) -> Listing:
    """Raises `Undelivered`."""
    await connection.open()
    known: Listing | None = connection.listings.get(kind.method)
    if known and time.monotonic() - known.fetched < max_age:
        return known
    timeout = connection.upstream.settings.timeout
    try:
        async with asyncio.timeout(timeout):
            try:
                items = await _fetch(connection, kind)
            except SessionLost:
                items = await _fetch(connection, kind)
    except TimeoutError:
        raise Undelivered(f"it did not list its {kind.capability} within {timeout:g} s") from None
    except Unanswered as failure:
        raise Undelivered(str(failure)) from None
    fresh = connection.listings[kind.method] = Listing(connection, items)
    return fresh


async def _fetch(connection: Connection, kind: Kind) -> dict[str, JsonObject]:
    items: dict[str, JsonObject] = {}
    prefix = connection.upstream.settings.prefix if kind.identity == "name" else ""
    params: JsonObject = {}
    while kind.capability in connection.terms.capabilities:
        response = await connection.request(kind.method, params)
        code = object_at(response, "error").get("code")
        if code == METHOD_NOT_FOUND:
            break
        result = object_at(response, "result")
        if not isinstance(page := result.get(kind.member), list):
            detail = f" (error {code})" if isinstance(code, int) else ""
            raise Undelivered(f"it failed to list its {kind.capability}{detail}")
        for item in page:
            if isinstance(item, dict) and isinstance(name := item.get(kind.identity), str):
                item[kind.identity] = prefix + name
                if kind is not TOOLS or _is_usable(item):
                    items[prefix + name] = item
        if len(items) > _MAX_ITEMS:
            raise Undelivered(f"it lists more than {_MAX_ITEMS} {kind.capability}")
        if (cursor := result.get("nextCursor")) is None:
            break
        params = {"cursor": cursor}
    return items


def _is_usable(tool: JsonObject) -> bool:
    """A tool must not pass for something else in policy, nor ask for malformed headers."""
    name = tool["name"]
    return (
        policy_name(name) == name
        and not name.startswith((RESOURCE, PROMPT))
        and find_invalid_x_mcp_header(tool.get("inputSchema")) is None
    )
