"""SQLite files: opening them, and using them away from the event loop."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from stanchion.state.errors import StoreUnavailable, refuse_newer
from stanchion.state.files import private_directory

T = TypeVar("T")

LOCK_TIMEOUT = 5.0
WAL_LIMIT = 32 << 20


class Schema(NamedTuple):
    file: str
    version: int
    page_size: int
    statements: str


def is_busy(error: sqlite3.OperationalError) -> bool:
    return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY


def connect(directory: Path, schema: Schema) -> sqlite3.Connection:
    path = private_directory(directory) / schema.file
    # Opening and closing a file that exists would drop this process's locks on it.
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    db = sqlite3.connect(path, LOCK_TIMEOUT, isolation_level=None, check_same_thread=False)
    try:
        [version] = db.execute("PRAGMA user_version").fetchone()
        refuse_newer(path, version, schema.version)
        db.execute(f"PRAGMA page_size = {schema.page_size}")
        _use_wal(db)
        db.executescript(
            f"PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = {WAL_LIMIT};"
            "PRAGMA temp_store = MEMORY"
        )
        if version == 0:
            db.executescript(
                f"BEGIN IMMEDIATE; {schema.statements}"
                f"PRAGMA user_version = {schema.version}; COMMIT"
            )
    except BaseException:
        db.close()
        raise
    return db


def _use_wal(db: sqlite3.Connection) -> None:
    # SQLite does not wait for its lock here, and workers start together.
    deadline = time.monotonic() + LOCK_TIMEOUT
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if not is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return


@contextmanager
def writing(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def in_runs(items: Sequence[T], longest: int = 256) -> Iterator[Sequence[T]]:
    """Cut into runs whose lengths are powers of two, so that few statements serve any number."""
    start = 0
    while start < len(items):
        size = min(longest, 1 << (len(items) - start).bit_length() - 1)
        yield items[start : start + size]
        start += size


def insert(
    db: sqlite3.Connection, statement: str, rows: Sequence[Sequence[Any]], ending: str = ""
) -> None:
    """Like `executemany`, which gives up the GIL for each row and may wait to get it back."""
    for run in in_runs(rows):
        row = "(" + "?," * (len(run[0]) - 1) + "?)"
        values = ",".join([row] * len(run))
        db.execute(f"{statement} VALUES {values} {ending}", [*chain.from_iterable(run)])


def select(db: sqlite3.Connection, query: str, keys: Sequence[Any], *first: Any) -> list[Any]:
    """The rows of a query that ends in `IN`."""
    rows = []
    for run in in_runs(keys):
        rows += db.execute(f"{query} ({'?,' * (len(run) - 1)}?)", (*first, *run)).fetchall()
    return rows


class Background:
    """A connection with a thread of its own."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._thread = ThreadPoolExecutor(1, "stanchion-sqlite")

    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work, self._db)
        except (sqlite3.Error, OSError) as error:
            raise StoreUnavailable(error) from error

    async def close(self) -> None:
        await self.run(sqlite3.Connection.close)
        self._thread.shutdown()
