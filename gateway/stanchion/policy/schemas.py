"""The JSON Schemas of the policy's input and data. Run this module to refresh their files."""

import json
from typing import Any

import msgspec

from stanchion.config.root import Config
from stanchion.config.tools import ToolRule
from stanchion.core.jsonio import JsonObject
from stanchion.policy.bundle import SHIPPED
from stanchion.policy.data import DATA_VERSION, PolicyData
from stanchion.policy.facts import INPUT_VERSION, PolicyInput
from stanchion.policy.parsers.parsed import Parsed

ANYTHING = "_"
"""A field of any type, which exists only for the type checker."""

_DIALECT = "https://json-schema.org/draft/2020-12/schema"


def input_schema() -> JsonObject:
    _, definitions = msgspec.json.schema_components([PolicyInput, Parsed])
    rule = ToolRule.model_json_schema(mode="serialization")
    definitions |= rule.pop("$defs") | {"ToolRule": rule}
    call = definitions["CallFacts"]["properties"]
    call["rule"] = {"$ref": "#/$defs/ToolRule"}
    call["parsed"] = {"type": "object", "additionalProperties": {"$ref": "#/$defs/Parsed"}}
    root = definitions.pop("PolicyInput")
    root["properties"]["version"] = {"type": "integer", "const": INPUT_VERSION}
    return {"$schema": _DIALECT, **root, "$defs": definitions}


def data_schema() -> JsonObject:
    """Of `data.stanchion.config`."""
    return {"$schema": _DIALECT, **PolicyData.model_json_schema(mode="serialization")}


def schemas_for(config: Config) -> tuple[JsonObject, JsonObject]:
    """Both, as OPA's type checker needs them: it looks neither into a map nor past a null."""
    facts, data = input_schema(), data_schema()
    overrides = [rule for agent in config.agents.values() for rule in agent.tool_rules.values()]
    parsed = [
        name
        for rule in (*config.tools.values(), *overrides)
        for name, argument in rule.arguments.items()
        if argument.kind
    ]
    # The empty name keeps the object closed when nothing is parsed.
    _name_keys(facts["$defs"]["CallFacts"]["properties"]["parsed"], ["", *parsed])
    _name_keys(data["properties"]["agents"], list(config.agents))
    _name_keys(data["properties"]["tools"], list(config.tools))
    facts["properties"][ANYTHING] = {}
    return _never_null(facts), _never_null(data)


def _never_null(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    options = [option for option in schema.get("anyOf", ()) if option != {"type": "null"}]
    if len(options) == 1 and "$ref" in options[0]:
        return options[0]
    return {key: _never_null(value) for key, value in schema.items()}


def _name_keys(schema: JsonObject, names: list[str]) -> None:
    schema["properties"] = dict.fromkeys(names, schema["additionalProperties"])


def allowed_values(schema: JsonObject, path: list[str]) -> list[Any]:
    """The values that a field can have, if the schema lists them."""
    nodes = [schema]
    for key in path:
        fields = [node["properties"][key] for node in nodes if key in node.get("properties", {})]
        options = [option for field in fields for option in field.get("anyOf", [field])]
        nodes = [
            schema["$defs"][option["$ref"].rpartition("/")[2]] if "$ref" in option else option
            for option in options
        ]
    return [value for node in nodes for value in node.get("enum", ())]


def schema_files() -> dict[str, str]:
    return {
        f"schemas/input/v{INPUT_VERSION}.json": json.dumps(input_schema(), indent=2) + "\n",
        f"schemas/data/v{DATA_VERSION}.json": json.dumps(data_schema(), indent=2) + "\n",
    }


if __name__ == "__main__":
    for name, text in schema_files().items():
        (SHIPPED / name).parent.mkdir(parents=True, exist_ok=True)
        (SHIPPED / name).write_text(text, encoding="utf-8")
