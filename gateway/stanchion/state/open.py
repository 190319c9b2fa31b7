"""Opens the store and the keys that a configuration names."""

import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING

from stanchion.config.problems import ConfigError
from stanchion.config.root import Config
from stanchion.config.storage import Redis
from stanchion.state.errors import StoreUnavailable
from stanchion.state.keyring import load_material, master_secret
from stanchion.state.keys import Keys
from stanchion.state.sqlite.store import SqliteStore
from stanchion.state.store import Store

if TYPE_CHECKING:
    from stanchion.state.redis.client import Client


async def open_store(config: Config) -> Store:
    with explained(config):
        if config.redis is None:
            return await SqliteStore.open(config.state)
        from stanchion.state.redis.store import RedisStore

        master_secret(config)
        settings = config.redis
        return await RedisStore.open(
            settings if isinstance(settings, Redis) else Redis(url=settings)
        )


def redis_client(store: Store) -> "Client | None":
    """A Redis store's connections, found without importing Redis's library for a SQLite one."""
    return getattr(store, "client", None)


async def open_keys(config: Config, store: Store, *, create: bool = True) -> Keys:
    """Commands that only read pass `create=False`."""
    with explained(config):
        return Keys(await load_material(config, store, create=create))


@asynccontextmanager
async def existing_state(config: Config) -> AsyncIterator[tuple[Store, Keys]]:
    """For a command that works on what a gateway has stored, whether or not one is running."""
    if config.redis is None and not config.state.is_dir():
        raise ConfigError(f"{config.state}: does not exist, so no gateway has run here yet")
    store = await open_store(config)
    try:
        with explained(config):
            yield store, await open_keys(config, store, create=False)
    finally:
        await store.close()


@contextmanager
def explained(config: Config) -> Iterator[None]:
    """Report a failure of the disk or the store as something that the operator can put right."""
    try:
        yield
    except StoreUnavailable as error:
        place = config.state if config.redis is None else "redis"
        raise ConfigError(f"{place}: cannot be used: {error.cause}") from error
    except BrokenPipeError:
        raise  # a command's reader has left
    except (OSError, sqlite3.Error) as error:
        raise ConfigError(
            f"{config.state}: cannot be used: {error}. "
            "`state` must name a writable directory on a local disk"
        ) from error
