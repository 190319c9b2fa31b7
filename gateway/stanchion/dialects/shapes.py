"""Checks that a piece of JSON has the shape that its API gives it."""

from stanchion.core.errors import Malformed, UpstreamFailed
from stanchion.core.jsonio import MAX_DEPTH, Json, JsonObject, too_deep


def wrong(what: str, shape: str) -> Malformed:
    return Malformed(f"{what} must be {shape}.")


def unreadable(error: Malformed | RecursionError) -> UpstreamFailed:
    cause = error if isinstance(error, Malformed) else too_deep()
    return UpstreamFailed(f"The model's reply cannot be read. {cause}", code="unreadable_reply")


def an_object(value: Json, what: str) -> JsonObject:
    if type(value) is not dict:
        raise wrong(what, "an object")
    return value


def object_in(holder: JsonObject, key: str) -> JsonObject:
    """Empty if it is missing or null, as with the other readers here."""
    value = holder.get(key)
    return {} if value is None else an_object(value, f"`{key}`")


def objects_in(holder: JsonObject, key: str) -> list[JsonObject]:
    values = holder.get(key)
    if type(values) is list:
        for value in values:
            if type(value) is not dict:
                break
        else:
            return values
    elif values is None:
        return []
    raise wrong(f"`{key}`", "a list of objects")


def string_in(holder: JsonObject, key: str) -> str:
    value = holder.get(key)
    if type(value) is str:
        return value
    if value is None:
        return ""
    raise wrong(f"`{key}`", "a string")


def count_in(holder: JsonObject, key: str) -> int | None:
    value = holder.get(key)
    if value is None or (type(value) is int and 0 <= value < 2**53):
        return value
    raise wrong(f"`{key}`", "a whole number, not below zero")


def flag_in(holder: JsonObject, key: str) -> bool | None:
    # Providers differ on whether "true" or 1 is true, so neither may pass.
    value = holder.get(key)
    if value is None or type(value) is bool:
        return value
    raise wrong(f"`{key}`", "true or false")


def id_in(holder: JsonObject, key: str) -> str:
    """A reference written as an id or as an object that has one."""
    value = holder.get(key)
    return string_in(value, "id") if type(value) is dict else string_in(holder, key)


def check_depth(value: Json, depth: int = 1) -> None:
    if type(value) is dict:
        value = value.values()
    elif type(value) is not list:
        return
    if depth > MAX_DEPTH:
        raise too_deep()
    for child in value:
        if type(child) is not str:
            check_depth(child, depth + 1)


def remove(entries: list[Json], unwanted: list[Json]) -> None:
    """By identity, since two entries may be equal."""
    gone = set(map(id, unwanted))
    entries[:] = [entry for entry in entries if id(entry) not in gone]
