"""Parses a model request from where an earlier one with the same first bytes left off."""

import functools
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from stanchion.core import jsonio
from stanchion.core.errors import Malformed
from stanchion.dialects.view import BasicDialect
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.history import History
from stanchion.pipeline.intake import Intake
from stanchion.pipeline.sessions import Session
from stanchion.pipeline.settled import NOTHING_SETTLED

_WORTH_KEEPING = 4000  # bytes
# Beyond ASCII: the bytes sent, the text at two bytes a character, its UTF-8, and the bytes sent on.
_WEIGHT_OF_BYTE, _WEIGHT_OF_ITEM = 5, 1500
_BETWEEN_ITEMS = re.compile(rb"[\s,]*")


class Body:
    def __init__(self, exchange: Exchange, dialect: BasicDialect, data: bytes) -> None:
        self._exchange = exchange
        self._dialect = dialect
        self._data = self._parsed = data
        self._kept = exchange.revision.histories
        self._owner = f"{dialect.name}\0{exchange.agent_name}\0{exchange.record.user}"
        self._seen = b""
        self.history = self._resume() or self._read_whole()

    async def screen(self, session: Session) -> Intake:
        """`history` may be another one afterwards."""
        intake = Intake(self._exchange, session, self.history)
        if not await intake.run():
            self.history = self._read_whole()
            intake = Intake(self._exchange, session, self.history)
            await intake.run()
        if len(self._data) >= _WORTH_KEEPING:
            self._keep(intake)
        return intake

    def _resume(self) -> History | None:
        data = self._data
        if len(data) < _WORTH_KEEPING or not (found := self._kept.find(self._owner, data)):
            return None
        self._seen, settled = found
        self._parsed = b"".join(
            (data[: settled.start], jsonio.GAP_AS_JSON, data[len(self._seen) :])
        )
        with suppress(Malformed):  # If the request is at fault, reading it whole says where.
            body = jsonio.decode(self._parsed)
            items = body.get(self._dialect.history)
            # With a nested or repeated key, what was left out may not be the history.
            if type(items) is list and items and items.pop(0) == jsonio.GAP:
                return History(self._exchange, self._dialect.request(body, settled.prefix), settled)
        return None

    def _read_whole(self) -> History:
        self._parsed = self._data
        return History(self._exchange, self._dialect.request(jsonio.decode(self._data)))

    def _keep(self, intake: Intake) -> None:
        """Keeps the history up to its newest reply."""
        earlier, turns = self.history.settled, self.history.request.turns
        replies = self.history.new_replies[-2:]
        places = [turns[reply].at - len(earlier.prefix.items) for reply in replies]
        if not any(places):
            return
        replacing = (self._owner, self._seen)
        weight = len(self._data) * _WEIGHT_OF_BYTE + len(turns) * _WEIGHT_OF_ITEM
        if not (self._kept.make_room(weight, replacing) and (bounds := self._bounds())):
            return
        # Clients move their cache mark along, so an item that has it will not come again.
        marked = self._data.find(b'"cache_control"', bounds[places[0]], bounds[places[-1]]) >= 0
        reply, place = (replies[0], places[0]) if marked else (replies[-1], places[-1])
        if place and (settled := intake.settle(reply)):
            settled.start = earlier.start or bounds[0]
            self._kept.put((self._owner, self._data[: bounds[place]]), settled, weight, replacing)

    def _bounds(self) -> list[int] | None:
        """Where the items that were parsed begin, and where each of them ends."""
        data, field = self._data, self._dialect.history
        try:
            items = _item_decoder(field)(self._parsed).items
        except msgspec.DecodeError:  # a lone surrogate
            return None
        if self.history.settled is not NOTHING_SETTLED:
            items, bounds = items[1:], [len(self._seen)]
        elif opening := re.search(rb'"%s"\s*:\s*\[' % field.encode(), data):
            bounds = [opening.end()]
        else:
            return None
        for item in items:
            gap = _BETWEEN_ITEMS.match(data, bounds[-1])
            if not (gap and data.startswith(item, gap.end())):
                return None
            bounds.append(gap.end() + len(item))
        return bounds


@functools.cache
def _item_decoder(field: str) -> Callable[[bytes], Any]:
    shape = msgspec.defstruct("Items", [("items", list[msgspec.Raw])], rename={"items": field})
    return msgspec.json.Decoder(shape).decode
