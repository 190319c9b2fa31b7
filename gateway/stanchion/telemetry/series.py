"""The values of metrics, in plain dictionaries: adding to one costs a tenth of a microsecond."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from operator import add

from stanchion.telemetry.catalog import METRICS, Metric

Labels = tuple[str, ...]
# A counter's or gauge's one value, or a histogram's count in each bucket and then its sum.
Cells = list[float]
Snapshot = dict[str, dict[Labels, Cells]]

MAX_SERIES = 10_000
_OVERFLOW = "overflow"


class Series(defaultdict[Labels, Cells]):
    """One metric's values. A new set of labels starts at zero."""

    def __init__(self, metric: Metric) -> None:
        width = len(metric.bounds) + 2 if metric.kind == "histogram" else 1
        super().__init__(lambda: [0] * width)
        self._metric = metric
        self._bounds = metric.bounds

    def observe(self, labels: Labels, value: float) -> None:
        cells = self[labels]
        cells[bisect_left(self._bounds, value)] += 1
        cells[-1] += value

    def bound(self) -> None:
        """Fold the newest series into one, so that no mistake elsewhere lets them multiply."""
        if len(self) <= MAX_SERIES:
            return
        rest = (_OVERFLOW,) * len(self._metric.labels)
        for cells in [self.popitem()[1] for _ in range(len(self) - MAX_SERIES)]:
            self[rest] = list(map(add, self[rest], cells))


def merged(snapshots: Iterable[Snapshot]) -> Snapshot:
    """The sum of counters and histograms, and the highest value of each gauge."""
    total: Snapshot = {}
    for snapshot in snapshots:
        for name, series in snapshot.items():
            combine = max if METRICS[name].kind == "gauge" else add
            known = total.setdefault(name, {})
            for labels, cells in series.items():
                earlier = known.get(labels)
                known[labels] = list(map(combine, earlier, cells) if earlier else cells)
    return total
