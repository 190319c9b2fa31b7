"""The history in a SQLite file of its own, so that writing it never delays the state's writers."""

import asyncio
import random
import sqlite3
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import msgspec

from stanchion.config.storage import Retention
from stanchion.record.archive.entries import REFERENCE, RESOLUTIONS, Batch, Scope, Sum
from stanchion.record.archive.protocol import Found
from stanchion.record.counts import Counts
from stanchion.state.sqlite.database import Background, Schema, connect, insert, select, writing

SCHEMA = Schema(
    file="history.db",
    version=1,
    page_size=16384,
    statements="""
    CREATE TABLE IF NOT EXISTS records (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL, time REAL NOT NULL, tags TEXT NOT NULL,
        body BLOB NOT NULL);
    CREATE INDEX IF NOT EXISTS records_by_id ON records (id);
    CREATE TABLE IF NOT EXISTS details (
        number INTEGER PRIMARY KEY, time REAL NOT NULL, sealed BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS tags (
        tag TEXT, time REAL, id TEXT, PRIMARY KEY (tag, time, id)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS sums (
        scope TEXT, resolution INTEGER, bucket INTEGER, agent TEXT, tool TEXT, counts BLOB NOT NULL,
        PRIMARY KEY (scope, resolution, bucket, agent, tool)) WITHOUT ROWID;
    """,
)
_MOST_RECORDS = 2_000_000
_EXPIRED_AT_ONCE = 2000
_GUESSES = 20
# Trace ids are random, and each would dirty a page of its own. So references are filed by blocks
# of 1,024 records, and the rare search for one looks in every block. Without the cast, a delete
# would not use the whole primary key.
_TAGS_OF_RECORDS = f"""
    SELECT CAST(iif(value GLOB '{REFERENCE}*', 'x' || (number >> 10) || value, value) AS TEXT),
        time, records.id
    FROM records, json_each(tags) WHERE number"""
_IN_ANY_BLOCK = """FROM tags WHERE tag IN (
    WITH RECURSIVE blocks(block) AS (
        SELECT (SELECT min(number) FROM records) >> 10 UNION ALL
        SELECT block + 1 FROM blocks WHERE block < (SELECT max(number) FROM records) >> 10)
    SELECT 'x' || block || ? FROM blocks) AND time >= ? AND time < ?"""
_IN_SPAN = "FROM tags WHERE tag = ? AND time >= ? AND time < ?"

_encode_tags = msgspec.json.Encoder().encode
_decode_counts = msgspec.msgpack.Decoder(list[int]).decode


