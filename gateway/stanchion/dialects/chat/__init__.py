"""OpenAI Chat Completions."""

import time
from collections.abc import Sequence
from typing import cast

from stanchion.core.ids import new_id
from stanchion.core.jsonio import Json, JsonObject
from stanchion.dialects.calls import PlacedCall
from stanchion.dialects.chat.chunks import replay
from stanchion.dialects.chat.reply import ChatReply
from stanchion.dialects.chat.request import ChatRequest
from stanchion.dialects.chat.stream import ChatStream
from stanchion.dialects.openai import OpenAIDialect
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


class Chat(OpenAIDialect):
    name = "chat"
    history = ChatRequest.HISTORY

    def request(self, body: Json, prefix: Prefix = NO_PREFIX) -> Request:
        return ChatRequest(body, prefix)

    def reply(self, body: Json) -> Reply:
        return ChatReply(body)

    def stream(self, request: Request, new_filter: NewFilter, limit: int) -> ReplyStream:
        return ChatStream(cast(ChatRequest, request), new_filter, limit)

    def replay(self, request: Request, reply: Reply) -> bytes:
        return replay(reply.body, cast(ChatRequest, request).wants_usage)

    def text_reply(self, model: str, text: str) -> Reply:
        message = {"role": "assistant", "content": text, "refusal": None}
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": "stop"}
        return ChatReply(
            {
                "id": new_id("chatcmpl"),
                "object": "chat.completion",
                "created": int(time.time()),
                "model": model,
                "choices": [choice],
                "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
            }
        )

    def tool_errors(self, errors: Sequence[tuple[Call, str]]) -> list[JsonObject]:
        return [
            {"role": "function", "name": call.name, "content": text}
            if "name" in cast(PlacedCall, call).item and not call.id
            else {"role": "tool", "tool_call_id": call.id, "content": text}
            for call, text in errors
        ]

    def note(self, text: str) -> list[JsonObject]:
        # Many chat templates allow a system message only at the start.
        return [{"role": "user", "content": text}]


CHAT: Dialect = Chat()
