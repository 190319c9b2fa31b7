"""OpenAI Chat Completions and embeddings."""

import base64
import struct
import time
from collections.abc import Iterator
from typing import Any

from stanchion.demo.script import Say, ToolCall, fresh_id

Object = dict[str, Any]


def whole(say: Say, request: Object) -> Object:
    answers = [say, *say.others]
    answers += [say] * ((request.get("n") or 1) - len(answers))
    body = {
        "id": fresh_id("chatcmpl"),
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request.get("model"),
        "choices": [_choice(i, answer, "functions" in request) for i, answer in enumerate(answers)],
    }
    if say.usage:
        body["usage"] = {
            "prompt_tokens": say.input_tokens,
            "completion_tokens": say.output_tokens,
            "total_tokens": say.input_tokens + say.output_tokens,
            "prompt_tokens_details": {"cached_tokens": say.cached_tokens},
            "completion_tokens_details": {"reasoning_tokens": say.reasoning_tokens},
        }
    return body


def events(say: Say, body: Object, request: Object) -> Iterator[Object | bytes]:
    head = {key: body[key] for key in ("id", "created", "model")}
    head["object"] = "chat.completion.chunk"
    for choice in body["choices"]:
        common = {"index": choice["index"], "logprobs": None}
        for delta in _deltas(say, choice["message"]):
            yield {**head, "choices": [{**common, "delta": delta, "finish_reason": None}]}
        last = {**common, "delta": {}, "finish_reason": choice["finish_reason"]}
        yield {**head, "choices": [last]}
    if say.usage and (request.get("stream_options") or {}).get("include_usage"):
        yield {**head, "choices": [], "usage": body["usage"]}
    yield b"data: [DONE]\n\n"


def error(message: str) -> Object:
    return {"error": {"message": message, "type": "server_error", "param": None, "code": None}}


error_event = error


def embeddings(say: Say, request: Object) -> Object:
    inputs = request["input"]
    count = 1 if isinstance(inputs, str) or isinstance(inputs[0], int) else len(inputs)
    vector: Any = [0.25, -0.5, 1.0]
    if request.get("encoding_format") == "base64":
        vector = base64.b64encode(struct.pack("<3f", *vector)).decode()
    return {
        "object": "list",
        "model": request.get("model"),
        "data": [{"object": "embedding", "index": i, "embedding": vector} for i in range(count)],
        "usage": {"prompt_tokens": say.input_tokens, "total_tokens": say.input_tokens},
    }


def _choice(index: int, say: Say, legacy: bool) -> Object:
    message: Object = {"role": "assistant", "content": say.text or (None if say.calls else "")}
    reason = "stop"
    if say.thinking:
        message["reasoning_content"] = say.thinking
    if say.calls and legacy:
        reason = "function_call"
        message[reason] = _call(say.calls[0])["function"]
    elif say.calls:
        reason = "tool_calls"
        message[reason] = [_call(call) for call in say.calls]
    reason = "length" if say.truncated else reason
    return {"index": index, "message": message, "logprobs": None, "finish_reason": reason}


def _call(call: ToolCall) -> Object:
    kind, key = ("custom", "input") if call.custom else ("function", "arguments")
    inner = {"name": call.name, key: call.text}
    return {"id": call.id or fresh_id("call"), "type": kind, kind: inner}


def _deltas(say: Say, message: Object) -> Iterator[Object]:
    yield {"role": "assistant", "content": None if message["content"] is None else ""}
    for key in ("reasoning_content", "content"):
        yield from ({key: piece} for piece in say.pieces(message.get(key) or ""))
    if legacy := message.get("function_call"):
        yield {"function_call": {**legacy, "arguments": ""}}
        yield from ({"function_call": {"arguments": p}} for p in say.pieces(legacy["arguments"]))
    for index, call in enumerate(message.get("tool_calls", ())):
        kind = call["type"]
        key = "input" if kind == "custom" else "arguments"
        yield {"tool_calls": [{"index": index, **call, kind: {**call[kind], key: ""}}]}
        for piece in say.pieces(call[kind][key]):
            yield {"tool_calls": [{"index": index, kind: {key: piece}}]}
