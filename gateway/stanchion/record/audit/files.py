"""A chain's files: `<chain>-<number of its first record>.jsonl`."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from stanchion.record.audit.chain import Chunk
from stanchion.state.files import private_directory, private_opener, sync

AUDIT = "audit"
COPIES = "audit/fleet"  # of other replicas' chains
_NAME = re.compile(r"(\w+)-(\d+)\.jsonl")
_DAY = 86400


class Segment(NamedTuple):
    first: int
    path: Path


def segments(directory: Path) -> dict[str, list[Segment]]:
    """Each chain's files, in order."""
    chains = defaultdict(list)
    for path in sorted(directory.glob("*.jsonl")):
        if match := _NAME.fullmatch(path.name):
            chains[match[1]].append(Segment(int(match[2]), path))
    return {chain: sorted(files) for chain, files in chains.items()}


class Appender:
    """Writes one chain. It blocks, so it is called from a thread, one call at a time."""

    def __init__(self, directory: Path, file_size: int) -> None:
        self._directory = directory
        self._file_size = file_size
        self.segment: Segment | None = None
        self.last = 0
        self._size = self._day = 0
        self._torn = False

    def append(self, chunks: Sequence[Chunk]) -> None:
        """Put consecutive chunks on disk. After an error, call again with at least the same."""
        if self._torn and self.segment:
            with suppress(FileNotFoundError):
                os.truncate(self.segment.path, self._size)
        segment = self._segment_for(chunks[0])
        data = b"".join([chunk.data for chunk in chunks])
        self._torn = True
        with open(segment.path, "ab" if self._size else "wb", opener=private_opener) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if not self._size:
            sync(self._directory)
        self._torn = False
        self._size += len(data)
        self.last = chunks[-1].last

    def _segment_for(self, chunk: Chunk) -> Segment:
        today = int(time.time() // _DAY)
        goes_on = self._day == today and self._size < self._file_size
        if self.segment and goes_on and chunk.first == self.last + 1:
            # A file that somebody has moved or changed is left as it is.
            with suppress(FileNotFoundError):
                if self.segment.path.stat().st_size == self._size:
                    return self.segment
        path = private_directory(self._directory) / f"{chunk.chain}-{chunk.first:012d}.jsonl"
        self.segment, self._size, self._day = Segment(chunk.first, path), 0, today
        return self.segment
