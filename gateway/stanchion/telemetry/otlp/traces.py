"""Samples records, queues them and sends their spans. A full queue drops; it never waits."""

import asyncio
from collections import deque
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from itertools import islice

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import Decision

from stanchion import __version__
from stanchion.record.record import Record
from stanchion.telemetry import settings
from stanchion.telemetry.otlp.attributes import attribute
from stanchion.telemetry.otlp.resource import gateway_resource
from stanchion.telemetry.otlp.senders import span_sender
from stanchion.telemetry.otlp.spans import add_spans, has_spans

_RECORDS_BETWEEN_YIELDS = 8


class TraceExport:
    def __init__(
        self, http_tools: Callable[[], Container[str]], dropped: Callable[[int], None]
    ) -> None:
        self._http_tools = http_tools
        self._dropped = dropped
        self._sender = span_sender()
        self._sampler = TracerProvider(shutdown_on_exit=False).sampler
        self._resource = [attribute(*item) for item in gateway_resource().attributes.items()]
        self._content = settings.captures_content()
        self._delay = settings.number("OTEL_BSP_SCHEDULE_DELAY", 1000) / 1000
        self._capacity = settings.number("OTEL_BSP_MAX_QUEUE_SIZE", 4096)
        self._batch = settings.number("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 256)
        self._queue: deque[Record] = deque()
        self._batch_ready = asyncio.Event()

    def add(self, records: Sequence[Record]) -> None:
        wanted = [record for record in records if has_spans(record) and self._sampled(record)]
        room = self._capacity - len(self._queue)
        self._queue.extend(wanted[:room])
        self._dropped(len(wanted[room:]))
        if len(self._queue) >= min(self._batch, self._capacity):
            self._batch_ready.set()

    async def wait(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._batch_ready.wait(), self._delay)
        self._batch_ready.clear()

    async def flush(self) -> None:
        while self._queue:
            records = list(islice(self._queue, self._batch))
            request = await self._request(records)
            for _ in records:  # only now, so that a stop while building loses none
                self._queue.popleft()
            if not await asyncio.to_thread(self._sender.send, request):
                self._dropped(len(records))

    def shutdown(self) -> None:
        self._sender.shutdown()

    async def _request(self, records: Sequence[Record]) -> ExportTraceServiceRequest:
        # Built here and not in the sending thread, which would hold the interpreter for 5 ms
        # at a time.
        request = ExportTraceServiceRequest()
        resource = request.resource_spans.add(resource={"attributes": self._resource})
        scope = resource.scope_spans.add(scope={"name": "stanchion", "version": __version__})
        http_tools = self._http_tools()
        for count, record in enumerate(records, 1):
            add_spans(scope, record, http_tools, content=self._content)
            if count % _RECORDS_BETWEEN_YIELDS == 0:
                await asyncio.sleep(0)
        return request

    def _sampled(self, record: Record) -> bool:
        parent, trace_id = _PARENTS[record.sampled], int(record.trace_id, 16)
        result = self._sampler.should_sample(parent, trace_id, record.event)
        return result.decision is Decision.RECORD_AND_SAMPLE


def _remote_parent(flags: int) -> Context:
    """The standard samplers look only at whether there is a parent, and at its flag."""
    caller = trace.SpanContext(1, 1, is_remote=True, trace_flags=trace.TraceFlags(flags))
    return trace.set_span_in_context(trace.NonRecordingSpan(caller), Context())


_PARENTS = {None: Context(), False: _remote_parent(0), True: _remote_parent(1)}
