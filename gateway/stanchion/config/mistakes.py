"""Pydantic's validation errors, said in terms of the YAML. No value is ever quoted."""

from collections.abc import Iterator
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from stanchion.config.document import Document
from stanchion.config.problems import Place, Remark, did_you_mean
from stanchion.config.root import Config

_OPA_URL = ("policy", "url")
_MAPPING = "should be a mapping, with `name: value` lines indented under it."
_WRONG_TYPE = {
    "tuple_type": "should be a list, as in [a, b].",
    "list_type": "should be a list, as in [a, b].",
    "frozen_set_type": "should be a list, as in [a, b].",
    "dict_type": _MAPPING,
    "model_type": _MAPPING,
    "string_type": "should be text. Put quotes around it.",
    "path_type": "should be the path of a file or folder.",
}


def explain(error: ValidationError, document: Document) -> Iterator[Remark]:
    found = [(_place(details, document), details) for details in error.errors()]
    # A union reports a failure for each of its members: keep the one that got furthest.
    found.sort(key=lambda item: item[1]["type"] in _WRONG_TYPE)
    said: set[Place] = set()
    for place, details in found:
        deeper = any(other[: len(place)] == place != other for other, _ in found)
        if place not in said and not (deeper and details["type"] in _WRONG_TYPE):
            said.add(place)
            yield Remark(place, _message(place, details))


def _place(details: ErrorDetails, document: Document) -> Place:
    """The error's location, less the names that Pydantic gives to a union's members."""
    place: Place = ()
    for key in details["loc"]:
        if (*place, key) in document:
            place = (*place, key)
    return (*place, details["loc"][-1]) if details["type"] == "missing" else place


def _message(place: Place, details: ErrorDetails) -> str:
    kind = details["type"]
    if kind == "extra_forbidden":
        known = sorted(_keys(Config, place[:-1]))
        listing = f"The keys here are {', '.join(known)}."
        return f"unknown key. {did_you_mean(str(place[-1]), known, listing)}"
    if kind == "missing":
        return "is missing. Add it."
    if kind in _WRONG_TYPE:
        empty = details["input"] is None
        return "is empty. Give it a value or remove it." if empty else _WRONG_TYPE[kind]
    if kind == "string_pattern_mismatch" and "sha256" in str(place):
        return "should be 64 hexadecimal digits. `stanchion keys new` prints them."
    if kind == "string_pattern_mismatch" and "http" in details["msg"]:
        plain = " It takes a host and a port, and nothing else." if place == _OPA_URL else ""
        return f"should be a URL that starts with http:// or https://.{plain}"
    message = details["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return message if message.endswith((".", "?")) else f"{message}."


def _keys(annotation: Any, place: Place) -> set[str]:
    """The keys that the settings of this type accept at a place inside them."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _keys(arguments[0], place)
    if origin in (Union, UnionType):
        return {key for member in arguments for key in _keys(member, place)}
    if origin in (dict, tuple, list) and place:
        return _keys(arguments[1 if origin is dict else 0], place[1:])
    if origin or not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return set()
    fields = {field.alias or name: field for name, field in annotation.model_fields.items()}
    if not place:
        return set(fields)
    field = fields.get(str(place[0]))
    return _keys(field.annotation, place[1:]) if field else set()
