"""The events inside one output item that goes to the client as it is written."""

from stanchion.core.jsonio import JsonObject
from stanchion.dialects.responses.history import ItemReading
from stanchion.dialects.rewriting import Flow, Rewriter, move_offsets
from stanchion.dialects.shapes import count_in, object_in, objects_in, string_in
from stanchion.dialects.view import TextKind

_KINDS: dict[str, TextKind] = {
    "response.output_text": "said",
    "response.refusal": "said",
    "response.reasoning_text": "reasoning",
    "response.reasoning_summary_text": "reasoning",
}
_POSITIONS = ("content_index", "summary_index", "command_index")
_PLACE = ("type", "item_id", "output_index", *_POSITIONS)
_PLAIN = frozenset((*_PLACE, "sequence_number", "delta", "logprobs", "obfuscation"))

# The type of a text's delta events, its position in the item, and its field in a `delta` object.
_Key = tuple[str, int | None, str]


def rewrite_items(rewriter: Rewriter, items: list[JsonObject]) -> None:
    reading = ItemReading(True)
    for turn in reading.turns(items):
        rewriter.turn(turn)
    for tool in reading.tools:
        rewriter.asides(tool.texts())


class LiveItem:
    def __init__(self, index: int, rewriter: Rewriter) -> None:
        self.index = index  # in the client's stream
        self._rewriter = rewriter
        self._flows: dict[_Key, tuple[Flow, JsonObject]] = {}  # each with its first event
        self._annotations: dict[int | None, list[JsonObject]] = {}  # waiting for their text's end
        self._ended: dict[int | None, tuple[str, str]] = {}  # texts as written and as shown

    def take(self, event: JsonObject, kind: str) -> list[JsonObject]:
        """The events to send in place of this one."""
        position = _position(event)
        if kind.endswith(".delta"):
            return [event] if self._take_delta(event, kind, position) else []
        if kind == "response.output_text.annotation.added":
            return self._take_annotation(event, position)
        before = self.close(position) if kind.endswith(".done") else []
        self._rewrite_copy(event, kind)
        return [*before, event]

    def continued(self, event: JsonObject, kind: str) -> Flow | None:
        """The text that an event goes on with, if that is all it does."""
        piece = event.get("delta")
        if not (piece and type(piece) is str and event.keys() <= _PLAIN) or event.get("logprobs"):
            return None
        known = self._flows.get((kind, _position(event), ""))
        return known[0] if known and not known[0].scores else None

    def close(self, position: int | None = None) -> list[JsonObject]:
        """End the texts at one position, or all of them."""
        out = []
        for key in [key for key in self._flows if position is None or key[1] == position]:
            flow, first = self._flows.pop(key)
            rest, scores = flow.close(), flow.release_scores()
            if rest or scores:
                last = {name: first[name] for name in _PLACE if name in first}
                last["delta"] = {key[2]: rest} if key[2] else rest
                out.append(last | {"logprobs": scores} if "logprobs" in first else last)
            texts = self._ended[key[1]] = (flow.raw, flow.shown)
            for event in self._annotations.pop(key[1], ()):
                move_offsets([event.get("annotation")], *texts)
                out.append(event)
        return out

    def _take_delta(self, event: JsonObject, kind: str, position: int | None) -> bool:
        if not event.keys() <= _PLAIN:
            self._rewriter.fields(event, _PLAIN)
        piece = event.get("delta")
        if type(piece) is not str:
            pieces = object_in(event, "delta")
            flowed = [field for field, value in pieces.items() if type(value) is str]
            for field in flowed:
                pieces[field] = self._flow((kind, position, field), event).feed(pieces[field])
            self._rewriter.fields(pieces, flowed)
            return True
        flow = self._flow((kind, position, ""), event)
        event["delta"] = shown = flow.feed(piece)
        if flow.scores or event.get("logprobs"):
            flow.scores += objects_in(event, "logprobs")
            event["logprobs"] = flow.release_scores()
        return bool(shown or not piece or event.get("logprobs"))

    def _flow(self, key: _Key, event: JsonObject) -> Flow:
        known = self._flows.get(key)
        if known is None:
            self._rewriter.kept += 200
            kind = _KINDS.get(key[0].removesuffix(".delta"), "aside")
            known = self._flows[key] = (Flow(self._rewriter, kind), event)
        return known[0]

    def _take_annotation(self, event: JsonObject, position: int | None) -> list[JsonObject]:
        self._rewriter.fields(event, _PLACE)
        text = self._flows.get(("response.output_text.delta", position, ""))
        if text is None:
            if position in self._ended:
                move_offsets([event.get("annotation")], *self._ended[position])
            return [event]
        # Its offsets depend on how the whole text comes out.
        self._annotations.setdefault(position, []).append(event)
        return []

    def _rewrite_copy(self, event: JsonObject, kind: str) -> None:
        """Any event but a delta repeats texts, if it holds any."""
        known: list[str] = [*_PLACE]
        if text_kind := _KINDS.get(kind.removesuffix(".done")):
            key = "refusal" if "refusal" in event else "text"
            known.append(key)
            before = string_in(event, key)
            event[key] = self._rewriter.text(text_kind, before)
            if event[key] != before and event.get("logprobs"):
                event["logprobs"] = []
        elif part := object_in(event, "part"):
            known.append("part")
            reasoning = part.get("type") in ("summary_text", "reasoning_text")
            item = {"type": "reasoning" if reasoning else "message", "role": "assistant"}
            rewrite_items(self._rewriter, [{**item, "content": [part]}])
        self._rewriter.fields(event, known)


def _position(event: JsonObject) -> int | None:
    for key in _POSITIONS:
        if key in event:
            return count_in(event, key)
    return None
