"""Records as JSON, for the audit log and the history alike."""

from typing import TypeVar

import msgspec

from stanchion.core import jsonio
from stanchion.record.record import Detail, Record

T = TypeVar("T", Record, Detail)


def encode(value: Record | Detail) -> bytes:
    try:
        return jsonio.encode(value)
    except TypeError:
        # A number of a detector plugin's own type must not cost the record.
        return jsonio.encode(msgspec.to_builtins(value, enc_hook=str))


def encode_without_detail(record: Record) -> bytes:
    return encode(msgspec.structs.replace(record, detail=None) if record.detail else record)


def decode(data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except msgspec.DecodeError:
        return msgspec.convert(jsonio.decode(data), kind, strict=False)
