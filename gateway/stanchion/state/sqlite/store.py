"""Runs batches on the event loop, and everything that waits for the disk on a thread."""

import asyncio
import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from stanchion.state.batching import BatchingStore, Operation
from stanchion.state.errors import StoreUnavailable
from stanchion.state.files import sync
from stanchion.state.holdings import Round
from stanchion.state.sqlite.database import LOCK_TIMEOUT, WAL_LIMIT, Background, connect, is_busy
from stanchion.state.sqlite.sweep import Sweeper
from stanchion.state.sqlite.transaction import READ_ONLY, SCHEMA, Transaction
from stanchion.state.store import Balance

_FEW_FRAMES = 1000
_QUICK_TRIES = 8  # another worker's batch usually ends sooner than the shortest timer


class SqliteStore(BatchingStore):
    def __init__(self, directory: Path, db: sqlite3.Connection, upkeep: sqlite3.Connection) -> None:
        super().__init__()
        db.executescript(
            "PRAGMA busy_timeout = 0; PRAGMA wal_autocheckpoint = 0; PRAGMA cache_size = -8192"
        )
        upkeep.executescript("PRAGMA busy_timeout = 100; PRAGMA wal_autocheckpoint = 0")
        self._db = db
        self._background = Background(upkeep)
        self._wal = directory / f"{SCHEMA.file}-wal"
        self._sweeper = Sweeper()
        self._changes_seen = 0
        self._restarting_wal = False

    @classmethod
    async def open(cls, directory: Path) -> "SqliteStore":
        def prepare() -> list[sqlite3.Connection]:
            connections = [connect(directory, SCHEMA), connect(directory, SCHEMA)]
            _start_wal(connections[1])
            sync(directory)
            return connections

        return cls(directory, *await asyncio.to_thread(prepare))

    async def _execute(self, rounds: list[Round], operations: list[Operation]) -> Sequence[Any]:
        writes = bool(rounds) or not READ_ONLY.issuperset([op[0] for op in operations])
        deadline, tries = time.monotonic() + LOCK_TIMEOUT, 0
        while time.monotonic() < deadline:
            try:
                if not (writes and self._restarting_wal):
                    self._db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                    with self._db:
                        return Transaction(self._db, self._owner).run(rounds, operations)
            except sqlite3.OperationalError as error:
                if not is_busy(error):
                    raise StoreUnavailable(error) from error
            tries += 1
            await asyncio.sleep(0 if tries < _QUICK_TRIES else 0.001)
        raise StoreUnavailable("another process keeps the database locked")

    async def _swap_durably(self, operation: Operation) -> bool:
        if not await self._submit(operation):
            return False
        # The change is in the WAL, or else a checkpoint has moved it and synced the database.
        await self._background.run(lambda _: sync(self._wal))
        return True

    def _balances(self, results: list[Balance]) -> list[Balance]:
        return results

    async def _upkeep(self) -> None:
        written = self._db.total_changes - self._changes_seen
        self._changes_seen += written
        if await self._background.run(lambda db: self._tidy(db, written)):
            self._restarting_wal = True
            try:
                await self._background.run(_restart_wal)
            finally:
                self._restarting_wal = False

    def _tidy(self, db: sqlite3.Connection, written: int) -> bool:
        """Returns whether the WAL is due to start again."""
        self._sweeper.sweep(db, written)
        if self._wal.stat().st_size <= WAL_LIMIT:
            if written:
                sync(self._wal)
            return False
        # These block no writer, and leave little for the checkpoint that does. That one is put
        # off while another worker is at it, or a long reader such as a backup holds it up.
        for _ in range(3):
            busy, frames, moved = db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        return not busy and frames - moved < _FEW_FRAMES

    async def _disconnect(self) -> None:
        self._db.close()
        await self._background.close()


def _restart_wal(db: sqlite3.Connection) -> None:
    db.execute("PRAGMA wal_checkpoint(RESTART)").fetchall()
    _start_wal(db)


def _start_wal(db: sqlite3.Connection) -> None:
    """The first write to a WAL syncs its header, so it should not be the event loop's."""
    db.execute("REPLACE INTO upkeep VALUES (1, ?)", (time.time(),))
