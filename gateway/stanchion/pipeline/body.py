"""Parses a model request from where an earlier one with the same first bytes left off."""

import functools
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from stanchion.core import jsonio
from stanchion.core.beginnings import Key
from stanchion.core.errors import Malformed
from stanchion.dialects.view import BasicDialect, Text
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.history import History
from stanchion.pipeline.intake import Intake
from stanchion.pipeline.pieces import Piece
from stanchion.pipeline.sessions import Session
from stanchion.pipeline.settled import SentTools

_WORTH_KEEPING = 4000  # bytes
_NEEDLE = 64  # a longer one is slow to prepare
_CACHE_MARK = re.compile(rb'"cache_control"\s*:\s*\{')
_BETWEEN_ITEMS = re.compile(rb"[\s,]*")

# Memory in bytes. A byte is kept as sent, as sent on, and as text, which mostly takes under three.
_AS_JSON, _AS_TEXT = 2, 3
_PER_NODE, _PER_PIECE, _PER_FINDING, _PER_KNOWN_VALUE = 100, 700, 500, 1000


class Body:
    def __init__(self, exchange: Exchange, dialect: BasicDialect, data: bytes) -> None:
        self._exchange = exchange
        self._dialect = dialect
        self._data = self._parsed = data
        self._kept = exchange.revision.histories
        self._owner = f"{dialect.name}\0{exchange.agent_name}\0{exchange.record.user}"
        self._tools: SentTools | None = None  # those that were not parsed
        self._found: Key | None = None
        self.history = self._resume() or self._read_whole()

    async def screen(self, session: Session) -> Intake:
        """`history` may be another one afterwards."""
        intake = Intake(self._exchange, session, self.history)
        if not await intake.run():
            self.history = self._read_whole()
            intake = Intake(self._exchange, session, self.history)
            await intake.run()
        if len(self._data) >= _WORTH_KEEPING and not intake.screening.redactor.overlapped:
            self._keep(intake)
        return intake

    def _resume(self) -> History | None:
        data = self._data
        if len(data) < _WORTH_KEEPING or not (found := self._kept.find(self._owner, data)):
            return None
        self._found, settled = found
        rest = data[len(self._found[1]) :]
        parsed, tools = b"".join((data[: settled.start], jsonio.GAP_AS_JSON, rest)), settled.tools
        at = parsed.find(tools.sent[:_NEEDLE])
        if same_tools := bool(tools.sent) and at >= 0 and parsed.startswith(tools.sent, at):
            parsed = b"".join((parsed[:at], jsonio.GAP_AS_JSON, parsed[at + len(tools.sent) :]))
        with suppress(Malformed):  # If the request is at fault, reading it whole says where.
            body, first = jsonio.decode(parsed), settled.prefix.first
            items = body.get(self._dialect.history)
            # With a nested or repeated key, what was left out may belong elsewhere.
            if type(items) is not list or len(items) <= first or items.pop(first) != jsonio.GAP:
                return None
            if same_tools:
                if body.get("tools") != jsonio.GAP:
                    return None
                body["tools"] = list(tools.entries)
            history = History(self._exchange, self._dialect.request(body, settled.prefix), settled)
            self._parsed, self._tools = parsed, tools if same_tools else None
            return history
        return None

    def _read_whole(self) -> History:
        self._parsed, self._tools = self._data, None
        return History(self._exchange, self._dialect.request(jsonio.decode(self._data)))

    def _keep(self, intake: Intake) -> None:
        """Keeps the history up to the newest reply that the next request will repeat."""
        history, data = self.history, self._data
        earlier, request, turns = history.settled, history.request, history.request.turns
        unsettled = request.prompts + len(earlier.prefix.turns)
        replies = [r for r in history.answered if r > unsettled and request.may_share(r)]
        try:
            raw = _raw_decoder(self._dialect.history)(self._parsed) if replies else None
        except msgspec.DecodeError:  # a lone surrogate
            return
        if not (raw and (ends := self._ends(raw.items))):
            return
        # Clients move their cache marks along, but for those in the opening messages.
        if mark := _CACHE_MARK.search(data, ends[turns[history.replies[0]].at]):
            replies = [reply for reply in replies if ends[turns[reply].at] < mark.start()]
        if not replies:
            return
        reply = replies[-1]
        start, end = ends[turns[unsettled].at], ends[turns[reply].at]
        pieces = [piece for piece in history.later if 0 <= piece.turn < reply]
        weight = (earlier.weight or start) + _weight(data[start:end], pieces)
        tools = self._tools or self._sent_tools(bytes(raw.tools), intake)
        whole = weight + tools.weight + _PER_KNOWN_VALUE * intake.screening.redactor.known[0]
        if self._kept.make_room(whole, self._found):
            settled = intake.settle(reply, tools.entries)
            settled.tools = tools
            settled.start, settled.weight = earlier.start or _next_item(data, start), weight
            self._kept.put((self._owner, data[:end]), settled, whole, self._found)

    def _sent_tools(self, sent: bytes, intake: Intake) -> SentTools:
        entries = self.history.request.shareable_tools() if intake.tools.are_clean() else []
        return SentTools(sent, entries, _weight(sent, ())) if entries else SentTools()

    def _ends(self, items: list[msgspec.Raw]) -> dict[int, int] | None:
        """By the place of each item that was parsed, the offset at which the one before it ends."""
        data, field, prefix = self._data, self._dialect.history, self.history.settled.prefix
        if self._found and prefix.items:
            items, end = items[prefix.first + 1 :], len(self._found[1])
        elif opening := re.search(rb'"%s"\s*:\s*\[' % field.encode(), data):
            end = opening.end()
        else:
            return None
        ends = {}
        for at, item in enumerate(items, prefix.first + len(prefix.items)):
            ends[at], start = end, _next_item(data, end)
            if not data.startswith(item, start):  # The key that was found is not the history's.
                return None
            end = start + len(item)
        return ends


def _next_item(data: bytes, offset: int) -> int:
    between = _BETWEEN_ITEMS.match(data, offset)
    assert between
    return between.end()


def _weight(items: bytes, pieces: Sequence[Piece]) -> int:
    nodes = len(items) - len(items.translate(None, b",:[{"))
    findings = sum([len(piece.scan.findings) + len(piece.scan.passages) for piece in pieces])
    return (
        (_AS_JSON + _AS_TEXT) * len(items)
        + sum([max(0, _as_text(piece) - _AS_TEXT * len(piece.raw)) for piece in pieces])
        + _PER_NODE * nodes
        + _PER_PIECE * len(pieces)
        + _PER_FINDING * findings
    )


def _as_text(piece: Piece) -> int:
    """One emoji makes every character four bytes. Masking, and parsing a call, each add a copy."""
    raw, place = piece.raw, piece.place
    size, as_utf8 = sys.getsizeof(raw), 0 if raw.isascii() else len(raw)
    if isinstance(place, Text):
        return size * (1 if place.sent is None else 2) + as_utf8
    parsed = 4 * len(raw) if "\\u" in raw else size
    return size + (1 + 2 * bool(piece.known[0])) * (parsed + as_utf8 + len(raw))


@functools.cache
def _raw_decoder(field: str) -> Callable[[bytes], Any]:
    parts: list[Any] = [("items", list[msgspec.Raw]), ("tools", msgspec.Raw, msgspec.Raw())]
    shape = msgspec.defstruct("Parts", parts, rename={"items": field})
    return msgspec.json.Decoder(shape).decode
