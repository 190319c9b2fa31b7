"""The keys for placeholders, encryption and the audit chain."""

import os
from functools import lru_cache
from hashlib import blake2b, blake2s

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec import Struct

from stanchion.state.errors import Unreadable

_HEADER = 13  # the key's version, then the salt of the subkey
_NONCE = 12
# AES-GCM with random nonces is good for 2**32 messages, which a busy fleet sends in days.
_MESSAGES_PER_SUBKEY = 1 << 24


class KeyMaterial(Struct):
    """Each purpose's keys by version. The highest version is the one in use."""

    placeholder: dict[int, bytes]
    encryption: dict[int, bytes]
    audit: dict[int, bytes]

    @classmethod
    def generate(cls) -> "KeyMaterial":
        return cls({1: os.urandom(32)}, {1: os.urandom(32)}, {1: os.urandom(32)})


class Keys:
    def __init__(self, material: KeyMaterial) -> None:
        self._material = material
        self.audit_version = max(material.audit)
        key = material.placeholder[max(material.placeholder)]
        self._placeholder = blake2s(key=key, digest_size=16, person=b"place")
        self._digest = blake2b(key=key, digest_size=16, person=b"digest")
        self._cipher = lru_cache(maxsize=256)(self._derive_cipher)
        self._header = b""
        self._messages_left = 0

    @classmethod
    def generate(cls) -> "Keys":
        """Keys that last as long as the process."""
        return cls(KeyMaterial.generate())

    def seal(self, plain: bytes, context: str) -> bytes:
        """Encrypt. The result opens only with the same `context`, such as its key in the store."""
        if self._messages_left <= 0:
            self._header = bytes([max(self._material.encryption)]) + os.urandom(_HEADER - 1)
            self._messages_left = _MESSAGES_PER_SUBKEY
        self._messages_left -= 1
        header, nonce = self._header, os.urandom(_NONCE)
        bound = context.encode("utf-8", "surrogatepass")
        return header + nonce + self._cipher(header).encrypt(nonce, plain, bound)

    def unseal(self, sealed: bytes, context: str) -> bytes:
        body = _HEADER + _NONCE
        bound = context.encode("utf-8", "surrogatepass")
        try:
            cipher = self._cipher(sealed[:_HEADER])
            return cipher.decrypt(sealed[_HEADER:body], sealed[body:], bound)
        except (InvalidTag, LookupError, ValueError):
            raise Unreadable from None

    def digest(self, data: bytes) -> bytes:
        hasher = self._digest.copy()
        hasher.update(data)
        return hasher.digest()

    def placeholder_digest(self, data: bytes) -> bytes:
        hasher = self._placeholder.copy()
        hasher.update(data)
        return hasher.digest()

    def audit_key(self, version: int) -> bytes | None:
        return self._material.audit.get(version)

    def _derive_cipher(self, header: bytes) -> AESGCM:
        key = self._material.encryption[header[0]]
        return AESGCM(blake2b(header, key=key, digest_size=32).digest())
