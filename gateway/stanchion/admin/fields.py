"""A call's arguments, laid out for a person: nothing is left out, and edits become diffs.

Values are turned into text here, as a browser would round a large number.
"""

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal

from msgspec import Struct

from stanchion.core.jsonio import Json, JsonObject

Line = tuple[str, str]  # "+", "-" or " ", and the line

_EDIT_PAIRS = (
    ("old_string", "new_string"),
    ("old_str", "new_str"),
    ("old_text", "new_text"),
    ("oldText", "newText"),
    ("old_content", "new_content"),
    ("old", "new"),
)
_PATCH_STARTS = ("*** Begin Patch", "diff --git ", "--- ", "@@")
# Matching can take cubic time. A longer edit is shown as wholly removed and wholly added.
_MOST_LINES_MATCHED = 400


class Field(Struct, omit_defaults=True):
    name: str
    kind: Literal["text", "json", "diff"]
    text: str = ""
    lines: list[Line] = []


def argument_fields(arguments: JsonObject) -> list[Field]:
    return list(_of_object(arguments, ""))


def definition_fields(change: JsonObject) -> list[Field]:
    before, after = (
        _pretty(change[side]) if change.get(side) else "" for side in ("before", "after")
    )
    return [
        Field("server", "text", str(change.get("server", ""))),
        Field("definition", "diff", lines=_diff(before, after)),
    ]


def _of_object(value: JsonObject, prefix: str) -> Iterator[Field]:
    old, new = _edit_in(value) or (None, None)
    for key, child in value.items():
        name = prefix + (key if key.isidentifier() else _pretty(key))
        if key == old and new:
            yield Field(f"{name} → {new}", "diff", lines=_diff(child, value[new]))
        elif key != new:
            yield from _of_value(child, name)


def _of_value(value: Json, name: str) -> Iterator[Field]:
    if isinstance(value, dict) and any(
        _edit_in(v) or _is_patch(v) for v in (value, *value.values())
    ):
        yield from _of_object(value, f"{name}.")
    elif isinstance(value, list) and any(map(_edit_in, value)):
        for index, child in enumerate(value):
            yield from _of_value(child, f"{name}[{index}]")
    elif _is_patch(value):
        yield Field(name, "diff", lines=[_patch_line(line) for line in value.split("\n")])
    elif isinstance(value, str) and value and value == value.strip(" "):
        yield Field(name, "text", value)
    else:  # Quotes show where an empty or padded string ends.
        yield Field(name, "json", _pretty(value))


def _edit_in(value: Json) -> tuple[str, str] | None:
    if isinstance(value, dict):
        for old, new in _EDIT_PAIRS:
            if isinstance(value.get(old), str) and isinstance(value.get(new), str):
                return old, new
    return None


def _is_patch(value: Json) -> bool:
    return isinstance(value, str) and value.startswith(_PATCH_STARTS) and "\n" in value


def _patch_line(line: str) -> Line:
    if line.startswith(("+", "-", " ")):
        return line[0], line[1:]
    return " ", line


def _diff(before: str, after: str) -> list[Line]:
    old, new = (text.split("\n") if text else [] for text in (before, after))
    if max(len(old), len(new)) > _MOST_LINES_MATCHED:
        return _marked("-", old) + _marked("+", new)
    lines = []
    for tag, i, j, k, m in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            lines += _marked(" ", old[i:j])
        else:
            lines += _marked("-", old[i:j]) + _marked("+", new[k:m])
    return lines


def _marked(sign: str, lines: list[str]) -> list[Line]:
    return [(sign, line) for line in lines]


def _pretty(value: Json) -> str:
    line = json.dumps(value, ensure_ascii=False)
    return line if len(line) <= 60 else json.dumps(value, ensure_ascii=False, indent=2)
