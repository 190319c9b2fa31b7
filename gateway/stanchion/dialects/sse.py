"""Server-sent events, read from bytes that may be split anywhere."""

from stanchion.core.errors import UpstreamFailed
from stanchion.core.jsonio import Json, encode

# The event's name and its data. A comment is its whole line under the name COMMENT.
Frame = tuple[bytes, bytes]
COMMENT = b"\n"
KEEP_ALIVE = b": keep-alive\n\n"

_BOM = b"\xef\xbb\xbf"


class FrameReader:
    __slots__ = ("_after_cr", "_first", "_limit", "_pending", "last_id")

    def __init__(self, limit: int) -> None:
        self.last_id = b""
        self._limit = limit
        self._pending = bytearray()
        self._after_cr = False
        self._first = True

    def feed(self, data: bytes) -> list[Frame]:
        if data and (self._after_cr or 13 in data):
            if self._after_cr:
                data = data.removeprefix(b"\n")
            self._after_cr = data.endswith(b"\r")
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if pending := self._pending:
            searched = len(pending) - 1
            pending += data
            if pending.find(b"\n\n", searched) < 0:
                self._check_size(pending)
                return []
            data = bytes(pending)
            pending.clear()
        blocks = data.split(b"\n\n")
        if len(data) > self._limit:
            self._check_size(max(blocks, key=len))
        if rest := blocks.pop():
            pending += rest
        if self._first and blocks:
            self._first = False
            blocks[0] = blocks[0].removeprefix(_BOM)
        frames: list[Frame] = []
        for block in blocks:
            first, _, second = block.partition(b"\n")
            if not second and first[:6] == b"data: ":
                frames.append((b"", first[6:]))
            elif first[:7] == b"event: " and second[:6] == b"data: " and 10 not in second:
                frames.append((first[7:], second[6:]))
            else:
                self._read_lines(block, frames)
        return frames

    def _check_size(self, block: bytes | bytearray) -> None:
        if len(block) > self._limit:
            raise too_large(self._limit)

    def _read_lines(self, block: bytes, frames: list[Frame]) -> None:
        name = b""
        data = []
        for line in block.split(b"\n"):
            field, colon, value = line.partition(b":")
            if field == b"data":
                data.append(value.removeprefix(b" "))
            elif field == b"event":
                name = value.removeprefix(b" ")
            elif field == b"id":
                self.last_id = value.removeprefix(b" ")
            elif colon and not field:
                frames.append((COMMENT, line))
        if data:
            frames.append((name, b"\n".join(data)))


def frame(event: Json, name: bytes = b"") -> bytes:
    if name:
        return b"event: %b\ndata: %b\n\n" % (name, encode(event))
    return b"data: %b\n\n" % encode(event)


def too_large(limit: int) -> UpstreamFailed:
    return UpstreamFailed(f"The model's reply is over {limit} bytes.", code="reply_too_large")