class SqliteArchive:
    def __init__(self, writer: Background, reader: Background, retention: Retention) -> None:
        self._writer = writer
        self._reader = reader
        self._retention = retention

    @classmethod
    async def open(cls, directory: Path, retention: Retention) -> "SqliteArchive":
        writer, reader = [await asyncio.to_thread(connect, directory, SCHEMA) for _ in range(2)]
        return cls(Background(writer), Background(reader), retention)

    async def add(self, batches: Sequence[Batch]) -> None:
        await self._writer.run(partial(_add, batches))

    async def bodies(self, ids: Sequence[str]) -> dict[str, bytes]:
        query = "SELECT id, body FROM records WHERE id IN"
        return dict(await self._reader.run(lambda db: select(db, query, ids)))

    async def details(self, ids: Sequence[str]) -> dict[str, bytes]:
        query = "SELECT id, sealed FROM records JOIN details USING (number) WHERE id IN"
        return dict(await self._reader.run(lambda db: select(db, query, ids)))

    async def tagged(
        self, tags: Sequence[str], since: float, until: float, limit: int, *, newest_first: bool
    ) -> list[list[Found]]:
        order = "DESC" if newest_first else "ASC"
        ending = f"ORDER BY time {order}, id {order} LIMIT ?"

        def find(db: sqlite3.Connection, tag: str) -> list[Found]:
            rows = _IN_ANY_BLOCK if tag.startswith(REFERENCE) else _IN_SPAN
            query = f"SELECT time, id {rows} {ending}"
            return db.execute(query, (tag, since, until, limit)).fetchall()

        return await self._reader.run(lambda db: [find(db, tag) for tag in tags])

    async def sample(self, tags: Sequence[str], since: float, until: float, size: int) -> list[str]:
        def draw(db: sqlite3.Connection) -> list[str]:
            # Guessing rows is quick where these tags are common, and reading them where not.
            [first] = db.execute("SELECT coalesce(min(number), 0) FROM records").fetchone()
            numbers, wanted = range(first, _last_number(db) + 1), set(tags)
            query = """SELECT id, json_extract(tags, '$[0]') FROM records
                WHERE time >= ? AND time < ? AND number IN"""
            guesses, ids = random.sample(numbers, min(len(numbers), _GUESSES * size)), list[str]()
            while guesses and len(ids) < size:
                rows = select(db, query, guesses[:size], since, until)
                ids += [id for id, tag in rows if tag in wanted]
                del guesses[:size]
            if len(ids) < size:
                query = f"SELECT id {_IN_SPAN}"
                ids = [id for tag in tags for [id] in db.execute(query, (tag, since, until))]
            return random.sample(ids, min(len(ids), size))

        return await self._reader.run(draw)

    async def tags_starting(self, prefix: str, limit: int) -> list[str]:
        def step_down(db: sqlite3.Connection) -> list[str]:
            # One look-up for each tag, where DISTINCT would read all of its rows.
            query = "SELECT max(tag) FROM tags WHERE tag >= ? AND tag < ?"
            tags, below = list[str](), prefix + "\x7f"
            while len(tags) < limit and (below := db.execute(query, (prefix, below)).fetchone()[0]):
                tags.append(below)
            return tags

        return await self._reader.run(step_down)

    async def sums(self, scope: Scope, resolution: int, since: int, until: int) -> list[Sum]:
        query = """SELECT bucket, agent, tool, counts FROM sums
            WHERE scope = ? AND resolution = ? AND bucket >= ? AND bucket < ?"""
        span = (scope, resolution, since, until)
        rows = await self._reader.run(lambda db: db.execute(query, span).fetchall())
        return [
            Sum(scope, resolution, b, agent, tool, _decode_counts(c)) for b, agent, tool, c in rows
        ]

    async def expire(self) -> None:
        while await self._writer.run(self._expire_some):
            pass

    async def close(self) -> None:
        await self._reader.close()
        await self._writer.close()

    def _expire_some(self, db: sqlite3.Connection) -> bool:
        now, retention = time.time(), self._retention
        with writing(db):
            surplus = _last_number(db) - (retention.history_records or _MOST_RECORDS)
            last = _last_expired(db, "records", now - retention.history, surplus)
            db.execute(
                f"DELETE FROM tags WHERE (tag, time, id) IN ({_TAGS_OF_RECORDS} <= ?)", (last,)
            )
            records = db.execute("DELETE FROM records WHERE number <= ?", (last,)).rowcount
            last = max(last, _last_expired(db, "details", now - retention.details, 0))
            details = db.execute("DELETE FROM details WHERE number <= ?", (last,)).rowcount
            db.executemany(
                "DELETE FROM sums "
                "WHERE scope IN ('agent', 'tool') AND resolution = ? AND bucket < ?",
                [(width, now - kept - width) for width, kept in RESOLUTIONS.items()],
            )
        return max(records, details) >= _EXPIRED_AT_ONCE


def _last_number(db: sqlite3.Connection) -> int:
    return db.execute("SELECT max(number) FROM records").fetchone()[0] or 0


def _last_expired(db: sqlite3.Connection, table: str, before: float, surplus: int) -> int:
    """Rows are in the order of writing, so the expired ones are at the start."""
    last = 0
    for number, written in db.execute(f"SELECT number, time FROM {table} LIMIT {_EXPIRED_AT_ONCE}"):
        if written >= before and number > surplus:
            break
        last = number
    return last


def _add(batches: Sequence[Batch], db: sqlite3.Connection) -> None:
    entries = [entry for batch in batches for entry in batch.entries]
    sums = defaultdict(list)
    for batch in batches:
        for row in batch.sums:
            sums[row[:5]].append(row.counts)
    with writing(db):
        last = _last_number(db)
        records, details = [], []
        for number, (id, at, tags, body, sealed) in enumerate(entries, last + 1):
            records.append((number, id, at, _encode_tags(tags).decode(), body))
            if sealed:
                details.append((number, at, sealed))
        insert(db, "INSERT INTO records", records)
        insert(db, "REPLACE INTO details", details)
        db.execute(f"INSERT OR IGNORE INTO tags {_TAGS_OF_RECORDS} > ?", (last,))
        query = (
            "SELECT counts FROM sums WHERE (scope, resolution, bucket, agent, tool) = (?,?,?,?,?)"
        )
        for key, rows in sums.items():
            rows += [_decode_counts(stored) for [stored] in db.execute(query, key)]
        totals = [(*key, msgspec.msgpack.encode(Counts.total(r).row())) for key, r in sums.items()]
        insert(db, "REPLACE INTO sums", totals)
