"""Checking a call's arguments against the JSON Schema that its tool declares."""

import functools
from contextlib import suppress
from itertools import islice

import jsonschema_rs

from stanchion.core import jsonio
from stanchion.core.jsonio import Json, JsonObject

_MOST_ERRORS = 5
_LONGEST_CACHED = 64_000


def schema_errors(schema: JsonObject, value: Json) -> tuple[str, ...]:
    encoded = jsonio.encode(schema)
    build = _cached_validator if len(encoded) <= _LONGEST_CACHED else _validator
    try:
        errors = list(islice(build(encoded).iter_errors(_encodable(value)), _MOST_ERRORS))
    except (ValueError, jsonschema_rs.ReferencingError):
        return ("the declared schema is not valid JSON Schema, or refers to another document",)
    return tuple(
        f"{'.'.join(map(str, error.instance_path)) or 'the object'}: {error.message}"[:300]
        for error in errors
    )


def _validator(encoded: bytes) -> jsonschema_rs.Validator:
    schema = _encodable(jsonio.decode(encoded))
    # Providers accept older drafts that do not name themselves, and a misplaced `required`.
    schema = _without_stray_required(schema)
    with suppress(ValueError):
        return jsonschema_rs.validator_for(schema, mask="the value", offline=True)
    with suppress(ValueError):
        return jsonschema_rs.Draft201909Validator(schema, mask="the value", offline=True)
    return jsonschema_rs.Draft4Validator(schema, mask="the value", offline=True)


def _without_stray_required(schema: Json) -> Json:
    if isinstance(schema, list):
        return [_without_stray_required(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: value if key in ("const", "enum") else _without_stray_required(value)
        for key, value in schema.items()
        if key != "required" or not (value is None or isinstance(value, bool))
    }


_cached_validator = functools.lru_cache(maxsize=512)(_validator)


def _encodable(value: Json) -> Json:
    """The validator refuses lone surrogates."""

    def mend(_: jsonio.Path, leaf: Json) -> Json:
        return leaf.encode(errors="replace").decode() if isinstance(leaf, str) else leaf

    return jsonio.map_leaves(value, mend, keys=True)
