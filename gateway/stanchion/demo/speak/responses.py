"""OpenAI Responses."""

import time
from collections.abc import Iterator
from typing import Any

from stanchion.demo.script import Say, ToolCall, fresh_id
from stanchion.demo.speak import chat

Object = dict[str, Any]

error = chat.error


def whole(say: Say, request: Object) -> Object:
    output: list[Object] = []
    if say.thinking:
        summary = [{"type": "summary_text", "text": say.thinking}]
        item = {"id": fresh_id("rs"), "type": "reasoning", "summary": summary}
        output.append({**item, "encrypted_content": say.signature})
    if say.text:
        part = {"type": "output_text", "text": say.text, "annotations": [], "logprobs": []}
        item = {"id": fresh_id("msg"), "type": "message", "status": "completed"}
        output.append({**item, "role": "assistant", "content": [part]})
    output.extend(_call(call) for call in say.calls)
    return {
        "id": fresh_id("resp"),
        "object": "response",
        "created_at": int(time.time()),
        "status": "incomplete" if say.truncated else "completed",
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if say.truncated else None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": request.get("tool_choice", "auto"),
        "tools": request.get("tools", []),
        **{key: request.get(key) for key in ("model", "instructions", "previous_response_id")},
        "metadata": request.get("metadata", {}),
        "usage": _usage(say) if say.usage else None,
    }


def events(say: Say, body: Object, request: Object) -> Iterator[Object | bytes]:
    opening: Object = {**body, "status": "in_progress", "output": [], "usage": None}
    stream: list[Object] = [
        {"type": "created", "response": opening},
        {"type": "in_progress", "response": opening},
    ]
    for index, item in enumerate(body["output"]):
        stream.extend({**event, "output_index": index} for event in _item_events(say, item))
    stream.append({"type": body["status"], "response": body})
    for number, event in enumerate(stream):
        yield {**event, "type": f"response.{event['type']}", "sequence_number": number}


def error_event(message: str) -> Object:
    return {"type": "error", "code": "server_error", "message": message, "param": None}


def input_items(request: Object) -> list[Object]:
    given = request.get("input") or []
    items = []
    for item in [{"role": "user", "content": given}] if isinstance(given, str) else given:
        listed = {"id": fresh_id("item"), "type": "message", **item}
        if isinstance(item.get("content"), str):
            kind = "output_text" if item["role"] == "assistant" else "input_text"
            listed["content"] = [{"type": kind, "text": item["content"]}]
        items.append(listed)
    return items


def compacted(say: Say, request: Object) -> Object:
    kept = [item for item in input_items(request) if item.get("role") == "user"]
    summary = {"id": fresh_id("cmp"), "type": "compaction", "encrypted_content": say.signature}
    return {
        "id": fresh_id("resp"),
        "object": "response.compaction",
        "created_at": int(time.time()),
        "output": [*kept, summary],
        "usage": _usage(say),
    }


def _usage(say: Say) -> Object:
    return {
        "input_tokens": say.input_tokens,
        "input_tokens_details": {"cached_tokens": say.cached_tokens, "cache_write_tokens": 0},
        "output_tokens": say.output_tokens,
        "output_tokens_details": {"reasoning_tokens": say.reasoning_tokens},
        "total_tokens": say.input_tokens + say.output_tokens,
    }


def _call(call: ToolCall) -> Object:
    kind, key = ("custom_tool_call", "input") if call.custom else ("function_call", "arguments")
    return {
        "id": fresh_id("fc"),
        "type": kind,
        "status": "completed",
        "call_id": call.id or fresh_id("call"),
        "name": call.name,
        key: call.text,
    }


def _item_events(say: Say, item: Object) -> Iterator[Object]:
    kind = item["type"]
    at: Object = {"item_id": item["id"]}
    if kind in ("message", "reasoning"):
        field, part_event, text_event = (
            ("content", "content_part", "output_text")
            if kind == "message"
            else ("summary", "reasoning_summary_part", "reasoning_summary_text")
        )
        (part,) = item[field]
        at[f"{field}_index"] = 0
        extra: Object = {"logprobs": []} if kind == "message" else {}
        yield {"type": "output_item.added", "item": {**item, field: []}}
        yield {"type": f"{part_event}.added", **at, "part": {**part, "text": ""}}
        for piece in say.pieces(part["text"]):
            yield {"type": f"{text_event}.delta", **at, "delta": piece, **extra}
        yield {"type": f"{text_event}.done", **at, "text": part["text"], **extra}
        yield {"type": f"{part_event}.done", **at, "part": part}
    else:
        key = "arguments" if kind == "function_call" else "input"
        yield {"type": "output_item.added", "item": {**item, key: "", "status": "in_progress"}}
        for piece in say.pieces(item[key]):
            yield {"type": f"{kind}_{key}.delta", **at, "delta": piece}
        yield {"type": f"{kind}_{key}.done", **at, key: item[key]}
    yield {"type": "output_item.done", "item": item}
