"""The base class of all settings, and the units that they are written in."""

import re
from typing import Annotated, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, WithJsonSchema

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_BYTES = {"b": 1, "kb": 1 << 10, "mb": 1 << 20, "gb": 1 << 30}


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def _scaled(value: object, units: dict[str, float] | dict[str, int], example: str) -> object:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([a-z]*)\s*", value.lower())
    if not match or (match[2] and match[2] not in units):
        raise ValueError(
            f"write a number with one of the units {', '.join(units)}, as in {example}"
        )
    return float(match[1]) * units.get(match[2], 1)


def _address(value: object) -> Address:
    match = re.fullmatch(r"\[?(.+?)\]?:(\d{1,5})", str(value))
    if not match or int(match[2]) > 65535:
        raise ValueError("write a host and a port, as in 127.0.0.1:8080")
    return Address(match[1], int(match[2]))


_NUMBER_OR_TEXT = WithJsonSchema({"type": ["number", "string"]})

Seconds = Annotated[
    float, Field(ge=0), BeforeValidator(lambda v: _scaled(v, _SECONDS, "45s")), _NUMBER_OR_TEXT
]
Bytes = Annotated[
    int, Field(gt=0), BeforeValidator(lambda v: _scaled(v, _BYTES, "32MB")), _NUMBER_OR_TEXT
]
Listen = Annotated[Address, PlainValidator(_address), WithJsonSchema({"type": "string"})]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")]
