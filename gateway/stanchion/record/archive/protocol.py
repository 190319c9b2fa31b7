"""The few things that the history needs from a database. Spans include `since`, not `until`."""

from collections.abc import Sequence
from typing import Protocol

from stanchion.record.archive.entries import Batch, Scope, Sum

Found = tuple[float, str]  # a record's time and id


class Archive(Protocol):
    async def add(self, batches: Sequence[Batch]) -> None: ...

    async def bodies(self, ids: Sequence[str]) -> dict[str, bytes]: ...

    async def details(self, ids: Sequence[str]) -> dict[str, bytes]: ...

    async def tagged(
        self, tags: Sequence[str], since: float, until: float, limit: int, *, newest_first: bool
    ) -> list[list[Found]]:
        """For each tag, its first `limit` records by time and then id."""

    async def sample(self, tags: Sequence[str], since: float, until: float, size: int) -> list[str]:
        """The ids of `size` records drawn at random from these `*` tags."""

    async def tags_starting(self, prefix: str, limit: int) -> list[str]:
        """Session tags, or those of `*`: the last ones in alphabetical order."""

    async def sums(self, scope: Scope, resolution: int, since: int, until: int) -> list[Sum]: ...

    async def expire(self) -> None:
        """Delete what has passed its retention period, or the limit on the number of records."""

    async def close(self) -> None: ...
