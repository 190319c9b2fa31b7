"""LiteLLM's replies and events as the API defines them."""

from collections.abc import AsyncIterator
from typing import Any

from stanchion.core import jsonio
from stanchion.core.jsonio import JsonObject
from stanchion.dialects import sse
from stanchion.dialects.stream import named_frame

Events = AsyncIterator[JsonObject]

# LiteLLM makes these up before the provider has said anything.
_OPENING = ("message_start", "response.created", "response.in_progress")
_ENDING = ("response.completed", "response.incomplete")
_ITEM_DONE = "response.output_item.done"


class StreamError(Exception):
    """An error that LiteLLM reported as an event."""


def plain(result: Any) -> JsonObject:
    if isinstance(result, dict):
        return result
    body: JsonObject = result.model_dump(mode="json", exclude_none=True, by_alias=True)
    # OpenAI sends these nulls, and strict clients look for them.
    for choice in body.get("choices", ()):
        choice.setdefault("finish_reason", None)
        choice.get("message", {}).setdefault("content", None)
    for item in body.get("response", body).get("output", ()):
        if item.get("type") == "reasoning":
            _mend_reasoning(item)
    return body


def _mend_reasoning(item: JsonObject) -> None:
    """LiteLLM writes it like a message, which clients with strict types cannot read."""
    item.pop("role", None)
    item.setdefault("summary", [])
    if parts := item.get("content"):
        item["content"] = [{"type": "reasoning_text", "text": p.get("text", "")} for p in parts]


async def read_events(stream: AsyncIterator[Any], limit: int) -> Events:
    """Messages come as bytes, and the other APIs as objects."""
    reader = sse.FrameReader(limit)
    async for piece in stream:
        if isinstance(piece, bytes):
            for name, data in reader.feed(piece):
                if name != sse.COMMENT:
                    yield jsonio.decode(data)
        else:
            yield plain(piece)


async def with_final_items(events: Events) -> Events:
    """End each item of a chat turned into a response as the final response has it.

    LiteLLM ends them out of order, and reasoning without its signature. Clients such as Codex
    build their history from these events.
    """
    async for event in events:
        if event["type"] in _ENDING:
            for index, item in enumerate(event["response"]["output"]):
                yield {"type": _ITEM_DONE, "output_index": index, "item": item}
        if event["type"] != _ITEM_DONE:
            yield event


async def frames(events: Events) -> AsyncIterator[bytes]:
    """A failure is raised, so that it is worded by us and an early one can fall back."""
    opening = b""
    async for event in events:
        kind = event.get("type")
        if kind in ("error", "response.failed"):
            error = event.get("response", event).get("error") or event
            raise StreamError(error.get("message") or "The provider reported a failure.")
        opening += named_frame(event) if kind else sse.frame(event)
        if kind not in _OPENING:
            yield opening
            opening = b""
