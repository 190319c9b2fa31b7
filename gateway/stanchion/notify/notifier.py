"""Runs in every worker: notices events, and sends what is due."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence

from pyreqwest.client import Client

from stanchion.core.errors import Refusal
from stanchion.core.ids import new_id
from stanchion.notify.announcer import Announcer
from stanchion.notify.courier import deliver_due
from stanchion.notify.events import targets
from stanchion.notify.outbox import Outbox
from stanchion.pipeline.gateway import Gateway
from stanchion.record.record import Record
from stanchion.upstream.http import new_client

log = logging.getLogger(__name__)

_TICK = 0.5
_SWEEP_PAUSE = 1
_SWEEP_LEASE = 5
_TELLING = frozenset(
    {
        "held",
        "approved",
        "answered",
        "denied",
        "closed",
        "revoked",
        "expired",
        "unknown",
        "resolved",
    }
)


class Notifier:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._announcer = Announcer(gateway)
        self._outbox = Outbox(gateway.store)
        self._name = new_id("worker")
        self._moved: dict[str, None] = {}  # ids, in order
        self._deliveries: dict[str, asyncio.Task[None]] = {}
        self._client: Client | None = None
        gateway.recorder.subscribe(self._notice)

    async def run(self) -> None:
        try:
            await asyncio.gather(
                self._every(_TICK, self._announce_moved),
                self._every(_SWEEP_PAUSE, self._sweep),
                self._every(_TICK, self._start_deliveries),
            )
        finally:
            for delivery in self._deliveries.values():
                delivery.cancel()

    @property
    def _wanted(self) -> bool:
        notify = self._gateway.current.config.notify
        return bool(notify.to or notify.escalate.to)

    def _notice(self, records: Sequence[Record]) -> None:
        if self._wanted:
            moved = (r.action for r in records if r.kind == "action" and r.event in _TELLING)
            self._moved.update(dict.fromkeys(moved))

    async def _every(self, pause: float, job: Callable[[], Awaitable[None]]) -> None:
        while True:
            if self._wanted:
                await _surviving(job())
            await asyncio.sleep(pause if self._wanted else _SWEEP_PAUSE)

    async def _announce_moved(self) -> None:
        while self._moved:
            id = next(iter(self._moved))
            del self._moved[id]
            try:
                await self._announcer.announce_by_id(id)
            except Refusal:
                self._moved[id] = None
                raise

    async def _sweep(self) -> None:
        if await self._gateway.store.lease("notify:sweep", self._name, _SWEEP_LEASE):
            await self._announcer.sweep()

    async def _start_deliveries(self) -> None:
        """Each target has its own task, so that a dead one delays no other."""
        self._client = self._client or new_client()
        self._deliveries = {
            name: task for name, task in self._deliveries.items() if not task.done()
        }
        for name, target in targets(self._gateway.current.config.notify).items():
            if name not in self._deliveries:
                delivery = deliver_due(self._outbox, self._client, name, target)
                self._deliveries[name] = asyncio.create_task(_surviving(delivery))


async def _surviving(job: Awaitable[None]) -> None:
    try:
        await job
    except Refusal as refusal:
        log.debug("Notifications wait for the store: %s", refusal)
    except Exception:
        log.exception("A notification failed. It will be tried again.")
