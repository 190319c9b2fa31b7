"""Which rule, in which file and line, gave each reason of a decision."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from stanchion.core import jsonio
from stanchion.core.jsonio import Json
from stanchion.policy.binary import run_opa
from stanchion.policy.bundle import Bundle, Module

_HEAD = re.compile(r"^([ \t]*)(deny|hold|warn|withhold)(?=\s+contains\b)", re.MULTILINE)
_MARK = "traced_rule_"


class Origin(NamedTuple):
    path: Path
    line: int
    source: str  # the rule, where it is the user's own


def origins(opa: Path, bundle: Bundle, facts: Json) -> dict[tuple[str, str], list[Origin]]:
    """By set and message. Each rule is given a name of its own, and OPA is asked for them all."""
    rules: list[tuple[str, Origin]] = []
    modules = tuple(_traced(module, rules) for module in bundle.modules)
    with replace(bundle, modules=modules).staged() as folder:
        arguments = ("eval", "--format=raw", "--stdin-input", "--data=bundle", "data")
        done = run_opa(opa, *arguments, folder=folder, stdin=jsonio.encode(facts))
    found: dict[tuple[str, str], list[Origin]] = {}
    for index, reason in _members(None if done.returncode else jsonio.decode(done.stdout)):
        verdict, origin = rules[index]
        message = reason["message"] if isinstance(reason, dict) else reason
        found.setdefault((verdict, str(message)), []).append(origin)
    return found


def _traced(module: Module, rules: list[tuple[str, Origin]]) -> Module:
    unions = []

    def rename(head: re.Match[str]) -> str:
        line = module.text.count("\n", 0, head.start()) + 1
        source = module.text[head.start() :].partition("\n\n")[0].rstrip() if module.custom else ""
        name = f"{_MARK}{len(rules)}"
        rules.append((head[2], Origin(module.path, line, source)))
        unions.append(f"{head[2]} contains member if some member in {name}")
        return head[1] + name

    if module.name == "stanchion/main.rego":  # it only passes on what the others say
        return module
    return replace(module, text="\n".join([_HEAD.sub(rename, module.text), *unions]))


def _members(document: Json) -> Iterator[tuple[int, Json]]:
    for key, value in document.items() if isinstance(document, dict) else ():
        if key.startswith(_MARK):
            yield from ((int(key.removeprefix(_MARK)), member) for member in value)
        else:
            yield from _members(value)
