"""A streamed response."""

from stanchion.core.errors import Malformed, Refusal
from stanchion.core.jsonio import JsonObject, decode
from stanchion.core.usage import Usage
from stanchion.dialects import sse
from stanchion.dialects.responses import events
from stanchion.dialects.responses.history import is_call
from stanchion.dialects.responses.live_item import LiveItem, rewrite_items
from stanchion.dialects.responses.reply import ResponsesReply, responses_usage
from stanchion.dialects.shapes import an_object, count_in, object_in, objects_in, string_in
from stanchion.dialects.stream import BaseStream, TextEvent, event_type, named_frame
from stanchion.dialects.view import NewFilter

_TERMINAL = ("response.completed", "response.incomplete")
_TEXT_DELTA = "response.output_text.delta"
_ITEM = ("response.output_item.added", "response.output_item.done")
_ITEM_MARKS = frozenset(("output_index", "item_id", "content_index", "summary_index"))
_CALL_EVENTS = ("response.function_call", "response.custom_tool_call")
_ITEM_EVENTS = (*_CALL_EVENTS, "response.output_text", "response.refusal", "response.reasoning")


class _Slot:
    """One output item of the upstream's."""

    def __init__(self, live: LiveItem | None) -> None:
        self.live = live  # None while it is kept back
        self.raw: JsonObject = {}
        self.done = False


