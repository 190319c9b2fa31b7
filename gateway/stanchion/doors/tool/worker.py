"""Background work, on every worker of every replica: approved actions and unknown outcomes."""

import asyncio
import logging
import os
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from stanchion.actions.action import Action, Run
from stanchion.core.errors import Conflict, Refusal, Unavailable
from stanchion.doors.tool.pins import Pins
from stanchion.doors.tool.recovery import Recovery, rule_for
from stanchion.doors.tool.runner import Runner
from stanchion.doors.tool.toolbox import Toolbox
from stanchion.pipeline.exchange import Exchange, pause_key
from stanchion.pipeline.gateway import Gateway
from stanchion.pipeline.tool_guard import ToolGuard

log = logging.getLogger(__name__)

_PAUSE = 0.2
_LOOKUP_PAUSE = 1.0
_BATCH = 500
# A caller who is still waiting goes first, then the worker that has the call's stdio process.
_HEAD_START = 0.15
_HEAD_START_OF_PROCESS = 1.0


class Worker:
    def __init__(
        self, gateway: Gateway, toolbox: Toolbox, runner: Runner, recovery: Recovery
    ) -> None:
        self.stopping = False
        self._gateway = gateway
        self._actions = gateway.actions
        self._toolbox = toolbox
        self._runner = runner
        self._recovery = recovery
        self._busy: dict[str, asyncio.Task[None]] = {}

    async def run_approved(self) -> None:
        while True:
            with suppress(Unavailable):
                for id in await self._actions.shelf.queued(_BATCH):
                    if id not in self._busy and not self.stopping:
                        self._track(id, self._runner.protect(_logged(id, self._carry_out(id))))
            await asyncio.sleep(_PAUSE)

    async def run_lookups(self) -> None:
        while True:
            with suppress(Unavailable):
                for action in await self._unknown_with_lookups():
                    if action.run and action.id not in self._busy:
                        work = _logged(action.id, self._look_up(action, action.run))
                        self._track(action.id, asyncio.create_task(work))
            await asyncio.sleep(_LOOKUP_PAUSE)

    async def _unknown_with_lookups(self) -> list[Action]:
        config = self._gateway.current.config
        sections = (config.tools, *(agent.tool_rules for agent in config.agents.values()))
        if not any(rule.lookup for section in sections for rule in section.values()):
            return []
        return await self._actions.listed("unknown", limit=_BATCH)

    def _track(self, id: str, task: asyncio.Task[None]) -> None:
        self._busy[id] = task
        task.add_done_callback(lambda _: self._busy.pop(id))

    async def _carry_out(self, id: str) -> None:
        action = await self._actions.get(id)
        if action is None or action.status != "approved" or action.run is None:
            return None
        if action.kind == "definition":
            return await Pins(self._gateway).accept(action)
        if time.time() < action.changed + self._head_start(action.run):
            return None
        if not action.undoes and await self._must_wait(action):
            return None
        if not await self._has_turn(f"try:{id}", 2 + (time.time() - action.changed) / 4):
            return None
        try:
            await (self._recovery.undo(action) if action.undoes else self._resume(action))
        except Refusal as refusal:
            if refusal.retryable or await self._must_wait(action):
                raise
            await self._actions.revoke(id, refusal.message)

    async def _resume(self, action: Action) -> None:
        async with Exchange(self._gateway, "tool", "approved_call", {}) as exchange:
            await exchange.admit_for(action)
            guard = ToolGuard(exchange)
            client = (action.run or Run()).client
            tool = await self._toolbox.find_allowed(guard, action.tool, client)
            await self._runner.resume(guard, tool, action)

    async def _must_wait(self, action: Action) -> bool:
        """The approval is kept while the agent is paused or its session is suspended."""
        agent = self._gateway.current.config.agents.get(action.agent)
        session, _ = await self._actions.shelf.session(action.agent, action.session)
        [paused] = await self._gateway.store.get([pause_key(action.agent)])
        return bool(paused or (session.suspends(action) and agent and agent.mode == "enforce"))

    def _head_start(self, run: Run) -> float:
        server = self._gateway.current.config.mcp_servers.get(run.server)
        if server and server.command and not self._toolbox.has_process_for(run.client, run.server):
            return _HEAD_START_OF_PROCESS
        return _HEAD_START

    async def _look_up(self, action: Action, run: Run) -> None:
        rule = rule_for(self._gateway.current.config, action, action.tool)
        backoff = min(300, 0.5 + (time.time() - action.changed) / 4)
        if rule.lookup and await self._has_turn(f"lookup:{action.id}", backoff):
            await self._recovery.look_up(action, run, rule, rule.lookup)

    async def _has_turn(self, name: str, seconds: float) -> bool:
        """True for one worker in the fleet, once in `seconds`."""
        return await self._gateway.store.lease(name, os.urandom(8).hex(), seconds)


async def _logged(id: str, work: Coroutine[Any, Any, None]) -> None:
    try:
        await work
    except Conflict:
        pass  # Someone else has dealt with it.
    except Refusal as refusal:
        log.warning("Work on %s will be tried again (%s).", id, refusal.code)
    except Exception:
        log.exception("Work on %s failed.", id)
