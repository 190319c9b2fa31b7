"""Deletes expired rows a stretch at a time, which spares every write an index on expiry."""

import sqlite3
import time

from stanchion.state.sqlite.database import writing

_STRETCH = 1000
_EXPIRED = {
    "entries": "SELECT key FROM entries WHERE key > ?1 AND key <= ?2 AND expires < ?3",
    "listings": "SELECT key FROM listings WHERE key > ?1 AND key <= ?2 AND expires < ?3",
    "logs": "SELECT key FROM logs WHERE key > ?1 AND key <= ?2 GROUP BY 1 HAVING max(expires) < ?3",
}
_LAST_KEY = "\uffff"


class Sweeper:
    def __init__(self) -> None:
        self._reached = dict.fromkeys(_EXPIRED, "")

    def sweep(self, db: sqlite3.Connection, written: int) -> None:
        """Look at more rows than were written, so that expired ones cannot pile up."""
        for table, expired in _EXPIRED.items():
            for _ in range(1 + written // _STRETCH):
                start = self._reached[table]
                row = db.execute(
                    f"SELECT key FROM {table} WHERE key > ? ORDER BY key LIMIT 1 OFFSET ?",
                    (start, _STRETCH),
                ).fetchone()
                bounds = (start, row[0] if row else _LAST_KEY, time.time())
                if db.execute(f"{expired} LIMIT 1", bounds).fetchall():
                    with writing(db):
                        db.execute(f"DELETE FROM {table} WHERE key IN ({expired})", bounds)
                self._reached[table] = row[0] if row else ""
                if not row:
                    break
