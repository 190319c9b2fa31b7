"""The JSON Schema of stanchion.yaml, for editors."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, NoDefault
from pydantic_core import core_schema

from stanchion.config.root import Config
from stanchion.config.values import Address

_VARIABLE = {"type": "string", "pattern": r"\$\{.+\}"}


class _AsWritten(GenerateJsonSchema):
    """`${NAME}` may stand wherever a single value may."""

    def encode_default(self, dft: Any) -> Any:
        return str(dft) if isinstance(dft, Address) else super().encode_default(dft)

    def get_default_value(self, schema: core_schema.WithDefaultSchema) -> Any:
        """A section's default is the sum of those of its keys."""
        default = super().get_default_value(schema)
        return NoDefault if isinstance(default, BaseModel) else default

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        generated = super().generate_inner(schema)
        if schema["type"] in ("bool", "int", "float", "literal") or "pattern" in schema:
            return {"anyOf": [generated, _VARIABLE]}
        return generated


def config_schema() -> dict[str, Any]:
    schema = Config.model_json_schema(schema_generator=_AsWritten)
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema, "title": "stanchion.yaml"}
