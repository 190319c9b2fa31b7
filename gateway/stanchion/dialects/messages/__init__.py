"""Anthropic Messages, and its token counting."""

from collections.abc import Mapping, Sequence
from typing import Literal

from stanchion.core.errors import Refusal
from stanchion.core.ids import new_id
from stanchion.core.jsonio import Json, JsonObject
from stanchion.dialects.calls import PlacedCall
from stanchion.dialects.messages import events
from stanchion.dialects.messages.reply import MessagesReply
from stanchion.dialects.messages.request import MessagesRequest
from stanchion.dialects.messages.stream import MessagesStream
from stanchion.dialects.view import (
    NO_PREFIX,
    Call,
    Dialect,
    NewFilter,
    Prefix,
    Reply,
    ReplyStream,
    Request,
)


class Messages:
    name = "messages"
    history = MessagesRequest.HISTORY
    api: Literal["openai", "anthropic"] = "anthropic"

    def request(self, body: Json, prefix: Prefix = NO_PREFIX) -> Request:
        return MessagesRequest(body, prefix)

    def reply(self, body: Json) -> Reply:
        return MessagesReply(body)

    def stream(self, request: Request, new_filter: NewFilter, limit: int) -> ReplyStream:
        return MessagesStream(new_filter, limit)

    def replay(self, request: Request, reply: Reply) -> bytes:
        return events.replay(reply.body)

    def text_reply(self, model: str, text: str) -> Reply:
        return MessagesReply(
            {
                "id": new_id("msg"),
                "type": "message",
                "role": "assistant",
                "model": model,
                "content": [{"type": "text", "text": text}],
                "stop_reason": "end_turn",
                "stop_sequence": None,
                "usage": {"input_tokens": 0, "output_tokens": 0},
            }
        )

    def tool_errors(self, errors: Sequence[tuple[Call, str]]) -> list[JsonObject]:
        results = []
        for call, text in errors:
            result = {"type": "tool_result", "tool_use_id": call.id, "content": text}
            if isinstance(call, PlacedCall) and call.item.get("toolset_name"):
                result["toolset_name"] = call.item["toolset_name"]
            results.append({**result, "is_error": True})
        return [{"role": "user", "content": results}] if results else []

    def note(self, text: str) -> list[JsonObject]:
        return [{"role": "user", "content": [{"type": "text", "text": text}]}]

    def error(self, refusal: Refusal, request_id: str) -> JsonObject:
        return {**events.error(refusal), "request_id": request_id}

    def models(self, names: Sequence[str]) -> Mapping[str, Json]:
        listed = [
            {"type": "model", "id": n, "display_name": n, "created_at": "1970-01-01T00:00:00Z"}
            for n in names
        ]
        first, last = (names[0], names[-1]) if names else (None, None)
        return {"data": listed, "has_more": False, "first_id": first, "last_id": last}


MESSAGES: Dialect = Messages()
