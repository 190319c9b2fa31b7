"""A snapshot in Prometheus's text format."""

from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.core import Metric as Family
from prometheus_client.registry import Collector

from stanchion.telemetry.catalog import METRICS
from stanchion.telemetry.series import Snapshot


def render(snapshot: Snapshot) -> bytes:
    return generate_latest(_Families(snapshot))


class _Families(Collector):
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def collect(self) -> Iterator[Family]:
        for name, series in self._snapshot.items():
            metric = METRICS[name]
            if metric.kind == "histogram":
                histogram = HistogramMetricFamily(name, metric.help, labels=metric.labels)
                bounds = [*map(str, metric.bounds), "+Inf"]
                for labels, (*counts, total) in series.items():
                    buckets = list(zip(bounds, accumulate(counts), strict=True))
                    histogram.add_metric(labels, buckets, total)
                yield histogram
            else:
                kind = CounterMetricFamily if metric.kind == "counter" else GaugeMetricFamily
                family = kind(name, metric.help, labels=metric.labels)
                for labels, (value,) in series.items():
                    family.add_metric(labels, value)
                yield family
