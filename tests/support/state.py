"""Stores and recorders on either backend, opened as a worker opens them."""

import asyncio
import time
from contextlib import AsyncExitStack
from typing import NamedTuple

import pytest

from stanchion.config.root import Config
from stanchion.core.ids import new_id
from stanchion.record.record import Record
from stanchion.record.recorder import Recorder, open_recorder
from stanchion.state.keys import Keys
from stanchion.state.open import open_keys, open_store
from stanchion.state.store import Store
from support.redis import SECRET, RedisServer


class Worker(NamedTuple):
    config: Config
    store: Store
    keys: Keys
    recorder: Recorder


class Fleet(AsyncExitStack):
    """On SQLite its members share a state directory. On Redis each can name its own."""

    def __init__(self, directory, redis=None):
        super().__init__()
        self.directory = directory
        self.redis = redis

    def config(self, replica="state", **settings):
        state = self.directory / (replica if self.redis else "state")
        return Config(agents={}, state=state, redis=self.redis, **settings)

    async def store(self):
        store = await open_store(self.config())
        self.push_async_callback(store.close)
        return store

    async def worker(self, replica="state", **settings):
        config, store = self.config(replica, **settings), await self.store()
        keys = await open_keys(config, store)
        recorder = await open_recorder(config, store, keys)
        self.push_async_callback(recorder.close)
        return Worker(config, store, keys, recorder)


def record(**fields):
    defaults = {"id": new_id("req"), "time": time.time(), "kind": "model", "event": "chat"}
    return Record(**defaults | {"agent": "support", "session": "s1"} | fields)


async def eventually(condition, timeout=20):
    async with asyncio.timeout(timeout):
        while not await condition():
            await asyncio.sleep(0.02)


@pytest.fixture
def secret(monkeypatch):
    monkeypatch.setenv("STANCHION_SECRET", SECRET)


@pytest.fixture(scope="session")
def shared_redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis"), 'save ""') as server:
        yield server


@pytest.fixture
async def sqlite_fleet(tmp_path, monkeypatch):
    monkeypatch.delenv("STANCHION_SECRET", raising=False)
    async with Fleet(tmp_path) as fleet:
        yield fleet


@pytest.fixture
async def redis_fleet(tmp_path, shared_redis, secret):
    shared_redis.call("FLUSHALL")
    async with Fleet(tmp_path, shared_redis.url) as fleet:
        yield fleet


@pytest.fixture(params=["sqlite", "redis"])
def fleet(request):
    return request.getfixturevalue(f"{request.param}_fleet")
