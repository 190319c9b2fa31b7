"""A reply that waits for a person. The same request gets it again, with no second model call."""

from typing import Any

import msgspec

from stanchion.core import jsonio
from stanchion.doors.model.visit import Visit


class Parked(msgspec.Struct):
    session: str
    model: str
    body: Any  # its texts filtered, its calls as the model wrote them
    upstream_id: str
    items: list[list[Any]]  # for each choice, as the provider knows it
    hidden: list[Any]
    findings: list[str]
    holds: dict[str, str] = {}  # by call key
    review: str = ""  # the hold of the whole reply
    delivered: list[str] = []  # the keys of calls that the client has had


class Parking:
    def __init__(self, visit: Visit) -> None:
        self._exchange = exchange = visit.exchange
        request = visit.request
        tools = " ".join([tool.name for tool in request.tools])
        texts = "".join([piece.digest for piece in visit.history.pieces])
        session, images = exchange.stated_session() or "", visit.attachments_digest
        asked = (visit.path, request.model, session, tools, texts, images, *request.continues)
        self.key = exchange.link("parked", "\0".join(asked))

    def read(self, sealed: bytes | None) -> Parked | None:
        if not sealed:
            return None
        plain = self._exchange.gateway.keys.unseal(sealed, self.key)
        return msgspec.convert(jsonio.decode(plain), Parked)

    async def park(self, parked: Parked) -> None:
        gateway = self._exchange.gateway
        sealed = gateway.keys.seal(jsonio.encode(parked), self.key)
        # An approval can come at the end of a hold's life, and then lasts as long again.
        await gateway.store.put({self.key: sealed}, 2 * self._exchange.revision.config.holds.expire)

    async def clear(self) -> None:
        await self._exchange.gateway.store.put({self.key: b""}, 1)
