"""Deletes audit files that have passed their retention period."""

import asyncio
from functools import partial
from itertools import takewhile
from pathlib import Path

from msgspec import structs

from stanchion.record.audit.anchors import Anchor, Anchors
from stanchion.record.audit.files import AUDIT, COPIES, Segment, segments


async def expire_audit(state: Path, anchors: Anchors, before: float) -> None:
    own = await asyncio.to_thread(_divide, state / AUDIT, before)
    copies = await asyncio.to_thread(_divide, state / COPIES, before)
    # The anchor moves first, so that a crash in between leaves nothing unaccounted for.
    for chain, (old, kept) in own.items():
        if old:
            await anchors.update(chain, partial(_starting_with, kept), durable=True)
    for old, _ in [*own.values(), *copies.values()]:
        for segment in old:
            await asyncio.to_thread(segment.path.unlink, missing_ok=True)
    for chain, anchor in (await anchors.all()).items():
        if anchor and anchor.time < before and not own.get(chain, ([], []))[1]:
            await anchors.update(chain, lambda now: now if now and now.time >= before else None)


def _divide(directory: Path, before: float) -> dict[str, tuple[list[Segment], list[Segment]]]:
    divided = {}
    for chain, files in segments(directory).items():
        old = list(takewhile(lambda segment: segment.path.stat().st_mtime < before, files))
        divided[chain] = (old, files[len(old) :])
    return divided


def _starting_with(kept: list[Segment], anchor: Anchor | None) -> Anchor | None:
    return anchor and structs.replace(anchor, first=kept[0].first if kept else anchor.last + 1)
