import time

import pytest

from stanchion.actions.action import Action
from stanchion.actions.book import Actions
from stanchion.config.root import Config
from stanchion.core.ids import new_id
from stanchion.record.recorder import open_recorder
from stanchion.state.open import open_keys, open_store


@pytest.fixture
async def replica(tmp_path):
    """Opens the book again, as another process on the same state would."""
    opened = []

    async def open_book():
        config = Config(agents={}, state=tmp_path)
        store = await open_store(config)
        keys = await open_keys(config, store)
        recorder = await open_recorder(config, store, keys)
        opened.append((recorder, store))
        book = Actions(store, keys, recorder, retention=3600)
        book.recorder = recorder
        return book

    yield open_book
    for recorder, store in opened:
        await recorder.close()
        await store.close()


@pytest.fixture
async def book(replica):
    return await replica()


@pytest.fixture
def action():
    def make(life=60, **fields):
        now = time.time()
        call = {"door": "model", "agent": "a", "session": "s", "tool": "refund", "arguments": {}}
        return Action(id=new_id("act"), created=now, expires=now + life, **call | fields)

    return make
