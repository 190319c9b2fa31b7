"""Which values in a call's arguments say where something goes, and which a rule vouches for."""

import json
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from stanchion.config.tools import ResultField, ToolRule
from stanchion.core import jsonio
from stanchion.core.jsonio import Json, JsonObject
from stanchion.pipeline.urls import host_allowed
from stanchion.pipeline.whole_values import WEB, fold

_MOST_OTHERS = 64
_LONGEST_OTHER = 500
_LIST = re.compile(r"[,;，；、]")
_ADDRESS = re.compile(r"[\w.+'-]+@[\w.-]+")
_QUOTED_NAME = re.compile(r'"[^"@<>\\\r\n]*+"(?= ?<)')
_NAMED_ADDRESS = re.compile(rf'[^@<>"():\\\r\n]*+<({_ADDRESS.pattern})>')
# Any other key under a destination may itself be one, as in {"eve@example.com": "editor"}.
_FIELD_NAME = re.compile(
    r"(?:(?:e?mail|address|display|first|last|full|name|user|id|type|kind|role|value|phone|number"
    r"|account|bank|iban|bic|url|host|path|channel|street|city|state|zip|postal|code|country)_?)+"
)
_WORD = re.compile(r"""[^\s<>"'`()\[\]{}|，。；！？、（）「」]+""")
_LINK = re.compile(r"://|\w\.[^\W\d_]{2}|\d\.\d+\.\d+\.\d")
_FILE_NAME = re.compile(r"[\w-]+\.(?:docx?|xlsx?|pptx?|pdf|txt|csv|json|png|jpe?g)", re.IGNORECASE)


class Traced(NamedTuple):
    argument: str
    value: Json
    kind: Literal["destination", "link", "ruled", "other", "skipped"]


def values_to_trace(arguments: JsonObject, rule: ToolRule) -> Iterator[Traced]:
    """Names match in any letter case, as some tools read them so."""
    destinations, links, ruled = (
        tuple(f"{name.casefold()}." for name in names)
        for names in (rule.destinations, rule.links, rule.arguments)
    )
    others = 0
    skipped: set[str] = set()
    for name, value, is_key in _entries(arguments, "", 0):
        if value is None or (isinstance(value, str) and not value.strip()):
            continue
        path = f"{name.casefold()}."
        if is_key:
            if path.startswith(destinations) and not _FIELD_NAME.fullmatch(value.lower()):
                yield from (Traced(name, part, "destination") for part in _addresses(value))
            continue
        # A tool that expects {"to": {"email": ...}} may take {"to": ...} too.
        if path.startswith(destinations) or any(d.startswith(path) for d in destinations):
            yield from (Traced(name, part, "destination") for part in _addresses(value))
            continue
        if path.startswith(links) and isinstance(value, str):
            yield from (Traced(name, link, "link") for link in _links(value))
        if path.startswith(ruled):
            yield Traced(name, value, "ruled")
        elif others < _MOST_OTHERS and len(str(value)) <= _LONGEST_OTHER:
            others += 1
            yield Traced(name, value, "other")
        elif name not in skipped:
            skipped.add(name)
            yield Traced(name, None, "skipped")


def as_text(value: Json) -> str:
    if isinstance(value, str):
        return value.strip()
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)


def listed(value: str, globs: Sequence[str]) -> bool:
    """A wildcard never stretches over a second address, or out of a URL's host."""
    patterns = [fold(pattern) for pattern in globs]
    value = fold(value)
    if not patterns or value in patterns:
        return bool(patterns)
    if _ADDRESS.fullmatch(value):
        return any("@" in pattern and fnmatchcase(value, pattern) for pattern in patterns)
    if re.search(r"[/:?\\]", value):
        return host_allowed(value, [pattern for pattern in patterns if "@" not in pattern])
    single = not re.search(r"[\s,;@]|.#", value)
    return single and any(fnmatchcase(value, pattern) for pattern in patterns)


def field_values(result: Json, source: ResultField) -> Iterator[str]:
    """What a field holds, in each record of a result that meets the conditions."""
    *parents, field = source.field.split(".")
    records = _items(result)
    for parent in parents:
        records = [item for r in records if isinstance(r, dict) for item in _items(r.get(parent))]
    for record in records:
        if isinstance(record, dict) and all(
            name in record and all(listed(member, globs) for member in _members(record[name]))
            for name, globs in source.where.items()
        ):
            yield from _members([] if record.get(field) is None else record[field])


def _items(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def _members(value: Json) -> list[str]:
    return [as_text(item) for item in (value if isinstance(value, dict | list) else [value])]


def _entries(value: Json, name: str, depth: int) -> Iterator[tuple[str, Json, bool]]:
    """Every leaf and every key, with the dotted name of its place."""
    if depth > jsonio.MAX_DEPTH:
        raise jsonio.too_deep()
    if isinstance(value, dict):
        for key, child in value.items():
            yield name, key, True
            yield from _entries(child, f"{name}.{key}" if depth else key, depth + 1)
    elif isinstance(value, list):
        for child in value:
            yield from _entries(child, name, depth + 1)
    else:
        yield name, value, False


def _addresses(value: Json) -> list[Json]:
    if not isinstance(value, str) or "@" not in value or WEB.match(value):
        return [value]
    parts = filter(None, (part.strip() for part in _LIST.split(_QUOTED_NAME.sub("", value))))
    return [named[1] if (named := _NAMED_ADDRESS.fullmatch(part)) else part for part in parts]


def _links(text: str) -> list[str]:
    """Mail and chat programs make a link of any host name, so every dotted word counts."""
    words = dict.fromkeys(word.strip(".,;:!?*") for word in _WORD.findall(text))
    return [word for word in words if _LINK.search(word) and not _FILE_NAME.fullmatch(word)]
