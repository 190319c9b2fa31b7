"""A whole response: new, retrieved, cancelled or compacted."""

from stanchion.core.ids import new_id
from stanchion.core.jsonio import Json, JsonObject
from stanchion.core.usage import Usage
from stanchion.dialects.calls import PlacedCall
from stanchion.dialects.declarations import prose
from stanchion.dialects.openai import read_usage
from stanchion.dialects.reply import BaseReply
from stanchion.dialects.responses.history import ItemReading, carries_reasoning, forget_ids
from stanchion.dialects.shapes import id_in, object_in, objects_in, remove, string_in
from stanchion.dialects.view import Turn


def responses_usage(usage: Json) -> Usage | None:
    return read_usage(usage, "input_tokens", "output_tokens")


def text_item(text: str) -> JsonObject:
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {"id": new_id("msg"), "type": "message", "status": "completed", "role": "assistant"}
    return {**item, "content": [part]}


class ResponsesReply(BaseReply):
    _CONTENT = "output"
    _READ = frozenset(
        """
        id object created_at status model output usage tools text tool_choice
        parallel_tool_calls previous_response_id
        """.split()  # noqa: SIM905
    )

    def _read(self, body: JsonObject) -> list[Turn]:
        reading = ItemReading(True)
        output = objects_in(body, "output")
        turns = reading.turns(output)
        self.usage = responses_usage(body.get("usage"))
        reason = string_in(object_in(body, "incomplete_details"), "reason")
        self.finish_reasons = [reason or string_in(body, "status")]
        more = [id_in(body, "conversation"), *[string_in(item, "id") for item in output]]
        self.ids = [*self.ids, *filter(None, more)]
        for tool in reading.tools:
            self._extras += tool.texts()
        for key in ("tools", "text"):
            if body.get(key):
                prose([body[key]], self._extras)
        return turns

    def items(self, choice: int = 0) -> list[JsonObject]:
        items = self._as_written()
        for item in items:
            # These are refused as input.
            if item.get("status") is None or item.get("type") == "reasoning":
                item.pop("status", None)
            item.pop("created_by", None)
        lost = [i for i in items if i.get("type") == "reasoning" and not carries_reasoning(i)]
        if lost and self.body.get("store") is not True:
            remove(items, lost)
            forget_ids(items)
        return items

    def turn(self, choice: int = 0) -> Turn:
        turns = ItemReading(True).turns(self.body["output"])
        own = [turn for turn in turns if turn.role == "assistant"]
        if len(own) == 1:
            return own[0]
        return Turn(
            "assistant",
            [text for turn in own for text in turn.texts],
            [call for turn in own for call in turn.calls],
            extras=[text for turn in own for text in turn.extras],
        )

    def add_text(self, text: str, choice: int = 0) -> None:
        self.body["output"].append(text_item(self._set_apart(text)))

    def _remove(self, call: PlacedCall) -> None:
        remove(self.body["output"], [call.item])
