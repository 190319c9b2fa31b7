"""Joins the fragments of a Chat message, and cuts a message into chunks again."""

from collections.abc import Iterator

from stanchion.core.jsonio import Json, JsonObject
from stanchion.dialects import sse
from stanchion.dialects.chat.history import is_call_field
from stanchion.dialects.chat.reply import ENVELOPE
from stanchion.dialects.strings import is_label

DONE = b"data: [DONE]\n\n"


def merged(fragments: list[JsonObject]) -> JsonObject:
    by_key: dict[str, list[Json]] = {}
    for fragment in fragments:
        for key, value in fragment.items():
            by_key.setdefault(key, []).append(value)
    return {key: _joined(key, values) for key, values in by_key.items()}


def _joined(key: str, values: list[Json]) -> Json:
    given = [value for value in values if value] or [values[0]]
    kinds = set(map(type, given))
    if kinds == {str}:
        # Some servers repeat the id and the name in every fragment.
        repeated = (key == "name" or is_label(key, given[0])) and len(set(given)) == 1
        return given[0] if repeated else "".join(given)
    if kinds == {dict}:
        return merged(given)
    if kinds == {list}:
        return _joined_entries([entry for entries in given for entry in entries])
    return given[-1]


def _joined_entries(entries: list[Json]) -> list[Json]:
    if any(type(entry) is not dict for entry in entries):
        return entries
    groups: list[list[JsonObject]] = []
    by_index: dict[tuple[int, str], list[JsonObject]] = {}
    for entry in entries:
        index = entry.get("index")
        place = (index, str(entry.get("type") or "")) if type(index) is int else None
        group = None
        if place:
            group = by_index.get(place)
        elif groups and _continues_thinking(groups[-1][-1], entry):
            group = groups[-1]
        if group is None:
            groups.append(group := [])
        if place:
            by_index[place] = group
        group.append(entry)
    return [merged(group) for group in groups]


def _continues_thinking(last: JsonObject, entry: JsonObject) -> bool:
    return last.get("type") == entry.get("type") == "thinking" and not last.get("signature")


def joined_calls(fragments: list[JsonObject]) -> list[JsonObject]:
    """Some servers leave out `index` or always send 0, so a new id starts a new call too."""
    groups: list[list[JsonObject]] = []
    current: dict[str, tuple[Json, list[JsonObject]]] = {}
    for fragment in fragments:
        index, call_id = str(fragment.pop("index", None)), fragment.get("id")
        known_id, group = current.get(index, (None, None))
        if group is None or (call_id and known_id and call_id != known_id):
            groups.append(group := [])
        current[index] = (call_id or known_id, group)
        group.append(fragment)
    return [merged(group) for group in groups]


def envelope(body: JsonObject) -> JsonObject:
    return {key: body[key] for key in ENVELOPE if key in body} | {"object": "chat.completion.chunk"}


def chunk(head: JsonObject, index: Json, delta: JsonObject, logprobs: Json = None) -> bytes:
    choice = {"index": index, "delta": delta, "logprobs": logprobs, "finish_reason": None}
    return sse.frame({**head, "choices": [choice]})


def call_deltas(message: JsonObject) -> Iterator[JsonObject]:
    for key, value in message.items():
        if value and key == "tool_calls":
            yield from ({key: [{**call, "index": index}]} for index, call in enumerate(value))
        elif value and is_call_field(key):
            yield {key: value}


def replay(body: JsonObject, with_usage: bool) -> bytes:
    head = {key: value for key, value in body.items() if key != "usage"} | envelope(body)
    frames = []
    for position, choice in enumerate(body["choices"]):
        index, message = choice.get("index", position), choice["message"]
        said = {key: value for key, value in message.items() if not is_call_field(key)}
        frames.append(chunk(head, index, {"role": "assistant"}))
        said.pop("role", None)
        frames.append(chunk(head, index, said, choice.get("logprobs")))
        frames.extend(chunk(head, index, delta) for delta in call_deltas(message))
        last = {key: value for key, value in choice.items() if key != "message"}
        last |= {"index": index, "delta": {}, "logprobs": None}
        frames.append(sse.frame({**head, "choices": [last]}))
    if with_usage and body.get("usage"):
        frames.append(sse.frame({**head, "choices": [], "usage": body["usage"]}))
    return b"".join([*frames, DONE])
