"""The keys, and the master secret that wraps them."""

import asyncio
import json

import pytest

from stanchion.config.problems import ConfigError
from stanchion.core.errors import Unavailable
from stanchion.state import keys as keys_module
from stanchion.state.keys import Keys
from stanchion.state.open import open_keys
from support.state import eventually


async def opened(fleet, replica="state"):
    return await open_keys(fleet.config(replica), await fleet.store())


def test_sealed_data_opens_only_whole_with_its_keys_and_context():
    keys = Keys.generate()
    sealed = keys.seal(b"4111 1111", "hold:1")
    assert keys.unseal(sealed, "hold:1") == b"4111 1111"
    assert b"4111" not in sealed
    assert sealed != keys.seal(b"4111 1111", "hold:1")
    flipped = [sealed[:n] + bytes([sealed[n] ^ 1]) + sealed[n + 1 :] for n in range(len(sealed))]
    attempts = [(keys, bad, "hold:1") for bad in [*flipped, sealed[:-1], sealed[:14], b""]]
    for opener, data, context in [
        *attempts,
        (keys, sealed, "hold:2"),
        (Keys.generate(), sealed, "hold:1"),
    ]:
        with pytest.raises(Unavailable):
            opener.unseal(data, context)


def test_data_stays_readable_when_the_subkey_changes(monkeypatch):
    monkeypatch.setattr(keys_module, "_MESSAGES_PER_SUBKEY", 1)
    keys = Keys.generate()
    sealed = [keys.seal(b"x", "") for _ in range(3)]
    assert len({data[:13] for data in sealed}) == 3
    assert [keys.unseal(data, "") for data in sealed] == [b"x"] * 3


async def test_replicas_that_start_together_get_the_same_keys(fleet):
    first, *others = await asyncio.gather(*[opened(fleet, f"r{n}") for n in range(4)])
    for keys in others:
        assert keys.unseal(first.seal(b"x", "c"), "c") == b"x"
        assert keys.digest(b"x") == first.digest(b"x") != keys.placeholder_digest(b"x")
        assert keys.placeholder_digest(b"x") == first.placeholder_digest(b"x")


@pytest.mark.parametrize(
    ("wrong", "message"), [("w" * 32, "does not open the stored keys"), ("short", "at least 32")]
)
async def test_a_wrong_secret_is_explained(fleet, monkeypatch, wrong, message):
    await opened(fleet)
    monkeypatch.setenv("STANCHION_SECRET", wrong)
    with pytest.raises(ConfigError, match=message):
        await opened(fleet)


async def test_a_lost_secret_is_not_replaced(sqlite_fleet):
    await opened(sqlite_fleet)
    path = sqlite_fleet.config().state / "master.key"
    assert path.stat().st_mode & 0o777 == 0o600
    path.unlink()
    with pytest.raises(ConfigError, match="Put the file there"):
        await opened(sqlite_fleet)
    assert not path.exists()


async def test_redis_needs_a_given_secret(redis_fleet, monkeypatch):
    monkeypatch.delenv("STANCHION_SECRET")
    with pytest.raises(ConfigError, match="needs STANCHION_SECRET"):
        await opened(redis_fleet)


async def test_the_keys_outlive_an_emptied_redis(redis_fleet, shared_redis):
    before = (await opened(redis_fleet)).digest(b"x")
    shared_redis.call("FLUSHALL")
    running = await redis_fleet.worker()
    assert running.keys.digest(b"x") == before
    shared_redis.call("FLUSHALL")

    async def put_back():
        return await running.store.get(["keyring"]) != [None]

    await eventually(put_back)
    assert (await opened(redis_fleet, "new")).digest(b"x") == before


async def test_keys_that_the_store_has_replaced_are_set_aside(redis_fleet, shared_redis):
    await opened(redis_fleet)
    path = redis_fleet.config().state / "keyring.json"
    earlier = path.read_bytes()
    shared_redis.call("FLUSHALL")
    await opened(redis_fleet, "new")
    await opened(redis_fleet)
    assert path.with_suffix(f".{json.loads(earlier)['id']}.json").read_bytes() == earlier
