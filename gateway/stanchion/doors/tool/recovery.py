"""Calls that the configuration names for putting a write right: lookups and compensations.

They are the operator's own, so they pass no agent's allowlist and work while the agent is paused.
"""

import time
from typing import Literal

from stanchion.actions.action import Action, Context, Run
from stanchion.config.lookup import tool_rule
from stanchion.config.root import Config
from stanchion.config.tools import Compensation, Lookup, ToolRule
from stanchion.core import jsonio
from stanchion.core.errors import Conflict, NotFound
from stanchion.core.ids import new_id
from stanchion.core.jsonio import Json, JsonObject
from stanchion.doors.tool import dispatch
from stanchion.doors.tool.runner import Runner
from stanchion.doors.tool.tool import at_path
from stanchion.doors.tool.toolbox import Toolbox
from stanchion.pipeline.gateway import Gateway


def rule_for(config: Config, action: Action, tool: str) -> ToolRule:
    agent = config.agents.get(action.agent)
    return tool_rule(config, agent, tool) if agent else ToolRule()


class Recovery:
    def __init__(self, gateway: Gateway, toolbox: Toolbox, runner: Runner) -> None:
        self._gateway = gateway
        self._actions = gateway.actions
        self._toolbox = toolbox
        self._runner = runner

    async def look_up(self, action: Action, run: Run, rule: ToolRule, lookup: Lookup) -> None:
        """Resolve an unknown outcome, if the lookup tool can tell."""
        tool = await self._toolbox.find_for_operator(lookup.tool, run.client)
        names = lookup.arguments or rule.idempotency_key
        arguments = {name: action.arguments.get(name) for name in names}
        timeout = rule_for(self._gateway.current.config, action, lookup.tool).timeout
        # The write may still be on its way through the upstream, so "not there" must wait.
        settled = time.time() > action.changed + rule.timeout
        reply = await dispatch.read(tool, arguments, timeout, {})
        if reply.status != "ok":
            return
        found = tool.data(reply.value)
        outcome: Literal["done", "not_done"]
        if _shows(found, lookup.done):
            outcome = "done"
        elif settled and _shows(found, lookup.not_done):
            outcome = "not_done"
        else:
            return
        await self._actions.resolve(action.id, f"lookup:{lookup.tool}", outcome)

    async def compensate(self, id: str, approver: str) -> Action:
        """Sign the call that undoes a write, and run it once it has all its signatures."""
        binding = self._actions.shelf.key("undo", id)
        async with self._actions.locks.held(binding):
            undo = await self._actions.bound(binding)
            if undo and undo.status in ("approved", "running", "unknown", "done"):
                raise Conflict(f"{undo.id} undoes {id} already, and is {undo.status}.")
            if undo is None or undo.status != "pending":
                bindings = {binding: await self._actions.shelf.bound(binding)}
                undo = await self._actions.create(await self._undoing(id), bindings, approver)
            undo = await self._actions.approve(undo.id, approver)
        if undo.status == "approved":
            await self.undo(undo)
        return await self._actions.wait(undo.id, 0)

    async def undo(self, undo: Action) -> None:
        config, executor = self._gateway.current.config, self._runner.executor
        run, timeout = undo.run or Run(), rule_for(config, undo, undo.tool).timeout
        tool = await self._toolbox.find_for_operator(undo.tool, run.client)
        async with self._runner.ledger.turn(undo.agent, undo.session):
            started = await executor.start(undo, run, timeout, {})
        if started:
            await executor.execute(started, tool, timeout, patience=0)

    async def _undoing(self, id: str) -> Action:
        write = await self._actions.get(id)
        if write is None:
            raise NotFound(f"There is no action {id}.")
        if write.status != "done" or write.run is None:
            raise Conflict(
                f"Only a write that the gateway has done can be undone; {id} is not one."
            )
        config = self._gateway.current.config
        named = rule_for(config, write, write.tool).compensate
        if named is None:
            raise Conflict(f"{write.tool} names no tool under `compensate`.")
        compensation = Compensation(tool=named) if isinstance(named, str) else named
        tool = await self._toolbox.find_for_operator(compensation.tool, write.run.client)
        risk, now = rule_for(config, write, tool.name).risk, time.time()
        reasons = (f"undoes {write.tool} ({id})",)
        return Action(
            id=new_id("act"),
            door="tool",
            agent=write.agent,
            user=write.user,
            session=write.session,
            tool=tool.name,
            arguments=await self._arguments(write, write.run, compensation),
            risk=risk,
            reasons=reasons,
            redacted_reasons=reasons,
            revision=self._gateway.current.id,
            context=Context(user_request=write.context.user_request),
            approvals_needed=2 if risk == "critical" else 1,
            created=now,
            expires=now + config.holds.expire,
            undoes=id,
            run=Run(server=tool.server, client=write.run.client, scope=write.run.scope),
        )

    async def _arguments(self, write: Action, run: Run, compensation: Compensation) -> JsonObject:
        if compensation.arguments is None:
            return write.arguments
        wrote = await self._toolbox.find(write.tool, run.client)
        sources = {"args": write.arguments, "result": wrote.data(write.result)}
        arguments = {}
        for name, path in compensation.arguments.items():
            arguments[name] = at_path(sources, path.split("."))
            if arguments[name] is None:
                raise Conflict(f"{compensation.tool} needs {path}, which {write.id} does not have.")
        return arguments


def _shows(result: Json, fields: JsonObject | None) -> bool:
    return bool(fields) and all(
        jsonio.canonical(at_path(result, path.split("."))) == jsonio.canonical(value)
        for path, value in (fields or {}).items()
    )
