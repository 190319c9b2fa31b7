"""Adds up the metrics of the processes of `serve --workers N`, through a file for each.

A scrape reaches any one of them. Totals are always read back from the files, whose counters only
grow, so that two scrapes answered by different workers never look like a reset.
"""

import os
import time
from pathlib import Path

import msgspec

from stanchion.telemetry.series import Snapshot, merged


class _Published(msgspec.Struct):
    since: float
    counts: Snapshot
    health: Snapshot


_decode = msgspec.msgpack.Decoder(_Published).decode


class Workers:
    def __init__(self) -> None:
        folder = os.environ.get("STANCHION_WORKERS_DIR")
        index = os.environ.get("STANCHION_WORKER", "0")
        self.several = bool(folder)
        self.first = index == "0"
        self._file = Path(folder, f"{index}.metrics") if folder else None
        # A worker that replaces a dead one goes on from its counts.
        earlier = _Published(time.time(), {}, {})
        if self._file and self._file.exists():
            earlier = _decode(self._file.read_bytes())
        self.since = earlier.since
        self.inherited = earlier.counts

    def publish(self, counts: Snapshot, health: Snapshot) -> None:
        if self._file:
            draft = self._file.with_suffix(".draft")
            draft.write_bytes(msgspec.msgpack.encode(_Published(self.since, counts, health)))
            draft.replace(self._file)

    def totals(self, counts: Snapshot, health: Snapshot) -> Snapshot:
        if not self._file:
            return merged([counts, health])
        self.publish(counts, health)
        workers = [_decode(file.read_bytes()) for file in self._file.parent.glob("*.metrics")]
        return merged(part for worker in workers for part in (worker.counts, worker.health))
