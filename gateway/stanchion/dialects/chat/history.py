"""Reads one Chat message, from a request or a reply."""

from stanchion.core.jsonio import JsonObject
from stanchion.dialects.calls import FreeTextCall, JsonCall, PlacedCall, fields_call, text_call
from stanchion.dialects.shapes import an_object, id_in, object_in, objects_in, string_in, wrong
from stanchion.dialects.strings import Reading
from stanchion.dialects.view import Result, Role, Text, Turn

REASONING_FIELDS = ("reasoning_content", "reasoning")

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}


def is_call_field(key: str) -> bool:
    return key.endswith(("_call", "_calls"))


class MessageReading(Reading):
    __slots__ = ()

    def turns(self, items: list[JsonObject], first: int = 0) -> list[Turn]:
        return [_read_message(self, message, at) for at, message in self.placed(items, first)]


def _read_message(reading: Reading, message: JsonObject, at: int) -> Turn:
    name = message.get("role")
    if type(name) is not str:
        raise wrong("A message's `role`", "a string")
    role = _ROLES.get(name, "user")
    if role == "assistant":
        return read_answer(reading, message, at)
    content = message.get("content")
    extras: list[Text] = []
    if type(content) is str:
        texts = [Text(message, "content", content)]
    else:
        texts = []
        reading.content(message, "content", texts, texts if role == "tool" else extras)
    if role != "tool":
        if len(message) > 2 or content is None:
            reading.fields(message, ("role", "content"), extras)
        return Turn(role, texts, (), (), extras, at)
    call_id = string_in(message, "tool_call_id")
    if len(message) > 3 or content is None or not call_id:
        reading.fields(message, ("role", "content", "tool_call_id"), extras)
    return Turn(role, (), (), (Result(call_id, texts, None),), extras, at)


def read_answer(reading: Reading, message: JsonObject, at: int) -> Turn:
    texts: list[Text] = []
    extras: list[Text] = []
    calls: list[PlacedCall] = []
    others = set()
    reading.content(message, "content", texts, extras)
    for key, value in message.items():
        if not value or key == "content" or (key == "role" and value == "assistant"):
            continue
        if key == "tool_calls":
            for call in objects_in(message, key):
                calls.append(_read_call(reading, call, extras))
        elif key == "function_call":
            function = object_in(message, key)
            name = string_in(function, "name")
            calls.append(text_call(JsonCall, "", name, function, function, "arguments"))
            reading.fields(function, ("name", "arguments"), extras)
        elif key == "refusal" and type(value) is str:
            texts.append(Text(message, key, value))
        elif key in REASONING_FIELDS and type(value) is str:
            extras.append(Text(message, key, value, False, True))
        elif key == "audio":
            reading.uninspected.append("audio")
            reading.continues += filter(None, [id_in(message, key)])
            reading.fields(an_object(value, "`audio`"), (), extras, in_media=True)
        elif is_call_field(key):
            unknown = objects_in(message, key) if type(value) is list else [object_in(message, key)]
            calls.extend(fields_call(string_in(call, "id"), key, call) for call in unknown)
        else:
            others.add(key)
    if others:
        reading.fields(message, message.keys() - others, extras)
    return Turn("assistant", texts, calls, (), extras, at)


def _read_call(reading: Reading, call: JsonObject, extras: list[Text]) -> PlacedCall:
    call_id = string_in(call, "id")
    kind = string_in(call, "type") or "function"
    inner = call.get(kind)
    if kind == "function":
        form, key, rival = JsonCall, "arguments", "custom"
    else:
        form, key, rival = FreeTextCall, "input", "function"
    # A call that is of two kinds at once could be judged as one and run as the other.
    if type(inner) is not dict or kind not in ("function", "custom") or call.get(rival):
        return fields_call(call_id, kind, call)
    name = string_in(inner, "name")
    if len(call) > 3 or not call_id or "type" not in call:
        reading.fields(call, ("id", "type", kind), extras)
    if len(inner) > 2 or not name or key not in inner:
        reading.fields(inner, ("name", key), extras)
    return text_call(form, call_id, name, call, inner, key)
