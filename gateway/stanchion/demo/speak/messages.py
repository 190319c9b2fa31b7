"""Anthropic Messages."""

import json
from collections.abc import Iterator
from typing import Any

from stanchion.demo.script import Say, fresh_id

Object = dict[str, Any]


def whole(say: Say, request: Object) -> Object:
    content: list[Object] = []
    if say.thinking:
        content.append({"type": "thinking", "thinking": say.thinking, "signature": say.signature})
    if say.text:
        content.append({"type": "text", "text": say.text})
    for call in say.calls:
        block = {"type": "tool_use", "id": call.id or fresh_id("toolu"), "name": call.name}
        content.append({**block, "input": _parsed(call.text)})
    usage = {
        "input_tokens": say.input_tokens - say.cached_tokens,
        "cache_read_input_tokens": say.cached_tokens,
        "cache_creation_input_tokens": 0,
        "output_tokens": say.output_tokens,
        "output_tokens_details": {"thinking_tokens": say.reasoning_tokens},
    }
    return {
        "id": fresh_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": request.get("model"),
        "content": content,
        "stop_reason": "max_tokens" if say.truncated else "tool_use" if say.calls else "end_turn",
        "stop_sequence": None,
        **({"usage": usage} if say.usage else {}),
    }


def events(say: Say, body: Object, request: Object) -> Iterator[Object | bytes]:
    opening: Object = {**body, "content": [], "stop_reason": None}
    closing = {"delta": {"stop_reason": body["stop_reason"], "stop_sequence": None}}
    if say.usage:
        opening["usage"] = {**body["usage"], "output_tokens": 1}
        closing["usage"] = {"output_tokens": say.output_tokens}
    yield {"type": "message_start", "message": opening}
    yield {"type": "ping"}
    calls = iter(say.calls)
    for index, block in enumerate(body["content"]):
        kind = block["type"]
        if kind == "tool_use":
            empty = {**block, "input": {}}
            pieces = ["", *say.pieces(next(calls).text)]
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        else:
            empty = dict.fromkeys(block, "") | {"type": kind}
            deltas = [{"type": f"{kind}_delta", kind: piece} for piece in say.pieces(block[kind])]
        if kind == "thinking":
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", **closing}
    yield {"type": "message_stop"}


def error(message: str) -> Object:
    return {"type": "error", "error": {"type": "api_error", "message": message}}


error_event = error


def _parsed(arguments: str) -> Any:
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments
