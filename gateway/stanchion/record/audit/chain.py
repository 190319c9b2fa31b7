"""The format of an audit line.

A line is a record's JSON with `v` and `seq` in front and `mac` behind. The MAC covers the chain's
name, the MAC of the line before and every byte up to `,"mac"`. The first line of each chunk
also says what a reader needs in order to start there: `chain`, `key` and `prev`.
"""

import os
import re
import time
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

from stanchion.state.keys import Keys

FORMAT = 1
START = b"0" * 32
_OPENING = re.compile(
    rb'\{"v":(\d{1,9}),"seq":(\d{1,18}),(?:"chain":"\w+","key":(\d{1,9}),"prev":"(\w{32})",)?'
)
_ENDING = len(b',"mac":"' + START + b'"}\n')


class Line(NamedTuple):
    format: int
    seq: int
    key: int | None
    prev: bytes | None
    signed: bytes
    mac: bytes
    body: bytes  # the record alone


def parse(line: bytes) -> Line | None:
    opening, signed, ending = _OPENING.match(line), line[:-_ENDING], line[-_ENDING:]
    if not (opening and ending.startswith(b',"mac":"') and ending.endswith(b'"}\n')):
        return None
    format, seq, key, prev = opening.groups()
    body = b"{" + signed[opening.end() :] + b"}"
    return Line(int(format), int(seq), int(key) if key else None, prev, signed, ending[8:-3], body)


class Chunk(NamedTuple):
    """Consecutive lines of one chain."""

    chain: str
    first: int
    last: int
    mac: str
    data: bytes


class Signer:
    def __init__(self, key: bytes, chain: str) -> None:
        self._hasher = blake2b(chain.encode() + b"\n", key=key, digest_size=16)

    def mac(self, previous: bytes, signed: bytes) -> bytes:
        hasher = self._hasher.copy()
        hasher.update(previous)
        hasher.update(signed)
        return hasher.hexdigest().encode()


class Chain:
    """The lines of one process, so that writers never wait for each other."""

    def __init__(self, keys: Keys) -> None:
        self.name = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()) + "_" + os.urandom(4).hex()
        self._signer = Signer(keys.audit_key(keys.audit_version) or b"", self.name)
        self._opening = b'"chain":"%b","key":%d' % (self.name.encode(), keys.audit_version)
        self._length = 0
        self._mac = START

    def extend(self, bodies: Sequence[bytes]) -> Chunk:
        first, mac, sign = self._length + 1, self._mac, self._signer.mac
        opening = b'%b,"prev":"%b",' % (self._opening, mac)
        parts: list[bytes] = []
        for seq, body in enumerate(bodies, first):
            signed = b'{"v":%d,"seq":%d,%b%b' % (FORMAT, seq, opening, body[1:-1])
            mac, opening = sign(mac, signed), b""
            parts += (signed, b',"mac":"', mac, b'"}\n')
        self._length, self._mac = self._length + len(bodies), mac
        return Chunk(self.name, first, self._length, mac.decode(), b"".join(parts))
