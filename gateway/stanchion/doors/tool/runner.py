"""Takes one call through the guards to its tool. The same for HTTP tools and MCP."""

import asyncio
from collections.abc import Coroutine
from typing import Any, Literal, TypeVar

from stanchion.actions.action import Action
from stanchion.actions.ledger import Ledger
from stanchion.core.errors import Refusal, UpstreamFailed
from stanchion.core.jsonio import Json, JsonObject
from stanchion.doors.tool import answer, dispatch
from stanchion.doors.tool.answer import Answer
from stanchion.doors.tool.caller import may_call
from stanchion.doors.tool.execution import Executor
from stanchion.doors.tool.tool import Tool
from stanchion.doors.tool.writing import Writing
from stanchion.pipeline.gateway import Gateway
from stanchion.pipeline.tool_guard import ToolCall, ToolGuard

_T = TypeVar("_T")


class Runner:
    def __init__(self, gateway: Gateway) -> None:
        self._actions = gateway.actions
        self.ledger = Ledger(gateway.actions)
        self.executor = Executor(gateway, self.ledger)
        self._writes: set[asyncio.Task[Any]] = set()

    async def call(
        self, guard: ToolGuard, tool: Tool, arguments: JsonObject, idempotency_key: str = ""
    ) -> Answer:
        call = await _prepare(guard, tool, arguments)
        if call.rule.risk == "read":
            return await self._read(guard, tool, call)
        writing = self._writing(guard, call)
        return await self._see_through(writing, writing.request(tool, idempotency_key))

    async def recall(
        self, guard: ToolGuard, name: str, arguments: JsonObject, key: str, refusal: Refusal
    ) -> Answer:
        """A write that has run must not be told as failed or denied because it cannot run now.

        Raises `refusal`, which says why it cannot, unless the call repeats such a write.
        """
        if not may_call(guard.exchange, name):
            raise refusal
        call = await guard.prepare(name, arguments, None)
        if earlier := await self._writing(guard, call).recall(key):
            return earlier
        if isinstance(refusal, UpstreamFailed):
            await self._conclude_read(guard, call, "failed", refusal.message)
        raise refusal

    async def resume(self, guard: ToolGuard, tool: Tool, action: Action) -> None:
        """Run an approved call for which no caller is waiting."""
        call = await _prepare(guard, tool, action.arguments)
        await self._writing(guard, call).resume(tool, action)

    def protect(self, work: Coroutine[Any, Any, _T]) -> asyncio.Task[_T]:
        """Run work that may write in a task that `drain` waits for."""
        task = asyncio.create_task(work)
        self._writes.add(task)
        task.add_done_callback(self._writes.discard)
        return task

    async def drain(self) -> None:
        while self._writes:
            await asyncio.wait(self._writes)

    async def _see_through(self, writing: Writing, work: Coroutine[Any, Any, Answer]) -> Answer:
        task = self.protect(work)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            # Breaking off would turn a write that is about to succeed into an unknown outcome.
            writing.abandoned = True
            await asyncio.gather(asyncio.shield(task), return_exceptions=True)
            raise

    async def _read(self, guard: ToolGuard, tool: Tool, call: ToolCall) -> Answer:
        exchange = guard.exchange
        decision = await guard.judge(call)
        if decision.verdict == "deny" and not exchange.observing:
            return answer.refused(call)
        if decision.verdict == "hold" and not exchange.observing:
            # A rule may hold a read. From here on it is an action like any other.
            writing = self._writing(guard, call)
            return await self._see_through(writing, writing.request(tool, "", decision))
        with exchange.phase("tool", call.record.tool) as phase:
            context = {"traceparent": exchange.traceparent(phase)}
            reply = await dispatch.read(tool, call.arguments, call.rule.timeout, context)
        if reply.status != "interrupted":
            await self._conclude_read(guard, call, reply.status, tool.data(reply.value))
        return await answer.screened(guard, call, tool, reply)

    async def _conclude_read(
        self,
        guard: ToolGuard,
        call: ToolCall,
        status: Literal["ok", "failed", "unknown"],
        data: Json,
    ) -> None:
        await guard.conclude(call, status, data)
        if call.has_session:
            await self._actions.note_read(
                guard.exchange.agent_name, call.session, ok=status == "ok"
            )

    def _writing(self, guard: ToolGuard, call: ToolCall) -> Writing:
        return Writing(self._actions, self.ledger, self.executor, guard, call)


async def _prepare(guard: ToolGuard, tool: Tool, arguments: JsonObject) -> ToolCall:
    schema = tool.definition.get("inputSchema")
    return await guard.prepare(tool.name, arguments, schema, read_only=tool.read_only)
