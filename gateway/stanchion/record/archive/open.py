"""Opens the archive that goes with a store."""

from stanchion.config.root import Config
from stanchion.record.archive.protocol import Archive
from stanchion.record.archive.sqlite import SqliteArchive
from stanchion.state.open import redis_client
from stanchion.state.store import Store


async def open_archive(config: Config, store: Store) -> Archive:
    if client := redis_client(store):
        from stanchion.record.archive.redis import RedisArchive

        return RedisArchive(client, config.retention)
    return await SqliteArchive.open(config.state, config.retention)
