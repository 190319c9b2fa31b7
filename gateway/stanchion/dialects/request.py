"""What the requests of all the APIs have in common: a history, and edits to it."""

import hashlib
from collections.abc import Sequence
from typing import ClassVar, cast

from msgspec import Raw

from stanchion.core.errors import Malformed
from stanchion.core.jsonio import (
    Json,
    JsonObject,
    decode,
    encode,
    encode_with_items,
    too_deep,
    utf8,
)
from stanchion.dialects.declarations import Declared
from stanchion.dialects.shapes import an_object, flag_in, remove, string_in
from stanchion.dialects.strings import Reading
from stanchion.dialects.view import NO_PREFIX, Prefix, Reply, Text, Tool, Turn

THINKING_BLOCKS = ("thinking", "redacted_thinking")

_IDENTIFIERS = ("user", "safety_identifier", "prompt_cache_key")
_LONGEST_IDENTIFIER = 64
_USABLE_OUTPUT = 256
_USABLE_WITH_REASONING = 1024


class BaseRequest:
    """Structural edits are kept beside the history and laid over it when the body is read.

    So a turn's position and a text's holder stay valid, in whatever order the edits come.
    """

    HISTORY: ClassVar[str] = "messages"
    _LIMIT: ClassVar[str]
    _READ: ClassVar[frozenset[str]]  # the top-level fields that `_read` takes care of

    choices = 1
    output_limit: int | None = None
    background = False
    stored = False
    other_models: Sequence[str] = ()
    output_schema: JsonObject | None = None
    turns: Sequence[Turn]
    prompts = 0
    tools: Sequence[Tool] = ()

    _history: list[JsonObject]
    _edited = False
    _note = ""
    _reasons = False  # the model was asked to reason, which uses up output

    def __init__(self, body: Json, prefix: Prefix = NO_PREFIX) -> None:
        self._prefix = prefix
        self._body = body = an_object(body, "The request")
        self.model = string_in(body, "model")
        if not self.model:
            raise Malformed("The request names no `model`.")
        self.stream = flag_in(body, "stream") is True
        self._replaced: dict[int, Sequence[JsonObject]] = {}
        self._inserted: dict[int, list[JsonObject]] = {}
        self._dropped: list[JsonObject] = []
        extras: list[Text] = []
        self._reading = reading = self._read(body, extras)
        reading.fields(body, self._READ, extras)
        self.extras: Sequence[Text] = extras
        self.uninspected: Sequence[str] = reading.uninspected
        self.continues: Sequence[str] = reading.continues
        self.compacted = reading.compacted
        self._scored = reading.scored
        self._identifiers = [
            (text, len(text.value))
            for text in extras
            if text.holder is body and text.key in _IDENTIFIERS
        ]

    def _read(self, body: JsonObject, extras: list[Text]) -> Reading:
        raise NotImplementedError

    def _read_history(self, reading: Reading, prompts: list[Turn], items: list[JsonObject]) -> None:
        prefix = self._prefix
        opening, rest = items[: prefix.first], items[prefix.first :]
        if opening:
            prompts += reading.turns(opening)
        reading.uninspected += prefix.uninspected
        reading.continues += prefix.continues
        reading.compacted |= prefix.compacted
        later = reading.turns(rest, prefix.first + len(prefix.items))
        self._history = [*opening, *prefix.items, *rest]
        self.turns = [*prompts, *prefix.turns, *later]
        self._plain_prompts = True  # they hold no call that the history could answer
        for turn in self.turns:
            if turn.role != "system":
                break
            self.prompts += 1
            self._plain_prompts &= not (turn.calls or turn.results)
        goes_on = later and later[0].role == "assistant"
        if prefix.items and not (
            goes_on and self._plain_prompts and self.prompts == prefix.prompts
        ):
            raise Malformed("The request does not go on from this prefix.")

    def _write(self, body: JsonObject, history: list[JsonObject]) -> None:
        """Put the history and the system note into the body."""

    def _after_withholding(self, tools: Sequence[Declared]) -> None:
        """Remove whatever still refers to these tools."""

    @property
    def body(self) -> JsonObject:
        for text, original in self._scored:
            if text.value != original:
                text.holder["logprobs"] = []
        for text, length in self._identifiers:
            if len(text.value) > max(length, _LONGEST_IDENTIFIER):
                # Placeholders have made it longer than a provider accepts.
                text.set(hashlib.sha256(utf8(text.value)).hexdigest())
        self._write(self._body, self._items())
        return self._body

    def encode(self) -> bytes:
        body, encoded = self.body, self._prefix.encoded
        try:
            if not encoded:
                return encode(body)
            if (shared := self._prefix.encoded_tools) and "tools" in body:
                body = {**body, "tools": [shared.get(id(tool), tool) for tool in body["tools"]]}
            items = [encoded.get(id(item)) or encode(item) for item in body[self.HISTORY]]
            return encode_with_items(body, self.HISTORY, items)
        except RecursionError:
            raise too_deep() from None

    def may_share(self, reply: int) -> bool:
        start, end = (self._reading.before[at] for at in self._unshared(reply))
        return self._plain_prompts and start.ties == end.ties

    def share(self, reply: int, tools: Sequence[JsonObject] = ()) -> Prefix:
        earlier, reading, places = self._prefix, self._reading, self._unshared(reply)
        start, end = (reading.before[at] for at in places)
        items = self._history[slice(*places)]
        references = reading.references[start.references : end.references]
        # From here on these items are shared, and only copies of them may be edited.
        del reading.references[start.references : end.references]
        self._prefix = Prefix(
            self.turns[self.prompts].at,
            self.prompts,
            [*earlier.items, *items],
            {**earlier.encoded, **{id(item): encode(item) for item in items}},
            self.turns[self.prompts : reply],
            [*earlier.uninspected, *reading.uninspected[start.uninspected : end.uninspected]],
            [*earlier.continues, *reading.continues[start.continues : end.continues]],
            end.compacted,
            earlier.referred.union([name for name, _, _ in references]),
            {id(tool): earlier.encoded_tools.get(id(tool)) or Raw(encode(tool)) for tool in tools},
        )
        return self._prefix

    def shareable_tools(self) -> list[JsonObject]:
        listed = self._body.get("tools") or []
        declared = cast(Sequence[Declared], self.tools)
        whole = {id(tool.entry) for tool in declared if tool.siblings is listed}
        return list(listed) if whole.issuperset(map(id, listed)) else []

    def _unshared(self, reply: int) -> tuple[int, int]:
        """Where the items between the prefix and a reply begin and end."""
        return self.turns[self.prompts + len(self._prefix.turns)].at, self.turns[reply].at

    def set_model(self, name: str) -> None:
        self._body["model"] = self.model = name

    def set_output_limit(self, tokens: int, *, legacy: bool = False) -> None:
        self._body[self._LIMIT] = self.output_limit = tokens

    def usable_output(self) -> int:
        usable = _USABLE_WITH_REASONING if self._reasons else _USABLE_OUTPUT
        return usable if self.output_limit is None else min(usable, self.output_limit)

    def continue_from(self, response_id: str) -> None:
        pass

    def ask_for_usage(self) -> None:
        pass

    def drop_reasoning(self) -> bool:
        return False

    def withhold(self, tools: Sequence[Tool]) -> None:
        if not tools:
            return
        declared = cast(Sequence[Declared], tools)
        entries: dict[int, list[JsonObject]] = {}
        for tool in declared:
            entries.setdefault(id(tool.siblings), []).append(tool.entry)
        for siblings in {id(tool.siblings): tool.siblings for tool in declared}.values():
            remove(siblings, entries[id(siblings)])
        gone = set(map(id, tools))
        self.tools = [tool for tool in self.tools if id(tool) not in gone]
        self._after_withholding(declared)

    def add_system_note(self, note: str) -> None:
        self._note = with_paragraph(self._note, note)

    def replace_turn(self, turn: Turn, items: Sequence[JsonObject]) -> None:
        self._edited = True
        self._replaced[turn.at] = _with_cache_control(items, self._history[turn.at])
        self._replaced.update(dict.fromkeys(range(turn.at + 1, turn.at + turn.size), ()))

    def insert_after(self, turn: Turn | None, items: Sequence[JsonObject]) -> None:
        self._edited = True
        position = 0 if turn is None else turn.at + turn.size
        self._inserted.setdefault(position, []).extend(items)

    def follow(self, reply: Reply, items: Sequence[JsonObject]) -> None:
        self._edited = True
        self._inserted.setdefault(len(self._history) + 1, []).extend([*reply.items(), *items])
        choice = self._body.get("tool_choice")
        if isinstance(choice, dict):
            choice = choice.get("type")
        if choice not in (None, "auto", "none", "allowed_tools"):
            # A model that is still forced to call a tool could never answer in words.
            del self._body["tool_choice"]

    def _drop(self, items: Sequence[JsonObject]) -> None:
        self._edited = True
        self._dropped.extend(items)

    def _own_items(self) -> list[JsonObject]:
        """For an edit inside them: copies take the place of those that other requests share."""
        shared, kept = self._prefix.encoded, set(map(id, self._items()))
        for at, item in enumerate(self._history):
            if id(item) in shared and id(item) in kept:
                self._history[at] = decode(shared[id(item)])
        return self._items()

    def _items(self) -> list[JsonObject]:
        if not self._edited:
            return self._history
        items: list[JsonObject] = []
        for position, item in enumerate(self._history):
            items.extend(self._inserted.get(position, ()))
            items.extend(self._replaced.get(position, (item,)))
        for position in (len(self._history), len(self._history) + 1):
            items.extend(self._inserted.get(position, ()))
        remove(items, self._dropped)
        return items


def with_paragraph(content: Json, text: str) -> Json:
    """A copy of a message's content, a string or a list of parts, that ends with a text."""
    if type(content) is list:
        return [*content, {"type": "text", "text": text}]
    return f"{content}\n\n{text}" if content else text


def _with_cache_control(items: Sequence[JsonObject], old: JsonObject) -> list[JsonObject]:
    """Clients move their cache mark along the history, so it cannot be stored with the items."""
    new = list(items)
    if new and "cache_control" in old:
        new[-1] = {**new[-1], "cache_control": old["cache_control"]}
    parts = old.get("content")
    marks = [
        part["cache_control"]
        for part in (parts if type(parts) is list else ())
        if type(part) is dict and part.get("cache_control")
    ]
    for position in reversed(range(len(new)) if marks else ()):
        content = new[position].get("content") or []
        blocks = with_paragraph([], content) if type(content) is str else list(content)
        if blocks and blocks[-1].get("type") not in THINKING_BLOCKS:
            blocks[-1] = {**blocks[-1], "cache_control": marks[-1]}
            new[position] = {**new[position], "content": blocks}
            break
    return new
