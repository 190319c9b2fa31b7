"""Sends snapshots of the metrics to the collector at an interval."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from operator import sub

from opentelemetry.sdk.metrics import export as otel
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from stanchion import __version__
from stanchion.telemetry import settings
from stanchion.telemetry.catalog import METRICS, Metric
from stanchion.telemetry.otlp.resource import gateway_resource
from stanchion.telemetry.series import Cells, Labels, Snapshot

_Temporality = otel.AggregationTemporality


class MetricExport:
    def __init__(self, read: Callable[[], Awaitable[Snapshot]], since: float) -> None:
        self._read = read
        self._exporter = _exporter()
        self._resource = gateway_resource()
        self._interval = settings.number("OTEL_METRIC_EXPORT_INTERVAL", 60_000) / 1000
        preference = settings.word("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE")
        self._delta = preference in ("delta", "lowmemory")
        self._since = int(since * 1e9)
        self._sent: Snapshot = {}

    def count_from(self, snapshot: Snapshot, now: int) -> None:
        """Deltas leave out what has been counted so far. Cumulative values never do."""
        if self._delta:
            self._sent, self._since = snapshot, now

    async def wait(self) -> None:
        await asyncio.sleep(self._interval)

    async def flush(self) -> None:
        snapshot, now = await self._read(), time.time_ns()
        metrics = [self._metric(METRICS[name], s, now) for name, s in snapshot.items() if s]
        scope = otel.ScopeMetrics(InstrumentationScope("stanchion", __version__), metrics, "")
        self.count_from(snapshot, now)
        data = otel.MetricsData([otel.ResourceMetrics(self._resource, [scope], "")])
        await asyncio.to_thread(self._exporter.export, data)

    def shutdown(self) -> None:
        self._exporter.shutdown()

    def _metric(self, metric: Metric, series: dict[Labels, Cells], now: int) -> otel.Metric:
        sent = {} if metric.kind == "gauge" else self._sent.get(metric.name, {})
        rows = [
            (
                dict(zip(metric.labels, labels, strict=True)),
                list(map(sub, cells, sent[labels])) if labels in sent else cells,
            )
            for labels, cells in series.items()
        ]
        temporality = _Temporality.DELTA if self._delta else _Temporality.CUMULATIVE
        data: otel.Histogram | otel.Sum | otel.Gauge
        if metric.kind == "histogram":
            data = otel.Histogram([self._buckets(metric, *row, now) for row in rows], temporality)
        else:
            points = [otel.NumberDataPoint(a, self._since, now, float(c[0])) for a, c in rows]
            is_counter = metric.kind == "counter"
            data = otel.Sum(points, temporality, True) if is_counter else otel.Gauge(points)
        unit = "s" if metric.name.endswith("_seconds") else ""
        return otel.Metric(metric.name, metric.help, unit, data)

    def _buckets(
        self, metric: Metric, attributes: dict[str, str], cells: Cells, now: int
    ) -> otel.HistogramDataPoint:
        counts = [int(count) for count in cells[:-1]]
        return otel.HistogramDataPoint(
            attributes,
            self._since,
            now,
            count=sum(counts),
            sum=cells[-1],
            bucket_counts=counts,
            explicit_bounds=metric.bounds,
            min=None,
            max=None,
        )


def _exporter() -> otel.MetricExporter:
    if settings.over_grpc("METRICS"):
        from opentelemetry.exporter.otlp.proto.grpc import metric_exporter as grpc

        return grpc.OTLPMetricExporter()
    from opentelemetry.exporter.otlp.proto.http import metric_exporter as http

    return http.OTLPMetricExporter()
