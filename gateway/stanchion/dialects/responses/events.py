"""Writes items and responses as stream events."""

from collections.abc import Iterator

from stanchion.core.errors import Refusal
from stanchion.core.jsonio import JsonObject
from stanchion.dialects.openai import error_body
from stanchion.dialects.stream import named_frame

# For each kind of part: the events of its text, and the field that the text is in.
_TEXTS = {
    "output_text": ("response.output_text", "text"),
    "refusal": ("response.refusal", "refusal"),
    "summary_text": ("response.reasoning_summary_text", "text"),
    "reasoning_text": ("response.reasoning_text", "text"),
}
_PARTS = {"summary": "response.reasoning_summary_part", "content": "response.content_part"}
_ARGUMENTS = {"function_call": "arguments", "custom_tool_call": "input"}


def of_item(index: int, item: JsonObject) -> Iterator[JsonObject]:
    kind = item.get("type") or ""
    at = {"item_id": item.get("id"), "output_index": index}
    empty = {**item, "status": "in_progress"} if item.get("status") else dict(item)
    inner: list[JsonObject] = []
    if kind in _ARGUMENTS:
        key = _ARGUMENTS[kind]
        empty[key] = ""
        inner += _of_text(f"response.{kind}_{key}", key, item, at)
    elif kind in ("message", "reasoning"):
        for key, stem in _PARTS.items():
            parts = item.get(key)
            if type(parts) is list and all(type(part) is dict for part in parts):
                empty[key] = []
                for position, part in enumerate(parts):
                    inner += _of_part(stem, part, {**at, f"{key}_index": position})
    yield {"type": "response.output_item.added", "output_index": index, "item": empty}
    yield from inner
    yield {"type": "response.output_item.done", "output_index": index, "item": item}


def _of_part(stem: str, part: JsonObject, at: JsonObject) -> Iterator[JsonObject]:
    text_stem, key = _TEXTS.get(str(part.get("type")), ("", ""))
    yield {"type": f"{stem}.added", **at, "part": {**part, key: ""} if key else part}
    if key:
        scores: JsonObject = {"logprobs": []} if part["type"] == "output_text" else {}
        yield from _of_text(text_stem, key, part, at | scores)
    yield {"type": f"{stem}.done", **at, "part": part}


def _of_text(stem: str, key: str, holder: JsonObject, at: JsonObject) -> list[JsonObject]:
    text = holder.get(key) or ""
    return [
        {"type": f"{stem}.delta", **at, "delta": text},
        {"type": f"{stem}.done", **at, key: text},
    ]


def opening(response: JsonObject) -> JsonObject:
    begun: JsonObject = {**response, "status": "in_progress", "output": [], "usage": None}
    return {"type": "response.created", "response": begun}


def failure(refusal: Refusal, response: JsonObject) -> list[JsonObject]:
    """OpenAI's SDK raises on the first event. Codex ignores it and reads the second."""
    error = error_body(refusal)["error"]
    # Codex retries every code that it does not know to be final.
    code = "invalid_prompt"
    if refusal.retryable:
        code = "rate_limit_exceeded" if refusal.status == 429 else "server_error"
    failed = {**response, "status": "failed", "error": {"code": code, "message": refusal.message}}
    return [
        {**error, "type": "error", "error": error},
        {"type": "response.failed", "response": {"output": [], **failed}},
    ]


def replay(response: JsonObject) -> bytes:
    events = [opening(response)]
    for index, item in enumerate(response["output"]):
        events += of_item(index, item)
    status = response.get("status")
    end = status if status in ("incomplete", "failed") else "completed"
    events.append({"type": f"response.{end}", "response": response})
    return b"".join(named_frame({**e, "sequence_number": n}) for n, e in enumerate(events))
