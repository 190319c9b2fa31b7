"""Records from the audit files, which reach furthest back, and the history, which is fleet-wide."""

import logging
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from msgspec import ValidationError, structs

from stanchion.config.root import Config
from stanchion.core import jsonio
from stanchion.core.errors import Malformed
from stanchion.record import codec
from stanchion.record.audit.chain import FORMAT, parse
from stanchion.record.audit.files import AUDIT, COPIES, segments
from stanchion.record.history import History, lineage
from stanchion.record.record import Detail, Record
from stanchion.state.errors import refuse_newer

log = logging.getLogger(__name__)


def as_line(record: Record, *, excerpts: bool = False) -> bytes:
    """Policy inputs hold real values, and are never exported."""
    detail = Detail(record.detail.excerpts) if excerpts and record.detail else None
    return codec.encode(structs.replace(record, detail=detail)) + b"\n"


async def session_records(
    config: Config, history: History, session: str, agent: str | None
) -> list[Record]:
    """Oldest first, after the records of the sessions that it forked from. With details."""

    async def own(session: str, agent: str | None, until: float) -> list[Record]:
        mention = b'"session":' + jsonio.encode(session)
        found = [*_logged(config.state, mention), *await history.session(session, agent, until)]
        wanted = {
            record.id: record
            for record in found
            if record.session == session and agent in (None, record.agent) and record.time < until
        }
        return sorted(wanted.values(), key=lambda record: (record.time, record.id))

    return await history.with_details(await lineage(own, session, agent))


async def all_records(config: Config, history: History, agent: str | None) -> AsyncIterator[Record]:
    """Chain by chain, then those of other replicas that only the history has."""
    unseen = set[str]()
    if config.redis is not None:
        unseen = {record.id async for record in history.records(agent=agent, details=False)}
    for record in _logged(config.state, b""):
        unseen.discard(record.id)
        if agent in (None, record.agent):
            yield record
    if unseen:
        async for record in history.records(agent=agent, details=False):
            if record.id in unseen:
                yield record


def _logged(state: Path, mention: bytes) -> Iterator[Record]:
    for files in (segments(state / COPIES) | segments(state / AUDIT)).values():
        reached = 0  # copies can overlap after a crash
        for segment in files:
            for seq, record in _read(segment.path, mention):
                if seq > reached or not segment.path.parent.match(COPIES):
                    reached = seq
                    yield record


def _read(path: Path, mention: bytes) -> Iterator[tuple[int, Record]]:
    with path.open("rb") as file:
        for number, text in enumerate(file, 1):
            if mention not in text or not text.endswith(b"\n"):
                continue
            line = parse(text)
            refuse_newer(f"{path}:{number}", line.format if line else 0, FORMAT)
            try:
                yield line.seq if line else 0, codec.decode(line.body if line else b"", Record)
            except (Malformed, ValidationError):
                log.warning("%s:%d: is left out, as it is not an audit record", path, number)
