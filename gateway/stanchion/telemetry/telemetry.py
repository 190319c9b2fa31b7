"""One worker's telemetry: counts its records, answers scrapes and exports by OTLP."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Protocol

from stanchion.pipeline.gateway import Gateway, Revision
from stanchion.telemetry import gauges, settings
from stanchion.telemetry.counting import Counting
from stanchion.telemetry.series import Snapshot
from stanchion.telemetry.workers import Workers

log = logging.getLogger(__name__)

_PUBLISH_EVERY = 1
_LAST_EXPORT = 3


class _Export(Protocol):
    async def wait(self) -> None:
        """Until it is time for the next `flush`."""

    async def flush(self) -> None: ...

    def shutdown(self) -> None: ...


class Telemetry:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._workers = Workers()
        self._counting = Counting(self._workers.inherited)
        self._exports: list[_Export] = []
        self._follow(gateway.current)
        gateway.on_reload(self._follow)
        gateway.recorder.subscribe(self._counting.add)
        if settings.exported("TRACES"):
            self._export_traces()
            gateway.exports_content = settings.captures_content()
        if settings.exported("METRICS") and self._workers.first:
            self._export_metrics()

    async def run(self) -> None:
        jobs = [_repeat(export.wait, export.flush) for export in self._exports]
        if self._workers.several:
            jobs.append(_repeat(lambda: asyncio.sleep(_PUBLISH_EVERY), self._publish))
        await asyncio.gather(*jobs, asyncio.Event().wait())

    async def scrape(self) -> bytes:
        """This machine's metrics in Prometheus's text format."""
        from stanchion.telemetry.exposition import render

        return await asyncio.to_thread(render, await self._totals())

    async def close(self) -> None:
        with suppress(OSError):
            self._workers.publish(self._counting.snapshot(), {})
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_EXPORT):
                await asyncio.gather(*(export.flush() for export in self._exports))
        for export in self._exports:
            export.shutdown()

    def _follow(self, revision: Revision) -> None:
        self._counting.start_at_zero(revision.config, sorted(revision.pii.types))

    async def _totals(self) -> Snapshot:
        gateway = self._gateway
        gateway.recorder.dispatch()
        health, shared = await asyncio.gather(
            gauges.this_worker(gateway), gauges.shared_state(gateway)
        )
        return self._workers.totals(self._counting.snapshot(), health) | shared

    async def _publish(self) -> None:
        self._workers.publish(self._counting.snapshot(), await gauges.this_worker(self._gateway))

    def _export_traces(self) -> None:
        from stanchion.telemetry.otlp.traces import TraceExport

        gateway = self._gateway
        traces = TraceExport(
            lambda: gateway.current.config.http_tools, self._counting.traces_dropped
        )
        gateway.recorder.subscribe(traces.add)
        self._exports.append(traces)

    def _export_metrics(self) -> None:
        from stanchion.telemetry.otlp.metrics import MetricExport

        workers = self._workers
        metrics = MetricExport(self._totals, workers.since)
        if workers.inherited:  # the worker before this one has sent these
            metrics.count_from(workers.totals(self._counting.snapshot(), {}), time.time_ns())
        self._exports.append(metrics)


async def _repeat(wait: Callable[[], Awaitable[None]], job: Callable[[], Awaitable[None]]) -> None:
    while True:
        await wait()
        try:
            await job()
        except Exception:
            log.exception("Telemetry failed, and goes on.")
