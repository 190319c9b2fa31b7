"""A whole Chat Completions reply."""

from stanchion.core.jsonio import Json, JsonObject
from stanchion.core.usage import Usage
from stanchion.dialects.calls import PlacedCall
from stanchion.dialects.chat.history import is_call_field, read_answer
from stanchion.dialects.openai import read_usage
from stanchion.dialects.reply import BaseReply
from stanchion.dialects.request import with_paragraph
from stanchion.dialects.shapes import an_object, objects_in, remove, string_in
from stanchion.dialects.strings import Reading
from stanchion.dialects.view import Turn

ENVELOPE = ("id", "object", "created", "model", "system_fingerprint", "service_tier")
_CHOICE = frozenset(("index", "message", "logprobs", "finish_reason"))


def chat_usage(usage: Json) -> Usage | None:
    return read_usage(usage, "prompt_tokens", "completion_tokens")


class ChatReply(BaseReply):
    _CONTENT = "choices"
    _READ = frozenset((*ENVELOPE, "choices", "usage"))

    def _read(self, body: JsonObject) -> list[Turn]:
        reading = Reading(True)
        self._choices = objects_in(body, "choices")
        self.choices = len(self._choices)
        self.usage = chat_usage(body.get("usage"))
        self.finish_reasons = reasons = []
        turns = []
        for position, choice in enumerate(self._choices):
            turn = read_answer(reading, an_object(choice.get("message"), "`message`"), -1)
            for call in turn.calls:
                call.choice = position
            turns.append(turn)
            reasons.append(string_in(choice, "finish_reason"))
            if not choice.keys() <= _CHOICE:
                reading.fields(choice, _CHOICE, self._extras)
        if reading.continues:
            self.ids = [*self.ids, *reading.continues]
        return turns

    def items(self, choice: int = 0) -> list[JsonObject]:
        if not self.choices:
            return []
        written = self._as_written()[choice]["message"]
        # Providers refuse the nulls and empty lists that they write themselves.
        message = {key: value for key, value in written.items() if value not in (None, [])}
        message.pop("annotations", None)
        if message.get("audio"):
            message["audio"] = {"id": message["audio"].get("id")}
        calls = any(map(is_call_field, message))
        return [{"role": "assistant", "content": None if calls else "", **message}]

    def turn(self, choice: int = 0) -> Turn:
        message = self._choices[choice]["message"] if self.choices else {}
        return read_answer(Reading(True), message, -1)

    def add_text(self, text: str, choice: int = 0) -> None:
        message = self._choices[choice]["message"]
        message["content"] = with_paragraph(message.get("content"), text)

    def _drop_scores(self, choice: int) -> None:
        if self._choices[choice].get("logprobs"):
            self._choices[choice]["logprobs"] = None

    def _remove(self, call: PlacedCall) -> None:
        choice = self._choices[call.choice]
        message = choice["message"]
        for key in [key for key in message if is_call_field(key)]:
            if type(message[key]) is list:
                remove(message[key], [call.item])
            if message[key] is call.item or message[key] == []:
                del message[key]
        self._drop_scores(call.choice)
        if all(other.choice != call.choice for other in self.calls):
            message["content"] = message.get("content") or ""
            if choice.get("finish_reason") in ("tool_calls", "function_call"):
                choice["finish_reason"] = "stop"
                self.finish_reasons = [string_in(c, "finish_reason") for c in self._choices]
