"""Agreeing on a protocol revision with a server.

The client's own era is tried first, so that little has to be translated.
"""

from mcp.shared.inbound import MCP_METHOD_HEADER, MCP_PROTOCOL_VERSION_HEADER
from mcp_types import CLIENT_CAPABILITIES_META_KEY, CLIENT_INFO_META_KEY, PROTOCOL_VERSION_META_KEY
from mcp_types.version import (
    HANDSHAKE_PROTOCOL_VERSIONS,
    LATEST_HANDSHAKE_VERSION,
    LATEST_MODERN_VERSION,
)
from msgspec import Struct

from stanchion import __version__
from stanchion.core.ids import new_id
from stanchion.core.jsonio import JsonObject
from stanchion.doors.tool.mcp.link import HttpFailure, Link, Relay, object_at
from stanchion.doors.tool.tool import Undelivered

IDENTITY = {"name": "stanchion", "version": __version__}
_WRONG_ERA = (400, 404, 405, 406, 415, 422)


class Terms(Struct, frozen=True):
    version: str
    capabilities: JsonObject
    instructions: str = ""
    session: str = ""

    @property
    def stateless(self) -> bool:
        return self.version == LATEST_MODERN_VERSION


def request(method: str, params: JsonObject) -> JsonObject:
    # Replicas share a session, so ids must not repeat between them.
    return {"jsonrpc": "2.0", "id": new_id("rpc"), "method": method, "params": params}


def envelope(capabilities: JsonObject) -> JsonObject:
    """What every request of the stateless revision carries in `_meta`."""
    return {
        PROTOCOL_VERSION_META_KEY: LATEST_MODERN_VERSION,
        CLIENT_CAPABILITIES_META_KEY: capabilities,
        CLIENT_INFO_META_KEY: IDENTITY,
    }


async def negotiate(
    link: Link, relay: Relay, capabilities: JsonObject, *, handshake_first: bool
) -> Terms:
    """`capabilities` are the client's, as far as a handshake-era server may use them."""
    attempts = (_initialize, _discover) if handshake_first else (_discover, _initialize)
    cause = "it speaks no protocol revision that the gateway knows"
    for attempt in attempts:
        try:
            if terms := await attempt(link, relay, capabilities):
                return terms
        except HttpFailure as failure:
            if failure.status not in _WRONG_ERA:
                raise
            cause = str(failure)
    raise Undelivered(cause)


async def _discover(link: Link, relay: Relay, _capabilities: JsonObject) -> Terms | None:
    method = "server/discover"
    headers = {MCP_PROTOCOL_VERSION_HEADER: LATEST_MODERN_VERSION, MCP_METHOD_HEADER: method}
    response = await link.exchange(request(method, {"_meta": envelope({})}), headers, relay)
    result = object_at(response, "result")
    versions = result.get("supportedVersions")
    if not isinstance(versions, list) or LATEST_MODERN_VERSION not in versions:
        return None
    return _terms(LATEST_MODERN_VERSION, result, "")


async def _initialize(link: Link, relay: Relay, capabilities: JsonObject) -> Terms | None:
    params = {
        "protocolVersion": LATEST_HANDSHAKE_VERSION,
        "capabilities": capabilities,
        "clientInfo": IDENTITY,
    }
    result = object_at(await link.exchange(request("initialize", params), {}, relay), "result")
    if (version := result.get("protocolVersion")) not in HANDSHAKE_PROTOCOL_VERSIONS:
        return None
    link.agree(version, one_client=False)
    await link.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
    return _terms(version, result, link.session)


def _terms(version: str, result: JsonObject, session: str) -> Terms:
    instructions = result.get("instructions")
    text = instructions if isinstance(instructions, str) else ""
    return Terms(version, object_at(result, "capabilities"), text, session)
