"""A streamed Messages reply."""

from stanchion.core.errors import Malformed, Refusal
from stanchion.core.jsonio import Json, JsonObject, decode
from stanchion.core.usage import Usage
from stanchion.dialects.calls import parse_arguments
from stanchion.dialects.messages import events
from stanchion.dialects.messages.history import BlockReading, is_call
from stanchion.dialects.messages.reply import MessagesReply, messages_usage
from stanchion.dialects.rewriting import Flow
from stanchion.dialects.shapes import an_object, count_in, object_in, objects_in, string_in
from stanchion.dialects.stream import BaseStream, TextEvent, event_type, named_frame
from stanchion.dialects.view import NewFilter

_EVENT = ("type", "index", "delta", "content_block", "message", "usage")
_SIGNED = {"thinking_delta": "thinking", "signature_delta": "signature"}


class _Block:
    def __init__(self, raw: JsonObject, index: int | None) -> None:
        self.raw = raw
        self.index = index  # in the client's stream; None while it is kept back
        self.pieces: dict[str, list[str]] = {}
        self.flows: dict[tuple[str, str], Flow] = {}  # by the delta's type and field

    def complete(self) -> None:
        for key, pieces in self.pieces.items():
            text = "".join(pieces)
            if key == "signature":
                self.raw[key] = pieces[-1]
            elif key != "partial_json":
                self.raw[key] = string_in(self.raw, key) + text
            elif text:
                parsed = parse_arguments(text)
                self.raw["input"] = text if parsed is None else parsed


