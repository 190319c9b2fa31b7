"""One batch of operations. Keys are read together at its start and written together at its end."""

import sqlite3
import time
from collections.abc import Sequence
from math import inf
from typing import Any

from stanchion.state.batching import Operation
from stanchion.state.holdings import Quantity, Round, Target, plus
from stanchion.state.sqlite.counters import Ledger, Rate, fits
from stanchion.state.sqlite.database import Schema, insert, select
from stanchion.state.store import Amount, Balance

SCHEMA = Schema(
    file="state.db",
    version=1,
    page_size=4096,
    statements="""
    CREATE TABLE IF NOT EXISTS entries (
        key TEXT PRIMARY KEY, expires REAL NOT NULL, value BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS logs (
        key TEXT, position INTEGER, expires REAL NOT NULL, entry BLOB NOT NULL,
        PRIMARY KEY (key, position)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS listings (
        key TEXT PRIMARY KEY, expires REAL NOT NULL, list TEXT NOT NULL, rank REAL NOT NULL)
        WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS listings_by_rank ON listings (list, rank, key, expires);
    CREATE TABLE IF NOT EXISTS upkeep (id INTEGER PRIMARY KEY, checkpointed REAL);
    """,
)
READ_ONLY = frozenset({"get", "listed", "count", "read", "balances"})

# A position is the time in microseconds, so it also rises when an expired log starts again.
_APPEND = """INSERT INTO logs VALUES (
    ?1, max(?2, coalesce((SELECT max(position) + 1 FROM logs WHERE key = ?1), 0)), ?3, ?4)"""
_OR_OVERWRITE = "ON CONFLICT (key) DO UPDATE SET expires = excluded.expires, value = excluded.value"

Keys = Sequence[str]
Pairs = Sequence[tuple[str, bytes]]
Swap = tuple[bytes | None, bytes | None, float | None, str | None, float]


