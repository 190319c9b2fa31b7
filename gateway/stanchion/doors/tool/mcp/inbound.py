"""Checks a client's request by the SDK's rules for its protocol revision."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from mcp.shared.dispatcher import as_request_id
from mcp.shared.inbound import (
    ERROR_CODE_HTTP_STATUS,
    MCP_PROTOCOL_VERSION_HEADER,
    InboundLadderRejection,
    classify_inbound_request,
)
from mcp_types import INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, PROTOCOL_VERSION_META_KEY
from mcp_types.methods import validate_client_request
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, LATEST_HANDSHAKE_VERSION
from pydantic import ValidationError

from stanchion.core.errors import Refusal
from stanchion.core.jsonio import Json, JsonObject
from stanchion.doors.tool.mcp.link import object_at


class RpcError(Refusal):
    """A refusal that has a JSON-RPC code of its own."""

    status = 400  # for the record
    code = "mcp_error"

    def __init__(self, rpc_code: int, message: str, data: Json = None, status: int = 200) -> None:
        super().__init__(message)
        self.http_status = status
        self.rpc_code = rpc_code
        self.data = data


class Request(NamedTuple):
    id: int | str
    method: str
    params: JsonObject
    stateless: bool  # it speaks the revision that has no handshake


def rejected(rejection: InboundLadderRejection) -> RpcError:
    status = ERROR_CODE_HTTP_STATUS.get(rejection.code, 400)
    return RpcError(rejection.code, rejection.message, rejection.data, status)


def check_origin(headers: Mapping[str, str]) -> None:
    """Only a browser sends `Origin`, and no page but a local one has business here."""
    if "origin" not in headers:
        return
    try:
        host = urlsplit(headers["origin"]).hostname
    except ValueError:
        host = None
    if host not in ("localhost", "127.0.0.1", "::1"):
        raise Refusal("Requests from web pages are not served.", code="origin")


def is_stateless(message: JsonObject, headers: Mapping[str, str]) -> bool:
    version = headers.get(MCP_PROTOCOL_VERSION_HEADER)
    if version is None:
        return PROTOCOL_VERSION_META_KEY in object_at(object_at(message, "params"), "_meta")
    return version not in HANDSHAKE_PROTOCOL_VERSIONS


def parse_request(message: JsonObject, headers: Mapping[str, str]) -> Request:
    id, method, params = as_request_id(message["id"]), message["method"], message.get("params")
    if id is None or not isinstance(method, str) or not isinstance(params, dict | None):
        raise RpcError(INVALID_REQUEST, "This is not a valid JSON-RPC request.", status=400)
    stateless, version = is_stateless(message, headers), LATEST_HANDSHAKE_VERSION
    if stateless:
        route = classify_inbound_request(message, headers=headers)
        if isinstance(route, InboundLadderRejection):
            raise rejected(route)
        version = route.protocol_version
    try:
        validate_client_request(method, version, params)
    except KeyError:
        raise unknown_method(stateless=stateless) from None
    except ValidationError as error:
        place = ".".join(str(part) for part in error.errors()[0]["loc"][:2])
        raise RpcError(INVALID_PARAMS, f"The request's {place} is missing or invalid.") from None
    return Request(id, method, params or {}, stateless)


def unknown_method(*, stateless: bool) -> RpcError:
    status = 404 if stateless else 200
    return RpcError(METHOD_NOT_FOUND, "The gateway does not serve this method.", status=status)
