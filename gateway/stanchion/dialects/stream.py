"""What the streams of all the APIs have in common."""

from typing import Generic, TypeVar

from msgspec import Struct

from stanchion.core.errors import Malformed, Refusal, UpstreamFailed
from stanchion.core.jsonio import Json, JsonObject, decode, encode
from stanchion.core.usage import Usage
from stanchion.dialects import sse
from stanchion.dialects.reply import BaseReply
from stanchion.dialects.rewriting import Flow, Rewriter
from stanchion.dialects.shapes import an_object, string_in, unreadable, wrong
from stanchion.dialects.view import NewFilter

R = TypeVar("R", bound=BaseReply)


class TextEvent(Struct, gc=False):
    """An event that only goes on with a text. Its piece is at `holder[key]`."""

    event: JsonObject
    flow: Flow
    holder: JsonObject
    key: str


class BaseStream(Generic[R]):
    """Sends on what is safe at once, and puts the upstream's whole reply together on the side.

    That reply is then filtered like any other, from the rewriter's memory of what was sent, and
    `close` writes out the part of it that the client has not had. No upstream byte is copied to
    the client unparsed, comments apart.
    """

    def __init__(self, new_filter: NewFilter, limit: int) -> None:
        self._limit = limit
        self._rewriter = Rewriter(new_filter)
        self._out: list[bytes] = []
        self._run: list[TextEvent] = []
        self._kept = 0
        self._client_id = ""
        self._failed = False  # the client has had an error event
        self._begin()

    def _begin(self) -> None:
        """Get ready for an upstream stream."""
        self._frames = sse.FrameReader(self._limit)
        self._reply: R | None = None
        self._received = 0
        self._ended = False
        self._waiting: list[JsonObject] = []  # unknown events that came after a call
        self._proposed = 0

    def _take(self, event: JsonObject, name: bytes) -> None:
        raise NotImplementedError

    def _take_text_event(self, event: JsonObject, name: bytes) -> TextEvent | None:
        """Takes such an event in place of `_take`, and readies all of it but its piece."""
        raise NotImplementedError

    def _send(self, event: JsonObject) -> None:
        raise NotImplementedError

    def _assemble(self) -> R:
        """Send the text that the filters held back, and return the reply as it was written."""
        raise NotImplementedError

    def _join(self, reply: R) -> None:
        """Add what the client had from earlier upstream streams, and note what it has now."""
        raise NotImplementedError

    def _send_rest(self, reply: R) -> None:
        raise NotImplementedError

    def _send_error(self, refusal: Refusal) -> None:
        raise NotImplementedError

    def _usage(self) -> Usage | None:
        raise NotImplementedError

    def _is_whole(self) -> bool:
        return self._ended

    def _take_done(self) -> None:
        """`[DONE]`, which only Chat defines but other servers send too."""

    def feed(self, data: bytes) -> bytes:
        self._read(data)
        return self._flush()

    def finish(self) -> tuple[bytes, R]:
        self._read(b"\n\n")
        if self._failed:
            raise UpstreamFailed("The model's stream ended with an error.", code="stream_failed")
        if not self._is_whole():
            raise UpstreamFailed("The model's stream broke off.", code="stream_broken")
        try:
            reply = self._assemble()
        except (Malformed, RecursionError) as error:
            raise unreadable(error) from None
        reply.rewrite(self._rewriter)
        reply.go_by(self._client_id)
        self._join(reply)
        self._reply, self._proposed = reply, len(reply.calls)
        return self._flush(), reply

    def restart(self) -> None:
        self._kept += self._received
        self._begin()

    def close(self) -> bytes:
        if self._reply is None:
            raise UpstreamFailed("The model's stream broke off.", code="stream_broken")
        if len(self._reply.calls) < self._proposed:
            self._waiting.clear()  # they may be about the call that was withheld
        self._send_rest(self._reply)
        return self._flush()

    def partial_usage(self) -> tuple[Usage | None, int]:
        return self._usage(), self._received

    def keep_alive(self) -> bytes:
        return sse.KEEP_ALIVE

    def error(self, refusal: Refusal) -> bytes:
        if not self._failed:
            self._failed = True
            self._send_error(refusal)
        return self._flush()

    def _read(self, data: bytes) -> None:
        try:
            for name, payload in self._frames.feed(data):
                if self._ended or self._failed:
                    break
                if name == sse.COMMENT:
                    self._end_run()
                    self._out.append(payload + b"\n\n")
                elif payload == b"[DONE]":
                    self._take_done()
                elif payload:
                    self._take_event(an_object(decode(payload), "An event"), name)
        except (Malformed, RecursionError) as error:
            raise unreadable(error) from None
        finally:
            self._end_run()

    def _take_event(self, event: JsonObject, name: bytes) -> None:
        if text := self._take_text_event(event, name):
            if self._run and self._run[0].flow is not text.flow:
                self._end_run()
            self._run.append(text)
            self._received += len(text.holder[text.key])
        else:
            self._end_run()
            self._take(event, name)
        if self._kept + self._received + self._rewriter.kept > self._limit:
            raise sse.too_large(self._limit)

    def _end_run(self) -> None:
        """Pieces that arrived together pass the filters together, and share out the result."""
        if not (run := self._run):
            return
        self._run = []
        shown = run[0].flow.feed("".join([text.holder[text.key] for text in run]))
        at = 0
        for text in run:
            if at >= len(shown):
                break
            end = len(shown) if text is run[-1] else at + len(text.holder[text.key])
            text.holder[text.key], at = shown[at:end], end
            self._send(text.event)

    def _keep(self, value: Json) -> bytes:
        """Count a value against the limit. Returns it as it is now, encoded."""
        written = encode(value)
        self._kept += len(written)
        return written

    def _flush(self) -> bytes:
        data = b"".join(self._out)
        self._out.clear()
        return data


def event_type(event: JsonObject, name: bytes) -> str:
    """The type by which the event is judged, and under which it is sent on."""
    kind = event["type"] = string_in(event, "type") or name.decode("latin-1")
    if not kind.isprintable():
        raise wrong("An event's type", "a name")
    return kind


def named_frame(event: JsonObject) -> bytes:
    return sse.frame(event, event["type"].encode())