class MessagesStream(BaseStream[MessagesReply]):
    """Signatures bind the order of blocks, so all that follows a call waits with it."""

    def __init__(self, new_filter: NewFilter, limit: int) -> None:
        self._started = False
        self._earlier: list[JsonObject] = []  # the blocks that the client has, as of `finish`
        self._count = 0  # how many it has now
        super().__init__(new_filter, limit)

    def _begin(self) -> None:
        super()._begin()
        self._message: JsonObject = {}
        self._blocks: list[_Block] = []
        self._open: dict[int | None, _Block] = {}
        self._closing: JsonObject | None = None
        self._stop: JsonObject = {"type": "message_stop"}

    def keep_alive(self) -> bytes:
        return named_frame({"type": "ping"})

    def _take_text_event(self, event: JsonObject, name: bytes) -> TextEvent | None:
        change = event.get("delta")
        if event.get("type") != "content_block_delta" or type(change) is not dict:
            return None
        block, piece = self._open.get(count_in(event, "index")), change.get("text")
        plain = len(event) == 3 and "index" in event and len(change) == 2 and type(piece) is str
        if not (plain and piece and block and change.get("type") == "text_delta"):
            return None
        if not (flow := block.flows.get(("text_delta", "text"))):
            return None
        block.pieces.setdefault("text", []).append(piece)
        event["index"] = block.index
        return TextEvent(event, flow, change, "text")

    def _take(self, event: JsonObject, name: bytes) -> None:
        kind = event_type(event, name)
        if kind == "error":
            self._failed = True
        elif kind == "content_block_delta":
            if len(event) > 3:
                self._rewriter.fields(event, _EVENT)
            return self._take_delta(event)
        elif kind == "message_start":
            return self._take_message(event)
        elif kind == "content_block_start":
            return self._start_block(event)
        elif kind == "content_block_stop":
            return self._stop_block(event)
        elif kind == "message_delta":
            return self._take_closing(event)
        else:
            self._rewriter.fields(event)
            if kind == "message_stop":
                self._ended, self._stop = True, event
                return None
            if kind != "ping" and self._holding():
                self._keep(event)
                return self._waiting.append(event)
        return self._send(event)

    def _send(self, event: JsonObject) -> None:
        self._out.append(named_frame(event))

    def _holding(self) -> bool:
        return bool(self._blocks) and self._blocks[-1].index is None

    def _take_message(self, event: JsonObject) -> None:
        if self._message:
            raise Malformed("A second message began inside the first.")
        message = an_object(event.get("message"), "`message`")
        self._message = decode(self._keep(message))
        if not self._started:
            self._started = True
            self._client_id = string_in(message, "id")
            event["message"] = events.opening(message)
            self._rewriter.fields(event)
            self._send(event)
        # A call made from code arrives inside the opening message.
        for block in objects_in(message, "content"):
            for each in events.of_block(0, block):
                self._take(each, b"")

    def _start_block(self, event: JsonObject) -> None:
        if not self._message:
            raise Malformed("A block came before its message.")
        shown = an_object(event.get("content_block"), "`content_block`")
        held = self._holding() or is_call(shown)
        block = _Block(decode(self._keep(shown)), None if held else self._count)
        self._blocks.append(block)
        position = count_in(event, "index")
        if position in self._open:
            self._stop_block({"type": "content_block_stop", "index": position})
        self._open[position] = block
        if held:
            return
        self._count += 1
        is_text = shown.get("type") == "text"
        beginning = string_in(shown, "text") if is_text else ""
        if beginning:
            shown["text"] = block.raw["text"] = ""
        self._rewrite(shown)
        self._rewriter.fields(event, _EVENT)
        self._send({**event, "index": block.index})
        if beginning:
            change = {"type": "text_delta", "text": beginning}
            self._take_delta({**events.delta(0, change), "index": position})

    def _take_delta(self, event: JsonObject) -> None:
        block = self._open.get(count_in(event, "index"))
        if block is None:
            raise Malformed("A delta belongs to no open block.")
        change = an_object(event.get("delta"), "`delta`")
        kind = string_in(change, "type")
        if kind == "input_json_delta":
            # A hosted tool's input can be filtered only when it is whole.
            self._add(block, "partial_json", string_in(change, "partial_json"))
            return
        if kind in _SIGNED:
            self._add(block, _SIGNED[kind], string_in(change, _SIGNED[kind]))
            self._rewriter.fields(change, ("type", _SIGNED[kind]))
        elif kind == "compaction_delta":
            block.raw |= decode(self._keep({k: v for k, v in change.items() if k != "type"}))
        elif kind == "citations_delta":
            block.raw["citations"] = citations = objects_in(block.raw, "citations")
            citations.append(decode(self._keep(object_in(change, "citation"))))
            self._rewriter.fields(change)
        elif not self._take_text(block, kind, change):
            return
        if block.index is not None:
            event["index"] = block.index
            self._out.append(named_frame(event))

    def _take_text(self, block: _Block, kind: str, change: JsonObject) -> bool:
        """A text delta, or one of an unknown kind. False if nothing is left of it."""
        flowed = ["type"]
        live = False
        for key, piece in change.items():
            if key == "type" or type(piece) is not str:
                continue
            flowed.append(key)
            self._add(block, key, piece)
            if block.index is not None:
                flow = block.flows.get((kind, key))
                if flow is None:
                    said = key == "text" and block.raw.get("type") == "text"
                    flow = block.flows[kind, key] = Flow(
                        self._rewriter, "said" if said else "aside"
                    )
                change[key] = flow.feed(piece)
                live = live or bool(change[key])
        if len(change) == len(flowed):
            return live or len(flowed) == 1
        self._rewriter.fields(change, flowed)
        return True

    def _add(self, block: _Block, key: str, piece: str) -> None:
        self._received += len(piece)
        if piece:
            block.pieces.setdefault(key, []).append(piece)

    def _stop_block(self, event: JsonObject) -> None:
        block = self._open.pop(count_in(event, "index"), None)
        if block is None:
            return
        block.complete()
        if event.get("incomplete"):
            # It is not part of the message, and the next block takes its index.
            self._blocks.remove(block)
            self._count -= block.index is not None
        if block.index is None:
            return
        if is_call(block.raw):
            raise Malformed("A block turned into a tool call after it had begun.")
        for (kind, key), flow in block.flows.items():
            if rest := flow.close():
                self._send(events.delta(block.index, {"type": kind, key: rest}))
        if "partial_json" in block.pieces:
            shown = decode(self._keep(block.raw))
            self._rewrite(shown)
            self._send(events.delta(block.index, events.input_delta(shown)))
        self._rewriter.fields(event, _EVENT)
        self._send({**event, "index": block.index})

    def _rewrite(self, block: JsonObject) -> None:
        self._rewriter.turn(BlockReading(True).blocks({"content": [block]}, "assistant", -1))

    def _take_closing(self, event: JsonObject) -> None:
        raw = decode(self._keep(event))
        usage = {key: value for key, value in object_in(raw, "usage").items() if value is not None}
        changes = object_in(raw, "delta") | {k: v for k, v in raw.items() if k not in _EVENT}
        self._message |= {key: value for key, value in changes.items() if value is not None}
        if usage:
            self._message["usage"] = object_in(self._message, "usage") | usage
        self._rewriter.fields(event, ("usage",))
        self._closing = event

    def _is_whole(self) -> bool:
        return self._ended and bool(self._message)

    def _assemble(self) -> MessagesReply:
        for position, block in list(self._open.items()):
            if "input" in block.raw and not block.pieces:
                block.raw["input"] = ""  # it was cut off, so it is no call without arguments
            self._stop_block({"type": "content_block_stop", "index": position})
        return MessagesReply({**self._message, "content": [block.raw for block in self._blocks]})

    def _join(self, reply: MessagesReply) -> None:
        reply.body["content"] = content = [*self._earlier, *reply.body["content"]]
        self._earlier = content[: self._count]

    def _send_rest(self, reply: MessagesReply) -> None:
        message = reply.body
        for index, block in enumerate(message["content"][self._count :], self._count):
            self._out += map(named_frame, events.of_block(index, block))
        closing = events.closing(message)
        if self._closing:
            stop: Json = object_in(self._closing, "delta") | closing["delta"]
            closing = {"usage": closing["usage"], **self._closing, "delta": stop}
        self._out += map(named_frame, (*self._waiting, closing, self._stop))

    def _send_error(self, refusal: Refusal) -> None:
        self._send(events.error(refusal))

    def _usage(self) -> Usage | None:
        return messages_usage(self._message.get("usage"))
