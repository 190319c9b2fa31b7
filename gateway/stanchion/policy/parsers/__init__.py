"""Facts about arguments, from real parsers. Each parser loads when a rule first needs it."""

from collections.abc import Iterator
from math import inf
from typing import Any

import msgspec

from stanchion.config.arguments import ArgumentRule
from stanchion.config.tools import ToolRule
from stanchion.core.jsonio import Json, JsonObject
from stanchion.policy.parsers.parsed import Parsed, UnreadableError
from stanchion.policy.parsers.paths import read_patch, read_path

# Past these, parsing or deciding would hold up other requests.
_MOST_CHARACTERS = {"sql": 20_000, "shell": 200_000, "shell_lines": 200_000}
_MOST_VALUES = 500


def parse_arguments(rule: ToolRule, args: JsonObject) -> dict[str, Any]:
    """`CallFacts.parsed`: an entry for each argument that has a `kind`."""
    return {
        name: msgspec.structs.asdict(_parse(argument, list(_values(args, name.lower()))))
        for name, argument in rule.arguments.items()
        if argument.kind
    }


def _parse(rule: ArgumentRule, values: list[Json]) -> Parsed:
    parsed = Parsed()
    try:
        groups = [_texts(value) for value in values]
        sizes = [len(text) for texts in groups for text in texts]
        if len(sizes) > _MOST_VALUES:
            raise UnreadableError(f"it has more than {_MOST_VALUES} values")
        if sum(sizes) > (limit := _MOST_CHARACTERS.get(rule.kind or "", inf)):
            raise UnreadableError(f"it is longer than {limit:,} characters")
        for value, texts in zip(values, groups, strict=True):
            if rule.kind == "shell" and isinstance(value, list):
                from stanchion.policy.parsers.shell import read_argv

                read_argv(texts, parsed)
            else:
                for text in texts:
                    _read(rule, text, parsed)
    except UnreadableError as error:
        parsed.errors.append(str(error))
    except RecursionError:
        parsed.errors.append("it is nested too deeply")
    for facts in (parsed.errors, parsed.statements, parsed.tables, parsed.paths, parsed.hosts):
        facts[:] = dict.fromkeys(facts)
    if len(parsed.paths) + len(parsed.commands) > _MOST_VALUES:
        return Parsed([f"it has more than {_MOST_VALUES} paths and commands"])
    return parsed


def _read(rule: ArgumentRule, text: str, parsed: Parsed) -> None:
    if rule.kind == "path":
        read_path(text, parsed)
    elif rule.kind == "patch":
        read_patch(text, parsed)
    elif rule.kind == "url":
        from stanchion.policy.parsers.urls import host_of

        parsed.hosts.append(host_of(text))
    elif rule.kind == "sql":
        from stanchion.policy.parsers.sql import read_sql

        read_sql(text, rule.dialect, parsed)
    else:
        from stanchion.policy.parsers.shell import read_script

        read_script(text, parsed)


def _values(value: Json, name: str) -> Iterator[Json]:
    """What a dotted name reaches, through any lists, whatever the case of the keys."""
    if isinstance(value, list):
        for item in value:
            yield from _values(item, name)
    elif isinstance(value, dict):
        for key, child in value.items():
            if key.lower() == name and child is not None:
                yield child
            elif name.startswith(prefix := f"{key.lower()}."):
                yield from _values(child, name.removeprefix(prefix))


def _texts(value: Json) -> list[str]:
    texts = value if isinstance(value, list) else [value]
    for text in texts:
        if not isinstance(text, str):
            raise UnreadableError("it is not text")
        if "\0" in text or text != text.encode(errors="ignore").decode():
            raise UnreadableError("it holds a character that programs read differently")
    return texts
