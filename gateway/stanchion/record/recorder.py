"""Takes records off the request path, to the audit log, the history and the subscribers."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from stanchion.config.root import Config
from stanchion.core.errors import Unavailable
from stanchion.core.ids import new_id
from stanchion.record import codec
from stanchion.record.archive.entries import Batch, make_batch
from stanchion.record.archive.open import open_archive
from stanchion.record.archive.protocol import Archive
from stanchion.record.audit.anchors import Anchors
from stanchion.record.audit.log import AuditLog
from stanchion.record.audit.retention import expire_audit
from stanchion.record.history import History
from stanchion.record.outbox import BACKLOG, Outbox
from stanchion.record.record import Record
from stanchion.state.keyring import keep_shared
from stanchion.state.keys import Keys
from stanchion.state.open import explained, redis_client
from stanchion.state.store import Store

if TYPE_CHECKING:
    from stanchion.record.audit.relay import Relay

log = logging.getLogger(__name__)

Sink = Callable[[Sequence[Record]], None]

STALLED_AFTER = 5.0
_GATHER = 0.1
_LARGEST_BATCH = 256  # encoding it holds the event loop for a few milliseconds


async def open_recorder(config: Config, store: Store, keys: Keys) -> "Recorder":
    with explained(config):
        recorder = Recorder(config, store, keys, await open_archive(config, store))
        await recorder.start()
    return recorder


class Recorder:
    def __init__(self, config: Config, store: Store, keys: Keys, archive: Archive) -> None:
        self._config = config
        self._store = store
        self._keys = keys
        self._archive = archive
        self._anchors = Anchors(store, keys)
        self._log = AuditLog(config, self._anchors, keys)
        self._to_history: Outbox[Batch] = Outbox(
            "The history", archive.add, most_at_once=4, capacity=BACKLOG
        )
        self._relay = _relay(config, store)
        self._pending: list[Record] = []
        self._sinks: list[Sink] = []
        self._unrecorded = 0
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._tasks: list[asyncio.Task[None]] = []
        self.history = History(archive, keys, config.retention, self._catch_up)

    async def start(self) -> None:
        await self._log.start()
        jobs = [
            self._log.outbox.run(),
            self._to_history.run(),
            _every(0.5, self._log.anchor),
            _every(1, self._report_unrecorded),
            _every(2, self._keep_keys_shared),
            _every(5, self._archive.expire),
            _every(3600, self._expire_audit),
        ]
        if self._relay:
            jobs += [self._relay.outbox.run(), _every(0.5, self._relay.collect)]
        self._tasks = [asyncio.create_task(job) for job in jobs]

    def check(self) -> None:
        outbox = self._log.outbox
        if outbox.size and (outbox.failing or outbox.delay() > STALLED_AFTER):
            raise _unavailable()

    def write(self, record: Record) -> None:
        if record.error and self._log.outbox.size > BACKLOG:
            # Every request is being refused by now, and those refusals must not fill the memory.
            self._unrecorded += 1
            return
        self._pending.append(record)
        if len(self._pending) >= _LARGEST_BATCH:
            self.dispatch()
        elif self._timer is None:
            self._timer = self._loop.call_later(_GATHER, self.dispatch)

    async def write_durably(self, record: Record) -> None:
        """A record that could not be written in time is still written once the disk is back."""
        self._pending.append(record)
        self.dispatch()
        if not await self._log.outbox.delivered(STALLED_AFTER):
            raise _unavailable()

    def subscribe(self, sink: Sink) -> None:
        self._sinks.append(sink)

    async def flush(self) -> None:
        """Wait until what was written is in the log and the history, unless they are failing."""
        await self._catch_up(STALLED_AFTER)
        await self._log.outbox.delivered(STALLED_AFTER)
        if self._relay:
            await self._relay.outbox.delivered(STALLED_AFTER)
        with suppress(Unavailable):
            await self._log.anchor()

    async def close(self) -> None:
        if not self._tasks:
            return
        await self.flush()
        if self._log.outbox.size:
            log.error("The audit log cannot be written at exit, and its last records are lost.")
        tasks, self._tasks = self._tasks, []
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        with suppress(Unavailable):
            await self._log.finish()
            if self._relay:
                await self._relay.finish()
        await self._archive.close()

    def dispatch(self) -> None:
        """Hand on what has been written so far, without waiting for it to arrive."""
        if self._timer:
            self._timer.cancel()
        records, self._pending, self._timer = self._pending, [], None
        if not records:
            return
        bodies = [codec.encode_without_detail(record) for record in records]
        chunk = self._log.append(bodies)
        if self._relay:
            self._relay.outbox.add(chunk, len(chunk.data))
        keys = self._keys if self._config.retention.details else None
        batch = make_batch(records, bodies, keys)
        self._to_history.add(batch, batch.size)
        for sink in self._sinks:
            try:
                sink(records)
            except Exception:
                log.exception("A subscriber to the records failed.")

    async def _catch_up(self, timeout: float = 1) -> None:
        self.dispatch()
        await self._to_history.delivered(timeout)

    async def _report_unrecorded(self) -> None:
        if self._unrecorded and self._log.outbox.size < BACKLOG:
            note, self._unrecorded = f"{self._unrecorded} refused requests have no record", 0
            self.write(
                Record(id=new_id("adm"), time=time.time(), kind="admin", event="gap", note=note)
            )

    async def _keep_keys_shared(self) -> None:
        if not await keep_shared(self._config, self._store):
            log.error(
                "The store was emptied and has been given new keys, so this replica and newer "
                "ones cannot read each other's data. Restart it."
            )
            await asyncio.sleep(60)

    async def _expire_audit(self) -> None:
        before = time.time() - self._config.retention.audit
        await expire_audit(self._config.state, self._anchors, before)


def _unavailable() -> Unavailable:
    return Unavailable(
        "The gateway cannot write its audit log. Try again shortly.", code="audit_unavailable"
    )


def _relay(config: Config, store: Store) -> "Relay | None":
    if client := redis_client(store):
        from stanchion.record.audit.relay import Relay

        return Relay(config, store, client)
    return None


async def _every(seconds: float, job: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await job()
        except Unavailable:
            pass  # the store reports its own absence
        except OSError as error:
            log.error("Upkeep of the records failed: %s", error)
            await asyncio.sleep(5)
        except Exception:
            log.exception("Upkeep of the records failed.")
        await asyncio.sleep(seconds)
