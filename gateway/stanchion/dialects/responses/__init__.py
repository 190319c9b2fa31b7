"""OpenAI Responses, with token counting, compaction and stored responses."""

import time
from collections.abc import Sequence
from typing import cast

from stanchion.core.errors import Malformed
from stanchion.core.ids import new_id
from stanchion.core.jsonio import Json, JsonObject, map_leaves
from stanchion.dialects.calls import PlacedCall
from stanchion.dialects.openai import OpenAIDialect
from stanchion.dialects.responses import events
from stanchion.dialects.responses.history import ItemReading
from stanchion.dialects.responses.reply import ResponsesReply, text_item
from stanchion.dialects.responses.request import ResponsesRequest
from stanchion.dialects.responses.stream import ResponsesStream
from stanchion.dialects.rewriting import Rewriter
from stanchion.dialects.shapes import an_object, objects_in, unreadable
from stanchion.dialects.view import NO_PREFIX, Call, NewFilter, Prefix, Reply, ReplyStream, Request


class Responses(OpenAIDialect):
    name = "responses"
    history = ResponsesRequest.HISTORY

    def request(self, body: Json, prefix: Prefix = NO_PREFIX) -> Request:
        return ResponsesRequest(body, prefix)

    def reply(self, body: Json) -> Reply:
        return ResponsesReply(body)

    def stream(self, request: Request, new_filter: NewFilter, limit: int) -> ReplyStream:
        return ResponsesStream(new_filter, limit)

    def replay(self, request: Request, reply: Reply) -> bytes:
        return events.replay(reply.body)

    def text_reply(self, model: str, text: str) -> Reply:
        usage = {
            "input_tokens": 0,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": 0,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 0,
        }
        return ResponsesReply(
            {
                "id": new_id("resp"),
                "object": "response",
                "created_at": int(time.time()),
                "status": "completed",
                "error": None,
                "incomplete_details": None,
                "model": model,
                "output": [text_item(text)],
                "parallel_tool_calls": True,
                "tool_choice": "auto",
                "tools": [],
                "usage": usage,
            }
        )

    def tool_errors(self, errors: Sequence[tuple[Call, str]]) -> list[JsonObject]:
        answers, notes = [], []
        for call, text in errors:
            answer, has_text = _failure(cast(PlacedCall, call), text)
            answers.append(answer)
            notes += [] if has_text else self.note(text)
        return answers + notes

    def note(self, text: str) -> list[JsonObject]:
        content = [{"type": "input_text", "text": text}]
        return [{"type": "message", "role": "user", "content": content}]

    def filter_items(self, body: Json, new_filter: NewFilter) -> None:
        """Filter a page of `input_items` in place. Its calls are history, so none is judged."""
        rewriter = Rewriter(new_filter)
        reading = ItemReading(True)
        try:
            turns = reading.turns(objects_in(an_object(body, "The reply"), "data"))
            rewriter.asides([text for tool in reading.tools for text in tool.texts()])
            rewriter.fields(body, ("data", "first_id", "last_id"))
        except Malformed as error:
            raise unreadable(error) from None

        def change(_: object, leaf: Json) -> Json:
            return rewriter.text("aside", leaf) if type(leaf) is str else leaf

        for turn in turns:
            rewriter.turn(turn)
            for call in turn.calls:
                if call.arguments is None:
                    call.set_text(rewriter.text("aside", call.text))
                elif (arguments := map_leaves(call.arguments, change)) != call.arguments:
                    call.set_arguments(arguments)


# One white pixel: a computer call can be answered only with a screenshot.
_BLANK = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2"
    "FAAAAABJRU5ErkJggg=="
)


def _failure(call: PlacedCall, text: str) -> tuple[JsonObject, bool]:
    """The output item for a call that did not run, and whether it has room for the reason."""
    kind = call.item.get("type")
    answer: JsonObject = {"type": f"{kind}_output", "call_id": call.id, "output": text}
    if kind == "shell_call":
        outcome = {"type": "exit", "exit_code": 1}
        answer["output"] = [{"stdout": "", "stderr": text, "outcome": outcome}]
    elif kind == "apply_patch_call":
        answer["status"] = "failed"
    elif kind == "video_read_call":
        answer |= {"execution": "client", "status": "completed"}
    elif kind == "computer_call":
        return answer | {"output": {"type": "computer_screenshot", "image_url": _BLANK}}, False
    elif kind == "tool_search_call":
        found: JsonObject = {"execution": "client", "status": "completed", "tools": []}
        return {"type": "tool_search_output", "call_id": call.id, **found}, False
    return answer, True


RESPONSES = Responses()