class Transaction:
    def __init__(self, db: sqlite3.Connection, owner: str) -> None:
        self._db = db
        self._owner = owner
        self._now = time.time()
        self._values: dict[str, bytes | None] = {}
        self._ledgers: dict[str, Ledger] = {}
        self._rates: dict[str, Rate] = {}
        self._entries: list[tuple[str, float, bytes]] = []
        self._appended: list[tuple[str, int, float, bytes]] = []

    def run(self, rounds: list[Round], operations: list[Operation]) -> list[Any]:
        wanted = {key for operation in operations for key in operation[1]}
        for _, settlements in rounds:
            wanted.update([settlement[0] for settlement in settlements])
        self._load(list(wanted))
        for _, settlements in rounds:
            for key, ttl, used, reserved in settlements:
                ledger = self._ledger(key)
                ledger.spend(used)
                ledger.mine, ledger.ttl = reserved, ttl
        results = [getattr(self, operation[0])(*operation[1:]) for operation in operations]
        for key, ledger in self._ledgers.items():
            if ledger.ttl is not None:
                self._entries.append((key, self._now + ledger.ttl, ledger.encode(self._owner)))
        for key, rate in self._rates.items():
            self._entries.append((key, self._now + rate.window, rate.encode()))
        self._write()
        return results

    def get(self, keys: Keys) -> list[bytes | None]:
        return list(map(self._values.get, keys))

    def put(self, _: Keys, pairs: Pairs, ttl: float | None) -> None:
        expires = self._expiry(ttl)
        for key, value in pairs:
            self._values[key] = value
            self._entries.append((key, expires, value))

    def swap(self, keys: Keys, parts: Sequence[Swap]) -> bool:
        if self.get(keys) != [part[0] for part in parts]:
            return False
        for key, (_, value, ttl, index, rank) in zip(keys, parts, strict=True):
            if value is None:
                self._write()
                self._db.execute("DELETE FROM entries WHERE key = ?", (key,))
                self._values[key] = None
            else:
                self.put((), [(key, value)], ttl)
            if value is None or index is None:
                self._db.execute("DELETE FROM listings WHERE key = ?", (key,))
            else:
                insert(self._db, "REPLACE INTO listings", [(key, self._expiry(ttl), index, rank)])
        return True

    def listed(self, _: Keys, index: str, newest_first: bool, limit: int, offset: int) -> Pairs:
        self._write()
        order = "DESC" if newest_first else "ASC"
        return self._db.execute(
            "SELECT key, value FROM listings JOIN entries USING (key) "
            "WHERE list = ? AND listings.expires > ? "
            f"ORDER BY rank {order}, listings.key {order} LIMIT ? OFFSET ?",
            (index, self._now, limit, offset),
        ).fetchall()

    def count(self, _: Keys, index: str) -> int:
        query = "SELECT count(*) FROM listings WHERE list = ? AND expires > ?"
        return int(self._db.execute(query, (index, self._now)).fetchone()[0])

    def append(self, _: Keys, log: str, entry: bytes, ttl: float, links: Pairs) -> None:
        self._appended.append((log, int(self._now * 1e6), self._now + ttl, entry))
        self.put((), links, ttl)

    def read(self, _: Keys, log: str, after: str) -> tuple[list[bytes], str]:
        # Appends in this batch are not seen: they have not returned yet either.
        query = (
            "SELECT position, expires, entry FROM logs WHERE key = ? AND position > ? ORDER BY 1"
        )
        entries: list[bytes] = []
        position, life = 0, inf
        for position, expires, entry in self._db.execute(query, (log, int(after or 0))):
            if position > life * 1e6:  # the log had expired, and was not yet swept
                entries.clear()
            entries.append(entry)
            life = expires
        return (entries, str(position)) if entries and life > self._now else ([], after)

    def reserve(
        self, keys: Keys, targets: Sequence[Target], amount: Quantity
    ) -> tuple[bool, list[Balance]]:
        known, made = self._ledgers, True
        balances = []
        for key, caps, _ in targets:
            balance = (known.get(key) or self._ledger(key)).balance()
            balances.append(balance)
            made = made and fits(balance, caps, amount)
        if made:
            for key, _, ttl in targets:
                ledger = known[key]
                ledger.mine, ledger.ttl = plus(ledger.mine, amount), ttl
        return made, balances

    def balances(self, keys: Keys) -> list[Balance]:
        return [self._ledger(key).balance() for key in keys]

    def grant(self, keys: Keys, ttl: float, extra: Quantity) -> None:
        ledger = self._ledger(keys[0])
        ledger.granted, ledger.ttl = Amount(*plus(ledger.granted, extra)), ttl

    def hit(self, keys: Keys, limit: int, window: float) -> float:
        [key] = keys
        if key not in self._rates:
            self._rates[key] = Rate(self._values.get(key), self._now, window)
        return self._rates[key].hit(self._now, limit)

    def lease(self, keys: Keys, owner: bytes, ttl: float) -> bool:
        free = self._values.get(keys[0]) in (None, owner)
        if free:
            self.put((), [(keys[0], owner)], ttl)
        return free

    def _expiry(self, ttl: float | None) -> float:
        return inf if ttl is None else self._now + ttl

    def _load(self, keys: Keys) -> None:
        query = "SELECT key, value FROM entries WHERE expires > ? AND key IN"
        self._values.update(select(self._db, query, keys, self._now))

    def _write(self) -> None:
        insert(self._db, "INSERT INTO entries", self._entries, _OR_OVERWRITE)
        if self._appended:
            self._db.executemany(_APPEND, self._appended)
        self._entries, self._appended = [], []

    def _ledger(self, key: str) -> Ledger:
        if key not in self._ledgers:
            self._ledgers[key] = Ledger(self._values.get(key), self._owner, self._alive)
        return self._ledgers[key]

    def _alive(self, owner: str) -> bool:
        if owner not in self._values:
            self._values[owner] = None
            self._load([owner])
        return self._values[owner] is not None