class ResponsesStream(BaseStream[ResponsesReply]):
    """Items must keep their order to be replayed, so all that follows a call waits with it."""

    def __init__(self, new_filter: NewFilter, limit: int) -> None:
        self._sequence = 0
        self._snapshot: JsonObject = {}  # as the client first saw it
        self._earlier: list[JsonObject] = []  # the items that the client has, as of `finish`
        self._count = 0  # how many it has now
        self._continuing = False
        super().__init__(new_filter, limit)

    def _begin(self) -> None:
        super()._begin()
        self._continuing = bool(self._snapshot)
        self._slots: dict[int, _Slot] = {}
        self._latest = -1
        self._holding = False
        self._terminal: JsonObject = {}
        self._loose = LiveItem(0, self._rewriter)

    def keep_alive(self) -> bytes:
        # Codex counts only events, but OpenAI's SDK refuses any event before `response.created`.
        if not self._snapshot:
            return sse.KEEP_ALIVE
        self._send({"type": "keepalive"})
        return self._flush()

    def _send(self, event: JsonObject) -> None:
        event["sequence_number"] = self._sequence
        self._sequence += 1
        self._out.append(named_frame(event))

    def _take_text_event(self, event: JsonObject, name: bytes) -> TextEvent | None:
        if event.get("type") != _TEXT_DELTA or (index := count_in(event, "output_index")) is None:
            return None
        slot = self._slots.get(index)
        if not (slot and slot.live and (flow := slot.live.continued(event, _TEXT_DELTA))):
            return None
        event["output_index"] = slot.live.index
        return TextEvent(event, flow, event, "delta")

    def _take(self, event: JsonObject, name: bytes) -> None:
        kind = event_type(event, name)
        if kind in _ITEM:
            self._take_item(event, done=kind.endswith(".done"))
        elif kind in _TERMINAL:
            self._keep(an_object(event.get("response"), "`response`"))
            self._ended, self._terminal = True, event
        elif type(event.get("response")) is dict:
            self._take_snapshot(event, kind)
        elif kind == "error" or ("error" in event and not kind.startswith("response.")):
            self._failed = True
            self._send({**event, "type": kind or "error"})
        elif not _ITEM_MARKS.isdisjoint(event) or kind.startswith(_ITEM_EVENTS):
            self._take_detail(event, kind)
        else:
            self._take_loose(event, kind)

    def _take_snapshot(self, event: JsonObject, kind: str) -> None:
        failed = kind == "response.failed"
        if self._continuing and not failed:
            return
        # Items reach the client by their own events, or else by the last snapshot.
        reply = ResponsesReply({**object_in(event, "response"), "output": []})
        self._failed = failed
        self._client_id = self._client_id or reply.id
        reply.rewrite(self._rewriter)
        reply.go_by(self._client_id)
        if failed:
            self._terminal = event
        else:
            self._snapshot = reply.body
        self._rewriter.fields(event, ("response",))
        self._send({**event, "response": reply.body})

    def _take_item(self, event: JsonObject, done: bool) -> None:
        item = an_object(event.get("item"), "`item`")
        index = count_in(event, "output_index")
        if index is None:
            latest = self._slots.get(self._latest)
            index = self._latest + (0 if done and latest and not latest.done else 1)
        slot = self._slots.get(index) or self._open(index, held=is_call(item))
        slot.raw, slot.done = decode(self._keep(item)), done
        if slot.live is None:
            return
        if is_call(item):
            raise Malformed("An item turned into a tool call after it had begun.")
        if done:
            self._send_all(slot.live.close())
        rewrite_items(self._rewriter, [item])
        self._rewriter.fields(event, ("item",))
        self._send({**event, "output_index": slot.live.index})

    def _open(self, index: int, held: bool) -> _Slot:
        self._holding = self._holding or held
        self._latest = index
        self._kept += 100
        slot = _Slot(None if self._holding else LiveItem(self._count, self._rewriter))
        self._count += not self._holding
        self._slots[index] = slot
        return slot

    def _take_detail(self, event: JsonObject, kind: str) -> None:
        """An event inside an item. One whose item was never announced may belong to a call."""
        index = count_in(event, "output_index")
        index = max(self._latest, 0) if index is None else index
        slot = self._slots.get(index) or self._open(index, held=True)
        piece = event.get("delta")
        if type(piece) is str:
            self._received += len(piece)
        else:
            self._keep(event)
        if slot.live and not kind.startswith(_CALL_EVENTS):
            event["output_index"] = slot.live.index
            if event.get("logprobs"):
                self._keep(event["logprobs"])
            for each in slot.live.take(event, kind):
                self._send(each)

    def _take_loose(self, event: JsonObject, kind: str) -> None:
        """An event that belongs to no item: audio, its transcript, or an unknown one."""
        if kind in ("keepalive", "response.audio.delta"):
            self._rewriter.fields(event, ("delta",))
            self._send(event)
            return
        self._keep(event)
        if self._holding and not kind.startswith("response.audio"):
            self._waiting += self._loose.take(event, kind)
        else:
            self._send_all(self._loose.take(event, kind))

    def _send_all(self, some: list[JsonObject]) -> None:
        for event in some:
            self._send(event)

    def _assemble(self) -> ResponsesReply:
        """Finished items count before the snapshot's copies, which some servers leave out."""
        response = self._terminal["response"]
        listed = objects_in(response, "output")
        by_identity = {_identity(item): item for item in listed}
        self._send_all(self._loose.close())
        output = []
        for slot in self._slots.values():
            item = slot.raw if slot.done else by_identity.get(_identity(slot.raw))
            if slot.live:
                self._send_all(slot.live.close())
                item = item if item and not is_call(item) else slot.raw
            if item:
                output.append(item)
        if len(listed) > len(output):
            known = set(map(_identity, output))
            output += [item for item in listed if _identity(item) not in known]
        self._rewriter.fields(self._terminal, ("response",))
        return ResponsesReply({**response, "output": output})

    def _join(self, reply: ResponsesReply) -> None:
        self._client_id = reply.id
        reply.ids = [*reply.ids, *filter(None, (item.get("id") for item in self._earlier))]
        reply.body["output"] = output = [*self._earlier, *reply.body["output"]]
        self._earlier = output[: self._count]

    def _send_rest(self, reply: ResponsesReply) -> None:
        if not self._sequence:
            self._send(events.opening(reply.body))
        for index, item in enumerate(reply.body["output"][self._count :], self._count):
            self._send_all(list(events.of_item(index, item)))
        self._send_all([*self._waiting, {**self._terminal, "response": reply.body}])

    def _send_error(self, refusal: Refusal) -> None:
        self._send_all(events.failure(refusal, self._snapshot))

    def _usage(self) -> Usage | None:
        return responses_usage(object_in(self._terminal, "response").get("usage"))


def _identity(item: JsonObject) -> str:
    return (
        string_in(item, "call_id") + string_in(item, "type")
        if item.get("call_id")
        else string_in(item, "id")
    )
