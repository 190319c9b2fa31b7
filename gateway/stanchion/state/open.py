"""Opens the store and the keys that a configuration names."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from stanchion.config.problems import ConfigError
from stanchion.config.root import Config
from stanchion.state.errors import StoreUnavailable
from stanchion.state.keyring import load_material
from stanchion.state.keys import Keys
from stanchion.state.sqlite.store import SqliteStore
from stanchion.state.store import Store


async def open_store(config: Config) -> Store:
    with explained(config):
        return await SqliteStore.open(config.state)


async def open_keys(config: Config, store: Store, *, create: bool = True) -> Keys:
    """Commands that only read pass `create=False`."""
    with explained(config):
        return Keys(await load_material(config, store, create=create))


@contextmanager
def explained(config: Config) -> Iterator[None]:
    """Report a failure of the disk or the store as something that the operator can put right."""
    try:
        yield
    except StoreUnavailable as error:
        place = config.state if config.redis is None else "redis"
        raise ConfigError(f"{place}: cannot be used: {error.cause}") from error
    except (OSError, sqlite3.Error) as error:
        raise ConfigError(
            f"{config.state}: cannot be used: {error}. "
            "`state` must name a writable directory on a local disk"
        ) from error
