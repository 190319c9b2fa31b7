"""A tool's definition is pinned when first seen. A change is withheld until a person accepts it."""

import logging
import time
from collections.abc import Mapping

from stanchion.actions.action import Action, Run
from stanchion.actions.transitions import step
from stanchion.core.ids import new_id
from stanchion.core.jsonio import JsonObject
from stanchion.pipeline.gateway import Gateway
from stanchion.state.store import Change

log = logging.getLogger(__name__)

# What a model or a guard reads. The rest differs between protocol revisions.
_PINNED = ("name", "title", "description", "inputSchema", "outputSchema", "annotations")
_LAST_ACCEPTED = "pins:accepted"


class Pins:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._store = gateway.store
        self._actions = gateway.actions
        self._shelf = gateway.actions.shelf

    async def changed(self, server: str, definitions: Mapping[str, JsonObject]) -> dict[str, str]:
        """The tools that differ from their pins, each with the hold on its change."""
        keys = [self._shelf.key("pin", name) for name in definitions]
        holds = {}
        pins = await self._store.get(keys)
        for (name, definition), key, sealed in zip(definitions.items(), keys, pins, strict=True):
            seen = {field: definition[field] for field in _PINNED if field in definition}
            pin = await self._pin(key, sealed, {"server": server, "definition": seen})
            # Another server's tool of the same name is another tool, unless it was only renamed.
            rivals = self._gateway.current.config.mcp_servers.keys() - {server}
            if pin["definition"] != seen or pin["server"] in rivals:
                change = {"server": server, "before": pin["definition"], "after": seen}
                holds[name] = await self._queue(name, change)
        return holds

    async def accept(self, action: Action) -> None:
        key = self._shelf.key("pin", action.tool)
        pin = {"server": action.arguments["server"], "definition": action.arguments["after"]}
        values = {key: self._shelf.seal(key, pin), _LAST_ACCEPTED: action.id.encode()}
        await self._store.put(values, None)
        await self._actions.move(action.id, lambda latest, now: step(latest, "applied", now))

    async def last_accepted(self) -> bytes | None:
        [id] = await self._store.get([_LAST_ACCEPTED])
        return id

    async def _pin(self, key: str, sealed: bytes | None, first: JsonObject) -> JsonObject:
        while sealed is None:
            if await self._store.swap([Change(key, None, self._shelf.seal(key, first))]):
                return first
            [sealed] = await self._store.get([key])
        return self._shelf.unseal(key, sealed, JsonObject)

    async def _queue(self, name: str, change: JsonObject) -> str:
        known = await self._actions.find("definition", "", None, "", name, change)
        if known and known.status in ("pending", "approved", "denied"):
            return known.id
        now, reasons = time.time(), (f"the definition of {name} has changed",)
        action = await self._actions.hold(
            Action(
                id=new_id("act"),
                kind="definition",
                door="tool",
                agent="",
                session="",
                tool=name,
                arguments=change,
                reasons=reasons,
                redacted_reasons=reasons,
                revision=self._gateway.current.id,
                created=now,
                expires=now + self._gateway.current.config.holds.expire,
                run=Run(server=change["server"]),
            )
        )
        log.warning(
            "%r is withheld: its definition has changed. See `stanchion holds show %s`.",
            name,
            action.id,
        )
        return action.id
