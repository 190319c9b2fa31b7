"""The keys at rest, wrapped once for each master secret that may open them.

The store has the keyring that counts. The state directory has a copy, which brings the keys
back if the store is emptied.
"""

import asyncio
import hmac
import os
from collections.abc import Callable
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec import Struct

from stanchion.config.problems import ConfigError
from stanchion.config.root import Config
from stanchion.state.errors import refuse_newer
from stanchion.state.files import private_directory, publish, random_once
from stanchion.state.keys import KeyMaterial
from stanchion.state.store import Change, Store

FORMAT = 1
SECRET_VARIABLE = "STANCHION_SECRET"
SECRET_FILE = "master.key"
KEYRING_FILE = "keyring.json"
_STORE_KEY = "keyring"
_SHORTEST_SECRET = 32


class Wrapping(Struct):
    salt: bytes
    sealed: bytes

    @classmethod
    def of(cls, material: KeyMaterial, secret: str) -> "Wrapping":
        salt = os.urandom(32)
        plain = msgspec.json.encode(material)
        return cls(salt, _cipher(secret, salt).encrypt(salt[:12], plain, None))

    def open(self, secret: str) -> KeyMaterial | None:
        try:
            plain = _cipher(secret, self.salt).decrypt(self.salt[:12], self.sealed, None)
        except InvalidTag:
            return None
        return msgspec.json.decode(plain, type=KeyMaterial)


class Keyring(Struct):
    format: int
    id: str  # of the keys inside, whatever wraps them
    wrappings: list[Wrapping] = []

    def open(self, secret: str) -> KeyMaterial:
        for wrapping in self.wrappings:
            if material := wrapping.open(secret):
                return material
        raise ConfigError(
            f"The master secret ({SECRET_VARIABLE}, or else {SECRET_FILE} in the state directory) "
            "does not open the stored keys. Give the secret that this state was made with; "
            "to change it, see `stanchion secret --help`"
        )


def checked_secret(secret: str, source: object) -> str:
    # A secret that comes from a file often ends in a line break on one replica and not on another.
    secret = secret.strip()
    if len(secret) < _SHORTEST_SECRET:
        raise ConfigError(
            f"{source}: needs a secret of at least {_SHORTEST_SECRET} characters. "
            "Make one with `openssl rand -hex 32`"
        )
    return secret


def master_secret(config: Config, *, create: bool = False) -> str:
    if secret := os.environ.get(SECRET_VARIABLE):
        return checked_secret(secret, SECRET_VARIABLE)
    if config.redis is not None:
        raise ConfigError(
            f"redis: needs {SECRET_VARIABLE}, the same on every replica. "
            "Make one with `openssl rand -hex 32`"
        )
    path = config.state / SECRET_FILE
    if not create and not path.exists():
        raise ConfigError(
            f"{SECRET_FILE} is not in the state directory, and the stored keys need their secret. "
            f"Put the file there, or set {SECRET_VARIABLE}"
        )
    return checked_secret(random_once(path, 32), path)


async def load_material(config: Config, store: Store, *, create: bool) -> KeyMaterial:
    """Open the keys. With `create`, make them at first start and keep the copy up to date."""
    copy = config.state / KEYRING_FILE
    [stored] = await store.get([_STORE_KEY])
    encoded = stored or _read(copy)
    if encoded is None:
        if not create:
            raise ConfigError(f"{config.state}: has no keys, so no gateway has run here yet")
        wrapping = Wrapping.of(KeyMaterial.generate(), master_secret(config, create=True))
        encoded = msgspec.json.encode(Keyring(FORMAT, os.urandom(8).hex(), [wrapping]))
    material = decode_keyring(encoded).open(master_secret(config))
    if create:
        if not stored and not await store.swap([Change(_STORE_KEY, None, encoded)], durable=True):
            return await load_material(config, store, create=True)
        _keep_copy(copy, encoded)
    return material


async def keep_shared(config: Config, store: Store) -> bool:
    """Put the keyring back into a store that has lost it, before a new replica makes another.

    False if that has happened, and the store now has other keys than this state directory.
    """
    path = config.state / KEYRING_FILE
    [stored], copy = await store.get([_STORE_KEY]), _read(path)
    if stored is None:
        await store.swap([Change(_STORE_KEY, None, copy)])
    elif stored != copy:
        if copy and decode_keyring(copy).id != decode_keyring(stored).id:
            return False
        await asyncio.to_thread(_keep_copy, path, stored)
    return True


async def add_secret(config: Config, store: Store, new: str) -> None:
    """Let a second secret open the keys."""
    await _rewrap(config, store, lambda others, material: [*others, Wrapping.of(material, new)])


async def retire_other_secrets(config: Config, store: Store) -> None:
    secret = master_secret(config)
    await _rewrap(config, store, lambda _, material: [Wrapping.of(material, secret)])


async def _rewrap(
    config: Config, store: Store, change: Callable[[list[Wrapping], KeyMaterial], list[Wrapping]]
) -> None:
    material = await load_material(config, store, create=False)
    path = config.state / KEYRING_FILE
    while True:
        [stored] = await store.get([_STORE_KEY])
        keyring = decode_keyring(stored or path.read_bytes())
        keyring.wrappings = change(keyring.wrappings, material)
        encoded = msgspec.json.encode(keyring)
        if await store.swap([Change(_STORE_KEY, stored, encoded)], durable=True):
            _keep_copy(path, encoded)
            return


def _keep_copy(path: Path, encoded: bytes) -> None:
    earlier = _read(path)
    if earlier == encoded:
        return
    if earlier and (id := decode_keyring(earlier).id) != decode_keyring(encoded).id:
        # It may be the only key to older audit files, so it is set aside and not overwritten.
        publish(path.with_suffix(f".{id}.json"), earlier, replace=True)
    private_directory(path.parent)
    publish(path, encoded, replace=True)


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def decode_keyring(encoded: bytes) -> Keyring:
    try:
        refuse_newer("The keyring", msgspec.json.decode(encoded)["format"], FORMAT)
        return msgspec.json.decode(encoded, type=Keyring)
    except (msgspec.DecodeError, KeyError, TypeError):
        raise ConfigError(f"The keyring is damaged. Restore {KEYRING_FILE} from a backup") from None


def _cipher(secret: str, salt: bytes) -> AESGCM:
    return AESGCM(hmac.digest(salt, os.fsencode(secret), "sha256"))
