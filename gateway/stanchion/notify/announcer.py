"""Turns each event into letters exactly once, however many workers notice it."""

import time

from stanchion.actions.action import Action, Status
from stanchion.notify.events import audience, events_so_far, payload
from stanchion.notify.outbox import Letter, Outbox
from stanchion.pipeline.gateway import Gateway
from stanchion.state.store import Change

_WATCHED = "notify:1:watched"
_REMEMBERED = 30 * 86400
_OPEN: tuple[Status, ...] = ("pending", "approved", "unknown")
_PAGE = 100


class Announcer:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._store = gateway.store

    async def announce(self, action: Action) -> None:
        config = self._gateway.current.config
        now = time.time()
        events = events_so_far(action, config.notify, now)
        if not events:
            return
        # One value lists what has been told. It stays on the watch list until the action ends.
        key = f"notify:1:told:{action.id}"
        while True:
            [stored] = await self._store.get([key])
            told = stored.decode().split()[1:] if stored else []
            letters: list[Letter] = []
            for event in events:
                if event.name in told:
                    continue
                told.append(event.name)
                body = payload(action, event, config.admin.public_url)
                due = now + len(told) / 1e6  # keeps them in order
                letters += [
                    Letter(f"{action.id}_{event.name}", target, body, now, due)
                    for target in audience(
                        action, event, config.notify, escalated="escalated" in told
                    )
                ]
            value = " ".join([action.status, *told]).encode()
            if value == stored:
                return
            if action.status in _OPEN:
                change = Change(key, stored, value, index=_WATCHED, rank=action.created)
            else:
                change = Change(key, stored, value, _REMEMBERED)
            if await self._store.swap([change, *Outbox.posting(letters)], durable=True):
                return

    async def announce_by_id(self, id: str) -> None:
        if action := await self._gateway.actions.get(id):
            await self.announce(action)

    async def sweep(self) -> None:
        """Find what is due by time alone, and what a worker that died left untold."""
        actions = self._gateway.actions
        still_open = set()
        for status in _OPEN:
            for offset in range(0, await actions.count(status), _PAGE):
                for action in await actions.listed(status, limit=_PAGE, offset=offset):
                    still_open.add(action.id)
                    await self.announce(action)
        for key, stored in await self._store.listed(_WATCHED, limit=len(still_open) + _PAGE):
            id = key.rpartition(":")[2]
            if id in still_open:
                continue
            if ended := await actions.get(id):
                await self.announce(ended)
            else:
                await self._store.swap([Change(key, stored, None)])
