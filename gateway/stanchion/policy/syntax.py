"""A Rego module as OPA's parser sees it."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from stanchion.core import jsonio
from stanchion.core.jsonio import Json, JsonObject
from stanchion.policy.binary import run_opa

Name = tuple[str, ...]


class Rule(NamedTuple):
    name: str
    line: int
    is_set: bool  # written with `contains`
    members: list[JsonObject]


class Reference(NamedTuple):
    name: Name  # up to the first part that is computed, imports resolved
    line: int


class Comparison(NamedTuple):
    name: Name
    text: str
    line: int


class Syntax:
    def __init__(self, tree: JsonObject) -> None:
        self.package = _static(tree["package"]["path"])[1:]
        self.package_line: int = _line(tree["package"])
        self._tree = tree.get("rules", [])
        self._imports = {
            entry.get("alias") or name[-1]: name
            for entry in tree.get("imports", [])
            if (name := _static(entry["path"]["value"]))[0] in ("data", "input")
        }
        self.rules = [_rule(node) for node in self._tree]

    def references(self) -> Iterator[Reference]:
        """Every name that the rules use. The names of their own heads do not count."""
        for node in _nodes(self._tree):
            if node.get("type") in ("ref", "var"):
                yield Reference(self._name(node), _line(node))

    def comparisons(self) -> Iterator[Comparison]:
        """Every `name == "text"`, `name != "text"`, `name in {"text"}` and `lib.calls("text")`."""
        for node in _nodes(self._tree):
            terms = node.get("terms") or (node.get("type") == "call" and node["value"])
            if not isinstance(terms, list):
                continue
            operator = self._name(terms[0])
            if operator == ("data", "stanchion", "lib", "calls"):
                names: list[Name] = [("input", "call", "name")]
            elif operator in (("equal",), ("eq",), ("neq",), ("internal", "member_2")):
                names = [self._name(term) for term in terms[1:] if term["type"] == "ref"]
                names = [name for name in names if name]
            else:
                continue
            for term in terms[1:]:
                for item in term["value"] if term["type"] in ("set", "array") else [term]:
                    if item["type"] == "string" and names:
                        yield Comparison(names[0], item["value"], _line(item))

    def _name(self, term: JsonObject) -> Name:
        name = _static(term["value"] if term["type"] == "ref" else [term])
        return (*self._imports.get(name[0], name[:1]), *name[1:]) if name else ()


@lru_cache(maxsize=256)
def parse(opa: Path, text: str) -> Syntax | None:
    """None if it does not parse, which `opa check` explains better."""
    with NamedTemporaryFile("w", suffix=".rego", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        done = run_opa(opa, "parse", "-f", "json", "--json-include=locations,-comments", file.name)
    return None if done.returncode else Syntax(jsonio.decode(done.stdout))


def _rule(node: JsonObject) -> Rule:
    head = node["head"]
    is_set = "key" in head and "value" not in head and len(head["ref"]) == 1
    return Rule(head["ref"][0]["value"], _line(node), is_set, [head["key"]] if is_set else [])


def _static(terms: Json) -> Name:
    if isinstance(terms, str):
        return (terms,)
    name: list[str] = []
    for term in terms:
        if term["type"] != ("string" if name else "var"):
            break
        name.append(term["value"])
    return tuple(name)


def _nodes(value: Json) -> Iterator[JsonObject]:
    if isinstance(value, list):
        for item in value:
            yield from _nodes(item)
    elif isinstance(value, dict):
        yield value
        for key, child in value.items():
            if key == "value" and value.get("type") == "ref" and child[0]["type"] == "var":
                yield from _nodes(child[1:])
            elif key not in ("ref", "location", "annotations"):
                yield from _nodes(child)


def _line(node: JsonObject) -> int:
    return int(node.get("location", {}).get("row", 0))
