"""JSON as agents really send it: big integers and lone surrogates survive the round trip."""

import json
import os
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import msgspec

from stanchion.core.errors import Malformed

Json = Any
JsonObject = dict[str, Any]
Path = tuple[str | int, ...]

MAX_DEPTH = 128
GAP = os.urandom(16).hex()
"""Stands in for a part that is not decoded or encoded with the rest. No client can send it."""
GAP_AS_JSON = f'"{GAP}"'.encode()

_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode


def decode(data: bytes | str) -> Json:
    try:
        try:
            return _decode(data)
        except (msgspec.DecodeError, UnicodeError):
            # Clients that cut a string inside an emoji send half of it, which msgspec refuses.
            return json.loads(data, parse_constant=_not_a_number, parse_float=_finite)
    except RecursionError:
        raise too_deep() from None
    except UnicodeError:
        raise Malformed("The JSON is not valid UTF-8.") from None
    except ValueError as error:
        raise Malformed(f"Invalid JSON: {error}") from None


def encode(value: Json) -> bytes:
    try:
        return _encode(value)
    except UnicodeError:
        return _encode_escaped(value, sort_keys=False)


def encode_with_items(holder: JsonObject, key: str, items: list[bytes]) -> bytes:
    """An object whose list at `key` is encoded already. Its bytes are copied only once."""
    before, after = encode({**holder, key: [GAP]}).split(GAP_AS_JSON)
    parts = items.copy() or [b""]
    parts[0] = before + parts[0]
    parts[-1] += after
    return b",".join(parts)


def canonical(value: Json) -> bytes:
    """The same bytes for equal values, whatever the order of their keys."""
    try:
        return _encode_sorted(value)
    except UnicodeError:
        return _encode_escaped(value, sort_keys=True)


def encode_text(value: Json) -> str:
    return encode(value).decode()


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def leaves(value: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    """Every string, number, boolean and null in a value, with its path."""
    if len(path) > MAX_DEPTH:
        raise too_deep()
    if isinstance(value, dict):
        for key, child in value.items():
            yield from leaves(child, (*path, key))
    elif isinstance(value, list):
        for index, child in enumerate(value):
            yield from leaves(child, (*path, index))
    else:
        yield path, value


def map_leaves(
    value: Json,
    change: Callable[[Path, Json], Json],
    path: Path = (),
    *,
    keys: bool = False,
) -> Json:
    """A copy of a value with `change` applied to each leaf and, if asked, to each object key."""
    if len(path) > MAX_DEPTH:
        raise too_deep()
    if isinstance(value, dict):
        return {
            change(path, key) if keys else key: map_leaves(child, change, (*path, key), keys=keys)
            for key, child in value.items()
        }
    if isinstance(value, list):
        return [map_leaves(child, change, (*path, i), keys=keys) for i, child in enumerate(value)]
    return change(path, value)


def too_deep() -> Malformed:
    return Malformed(f"The JSON is nested more than {MAX_DEPTH} levels deep.", code="too_deep")


def _encode_escaped(value: Json, *, sort_keys: bool) -> bytes:
    plain = msgspec.to_builtins(value, enc_hook=lambda raw: decode(bytes(raw)))
    text = json.dumps(plain, separators=(",", ":"), sort_keys=sort_keys, ensure_ascii=False)
    return text.encode("utf-8", "backslashreplace")


def _not_a_number(literal: str) -> NoReturn:
    raise ValueError(f"{literal} is not a JSON number")


def _finite(literal: str) -> float:
    number = float(literal)
    if abs(number) == float("inf"):
        _not_a_number("a number this large")
    return number
