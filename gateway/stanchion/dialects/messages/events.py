"""Writes blocks and messages as stream events."""

from collections.abc import Iterator

from stanchion.core.errors import Refusal
from stanchion.core.jsonio import JsonObject, encode_text
from stanchion.dialects.stream import named_frame

STOP_FIELDS = ("stop_reason", "stop_sequence", "stop_details")

_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
}


def error(refusal: Refusal) -> JsonObject:
    other = "api_error" if refusal.status >= 500 else "invalid_request_error"
    kind = _ERROR_TYPES.get(refusal.status, other)
    return {"type": "error", "error": {"type": kind, "message": refusal.message}}


def opening(message: JsonObject) -> JsonObject:
    return {**message, "content": [], **{key: None for key in STOP_FIELDS if key in message}}


def delta(index: int, change: JsonObject) -> JsonObject:
    return {"type": "content_block_delta", "index": index, "delta": change}


def input_delta(block: JsonObject) -> JsonObject:
    given = block["input"]
    text = given if type(given) is str else encode_text(given)
    return {"type": "input_json_delta", "partial_json": text}


def of_block(index: int, block: JsonObject) -> Iterator[JsonObject]:
    """Some clients read a text or an input only from deltas, so those are sent as deltas."""
    empty, changes = dict(block), []
    if "input" in block:
        empty["input"] = {}
        changes.append(input_delta(block))
    elif block.get("type") in ("text", "thinking"):
        for key in ("text", "thinking", "signature"):
            if block.get(key):
                empty[key] = ""
                changes.append({"type": f"{key}_delta", key: block[key]})
    yield {"type": "content_block_start", "index": index, "content_block": empty}
    yield from (delta(index, change) for change in changes)
    yield {"type": "content_block_stop", "index": index}


def closing(message: JsonObject) -> JsonObject:
    stop = {key: message[key] for key in STOP_FIELDS if key in message}
    usage = message.get("usage") or {"output_tokens": 0}
    return {"type": "message_delta", "delta": stop, "usage": usage}


def replay(message: JsonObject) -> bytes:
    events: list[JsonObject] = [{"type": "message_start", "message": opening(message)}]
    for index, block in enumerate(message["content"]):
        events += of_block(index, block)
    events += [closing(message), {"type": "message_stop"}]
    return b"".join(map(named_frame, events))
