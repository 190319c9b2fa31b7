"""Opens the archive that goes with a store."""

from stanchion.config.root import Config
from stanchion.record.archive.protocol import Archive
from stanchion.record.archive.sqlite import SqliteArchive
from stanchion.state.store import Store


async def open_archive(config: Config, store: Store) -> Archive:
    return await SqliteArchive.open(config.state, config.retention)
