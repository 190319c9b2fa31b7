"""Answers and lists in the shapes that MCP clients expect."""

from mcp.shared.inbound import ERROR_CODE_HTTP_STATUS
from mcp_types import (
    INVALID_PARAMS,
    MISSING_REQUIRED_CLIENT_CAPABILITY,
    SERVER_INFO_META_KEY,
)
from mcp_types.methods import CACHEABLE_METHODS

from stanchion.core import jsonio
from stanchion.core.jsonio import Json, JsonObject
from stanchion.doors.tool.answer import HTTP_STATUS, Answer
from stanchion.doors.tool.mcp.inbound import Request, RpcError
from stanchion.doors.tool.mcp.link import object_at
from stanchion.doors.tool.mcp.negotiation import IDENTITY
from stanchion.doors.tool.mcp.visitor import CONTINUATION

_RESOURCE_NOT_FOUND = -32002  # the stateless revision says INVALID_PARAMS instead
_STATELESS_ONLY = ("resultType", "ttlMs", "cacheScope")
_TEXT_CONSTRAINTS = ("format", "pattern", "minLength", "maxLength")


def for_revision(request: Request, result: JsonObject) -> JsonObject:
    if not request.stateless:
        result = {key: part for key, part in result.items() if key not in _STATELESS_ONLY}
        if not isinstance(result.get("structuredContent", {}), dict):
            del result["structuredContent"]
        return result
    meta = object_at(result, "_meta") | {SERVER_INFO_META_KEY: IDENTITY}
    result = {"resultType": "complete", **result, "_meta": meta}
    if request.method in CACHEABLE_METHODS and result["resultType"] == "complete":
        # What one agent sees, another may not; and policy can change at any moment.
        result |= {"ttlMs": 0, "cacheScope": "private"}
    return result


def tool_result(request: Request, answer: Answer, *, has_schema: bool = False) -> JsonObject:
    continued = any(key in request.params for key in CONTINUATION)
    if answer.status == "interrupted" or (
        answer.protocol_error and answer.status == "failed" and continued
    ):
        return plain_result(request, answer)
    value = answer.value
    if answer.protocol_error:
        result = _as_content(value.get("message"))
    elif not answer.from_mcp or not isinstance(value, dict):
        result = _as_content(value)
    else:
        result = dict(value)
    if answer.status != "ok" or answer.message:
        _announce(result, f"{answer.status}: {answer.message}")
        # A client refuses a success without the structured content that the schema promised.
        result["isError"] = answer.status != "ok" or has_schema
    if answer.action:
        about = {"status": answer.status, "hold": answer.action, "replayed": answer.replayed}
        result["_meta"] = object_at(result, "_meta") | {"stanchion/action": about}
    return result


def plain_result(request: Request, answer: Answer) -> JsonObject:
    """For methods whose results cannot say that they are errors."""
    value = answer.value
    if answer.protocol_error:
        code, status = value["code"], 200
        if request.stateless and code == _RESOURCE_NOT_FOUND:
            code = INVALID_PARAMS
        if request.stateless and code == MISSING_REQUIRED_CLIENT_CAPABILITY:
            status = ERROR_CODE_HTTP_STATUS[code]
        raise RpcError(code, str(value.get("message")), value.get("data"), status)
    if answer.status == "interrupted" and not request.stateless:
        answer = Answer(status="failed", message="the server needs input that the client lacks.")
    if answer.status not in ("ok", "interrupted"):
        raise RpcError(HTTP_STATUS[answer.status], f"{answer.status}: {answer.message}")
    if not isinstance(value, dict):
        raise RpcError(HTTP_STATUS["failed"], "failed: the server's result is not an object.")
    return value


def admitting_placeholders(tool: JsonObject) -> JsonObject:
    """A client checks results against `outputSchema`, and a placeholder is no e-mail address."""
    if "outputSchema" not in tool:
        return tool
    return tool | {"outputSchema": _without_text_constraints(tool["outputSchema"])}


def _without_text_constraints(schema: Json) -> Json:
    if isinstance(schema, list):
        return [_without_text_constraints(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: part if key in ("const", "enum", "default") else _without_text_constraints(part)
        for key, part in schema.items()
        if key not in _TEXT_CONSTRAINTS or not isinstance(part, str | int)
    }


def _as_content(value: Json) -> JsonObject:
    if value is None:
        return {"content": []}
    text = value if isinstance(value, str) else jsonio.encode_text(value)
    structured = {"structuredContent": value} if isinstance(value, dict) else {}
    return {"content": [{"type": "text", "text": text}], **structured}


def _announce(result: JsonObject, words: str) -> None:
    """Put the status first, in the first text: many clients show the model nothing else."""
    content = result.get("content")
    blocks = list(content) if isinstance(content, list) else []
    if blocks and isinstance(blocks[0], dict) and isinstance(blocks[0].get("text"), str):
        blocks[0] = blocks[0] | {"text": f"{words}\n{blocks[0]['text']}"}
    else:
        blocks.insert(0, {"type": "text", "text": words})
    result["content"] = blocks
