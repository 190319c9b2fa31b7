"""People's corrections of the detectors, kept sealed in the shared store."""

import re
from collections.abc import AsyncIterator
from typing import Literal

import msgspec

from stanchion.core import jsonio
from stanchion.core.jsonio import JsonObject
from stanchion.detect.pii.types import CONTACT_TYPES
from stanchion.pipeline.gateway import Gateway
from stanchion.pipeline.vault import CUT, PLACEHOLDER
from stanchion.record.record import Record
from stanchion.state.store import Change

Detector = Literal["pii", "injection"]
Fault = Literal["false_alarm", "miss"]

_INDEX = "marks:1"
_PAGE = 200
_HAN = re.compile("[\u4e00-\u9fff]")


class Mark(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    time: float
    actor: str
    agent: str
    session: str
    detector: Detector
    fault: Fault
    channel: str
    text: str
    values: list[dict[str, str]]  # the `value` and `type` of all that is sensitive in the text

    def labelled_row(self) -> JsonObject:
        """As `stanchion eval` reads it."""
        row = {
            "text": self.text,
            "channel": self.channel,
            "lang": "zh" if _HAN.search(self.text) else "en",
            "group": self.session,
        }
        if self.detector == "injection":
            return {**row, "label": int(self.fault == "miss")}
        spans = [
            {"start": found.start(), "end": found.end(), "type": sensitive["type"]}
            for sensitive in self.values
            for found in re.finditer(re.escape(sensitive["value"]), self.text)
        ]
        return {**row, "spans": spans}


async def original(gateway: Gateway, record: Record, text: str) -> JsonObject:
    """A recorded text as the detectors saw it, and the `values` that they found in it.

    Contact data and cut passages are put back. Secrets, cards and IDs stay placeholders.
    """
    session = await gateway.sessions.open(record.agent, record.user, record.session)
    found = {
        entry.token: {"value": value, "type": entry.type}
        for value, entry in session.memory.values.items()
        if (entry.type in CONTACT_TYPES or entry.type == CUT) and entry.token in text
        if PLACEHOLDER.fullmatch(entry.token)
    }
    return {
        "text": PLACEHOLDER.sub(lambda m: found[m[0]]["value"] if m[0] in found else m[0], text),
        "values": [value for value in found.values() if value["type"] != CUT],
    }


async def save(gateway: Gateway, mark: Mark) -> None:
    key = f"{_INDEX}:{mark.id}"
    sealed = gateway.keys.seal(jsonio.encode(mark), key)
    await gateway.store.swap([Change(key, None, sealed, None, _INDEX, mark.time)], durable=True)


async def load(gateway: Gateway, id: str) -> Mark | None:
    key = f"{_INDEX}:{id}"
    [sealed] = await gateway.store.get([key])
    return _opened(gateway, key, sealed) if sealed else None


async def remove(gateway: Gateway, id: str) -> None:
    key = f"{_INDEX}:{id}"
    [sealed] = await gateway.store.get([key])
    await gateway.store.swap([Change(key, sealed, None)], durable=True)


async def newest_first(gateway: Gateway) -> AsyncIterator[Mark]:
    for offset in range(0, await gateway.store.count(_INDEX), _PAGE):
        page = await gateway.store.listed(_INDEX, limit=_PAGE, newest_first=True, offset=offset)
        for key, sealed in page:
            yield _opened(gateway, key, sealed)


def _opened(gateway: Gateway, key: str, sealed: bytes) -> Mark:
    return msgspec.convert(jsonio.decode(gateway.keys.unseal(sealed, key)), Mark)
