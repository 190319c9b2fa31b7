"""A whole Messages reply."""

from stanchion.core.jsonio import Json, JsonObject
from stanchion.core.usage import Usage
from stanchion.dialects.calls import PlacedCall
from stanchion.dialects.messages.history import BlockReading
from stanchion.dialects.reply import BaseReply, tokens
from stanchion.dialects.shapes import id_in, object_in, remove, string_in
from stanchion.dialects.view import Turn


def messages_usage(usage: Json) -> Usage | None:
    if type(usage) is not dict or type(usage.get("input_tokens")) is not int:
        return None
    steps = usage.get("iterations")

    def total(*path: str) -> int:
        # The top-level figures leave out compaction and advisors, which only `iterations` shows.
        summed = sum(tokens(step, *path) for step in steps) if type(steps) is list else 0
        return max(tokens(usage, *path), summed)

    count = total if steps else lambda *path: tokens(usage, *path)
    cached, written = count("cache_read_input_tokens"), count("cache_creation_input_tokens")
    return Usage(
        count("input_tokens") + cached + written,
        count("output_tokens"),
        cached,
        written,
        count("cache_creation", "ephemeral_1h_input_tokens") if written else 0,
        tokens(usage, "output_tokens_details", "thinking_tokens"),
    )


class MessagesReply(BaseReply):
    _CONTENT = "content"
    _READ = frozenset(
        ("id", "type", "role", "model", "content", "stop_reason", "stop_sequence", "usage")
    )

    def _read(self, body: JsonObject) -> list[Turn]:
        self.usage = messages_usage(body.get("usage"))
        self.finish_reasons = [string_in(body, "stop_reason")]
        if body.get("container") or body.get("stop_details"):
            resumption = object_in(object_in(body, "stop_details"), "resumption")
            more = (id_in(body, "container"), string_in(resumption, "token"))
            self.ids = [*self.ids, *filter(None, more)]
        return [self.turn()]

    def items(self, choice: int = 0) -> list[JsonObject]:
        blocks = self._as_written()
        for block in blocks:
            if type(block.get("input")) is str:
                block["input"] = {}  # it did not parse, and history must hold an object
        return [{"role": "assistant", "content": blocks}] if blocks else []

    def turn(self, choice: int = 0) -> Turn:
        return BlockReading(True).blocks(self.body, "assistant", -1)

    def add_text(self, text: str, choice: int = 0) -> None:
        self.body["content"].append({"type": "text", "text": self._set_apart(text)})

    def _remove(self, call: PlacedCall) -> None:
        remove(self.body["content"], [call.item])
        if not self.calls and self.body.get("stop_reason") == "tool_use":
            self.body["stop_reason"] = "end_turn"
            self.finish_reasons = ["end_turn"]
            if self.body.get("stop_details"):
                self.body["stop_details"] = {"type": "end_turn"}
